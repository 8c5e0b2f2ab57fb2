"""--frameworks with no real framework: its start, its records, and XLA's ranges.

tests/python has the tests with the real PyTorch, Triton and JAX.
"""

import json
import subprocess
import sys

import pytest
from frameworks_lab import EVERYTHING, hooked
from jit_lab import SOURCES
from test_python_stacks import VERSIONS, interpreter_of
from time_lab import groups, printed

STATE = "import os, sys; print(sys.path, os.environ.get('PYTHONPATH'), sorted(sys.modules))"


def launches(run, key, *options):
    return {
        key: row["launches"] for key, row in groups(run, key, *options).items() if row["launches"]
    }


def write(lab, name, text):
    path = lab.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("path", [None, "own", "own::/missing"])
def test_python_starts_as_without_kprof(lab, path):
    write(lab, "own/sitecustomize.py", "print('customised')")
    plain = lab.run(sys.executable, "-B", "-c", STATE, PYTHONPATH=path)
    for command in [], ["sh", "-c", '"$@"', "sh"]:
        run = lab.run(
            *command, sys.executable, "-B", "-c", STATE, PYTHONPATH=path, KPROF_FRAMEWORKS=1
        )
        assert "'kprof_frameworks', " in run.stdout
        assert run.stdout.replace("'kprof_frameworks', ", "") == plain.stdout
        assert (run.stderr, run.folders) == ("", [])
    assert ("customised" in plain.stdout) == bool(path)


def test_an_error_in_the_programs_sitecustomize_still_shows(lab):
    write(lab, "own/sitecustomize.py", "import no_such_module")
    run = lab.run(sys.executable, "-B", "-c", "", PYTHONPATH="own", KPROF_FRAMEWORKS=1)
    assert "no_such_module" in run.stderr


def test_a_child_with_a_path_of_its_own_has_the_hooks(lab):
    child = "import sys; print('kprof_frameworks' in sys.modules)"
    parent = f"""if True:
        import os, subprocess, sys
        subprocess.run([sys.executable, "-c", {child!r}], env=os.environ | {{"PYTHONPATH": "a"}})
    """
    assert lab.run(sys.executable, "-c", parent, KPROF_FRAMEWORKS=1).stdout == "True\n"
    assert (
        lab.run(sys.executable, "-c", parent, KPROF_FRAMEWORKS=1, KPROF_DISABLE=1).stdout
        == "False\n"
    )


@pytest.mark.parametrize("name", ["torch", "triton", "jax"])
def test_an_unknown_version_gets_a_note(lab, name):
    write(lab, f"site/{name}/__init__.py", "__version__ = '99.0'; knobs = None")
    script = write(lab, "main.py", f"import {name}, timed; timed.work('a')")
    run = lab.run(
        sys.executable,
        "-B",
        script,
        PYTHONPATH=f"site:{SOURCES}",
        KPROF_FRAMEWORKS=1,
        KPROF_QUIET=1,
    )
    assert (run.launches, run.stderr) == ({"a": 1}, "")
    assert "does not know version 99.0" in " ".join(run.report["notes"])


def test_a_framework_that_fails_to_import_fails_as_without_kprof(lab):
    write(lab, "site/torch/__init__.py", "raise OSError('no libcudart')")
    code = "import importlib.util as u; print(u.find_spec('torch').origin); import torch"
    runs = [
        lab.run(sys.executable, "-sB", "-c", code, PYTHONPATH="site", KPROF_FRAMEWORKS=on, status=1)
        for on in (0, 1)
    ]
    assert len({(run.stdout, run.stderr.splitlines()[-1]) for run in runs}) == 1


@pytest.mark.parametrize("version", VERSIONS)
def test_layers_in_each_python(lab, version):
    source = """
from fake_frameworks import *
from timed import work
class Leaf(Module):
    def forward(self): work("a")
class Net(Module):
    def forward(self): named(); Leaf()(); work("a")
net, named = Net(), Leaf()
name_layer(net, None, "Net"); name_layer(named, net, "0")
net()
name_layer(named, net, "renamed")
net()
"""
    script = write(lab, "main.py", source)
    run = lab.run(interpreter_of(version), "-B", script, PYTHONPATH=SOURCES, KPROF_FRAMEWORKS=1)
    assert launches(run, "range") == {"Net": 2, "Net.0": 1, "Net/renamed": 1, "Net/Leaf": 2}


def test_everything_in_every_format(lab):
    run = hooked(lab, EVERYTHING)
    assert run.launches == run.executed
    assert launches(run, "op") == {
        "aten::mm/float32[2,3], float32[3,4]": 2,
        "aten::mm/float32[4,3]": 1,
        "aten::add": 3,
        "fused(aten::add, aten::mul)": 1,
        "(no operator)": 2,
    }
    assert launches(run, "range") == {"Net": 2, "backward/Net": 1, "(no range)": 6}
    assert launches(run, "op", "--range=backward") == {"aten::mm/float32[4,3]": 1}
    assert (run.totals["framework_compiles"], run.totals["framework_compile_ns"]) == (20, 20_000)
    assert (run.totals["compiles"], run.totals["links"]) == (0, 0)
    assert len(run.report["framework_compiles"]) < 20
    assert "A note." in run.report["notes"]
    assert "20 framework compiles" in printed(run)
    assert "Recompiled step (b.py:3) at main.py:16: x: <b>" in lab.kprof("jit", run.folder).stdout
    for to in "html", "perfetto", "sqlite", "openmetrics", "folded", "pprof":
        lab.kprof("export", f"--to={to}", "-o", to, run.folder)
    assert '"reason":"x: ' in (lab.folder / "html").read_text()


