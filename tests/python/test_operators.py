"""--frameworks gives each launch of the real PyTorch its operator, its layer and its line."""

import json
import sqlite3
import textwrap
from collections import Counter

import pytest

# The script's first line after these is line 14.
MODEL = """
    from launching import *
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(4, 4)
        def forward(self, x):
            x = self.linear(x)
            return x[torch.tensor([0, 0, 1])]
    model = nn.Sequential(Block(), Block())
    x = torch.ones(3, 4)
"""
LINEAR, INDEX = "main.py:10", "main.py:11"


def run_model(frameworks, body, **options):
    return frameworks.run(textwrap.dedent(MODEL) + textwrap.dedent(body).lstrip("\n"), **options)


def groups(run, by, *options):
    rows = run.lab.report(run.folder, "--by", by, *options)["groups"]
    return {row["key"]: row["launches"] for row in rows if row["launches"]}


@pytest.fixture(scope="module")
def trained(frameworks):
    return run_model(frameworks, "for _ in range(5): model(x).sum().backward()")


def test_an_operator_has_its_inputs_beneath_it(trained):
    assert trained.launches == trained.executed
    assert groups(trained, "op", "--filter=addmm") == {
        "aten::addmm/float32[4], float32[3,4], float32[4,4]": 10
    }
    assert groups(trained, "op", "--filter=index")["aten::index/float32[3,4], int64[3]"] == 10
    assert not any("frameworks" in note for note in trained.report["notes"])


def test_backward_goes_to_the_forward_line_and_layer(trained):
    slow = "--filter=_index_put_impl_"
    assert groups(trained, "line", slow) == {f"{INDEX} (backward)": 10}
    assert groups(trained, "range", slow) == {
        "backward/Sequential.0": 5,
        "backward/Sequential.1": 5,
    }
    (stack,) = groups(trained, "stack", slow)
    assert stack.startswith("(backward);") and f"forward ({INDEX})" in stack
    assert groups(trained, "line", "--filter=addmm") == {LINEAR: 10}
    assert groups(trained, "range", "--filter=addmm") == {
        "Sequential.0/linear": 5,
        "Sequential.1/linear": 5,
    }


def test_what_the_engine_does_around_a_node_goes_there_too(trained):
    """It sums a bias's gradient after the node, and adds to .grad in a node of its own."""
    assert groups(trained, "line", "--filter=add_") == {f"{LINEAR} (backward)": 16}
    assert groups(trained, "line", "--filter=sum") == {f"{LINEAR} (backward)": 10, "main.py:14": 10}


def test_the_operator_is_a_column_of_the_database(trained, tmp_path):
    trained.lab.kprof("export", "--to=sqlite", "-o", tmp_path / "db", trained.folder)
    query = """SELECT DISTINCT op FROM counts JOIN kernels ON kernel = id WHERE symbol = 'index'"""
    rows = sqlite3.connect(tmp_path / "db").execute(query).fetchall()
    assert rows == [("aten::index/float32[3,4], int64[3]",)]


def test_backward_on_another_thread_and_through_a_checkpoint(frameworks):
    body = """
        from threading import Thread
        from torch.utils.checkpoint import checkpoint
        with kprof.range("forward"):
            loss = checkpoint(model[1], model[0](x), use_reentrant=False).sum()
        thread = Thread(target=loss.backward); thread.start(); thread.join()
    """
    run = run_model(frameworks, body)
    assert groups(run, "line", "--filter=_index_put_impl_") == {f"{INDEX} (backward)": 2}
    assert groups(run, "range", "--filter=addmm") == {
        "forward/Sequential.0/linear": 1,
        "forward/Sequential.1/linear": 1,
        "backward/Sequential.1/linear": 1,
    }


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_of_a_plain_function(frameworks, reentrant):
    body = f"""
        def part(x):
            x = x.sin()
            return x.tanh()
        from torch.utils.checkpoint import checkpoint
        checkpoint(part, x.requires_grad_(), use_reentrant={reentrant}).sum().backward()
    """
    run = run_model(frameworks, body)
    assert groups(run, "line", "--filter=sin") == {"main.py:15": 1, "main.py:15 (backward)": 1}
    assert groups(run, "line", "--filter=cos") == {"main.py:15 (backward)": 1}


