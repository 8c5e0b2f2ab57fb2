"""--sample with the real driver. Tests with "alone" in their name need the GPU to themselves."""

import json
import os
import subprocess

import pytest

from gpu import machine, programs

SAMPLED = programs.Compiled("Kernels of a known length", "sampled.cu", programs.SHARED)
LENGTH_NS = 200_000


def record(command, folder, **variables) -> dict:
    env = programs.environment(folder) | machine.preload(folder / "run") | {"KPROF_SAMPLE": "1"}
    machine.run(*command, env=env | variables, cwd=folder)
    return machine.report(folder / "run")


def needs_the_gpu_alone():
    if "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("not applicable: other tests share the GPU; run scripts/test-gpu -n0 -k alone")


def test_every_kind_of_launch_alone(tmp_path):
    needs_the_gpu_alone()
    report = record(SAMPLED.prepare(tmp_path), tmp_path)
    print(machine.kprof("report", tmp_path / "run"))
    assert (report["totals"]["launches"], report["exact"]) == (3300, True)
    kernels = {kernel["symbol"]: kernel for kernel in report["kernels"]}
    assert kernels.pop("in_a_graph")["gpu_ns"] is None
    for name, kernel in kernels.items():
        assert kernel["gpu_ns"] == pytest.approx(kernel["launches"] * LENGTH_NS, rel=0.05), name
    (graph,) = report["graphs"]
    assert graph["gpu_ns"] == pytest.approx(300 * LENGTH_NS, rel=0.05)


def test_a_slow_dataloader_is_the_first_finding_alone(tmp_path):
    needs_the_gpu_alone()
    script = programs.Script("A starved loop", "starved_train.py", "torchvision")
    report = record(script.prepare(tmp_path), tmp_path)
    print(machine.kprof("report", "--by=line", "--sort=idle", tmp_path / "run"))
    source = (programs.SOURCES / script.source).read_text().splitlines()
    (line,) = (n for n, text in enumerate(source, 1) if "# the first launch" in text)
    first = report["findings"][0]
    assert (first["kind"], first["place"]) == ("starved_gpu", f"{script.source}:{line}")
    assert first["at_stake_ns"] > 0.9 * 39 * 32 * 4e6
    assert "num_workers" in first["advice"]


def test_switching_on_does_not_wait_for_a_kernel_that_waits_for_the_cpu(tmp_path):
    command = [*SAMPLED.prepare(tmp_path), "waiting"]
    env = os.environ | machine.preload(tmp_path / "run")
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout.readline() == "waiting\n"
        printed = machine.kprof("sample", tmp_path / "run", "--for=2s", "--format=json")
    assert program.returncode == 0
    print(printed[:3000])
    assert json.loads(printed)["totals"]["launches"] > 10


def test_nccl(tmp_path):
    command = programs.Script("NCCL", "all_reduce.py", "torch").prepare(tmp_path)
    report = record(command, tmp_path)
    (reduce,) = (kernel for kernel in report["kernels"] if "AllReduce" in kernel["symbol"])
    assert reduce["launches"] == 80
    assert reduce["gpu_ns"]


@pytest.mark.parametrize("name", ["jax", "cupy", "graphs-static", "driver"])
def test_programs_run_as_before(name, tmp_path):
    report = record(programs.WORKLOADS[name].prepare(tmp_path), tmp_path)
    assert report["gpu_time_source"] == "sampled"
    assert not any(kernel["symbol"].startswith("kprof_") for kernel in report["kernels"])


def test_torch_profiler_sees_no_kernel_of_ours(tmp_path):
    script = """
import torch
numbers = torch.ones(1 << 20, device="cuda")
for _ in range(50): numbers.sin_()
with torch.profiler.profile() as profiler:
    for _ in range(50): numbers.cos_().sum().item()
names = [event.name for event in profiler.events()]
assert sum("cos_kernel" in name for name in names) == 50
assert not any("kprof" in name for name in names)
for _ in range(50): numbers.exp_().sum().item()
"""
    report = record([programs.PYTHON, "-c", script], tmp_path)
    timed = " ".join(kernel["name"] for kernel in report["kernels"] if kernel["gpu_ns"])
    assert ("sin_kernel" in timed, "cos_kernel" in timed, "exp_kernel" in timed) == (1, 0, 1)
