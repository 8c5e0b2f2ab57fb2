"""--frameworks puts the compiles of the real torch.compile, Triton and JAX into the ledger."""

import json
import re

import pytest


def compiles(run):
    report = json.loads(run.lab.kprof("jit", "--format=json", run.folder).stdout)
    assert not [note for note in report["notes"] if "frameworks" in note]
    return sorted(report["framework_compiles"], key=lambda row: row["at_ns"])


def columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


TORCH = """
    import torch
    torch.compiler.reset()
    @torch.compile(fullgraph=True, dynamic=False)
    def step(x):
        return x.sin().sum()
    step(torch.ones(4, requires_grad=True)).backward()
    kprof.phase("steady")
    with kprof.census() as census:
        step(torch.ones(5, requires_grad=True))
    assert census.compiles == 1, census
"""


@pytest.fixture(scope="module")
def recompiled(frameworks):
    return frameworks.run(TORCH)


def test_torch_compile_names_the_line_and_the_guard(frameworks, recompiled):
    rows = compiles(recompiled)
    assert columns(rows, "compiler", "name", "line", "late", "cache_hit", "defined_at") == [
        ("torch.compile", "step", "main.py:9", False, False, "main.py:6"),
        ("torch.compile", "step (backward)", "main.py:6", False, False, "main.py:6"),
        ("torch.compile", "step", "main.py:12", True, False, "main.py:6"),
    ]
    assert [row["reason"] for row in rows[:2]] == [None, None]
    assert rows[2]["reason"].startswith("tensor 'x' size mismatch at index 0. expected 4, actual 5")
    assert recompiled.totals["framework_compile_ns"] == sum(row["ns"] for row in rows)
    assert {row["launches"] for row in rows} == {None}
    assert compiles(frameworks.run(TORCH))[0]["cache_hit"] is True


def test_a_late_compile_shows_everywhere(recompiled, tmp_path):
    lab, folder = recompiled.lab, recompiled.folder
    text = lab.kprof("jit", folder, COLUMNS=200).stdout
    assert "Recompiled step (main.py:6) at main.py:12: tensor 'x' size mismatch" in text
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps(recompiled.report))
    for new in folder, saved:
        gate = lab.kprof("diff", folder, new, "--fail-on=late-compiles", status=1)
        assert "step" in gate.stdout + gate.stderr
    since = lab.report(folder, "--since", saved)
    assert (since["framework_compiles"], since["totals"]["framework_compiles"]) == ([], 0)
    history = json.loads(lab.kprof("history", "--format=json", folder).stdout)
    assert sum(interval["compiles"] for interval in history["intervals"]) == 3
    assert "torch.compile, late" in lab.kprof("top", folder, COLUMNS=200).stdout
    found = {finding["kind"] for finding in recompiled.report["findings"]}
    assert found & {"late_compiles", "compile_time"}


def test_dynamo_compiles_no_hook_and_a_failure_is_the_programs(frameworks):
    script = """
        import torch
        from torch import nn
        def build(x):
            return nn.Sequential(nn.ReLU(), nn.Tanh())(x)
        def broken(x):
            return x.sin() + open("/dev/null").fileno()
        torch.compile(build, backend="eager", fullgraph=True)(torch.ones(2))
        @torch.compile(backend="eager")
        def outside(x):
            return torch.compiler.disable(build, recursive=False)(x.sin())
        outside(torch.ones(2))
        with raises(Exception, "open"):
            torch.compile(broken, backend="eager", fullgraph=True)(torch.ones(2))
        print([metrics.co_name for metrics in torch._dynamo.utils.get_compilation_metrics()])
    """
    run = frameworks.run(script)
    assert run.stdout == frameworks.bare(script).stdout
    assert columns(compiles(run), "name", "ok")[-1] == ("broken", False)


def test_inductors_wrapper_is_not_the_users_code_in_any_folder(frameworks):
    script = """
        from launching import *
        step = torch.compile(lambda x: x @ x)
        x = torch.ones(8, 8); step(x)
        kprof.phase("steady"); step(x)
    """
    run = frameworks.run(script)
    rows = run.lab.report(run.folder, "--by=line", "--phase=steady")["groups"]
    assert [row["key"] for row in rows] == ["main.py:5"]


