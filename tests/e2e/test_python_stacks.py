"""--stacks python on each CPython that kprof reads, against the interpreter's own lines."""

import json
import os
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from sources import line_of

VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]
PYTHONS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kprof/pythons"

# An installed package. ctypes lets go of the GIL for each call.
GPU = """
import collections, ctypes, json, os, sys, threading
helper = ctypes.CDLL("liblauncher.so")
helper.helper_load()
truth, lock = collections.Counter(), threading.Lock()

def launch(*_):
    frame = sys._getframe(1)
    with lock:
        truth[f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"] += 1
    helper.helper_launch()
    return 1

def tell():
    print(json.dumps(truth))
"""

VARIED = """
import asyncio, contextlib, functools, threading
from gpu import launch, tell

launch(
    launch(),
    [launch()
     for _ in range(3)],
    sum(launch() for _ in range(2)),
)
(str(launch())
    .strip()
    .center(launch())
)
class Model:
    launch()
    @functools.cache
    def method(self, default=launch()):
        return (lambda: launch())()
    @property
    def size(self):
        return launch()
    __add__ = __getitem__ = launch
    def __init__(self):
        launch()
model = Model()
model.method()
# Often enough for the interpreter to specialise and inline the calls.
for _ in range(3000):
    Model().size
    model + 1
    model[0]

def numbers():
    try:
        yield launch()
        yield from (launch() for _ in "ab")
    finally:
        launch()
list(numbers())
next(numbers())

@contextlib.contextmanager
def guard():
    launch()
    yield
    launch()
with guard():
    try:
        raise ValueError(launch())
    except ValueError:
        launch()
match launch():
    case 1 if launch():
        launch()

async def task(n):
    for _ in range(n):
        await asyncio.sleep(0)
        launch()
async def main():
    await asyncio.gather(task(2), task(3))
    launch()
asyncio.run(main())

def hot():
    for _ in range(500):
        launch()
        launch()
threads = [threading.Thread(target=hot) for _ in range(4)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]

def descend(depth):
    if depth:
        descend(depth - 1)
    launch()
descend(600)
"""