def test_a_custom_function_and_a_second_derivative(frameworks):
    body = """
        class Twice(torch.autograd.Function):
            forward = staticmethod(lambda context, x: x.clone())
            backward = staticmethod(lambda context, gradient: launch(name="own") or gradient)
        x.requires_grad_()
        y = Twice.apply(x)
        y = y.sin()
        first, = torch.autograd.grad(y.sum(), x, create_graph=True)
        with kprof.range("backward"): first.sum().backward()
    """
    run = run_model(frameworks, body)
    assert groups(run, "line", "--filter=own") == {"main.py:18 (backward)": 2}
    assert groups(run, "range", "--filter=own") == {"backward": 2}
    assert {key.partition("/")[0] for key in groups(run, "op", "--filter=own")} == {"TwiceBackward"}
    assert groups(run, "line", "--filter=sin") == {"main.py:19": 1, "main.py:19 (backward)": 1}


def test_the_backward_of_a_view(frameworks):
    body = """
        y = x.requires_grad_().expand(5, 3, 4)
        y.backward(torch.ones(5, 3, 4))
    """
    assert groups(run_model(frameworks, body), "line") == {"main.py:14 (backward)": 1}


def test_a_replayed_kernel_has_the_operator_of_its_capture(frameworks):
    body = """
        with captured() as replay:
            model(x).sum().backward()
        kprof.phase("steady")
        for _ in range(7): replay()
    """
    run = run_model(frameworks, body)
    assert groups(run, "op", "--filter=addmm") == {
        "aten::addmm/float32[4], float32[3,4], float32[4,4]": 14
    }
    assert groups(run, "line", "--filter=_index_put_impl_") == {f"{INDEX} (backward)": 14}


def test_a_layer_that_replays_its_own_capture_is_named_once(frameworks):
    body = """
        class Graphed(nn.Sequential):
            def forward(self, x):
                with captured() as replay:
                    self[0](x)
                replay()
        Graphed(Block())(x)
    """
    assert groups(run_model(frameworks, body), "range", "--filter=addmm") == {"Graphed.0/linear": 1}


def test_memory_has_its_layer(frameworks):
    body = """
        import ctypes, standin
        allocate, address = standin.device()[0].cuMemAlloc_v2, ctypes.c_uint64()
        class Keeping(nn.Module):
            def forward(self, x):
                standin.check(allocate(ctypes.byref(address), 4096))
        nn.Sequential(Block(), Keeping())(x)
    """
    run = run_model(frameworks, body)
    memory = json.loads(run.lab.kprof("memory", "--by=range", "--format=json", run.folder).stdout)
    assert {row["key"]: row["live_bytes"] for row in memory["groups"]} == {"Sequential.1": 4096}


def test_layers_that_are_copied_sliced_or_made_on_the_way(frameworks):
    body = """
        import copy, gc, weakref
        with kprof.range("copy"): copy.deepcopy(model)(x)
        tail = model[1:]; tail(x)
        wrapper = torch.compile(model); other = nn.Sequential(model[0]); del other, wrapper
        gc.collect()
        with kprof.range("after"): model(x)
        with kprof.range("new"): nn.Linear(4, 4)(x)
        alive = weakref.ref(model[0]); del model, tail
        assert alive() is None
    """
    assert groups(run_model(frameworks, body), "range", "--filter=addmm") == {
        "copy/Sequential/Block/Linear": 2,
        "Sequential.1/linear": 1,
        "after/Sequential.0/linear": 1,
        "after/Sequential.1/linear": 1,
        "new/Linear": 1,
    }


