"""Ranges and stacks of real programs, against torch.profiler, nsys and the programs' own text."""

import json
import shutil

import pytest

from gpu import layers, machine, programs
from gpu.programs import line

RESNET = programs.Script("ResNet-18 step, by layer", "resnet_step.py", "torchvision")
PACKAGE = {"PYTHONPATH": str(machine.CHECKOUT / "tools/python")}


def record(workload, folder, stacks, *arguments):
    env = programs.environment(folder) | machine.preload(folder / "run") | PACKAGE
    command = [*workload.prepare(folder), *arguments]
    machine.run(*command, env=env | {"KPROF_STACKS": stacks}, cwd=folder)


def groups(folder, key, field="launches"):
    report = json.loads(machine.kprof("report", "--format=json", "--by", key, folder / "run"))
    return {group["key"]: group[field] for group in report["groups"] if group[field]}


def test_resnet_step_agrees_with_torch_profiler(tmp_path):
    record(RESNET, tmp_path, "python", tmp_path / "truth.json")
    truth = json.loads((tmp_path / "truth.json").read_text())
    by_range, by_line = groups(tmp_path, "range"), groups(tmp_path, "line")
    total = machine.report(tmp_path / "run")["totals"]["launches"]
    assert sum(by_range.values()) == sum(by_line.values()) == total == truth["total"]

    def launches(root, layer):
        (count,) = (
            count
            for key, count in by_range.items()
            if key.startswith(root) and key.endswith(f"/{layer}")
        )
        return count

    assert len(truth["layers"]) == 20
    assert [launches("ResNet/", layer) for layer in truth["layers"]] == truth["forward"]
    assert [launches("backward/", layer) for layer in truth["layers"]] == truth["backward"][::-1]

    forward, loss, backward, update = (
        line(RESNET, text)
        for text in ("model(images)", "cross_entropy", "loss.backward()", "optimizer.step()")
    )
    assert by_line.keys() == {forward, loss, backward, update}
    assert by_line[forward] == groups(tmp_path, "range", "total_launches")["ResNet"]
    # The calling thread itself fills the first gradient with 1.
    assert groups(tmp_path, "line", "inferred") == {backward: by_line[backward] - 1}


def test_emit_nvtx_gives_one_row_for_each_kind_of_operator(tmp_path):
    workload = programs.Script("ResNet-18 under emit_nvtx", "emit_nvtx.py", "torchvision")
    rows = {}
    for steps in 1, 30:
        folder = tmp_path / str(steps)
        folder.mkdir()
        record(workload, folder, "", steps)
        rows[steps] = groups(folder, "range")
        del rows[steps]["(no range)"]
    print(rows[30])
    assert rows[30] == {key: 30 * launches for key, launches in rows[1].items()}
    assert not any(" = " in key for key in rows[30])


@pytest.mark.skipif(not machine.NSYS, reason="no nsys on PATH or in KPROF_NSYS")
def test_nsys_shows_the_layers_and_our_ranges(tmp_path, results):
    capture = results / "layers-resnet"
    shutil.rmtree(capture, ignore_errors=True)
    capture.mkdir()
    nsys = machine.nsys_profile(capture / "nsys", machine.preload(tmp_path / "run") | PACKAGE)
    machine.run(*nsys, *RESNET.prepare(tmp_path), env=programs.environment(tmp_path), cwd=tmp_path)
    layers.describe(capture, tmp_path / "run")
    if not (capture / "nsys.nsys-rep").exists():
        assert (capture / "nsys.qdstrm").exists(), "nsys wrote nothing"
        pytest.skip(
            "NOT CHECKED: this nsys wrote only a .qdstrm. "
            f"Copy {results} to another machine and run scripts/test-gpu --import on it."
        )
    assert layers.check(capture)[1] == []


def test_captured_kernels_keep_their_lines(tmp_path):
    workload = programs.Script("PyTorch graph capture", "torch_capture.py", "torch")
    record(workload, tmp_path, "python")
    assert groups(tmp_path, "line") == {line(workload, "add_"): 5, line(workload, "sin_"): 10}
    assert groups(tmp_path, "range") == {"replay/first": 5, "replay/second": 10}


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_native_stacks_give_the_line_of_the_chevrons(tmp_path, runtime, optimization):
    flags = ("-g", "-cudart", runtime, "-Xcompiler", optimization)
    workload = programs.Compiled("nvcc -g", "lines.cu", flags)
    record(workload, tmp_path, "native")
    expected = {
        "plain<<<1": 3,
        "file_local<<<": 1,
        "unnamed<<<": 1,
        "generic<amount><<<": 2,
        "thrust::fill": 1,
        "plain<<<2": 4,
        "plain<<<3": 4,
    }
    assert groups(tmp_path, "line") == {line(workload, text): n for text, n in expected.items()}


def test_libraries_own_ranges_stay_out_of_the_tree(tmp_path):
    record(programs.Script("Libraries", "torch_libraries.py", "torch"), tmp_path, "")
    assert groups(tmp_path, "range", "instances") == dict.fromkeys(
        ["blas", "dnn", "cub", "collective"], 1
    )
