"""--gpu-time with the real CUPTI, alone and beside its other users; and the host's waits."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from subprocess import PIPE

import pytest

from gpu import kernel_times, machine, programs, ranges

TIMED = {"KPROF_GPU_TIME": "1"}
BIG_STEP = programs.Script("ResNet-50 training", "big_step.py", "torchvision")
PROFILED = programs.Script("Beside torch.profiler", "profiled_step.py", "torch")
LIVE_TIMES = programs.Compiled("Work of a known length", "live_times.cu", programs.SHARED)
needs_the_gpu_alone = pytest.mark.skipif(
    "PYTEST_XDIST_WORKER" in os.environ,
    reason="not applicable: other tests share the GPU; run scripts/test-gpu -n0 -k alone",
)
needs_nsys = pytest.mark.skipif(not machine.NSYS, reason="no nsys on PATH or in KPROF_NSYS")


def record(command, folder, **variables) -> tuple[str, dict]:
    env = programs.environment(folder) | machine.preload(folder / "run") | variables
    return machine.run(*command, env=env, cwd=folder), machine.report(folder / "run")


def new_capture(path):
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    return path


def check_capture(capture, check):
    if not (capture / "nsys.nsys-rep").exists():
        assert (capture / "nsys.qdstrm").exists(), "nsys wrote nothing"
        pytest.skip("NOT CHECKED: this nsys wrote only a .qdstrm; use scripts/test-gpu --import.")
    _, faults = check(capture)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    "name", ["torch-compile", "torch-train", "jax", "cupy", "launches-static", "graphs-static"]
)
def test_every_launch_is_timed_and_tied_to_its_launch(name, tmp_path, results):
    command = programs.WORKLOADS[name].prepare(tmp_path)
    _, report = record(command, tmp_path, KPROF_TIMELINE="1", **TIMED)
    shutil.copytree(tmp_path / "run", results / f"timed-{name}", dirs_exist_ok=True)

    assert report["cross_check"] == {"only_cupti": 0, "only_kprof": 0}, report["notes"]
    for kernel in report["kernels"]:
        assert kernel["timed_launches"] == kernel["launches"], (kernel["label"], report["notes"])
        assert 0 < kernel["gpu_min_ns"] <= kernel["gpu_mean_ns"] <= kernel["gpu_max_ns"]

    events = json.loads(machine.kprof("export", "--to", "perfetto", tmp_path / "run"))[
        "traceEvents"
    ]
    launched = {event["id"]: event["ts"] for event in events if event["ph"] == "s"}
    delays = [event["ts"] - launched[event["id"]] for event in events if event["ph"] == "f"]
    kernels = [e for e in events if e.get("cat") == "kernel" and e["ph"] in "Xb"]
    assert len(kernels) == report["totals"]["launches"]
    # The two clocks agree to within a few launches' time.
    assert -20 < min(delays) < 200


@needs_nsys
@needs_the_gpu_alone
def test_times_agree_with_nsys_alone(tmp_path, results):
    command, capture = BIG_STEP.prepare(tmp_path), new_capture(results / "times-big-step")
    _, report = record(command, tmp_path, **TIMED)
    ranges.describe(capture, BIG_STEP.title, report)
    machine.run(*machine.nsys_profile(capture / "nsys", {}), *command, cwd=tmp_path)
    check_capture(capture, kernel_times.check)


@pytest.mark.parametrize("steps_before", [0, 50])
def test_torch_profiler_wins(steps_before, tmp_path):
    command = [*PROFILED.prepare(tmp_path), steps_before]
    alone = json.loads(machine.run(*command))
    output, report = record(command, tmp_path, **TIMED)
    (tmp_path / "counted").mkdir()
    _, counted = record(command, tmp_path / "counted")

    assert json.loads(output) == alone
    assert sum(alone[0].values()) > 200
    assert report["exact"]
    assert report["totals"]["launches"] == counted["totals"]["launches"]
    assert any("torch.profiler" in note for note in report["notes"])
    assert not steps_before or report["totals"]["timed_launches"] > 10 * steps_before


@needs_nsys
def test_nsys_wins(tmp_path, results):
    workload, capture = programs.WORKLOADS["torch-step"], new_capture(results / "nsys-gpu-time")
    nsys = machine.nsys_profile(capture / "nsys", machine.preload(tmp_path / "run") | TIMED)
    machine.run(*nsys, *workload.prepare(tmp_path), cwd=tmp_path)
    report = machine.report(tmp_path / "run")
    ranges.describe(capture, f"{workload.title}, with --gpu-time", report)

    assert report["exact"]
    assert report["totals"]["gpu_ns"] is None
    assert any("nsys" in note for note in report["notes"])
    check_capture(capture, ranges.check)


def test_item_is_found_by_its_line(tmp_path, results):
    _, report = record(BIG_STEP.prepare(tmp_path), tmp_path, KPROF_STACKS="python", **TIMED)
    shutil.copytree(tmp_path / "run", results / "timed-big-step", dirs_exist_ok=True)
    source = (programs.SOURCES / BIG_STEP.source).read_text().splitlines()
    (line,) = (f"big_step.py:{n}" for n, text in enumerate(source, 1) if "# the wait" in text)
    by_line = json.loads(machine.kprof("report", "--by=line", "--format=json", tmp_path / "run"))
    (group,) = (group for group in by_line["groups"] if group["key"] == line)

    assert (group["waits"]["count"], group["copies"]["count"]) == (12, 12)
    assert group["copies"]["bytes"] == 12 * 4
    assert sum(group["gpu_ns"] or 0 for group in by_line["groups"]) == report["totals"]["gpu_ns"]
    # The GPU is busy during these syncs, so they cost little.
    assert "wait_every_step" not in [each["kind"] for each in report["findings"]]


def test_the_profiler_phase_and_times_at_a_reset(tmp_path):
    script = """