def test_a_fused_kernel_names_its_operators(frameworks):
    """Inductor writes Triton only for a GPU. So this takes the comment from its C++ kernel, and
    puts it where Inductor puts it for a Triton kernel."""
    script = """
        import torch
        from torch._inductor import utils
        from torch._inductor.codegen.cpp import CppScheduling
        from torch._inductor.virtualized import V
        define, names = CppScheduling.define_kernel, []
        def with_comment(self, source, nodes, *rest):
            wrapper = V.graph.wrapper_code
            comments = "\\n".join(utils.get_kernel_metadata(nodes, wrapper))
            real = wrapper.define_kernel
            wrapper.define_kernel = lambda name, body, **more: real(name, body, comments, **more)
            names.append(define(self, source, nodes, *rest))
            return names[-1]
        CppScheduling.define_kernel = with_comment
        torch.compile(lambda x: torch.softmax(x.relu() + 1, 0))(torch.ones(4))
        launch(3, names[0])
    """
    run = frameworks.run(script)
    assert run.by("op") == {"fused(aten::_softmax, aten::add, aten::relu)": 3}
    assert run.report["kernels"][0]["fused_operators"] == "aten::_softmax, aten::add, aten::relu"


TRITON = """
    from triton_standin import *
    @triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 128)], key=[])
    @triton.jit
    def fill(out, n, BLOCK: tl.constexpr):
        at = tl.arange(0, BLOCK)
        tl.store(out + at, 1, at < n)
    for _ in range(4): fill[(1,)](Pointer(), 32)
    kprof.phase("steady")
    fill[(1,)](Pointer(), 33)
"""


def test_triton_says_which_argument_changed(frameworks):
    run = frameworks.run(TRITON)
    rows = compiles(run)
    assert columns(rows, "compiler", "name", "late", "cache_hit", "launches") == [
        ("triton", "fill", False, False, 9),
        ("triton", "fill", False, False, 5),
        ("triton", "fill", True, False, 1),
    ]
    assert [row["autotuning"] for row in rows] == [True, True, False]
    assert (rows[2]["line"], rows[2]["defined_at"]) == ("main.py:12", "main.py:5")
    assert [row["reason"] for row in rows] == [
        None,
        None,
        "n: i32 divisible by 16 -> i32",
    ]
    assert (run.totals["launches"], run.totals["autotuning_launches"]) == (15, 10)
    assert run.report["notes"][:-1] == [
        "10 launches (66.7%) were made while autotuning; --no-autotuning leaves them out."
    ]
    tuned = run.lab.report(run.folder, "--no-autotuning")["totals"]
    assert (tuned["launches"], tuned["framework_compiles"]) == (5, 3)
    assert {row["cache_hit"] for row in compiles(frameworks.run(TRITON))} == {True}

    plain = frameworks.run(TRITON, KPROF_FRAMEWORKS=None)
    assert (plain.totals["framework_compiles"], plain.totals["autotuning_launches"]) == (None, None)
    assert "Run with --frameworks" in " ".join(plain.report["notes"])


def test_triton_in_a_backward_pass_with_tuples_and_with_another_listener(frameworks):
    script = """
        import torch
        from triton_standin import *
        @triton.jit
        def fill(out, sizes, BLOCK: tl.constexpr):
            tl.store(out + sizes[1], BLOCK)
        tuned = triton.autotune([triton.Config({"BLOCK": n}) for n in (1, 2)], key=[])(fill)
        class Own(torch.autograd.Function):
            forward = staticmethod(lambda context, x: x.clone())
            backward = staticmethod(lambda context, x: tuned[(1,)](Pointer(), (4, 32)) and x)
        Own.apply(torch.ones(1, requires_grad=True)).backward()
        fill[(1,)](Pointer(), (4, 33), 1)
        triton.knobs.compilation.listener = None
        for _ in range(20): fill[(1,)](Pointer(), (4, 33), 7)
    """
    run = frameworks.run(script)
    assert run.totals["autotuning_launches"] == 10
    assert run.by("line")["main.py:13 (backward)"] == 11
    assert run.report["framework_compiles"][-1]["reason"] == (
        "sizes: (i32, i32 divisible by 16) -> (i32, i32)"
    )
    assert "replaced kprof's listener" in " ".join(run.report["notes"])