@pytest.fixture
def script(lab):
    """Runs main.py, with other files beside it."""

    def run(text, files=None, interpreter=sys.executable, stacks="python", **environment):
        files = {"site-packages/gpu.py": GPU, "main.py": text} | (files or {})
        for name, content in files.items():
            (lab.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (lab.folder / name).write_text(textwrap.dedent(content).lstrip("\n"), "utf-8")
        packages = lab.folder / "site-packages"
        shutil.copy(lab.programs / "liblauncher.so", packages)
        libraries = f"{packages}:{lab.environment()['LD_LIBRARY_PATH']}"
        paths = {"PYTHONPATH": packages, "LD_LIBRARY_PATH": libraries}
        return lab.run(interpreter, "main.py", KPROF_STACKS=stacks, **paths, **environment)

    return run


def interpreter_of(version):
    interpreter = PYTHONS / version / "bin/python"
    if not interpreter.exists():
        pytest.skip(f"no Python {version}: scripts/setup fetches one")
    return interpreter


@pytest.fixture(params=VERSIONS)
def each(request, script):
    """The same, on each version."""
    interpreter = interpreter_of(request.param)
    return lambda *arguments, **options: script(*arguments, interpreter=interpreter, **options)


def grouped(run, key, *options, field="launches"):
    groups = run.lab.report(run.folder, "--by", key, *options)["groups"]
    return {group["key"]: group[field] for group in groups if group[field]}


def notes(run):
    return " ".join(run.lab.report(run.folder, "--by", "line")["notes"])


def test_lines_of_varied_code(each):
    long_function = "def long():\n" + "    x = 1\n" * 3000 + "\n" * 300 + "    launch()\n"
    run = each(VARIED + "\n" * 70000 + long_function + "long()\ntell()\n")
    assert run.by("line") == json.loads(run.stdout)
    assert run.launches == run.executed


@pytest.mark.parametrize("file", ["'<stdin>'", "f'made_{n % 3}.py'"])
def test_generated_code_at_reused_addresses(each, file):
    run = each(f"""
        from gpu import launch, tell
        for n in range(300):
            exec(compile("\\n" * (n % 7) + "launch()", {file}, "exec"))
        for n in range(100):
            scope = {{"launch": launch}}
            exec(compile(f"def made_{{n}}(): launch()", "<stdin>", "exec"), scope)
            scope.pop(f"made_{{n}}")()
        tell()
    """)
    assert run.by("line") == json.loads(run.stdout)
    functions = run.by("function")
    assert [functions.get(f"<stdin>.made_{n}") for n in range(100)] == [1] * 100


MODELS = """
    import gc, gpu, importlib.util
    for n in range(50):
        spec = importlib.util.spec_from_file_location("model", f"m{n:03}/model.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.backward(gpu)
        del module, spec
        gc.collect()
"""


@pytest.mark.parametrize(
    "body",
    [
        "for _ in range(10): gpu.helper.helper_launch()",
        "gpu.helper.helper_delegate(b'pt_autograd_0', 10, None)",
    ],
    ids=["own thread", "autograd thread"],
)
def test_dropped_files_whose_addresses_are_reused(each, body):
    run = each(MODELS, {f"m{n:03}/model.py": f"def backward(gpu):\n    {body}" for n in range(50)})
    lines = run.by("line")
    assert list(lines.values()) == [10] * 50
    assert sum(any(f"m{n:03}/model.py:2" in line for line in lines) for n in range(50)) == 49


def test_one_file_that_is_edited_and_run_again(each):
    run = each("""
        from gpu import launch, tell
        for n in range(200):
            scope = {"launch": launch}
            exec(compile("def f():\\n" + "\\n" * (n % 9) + " launch()", "a.py", "exec"), scope)
            scope.pop("f")()
        tell()
    """)
    assert run.by("line") == json.loads(run.stdout)


EVALS = """
    import gpu, os, sys
    def go(*_):
        gpu.helper.helper_launch()
    def in_file(n):
        with open(f"made_{{n}}.py", "w") as file:
            exec(compile("go()", file.name, "exec"))
        os.remove(file.name)
    def sizes():
        with open("/proc/self/maps") as maps:
            trace = next(line.split(None, 5)[5] for line in maps if line.endswith(".kprof\\n"))
        with open(trace.rstrip("\\n"), "rb") as file, open("/proc/self/statm") as memory:
            used = int.from_bytes(file.read(24)[16:], "little")
            print(used, int(memory.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    for n in range(2 * {steps}):
        {step}
        if n + 1 in ({steps}, 2 * {steps}):
            sizes()
    for n in range(1000):
        eval(compile("gpu.helper.helper_launch()", "late.py", "eval"))
"""


@pytest.mark.parametrize(
    ("version", "step", "steps", "folds"),
    [
        ("3.12", "eval('go()')", 50000, False),
        ("3.11", "eval('go()')", 50000, False),
        ("3.15", "eval(f'go({n}, {\"0,\" * (n % 50)})')", 10000, False),
        ("3.12", "eval(compile('go()', f'<step {n}>', 'eval'))", 30000, True),
        ("3.10", "exec(f'def step_{n}(): go()\\nstep_{n}()', {'go': go})", 20000, True),
        (
            "3.14",
            "eval(compile('go()', __file__, 'eval').replace(co_qualname=f'f{n}'))",
            20000,
            True,
        ),
        ("3.13", "in_file(n)", 10000, True),
    ],
)
def test_new_code_at_each_step_stays_flat(script, lab, version, step, steps, folds):
    text = EVALS.format(step=step, steps=steps)
    run = script(text, interpreter=interpreter_of(version))
    (trace, memory), (last_trace, last_memory) = (
        map(int, line.split()) for line in run.stdout.splitlines()
    )
    # Only the history grows, by a block or two a second.
    assert last_trace - (128 << 10) < trace <= last_trace < 4 << 20
    # Python's own table of names may double meanwhile.
    assert lab.sanitized or last_memory - memory < 1 << 20
    assert run.launches == run.executed == {"work": 2 * steps + 1000}
    lines = run.by("line")
    assert sum(lines.values()) == 2 * steps + 1000 and "other" not in lines
    # A line that comes late, and is frequent, loses only its first few launches to its caller.
    assert lines["late.py:1"] >= 980
    assert ("kept making new Python code" in notes(run)) == folds


def test_code_that_is_busy_once_is_folded_too(script):
    run = script("""
        import gpu
        for n in range(4000):
            exec(compile("for _ in range(40): gpu.helper.helper_launch()", f"made_{n}", "exec"))
    """)
    lines = run.by("line")
    assert sum(lines.values()) == 160000 and len(lines) < 1400


def as_later_version(text):
    """Makes the interpreter tell kprof that it is 3.99. Since 3.12 it keeps this text."""
    return (
        "import ctypes; get = ctypes.pythonapi.Py_GetVersion; get.restype = ctypes.c_void_p; "
        "ctypes.memmove(get(), b'3.99', 4)\n" + text
    )


@pytest.mark.parametrize("version", ["3.13", "3.14", "3.14t", "3.15"])
def test_later_versions_through_their_debug_offsets(script, version):
    """These versions have three different forms of _Py_DebugOffsets."""
    names = "class Name(str): pass\n" + "".join(
        f"exec(compile('launch()', 'x', 'exec').replace(co_filename={name}))\n"
        for name in ("'模型.py'", "Name('größe.py')")
    )
    run = script(as_later_version(VARIED + names + "tell()"), interpreter=interpreter_of(version))
    assert run.by("line") == json.loads(run.stdout)


def test_later_version_without_debug_offsets(script):
    run = script(as_later_version("import gpu; gpu.launch()"), interpreter=interpreter_of("3.12"))
    assert run.by("line") == {"(no stack)": 1}
    assert "This Python interpreter is unknown" in notes(run)


def test_names_of_every_width(each):
    run = each(
        """
        import größe, 模型, gpu
        größe.maß()
        模型.前向()
        class Name(str): pass
        code = compile("gpu.launch()", "🚀.py", "exec")
        exec(code)
        exec(code.replace(co_filename=Name("long" * 50 + ".py")))
        """,
        {
            "größe.py": "import gpu\ndef maß(): gpu.launch()",
            "模型.py": "import gpu\ndef 前向(): gpu.launch()",
        },
    )
    long = "long" * 50
    assert run.by("line") == {"größe.py:2": 1, "模型.py:2": 1, "🚀.py:1": 1, f"{long}.py:1": 1}
    functions = ["größe.maß", "模型.前向", "🚀.<module>", f"{long}.<module>"]
    assert run.by("function") == dict.fromkeys(functions, 1)


def test_whole_stack(each):
    run = each(
        "from net.layers import dense\ndef step():\n    dense()\nstep()\nstep()",
        {"net/__init__.py": "", "net/layers.py": "import gpu\ndef dense():\n    gpu.launch()"},
    )
    callers = "main.step (main.py:3);net.layers.dense (net/layers.py:3);gpu.launch (gpu.py:10)"
    assert run.by("stack") == {f"main.<module> (main.py:{n});{callers}": 1 for n in (4, 5)}
    assert run.by("function") == {"net.layers.dense": 2}
    assert run.by("line") == {"net/layers.py:3": 2}


def test_autograd_threads_go_to_the_call_that_waits(each):
    run = each("""
        import ctypes, gpu, threading
        def backward(launches, callback=None):
            gpu.helper.helper_delegate(b"pt_autograd_0", launches, callback)
        def custom():
            gpu.launch()
        idle = threading.Event()
        threading.Thread(target=idle.wait).start()
        gpu.helper.helper_delegate(b"stranger", 1, None)
        backward(5)
        backward(2, ctypes.CFUNCTYPE(None)(custom))
        idle.set()
    """)
    assert run.by("line") == {"main.py:3": 7, "main.py:5": 1, "(no stack)": 1}
    assert grouped(run, "line", field="inferred") == {"main.py:3": 7}
    waits = "main.<module> (main.py:{});main.backward (main.py:3)".format
    assert grouped(run, "stack", field="inferred") == {
        waits(9): 5,
        waits(10): 2,
        waits(10) + ";main.custom (main.py:5);gpu.launch (gpu.py:10)": 1,
    }
    assert "inferred" in notes(run)


def test_launches_during_and_after_finalisation(each):
    run = each("""
        import atexit, gpu
        class Late:
            def __del__(self, launch=gpu.helper.helper_launch):
                launch()
        late = Late()
        atexit.register(lambda: gpu.launch())
        gpu.helper.helper_launch_at_exit()
    """)
    assert run.by("line") == {"main.py:6": 1, "(no stack)": 2}


def test_daemon_threads_launch_through_finalisation(each):
    run = each("""
        import gpu, threading
        started = threading.Barrier(4)
        def spin():
            gpu.launch()
            started.wait()
            gpu.helper.helper_launch_for_ever()
        def backward():
            started.wait()
            gpu.helper.helper_delegate(b"pt_autograd_0", 0, gpu.helper.helper_launch_for_ever)
        for target in spin, spin, backward:
            threading.Thread(target=target, daemon=True).start()
        started.wait()
    """)
    assert run.by("line")["main.py:4"] == 2
    assert run.endings == ["exit"]


def test_compiles_and_loads_have_their_function_without_stacks(each, lab):
    run = each(
        f"""
        import ctypes, gpu
        nvrtc = ctypes.CDLL({str(lab.nvrtc())!r})
        def build():
            program = ctypes.c_void_p()
            nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"", b"empty.cu", 0, None, None)
            nvrtc.nvrtcCompileProgram(program, 0, None)
        def load():
            gpu.helper.helper_load()
        build(), load(), gpu.launch()
        """,
        stacks=None,
    )
    assert [row["function"] for row in run.report["compiles"]] == ["main.build"]
    loads = json.loads(lab.kprof("jit", "--format=json").stdout)["loads"]
    assert sorted(row["function"] for row in loads) == ["gpu.<module>", "main.load"]
    assert run.by("line") == {"(no stack)": 1}


def test_both_kinds_of_stack(each):
    run = each("import gpu\ndef step():\n    gpu.launch()\nstep()", stacks="python,native")
    assert run.by("line") == {"main.py:3": 1}
    (stack,) = run.by("stack")
    assert stack.split(";")[:4] == [
        "main.<module> (main.py:4)",
        "main.step (main.py:3)",
        "gpu.launch (gpu.py:10)",
        f"helper_launch ({line_of('launcher.c', 'in the helper')})",
    ]


def test_installed_packages_and_own(script):
    run = script(
        "import mine.ops, threading\nmine.ops.add()\nthreading.Thread(target=mine.ops.add).start()",
        {
            "site-packages/mine/__init__.py": "",
            "site-packages/mine/ops.py": "import gpu\ndef add():\n    gpu.launch()",
        },
    )
    assert run.by("line") == {"main.py:2": 1, "gpu.py:10": 1}
    assert grouped(run, "line", "--own", "mine") == {"mine/ops.py:3": 2}
    assert grouped(run, "function", "--own", "mine") == {"mine.ops.add": 2}
    assert grouped(run, "line", "--own", "min") == run.by("line")


def test_files_of_the_same_name_stay_apart(script, lab):
    run = script(
        "import runpy\nfor folder in 'abb':\n    runpy.run_path(f'{folder}/util.py')",
        dict.fromkeys(["a/util.py", "b/util.py"], "import gpu\ngpu.launch()"),
    )
    assert run.by("line") == {"util.py:2": 1, "b/util.py:2": 2}


def test_table_leaves_out_frames_that_only_pass_a_call_on(script, lab):
    script(
        "import gpu, torch\ndef forward():\n    gpu.launch()\ntorch.call(forward)",
        {"site-packages/torch.py": "def call(f):\n    inner(f)\ndef inner(f):\n    f()"},
    )
    assert lab.kprof("report", "--by", "stack").stdout.split("\n\n")[1].splitlines() == [
        "TOTAL  OWN   SHARE  STACK",
        "    1    0  100.0%  main.<module> (main.py:4)",
        "    1    0  100.0%    main.forward (main.py:3)",
        "    1    1  100.0%    gpu.launch (gpu.py:10)",
    ]


def test_nvtx_caller(script, lab):
    tool = {"NVTX_INJECTION64_PATH": lab.programs / "libnvtx_tool.so"}
    text = "import gpu\ndef a(): gpu.helper.helper_launch()\ndef b(): gpu.launch()\na(), b(), a()"
    run = script(text, stacks=None, KPROF_NVTX_CALLER=1, **tool)
    assert [line.split("\t")[-1] for line in run.stdout.splitlines() if "push" in line] == [
        "load module [gpu.<module>]",
        "work [main.a]",
        "work [gpu.launch]",
        "work [main.a]",
    ]


@pytest.mark.parametrize("version", ["3.9.2", "3.15.0", "3.14.0a1", "4.0", "", "3.10.0", "3.13.0"])
def test_unknown_interpreter(lab, version):
    run = lab.run("strange_python", version, KPROF_STACKS="python")
    assert run.by("line") == {"(no stack)": 3}
    assert "This Python interpreter is unknown" in notes(run)


@pytest.mark.parametrize("version", VERSIONS[:4])
def test_interpreter_with_wild_pointers(lab, version):
    run = lab.run("strange_python", version, "wild", KPROF_STACKS="python")
    assert run.by("line") == {"(no stack)": 3}
    assert "This Python interpreter is unknown" in notes(run)


def test_no_python_at_all(lab):
    run = lab.run("kernels", "work", 3, KPROF_STACKS="python")
    assert run.by("line") == {"(no stack)": 3}
    assert "No Python code was behind these launches" in notes(run)