import ctypes, os, torch
x = torch.ones(8, device="cuda")
torch.cuda.profiler.start()
for _ in range(40): x.add_(1)
torch.cuda.profiler.stop()
x.add_(1)
torch.cuda.synchronize()
assert ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxReset_v2(0) == 0
os._exit(0)  # Only the flush before the reset can have saved the times.
"""
    python = PROFILED.prepare(tmp_path)[0]
    _, report = record([python, "-c", script], tmp_path, **TIMED)
    assert report["totals"]["launches"] == 42
    assert all(kernel["gpu_ns"] for kernel in report["kernels"])
    phases = json.loads(
        machine.kprof("report", "--format", "json", "--by", "phase", tmp_path / "run")
    )["groups"]
    assert {row["key"]: row["launches"] for row in phases}["profiler"] == 40


@pytest.fixture(scope="module")
def live_times(tmp_path_factory):
    return LIVE_TIMES.prepare(tmp_path_factory.mktemp("live-times"))


@contextmanager
def started(command, folder):
    env = os.environ | machine.preload(folder / "run") | TIMED
    with subprocess.Popen(command, env=env, stdin=PIPE, stdout=PIPE, text=True) as program:
        try:
            assert program.stdout.readline() == "ready\n"
            yield program
        finally:
            program.kill()


def watch(folder, seconds) -> list[tuple[float, dict]]:
    """Prints and returns the totals of a running program, about ten times a second."""
    start, seen = time.monotonic(), []
    while (age := time.monotonic() - start) < seconds:
        totals = machine.report(folder / "run")["totals"]
        keys = "launches", "timed_launches", "wall_ns", "busy_ns"
        print(f"{age:.2f} s", {key: totals[key] for key in keys})
        seen.append((age, totals))
        time.sleep(0.1)
    return seen


def shown(folder) -> dict:
    print(machine.kprof("report", folder / "run"))
    return machine.report(folder / "run")


def test_an_idle_process_has_its_times_and_keeps_them_at_sigterm(live_times, tmp_path):
    with started([*live_times, "idle"], tmp_path) as program:
        _, live = watch(tmp_path, 2)[-1]
        program.terminate()
        assert program.wait() == -signal.SIGTERM
    assert (live["timed_launches"], shown(tmp_path)["totals"]["timed_launches"]) == (5000, 5000)


@needs_the_gpu_alone
def test_a_gpu_that_is_never_idle_delivers_each_second_alone(live_times, tmp_path):
    with started([*live_times, "busy"], tmp_path):
        seen = watch(tmp_path, 3)
    shown(tmp_path)
    for age, totals in seen:
        assert totals["timed_launches"] >= (age - 1) / 0.010
        assert totals["busy_ns"] is None or totals["busy_ns"] > 0.9 * totals["wall_ns"]


def test_a_fault_keeps_the_times_before_it(live_times, tmp_path):
    record([*live_times, "fault"], tmp_path, **TIMED)
    kernels = {kernel["symbol"]: kernel for kernel in shown(tmp_path)["kernels"]}
    assert kernels["spin"]["timed_launches"] == 5000


def test_flushes_break_no_capture(live_times, tmp_path):
    record([*live_times, "captures"], tmp_path, **TIMED)
    totals = shown(tmp_path)["totals"]
    assert totals["timed_launches"] == totals["launches"] == 30 * 310


@needs_the_gpu_alone
def test_pageable_memcpys_are_slower_than_pinned_alone(live_times, tmp_path):
    record([*live_times, "memcpys"], tmp_path, **TIMED)
    rows = {(row["direction"], row["memory"]): row for row in shown(tmp_path)["gpu_memcpys"]}
    assert len(rows) == 4
    for direction in "host to device", "device to host":
        pageable, pinned = rows[direction, "pageable"], rows[direction, "pinned"]
        assert [(row["count"], row["bytes"]) for row in (pageable, pinned)] == [(4, 128 << 20)] * 2
        assert 1e8 < pageable["bytes_per_second"] < pinned["bytes_per_second"] < 1e12


@needs_the_gpu_alone
def test_busy_share_alone(live_times, tmp_path):
    record([*live_times, "half-busy"], tmp_path, **TIMED)
    totals = shown(tmp_path)["totals"]
    assert totals["gpu_ns"] == pytest.approx(25 * 36e6, rel=0.03)
    assert totals["busy_ns"] == pytest.approx(25 * 20e6, rel=0.1)
    assert 0.4 < totals["busy_ns"] / totals["wall_ns"] < 0.55
    by_device = json.loads(
        machine.kprof("report", "--by=device", "--format=json", tmp_path / "run")
    )
    assert by_device["groups"][0]["idle_ns"] == pytest.approx(totals["idle_ns"], rel=0.1)
