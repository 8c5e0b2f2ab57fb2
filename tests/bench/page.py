"""How soon the web page of a very large run is ready, in headless Chromium."""

import json
import os
import time
from pathlib import Path
from statistics import median

from bench import many_modules, measure
from gpu import machine, markdown

TITLE = "The web page"
NEEDS_GPU = False

TARGET_S = 2
PYTHON = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "kprof/venv/bin/python")
HEADER = ["Run", "Kernels", "Export", "File", "Ready", "CPU", "Search", "Sort by name", "Target"]


def worker(*arguments) -> str:
    """The browser's driver is among the tests' packages."""
    env = {"PYTHONPATH": str(machine.CHECKOUT / "tests/e2e")}
    return machine.run(PYTHON, Path(__file__).with_name("page_worker.py"), *arguments, env=env)


def row(name: str, run_path: Path, count: int, tries: int) -> list:
    file = run_path.with_suffix(".html")
    start = time.monotonic()
    machine.kprof("export", run_path, "--to", "html", "-o", file)
    export_s = time.monotonic() - start
    samples = [json.loads(worker("open", file, count)) for _ in range(tries)]
    ready, *actions = (median(column) / 1000 for column in zip(*samples, strict=True))
    size = f"{file.stat().st_size / 1e6:.0f} MB"
    seconds = [f"{each:.2f} s" for each in [ready, *actions]]
    return [name, count, f"{export_s:.1f} s", size, *seconds, measure.verdict(ready < TARGET_S)]


def run(scratch: Path, quick: bool) -> str:
    if not PYTHON.exists() or not (browser := worker("version").strip()):
        return "SKIPPED: no Chromium, or no driver for it; scripts/setup fetches both.\n"
    count, tries = (3000, 1) if quick else (60_000, 5)
    many_modules.program(count, machine.preload(scratch / "loaded"))
    worker("write", scratch / "compiled.kprof", count)
    rows = [
        row("A load for each kernel", scratch / "loaded", count, tries),
        row(
            "Templates, each with a compile, source, range, stack and GPU time",
            scratch / "compiled.kprof",
            count,
            tries,
        ),
    ]
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Headless Chromium {browser} on {measure.cpu()}; the median of {tries}, each in a new "
        "browser. Ready is from the start of navigation to the first frame with every section "
        "drawn, and CPU is what the tab's process used by then. "
        f"The target is under {TARGET_S} s. The second trace is synthetic.\n"
    )