def test_triton_inside_torch_compile_is_no_recompile(frameworks):
    script = """
        import torch
        from triton_standin import *
        @triton.jit
        def fill(out, BLOCK: tl.constexpr):
            tl.store(out, BLOCK)
        def backend(graph, inputs):
            for size in 128, 256: fill[(1,)](Pointer(), size)
            return graph
        torch.compile(lambda x: x.sin(), backend=backend)(torch.ones(2))
    """
    run = frameworks.run(script)
    outer, *rows = compiles(run)
    assert columns(rows, "compiler", "nested", "reason") == [("triton", True, None)] * 2
    late = json.loads(run.lab.kprof("jit", "--format=json", "--after=0s", run.folder).stdout)
    assert late["waste"]["late_compiles"] == {"count": 3, "ns": outer["ns"]}
    gate = "diff", run.folder, run.folder, "--after=0s", "--fail-on=late-compiles"
    assert f"compiles: <lambda> (1 at {outer['line']}); " in run.lab.kprof(*gate, status=1).stderr


def test_the_finding_on_compiles_has_its_line_and_all_its_time_beside_a_helper(frameworks):
    script = """
        import standin, subprocess, sys, time, torch
        helper = [sys.executable, "-c", "import standin; standin.device(); input()"]
        step = torch.compile(lambda x: x.sin(), backend=lambda graph, _: time.sleep(1) or graph)
        with subprocess.Popen(helper, stdin=subprocess.PIPE) as process:
            step(torch.ones(2))
            process.communicate(b"\\n")
        standin.launch()
    """
    run = frameworks.run(script)
    (finding,) = run.report["findings"]
    assert run.totals["processes"] == 2
    assert finding["at_stake_ns"] == pytest.approx(run.totals["framework_compile_ns"], rel=0.01)
    assert "from main.py:8." in " ".join(run.lab.kprof("report", run.folder).stdout.split())


def test_past_the_limit_of_recompiles_and_in_an_export(frameworks):
    script = """
        import torch
        torch._dynamo.config.recompile_limit = 1
        @torch.compile(backend="eager", dynamic=False)
        def step(x): return x.sin()
        step(torch.ones(2)); step(torch.ones(3))
        torch.export.export(torch.nn.ReLU(), (torch.ones(2),), strict=False)
    """
    rows = compiles(frameworks.run(script))
    assert columns(rows, "name", "defined_at") == [("step", "main.py:6")] * 2


def test_a_decorated_function_has_its_own_name(frameworks):
    script = """
        import functools, torch
        def timed(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs): return function(*args, **kwargs)
            return wrapper
        class Model(torch.nn.Module):
            @timed
            @timed
            def forward(self, x): return x.sin()
        def both(first, second):
            def chain(*args, **kwargs): return second(first(*args, **kwargs))
            return chain
        def after(first):
            def step(x): return first(x).cos()
            return step
        model, x = Model(), torch.ones(2)
        for each in model, both(model, model.forward), after(model), torch.nn.ReLU():
            torch.compile(each, backend="eager")(x)
    """
    *own, (name, place) = columns(compiles(frameworks.run(script)), "name", "defined_at")
    assert own == [("forward", "main.py:10"), ("chain", "main.py:14"), ("step", "main.py:17")]
    assert (name, place.partition(":")[0]) == ("forward", "torch/nn/modules/activation.py")


def test_jax_ahead_of_time_with_gradients_and_with_a_failure(frameworks):
    script = """
        import jax, numpy as np
        @jax.jit
        def prefill(x): return x.sum()
        @jax.jit
        def decode(y): return y.sum()
        @jax.jit
        def broken(x): return jax.ffi.ffi_call("missing", jax.ShapeDtypeStruct((), "float32"))(x)
        x, y = np.ones(3, "float32"), np.ones(5, "float32")
        decode(x)
        for lowered in [prefill.lower(x), decode.lower(y)]: lowered.compile()
        jax.grad(prefill)(x)
        with raises(Exception, "missing"): broken(x)
    """
    rows = compiles(frameworks.run(script))
    reasons = [pair for pair in columns(rows, "name", "reason") if pair[1]]
    assert reasons == [("decode", "y: float32[3] -> float32[5]")]
    assert [row["name"] for row in rows if not row["ok"]] == ["broken"]
    assert {row["cache_hit"] for row in rows} == {None}


