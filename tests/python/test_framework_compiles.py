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
    assert (rows[2]["line"], rows[2]["defined_at"]) == ("main.py:12", "main.py:5")
    assert [row["reason"] for row in rows] == [
        None,
        "BLOCK: 64 -> 128",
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