def test_a_compiled_layer_keeps_its_name(frameworks):
    body = """
        from functools import partial
        compiled = partial(torch.compile, backend="eager")
        with kprof.range("whole"): compiled(model)(x)
        with kprof.range("part"): compiled(model[1].linear)(x)
        with kprof.range("built"): nn.Sequential(compiled(Block()), compiled(nn.Linear(4, 4)))(x)
        wrapper = compiled(model)
        with kprof.torch.annotate(wrapper): wrapper(x)
        with kprof.torch.annotate(wrapper, "net"): wrapper(x)
    """
    assert set(groups(run_model(frameworks, body), "range", "--filter=addmm")) == {
        "whole/Sequential",
        "part/Sequential.1/linear",
        "built/Sequential.0",
        "built/Sequential.1",
        "Sequential",
        "net",
    }


def test_the_line_of_compiled_code_with_and_without_a_decorator(frameworks, tmp_path):
    site = tmp_path / "site-packages"
    site.mkdir()
    (site / "installed.py").write_text("def logged(f): return lambda x: f(x)\n")
    body = f"""
        import sys; sys.path.append({str(site)!r}); import installed
        def logged(f): return lambda x: f(x)
        def step(x):
            return x.sin()
        steps = step, logged(step), installed.logged(step)
        steps = [torch.compile(each, backend="aot_eager") for each in steps]
        for phase in "compile", "steady":
            kprof.phase(phase)
            for each in steps: each(x)
    """
    lines = groups(run_model(frameworks, body), "line", "--phase=steady")
    assert lines == {"main.py:16": 1, "main.py:15": 1, "main.py:22": 1}


def test_annotate_renumbers_a_list_that_has_changed(frameworks):
    body = """
        model = nn.Sequential(nn.Sequential(nn.Tanh(), nn.Tanh(), Block(), nn.Tanh(), Block()))
        del model[0][0]; model[0].pop(2); model[0].insert(0, nn.Linear(4, 4)); del model[0][1]
        with kprof.range("before"): model(x)
        kprof.torch.annotate(model)
        with kprof.range("after"): model(x)
    """
    assert groups(run_model(frameworks, body), "range", "--filter=addmm") == {
        "before/Sequential.0/Linear": 1,
        "before/Sequential.0.2/linear": 1,
        "before/Sequential.0.4/linear": 1,
        "after/Sequential.0.0": 1,
        "after/Sequential.0.1/linear": 1,
        "after/Sequential.0.2/linear": 1,
    }


def test_annotate_only_names_the_model(frameworks):
    body = """
        import copy
        model = copy.deepcopy(model)
        with kprof.torch.annotate(model, "net"):
            assert not torch.nn.modules.module._global_forward_hooks
            model(x)
    """
    run = run_model(frameworks, body)
    assert groups(run, "range", "--filter=addmm") == {"net.0/linear": 1, "net.1/linear": 1}


def test_beside_another_tool_annotate_makes_the_ranges(frameworks):
    body = "with kprof.torch.annotate(model, 'net'): model(x).sum().backward()"
    tool = frameworks.lab.programs / "libnvtx_tool.so"
    run = run_model(frameworks, body, NVTX_INJECTION64_PATH=tool)
    assert groups(run, "range", "--filter=_index_put_impl_") == {
        "backward/net/0": 1,
        "backward/net/1": 1,
    }
    assert groups(run, "line", "--filter=_index_put_impl_") == {f"{INDEX} (backward)": 2}


def test_an_installed_model_has_its_own_lines(frameworks, tmp_path):
    site = tmp_path / "site-packages"
    site.mkdir()
    (site / "installed.py").write_text(
        "import torch\nclass Net(torch.nn.Module):\n  def forward(self, x):\n    return x.sin()\n"
    )
    body = f"""
        import sys; sys.path.append({str(site)!r}); import installed
        installed.Net()(x.requires_grad_()).sum().backward()
    """
    run = run_model(frameworks, body)
    assert groups(run, "line", "--filter=cos") == {"installed.py:4 (backward)": 1}