def test_jax_names_an_argument_that_is_unused_or_new(frameworks):
    script = """
        import jax, numpy as np
        x, y = np.ones(3, "float32"), np.ones(5, "float32")
        @jax.jit
        def predict(batch): return batch["x"] * 2
        for more in {"labels": x}, {"labels": y}, {"labels": y, "ids": x}: predict({"x": x} | more)
        @jax.jit
        def attend(x, mask=None): return (x if mask is None else x * mask).sum()
        attend(x); attend(x, x)
        jax.grad(attend)(x, x); jax.jvp(attend, (y,), (y,))
        def scale(x, by=1): return x * by
        scale = jax.jit(scale, static_argnames="by")
        scale(x); scale(x, 2); scale(x, by=3)
        jax.vmap(lambda x: scale(x, 2))(x)
    """
    rows = compiles(frameworks.run(script))
    assert [pair for pair in columns(rows, "name", "reason") if pair[1]] == [
        ("predict", "batch['labels']: float32[3] -> float32[5]"),
        ("predict", "batch['ids']: absent -> float32[3]"),
        ("attend", "mask: absent -> float32[3]"),
        ("scale", "by: absent -> 2"),
        ("scale", "by: 2 -> 3"),
    ]


def test_a_jax_with_other_variables_loses_only_the_reason(frameworks):
    script = """
        import jax, numpy as np
        from jax._src.interpreters import pxla
        lower = pxla.lower_sharding_computation
        while hasattr(lower, "__wrapped__"): lower = lower.__wrapped__
        names = [name.replace("all_args_info", "other") for name in lower.__code__.co_varnames]
        lower.__code__ = lower.__code__.replace(co_varnames=tuple(names))
        step = jax.jit(lambda x: x * 2)
        step(np.ones(3)); step(np.ones(5))
    """
    rows = compiles(frameworks.run(script))
    assert columns(rows, "defined_at", "reason") == [("main.py:10", None)] * 2


JAX = """
    import functools, jax, jax.numpy as jnp
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    @functools.partial(jax.jit, static_argnames="scale")
    def step(batch, scale):
        return jnp.sin(batch["x"]) * scale
    for size, scale in (4, 1), (4, 1), (6, 1), (6, 2):
        with jax.profiler.StepTraceAnnotation("train", step_num=size):
            step({"x": jnp.ones(size)}, scale)
            jax.profiler.annotate_function(launch, name="inner")()
"""


def test_jax_agrees_with_its_own_log(frameworks, tmp_path):
    run = frameworks.run(JAX, JAX_LOG_COMPILES=1, JAX_COMPILATION_CACHE_DIR=tmp_path)
    rows = [row for row in compiles(run) if row["name"] == "step"]
    assert columns(rows, "compiler", "line", "defined_at", "cache_hit", "reason") == [
        ("xla", "main.py:11", "main.py:6", False, None),
        ("xla", "main.py:11", "main.py:6", False, "batch['x']: float32[4] -> float32[6]"),
        ("xla", "main.py:11", "main.py:6", False, "scale: 1 -> 2"),
    ]
    logged = re.findall(r"XLA compilation of jit\(step\) in ([\d.]+) sec", run.stderr)
    assert [row["ns"] / 1e9 for row in rows] == pytest.approx(list(map(float, logged)), abs=1e-6)
    assert all(row["tracing_ns"] for row in rows)
    assert not [row for row in compiles(run) if row["reason"] and row["name"] != "step"]
    assert frameworks.instances(run) == {"train": 4, "train/inner": 4}
    assert frameworks.launches(run) == {"train/inner": 4}
    warm = frameworks.run(JAX, JAX_COMPILATION_CACHE_DIR=tmp_path)
    assert {row["cache_hit"] for row in compiles(warm)} == {True}