def test_a_failed_compile_comes_before_the_reasons_of_slower_ones(lab):
    body = """
        for n in range(15):
            preload.compiled(preload.TORCH_COMPILE, f"f{n}", 10**6 - n, cache_hit=None,
                             reason=f"reason {n}.", definition=None, failed=n == 14)
    """
    run = hooked(lab, body)
    some, every = (lab.kprof("jit", run.folder, *top).stdout for top in ([], ["--top=0"]))
    assert some.index("reason 14.") < some.index("reason 0.")
    assert (some.count(": reason "), every.count(": reason ")) == (10, 15)


def test_a_report_with_no_autotuning_is_compared_only_with_its_like(lab):
    run = hooked(lab, "work('a')")
    saved = write(lab, "saved.json", json.dumps(lab.report(run.folder, "--no-autotuning")))
    assert "--no-autotuning" in lab.kprof("diff", saved, run.folder, status=2).stderr
    lab.kprof("diff", saved, run.folder, "--no-autotuning")


def test_a_saved_report_without_its_compiles_does_not_pass_the_gate(lab):
    run = hooked(lab, EVERYTHING)
    gate = "--fail-on=late-compiles"
    saved = write(lab, "saved.json", json.dumps(run.report))
    assert "20 late compiles" in lab.kprof("diff", run.folder, saved, gate, status=1).stderr
    assert lab.report(run.folder, "--since", saved)["framework_compiles"] == []
    write(lab, "saved.json", json.dumps(run.report | {"framework_compiles": []}))
    assert "0 of its 20 compiles" in lab.kprof("diff", run.folder, saved, gate, status=2).stderr


def test_a_thread_of_xla_autotunes_while_xla_compiles(lab, build, libcuda):
    source = """
        void *kernel, *context;
        static void *tune(void *_) {
            cuCtxSetCurrent(context);
            return (void *)(long)cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0L, 0L, 0L);
        }
        void on_a_thread(void *function) {
            pthread_t thread;
            kernel = function;
            cuCtxGetCurrent(&context);
            pthread_create(&thread, 0, tune, 0);
            pthread_join(thread, 0);
        }
    """
    helper = build("libtuner.so", source, libcuda)
    body = f"""
        on_a_thread = ctypes.CDLL({str(helper)!r}).on_a_thread
        preload.xla_compiling(1); on_a_thread(function("tried")); work("other")
        preload.xla_compiling(-1)
        on_a_thread(function("tried"))
    """
    run = hooked(lab, body)
    assert {name: row["autotuning_launches"] for name, row in run.kernels.items()} == {
        "tried": 1,
        "other": 0,
    }


def test_operators_that_end_out_of_order_or_nest_without_end(lab):
    body = """
        outer, inner = operator("outer"), operator("inner")
        outer.__enter__(); inner.__enter__(); outer.__exit__()
        work("a")
        inner.__exit__()
        deep = [operator(f"op{n}") for n in range(100)]
        for each in deep: each.__enter__()
        work("a")
        for each in reversed(deep): each.__exit__()
        with node("Unknown", 12345): work("a")
    """
    run = hooked(lab, body)
    assert launches(run, "op") == {"(no operator)": 1, "op63": 1, "Unknown": 1}
    assert launches(run, "line", "--own=timed").keys() >= {"timed.py:23 (backward)"}


def test_sampled_time_goes_to_operators(lab):
    body = """
        for _ in range(50):
            with operator("aten::mm"): work("a", ns=40_000)
            with operator("aten::add"): work("a", ns=10_000)
            ok(driver.cuStreamSynchronize(None))
    """
    rows = groups(hooked(lab, body, KPROF_SAMPLE=1, STANDIN_QUEUE=1), "op")
    assert rows["aten::mm"]["gpu_ns"] > 2 * rows["aten::add"]["gpu_ns"] > 0


XLA = """
    xla = ctypes.CDLL("{}")
    def inside(title, locations, body):
        xla.xla_push(title.encode(), locations and locations.encode()); body(); xla.xla_pop()
    def module():
        inside("Thunk:#name=Dense_0/dot_general[x=(1, 2)],hlo_op=gemm.1,unique_hlo_op_id=4#",
               "\\n- /a/train.py:30:4[step]\\n-- /a/train.py:12:8[loss]\\n"
               "--- /lib/site-packages/flax/linen/linear.py:9[call] dot\\n-- /a/other.py:1[f]\\n",
               lambda: work("gemm"))
        inside("Thunk:#hlo_op=fusion.7#", None, lambda: work("fusion"))
        inside("XlaPass", "", lambda: work("own"))
    for _ in range(3):
        inside("XlaModule:#prefix=jit(step),hlo_module=jit_step,program_id=3#", "\\n", module)
    xla.xla_pop(); work("outside")
"""


def test_xla_names_the_function_the_operation_and_its_line(lab):
    library = lab.programs / "libfake_xla.so"
    if "xla_push" not in subprocess.check_output(["nm", library], text=True):
        pytest.skip("not applicable: this toolkit's NVTX has no payloads")
    run = hooked(lab, XLA.format(library))
    assert launches(run, "op") == {
        "jit_step/Dense_0/dot_general[x=(1, 2)] (train.py:12)": 3,
        "jit_step/fusion.7": 3,
        "jit_step": 3,
        "(no operator)": 1,
    }
    assert launches(run, "range") == {"(no range)": 10}