def test_torch_profiler_sees_the_same_operators(frameworks):
    body = """
        import json
        with torch.profiler.profile(record_shapes=True, with_stack=True) as profile:
            model(x).sum().backward()
        print(json.dumps([event.name for event in profile.events()]))
    """
    run = run_model(frameworks, body)
    ours = Counter()
    for key, launches in groups(run, "op").items():
        ours[key.partition("/")[0]] += launches
    theirs = Counter(json.loads(run.stdout))
    del ours["aten::sum"]  # The profiler lists an operator that calls itself only once.
    assert len(ours) >= 4
    assert ours == {name: theirs[name] for name in ours}


def test_the_program_is_as_without_kprof(frameworks):
    body = """
        import os, sys
        from torch.fx.experimental.proxy_tensor import make_fx
        from torch.nested import nested_tensor
        torch.manual_seed(0)
        print(nn.Linear(4, 2)(x).sum().item(), x.to_sparse().sum().item())
        print(nested_tensor([x, x[:1]]).mul(2).size(0), torch.ones([1] * 60).add(1).dim())
        print(make_fx(lambda x: x.sin(), tracing_mode="symbolic")(x).code)
        with raises(RuntimeError): x @ x
        x.cos()
        print(type(torch.__spec__.loader), torch.__loader__ is torch.__spec__.loader)
        print(sys.path, os.environ["PYTHONPATH"])
        print(sorted(name for name in sys.modules if not name.startswith("kprof_frameworks")))
    """
    run = run_model(frameworks, body, KPROF_QUIET=1)
    plain = run_model(frameworks, body, KPROF_QUIET=1, KPROF_FRAMEWORKS=None)
    assert (run.stdout, run.stderr) == (plain.stdout, plain.stderr)
    assert groups(run, "op", "--filter=cos") == {"aten::cos/float32[3,4]": 1}
    assert groups(plain, "op", "--filter=cos") == {"(no operator)": 1}
    assert "run with --frameworks" in " ".join(plain.lab.report(plain.folder, "--by=op")["notes"])


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_worker_has_the_hooks(frameworks, method):
    script = f"""
        import torch
        model = torch.nn.Sequential(torch.nn.Linear(4, 4))
        def work():
            import launching
            model(torch.ones(3, 4)).sum().backward()
        if __name__ == "__main__":
            worker = torch.multiprocessing.get_context({method!r}).Process(target=work)
            worker.start(); worker.join()
            assert worker.exitcode == 0
    """
    run = frameworks.run(script)
    assert run.totals["processes"] == 1
    assert groups(run, "range", "--filter=mm") == {"Sequential.0": 1, "backward/Sequential.0": 1}


def test_endless_shapes_are_folded_and_a_frequent_one_is_not(frameworks):
    body = """
        for size in range(1, 40_001): torch.empty(size, 0).sin()
        for _ in range(1000): x.sin()
    """
    run = run_model(frameworks, body)
    found = groups(run, "op")
    assert sum(found.values()) == 41_000
    assert found["aten::sin/other"] > 5000
    assert found["aten::sin/float32[3,4]"] > 950
    text = run.lab.kprof("report", run.folder, "--by=op", "--top=20").stdout
    assert text.count("float32[") == 1


def test_with_no_compiler_there_is_a_note(frameworks, tmp_path):
    run = run_model(frameworks, "model(x)", CXX="no-such-compiler", XDG_CACHE_HOME=tmp_path)
    assert "need a C++ compiler" in " ".join(run.report["notes"])
    assert groups(run, "op") == {"(no operator)": 4}
    assert groups(run, "range", "--filter=addmm")["Sequential.0/linear"] == 1


def test_a_compiler_that_fails_is_not_tried_by_every_process(frameworks, tmp_path):
    compiler = f"sh -c 'echo >>{tmp_path}/tries; echo error: too old >&2; false'"
    for _ in range(2):
        run = run_model(frameworks, "model(x)", CXX=compiler, XDG_CACHE_HOME=tmp_path)
        assert "error: too old" in " ".join(run.report["notes"])
    assert (tmp_path / "tries").read_text() == "\n"
