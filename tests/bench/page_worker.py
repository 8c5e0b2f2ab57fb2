"""The parts of the page's benchmark that need the tests' packages.

page_worker.py version | write TRACE KERNELS | open PAGE KERNELS
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from page_lab import CHROMIUM, READY, RichTrace, chromium

# Milliseconds from `start` until the browser has drawn its next frame.
DRAWN = """start => new Promise(done =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))))"""


def version() -> None:
    if CHROMIUM and find_spec("playwright"):
        with chromium() as browser:
            print(browser.version)


def write(path: str, count: str) -> None:
    trace = RichTrace()
    contexts = [
        trace.frame(trace.nested([f"suite {n % 20}", f"case {n}"]), "test.py", "test", "check", n)
        for n in range(1, 500)
    ]
    for n in range(int(count)):
        name = f"combine_{n}"
        symbol = f"_ZN7imaging{len(name)}{name}INS_5ArrayIfLi3EEENS1_IdLi2EEEEEvT_T0_i"
        launched = trace.launches(symbol, 1, contexts[n % len(contexts)], [1000 + n])
        source = f"template <class A, class B> __global__ void {name}(A a, B b, int n) {{}}\n"
        trace.compile(launched, source, n * 10**6, 10**5, ["-arch=sm_90", "--std=c++17"])
    trace.save(Path(path))


def open_page(path: str, count: str) -> None:
    """Prints the milliseconds until it is ready, of CPU for that, for a search and for a sort."""
    with chromium() as browser:
        page = browser.new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")
        page.goto(Path(path).as_uri())
        ready = page.evaluate(DRAWN, 0)
        metrics = {
            each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
        }
        assert page.locator(READY).count() == 1
        assert page.inner_text("#kernels [role=status]") == f"15 of {int(count):,}"

        def timed(action):
            start = page.evaluate("performance.now()")
            action()
            return page.evaluate(DRAWN, start)

        sort = timed(lambda: page.click('#kernels th button:text-is("Kernel")'))
        search = timed(lambda: page.fill("[type=search]", f"_{int(count) - 1}"))
        assert page.locator("#kernels tbody tr").count() == 1
        print(json.dumps([ready, 1000 * metrics["ProcessTime"], search, sort]))


{"version": version, "write": write, "open": open_page}[sys.argv[1]](*sys.argv[2:])
