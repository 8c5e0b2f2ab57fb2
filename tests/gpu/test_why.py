"""`kprof why` and `kprof memory` on real faults, hangs and leaks."""

import json
import os
import resource
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from gpu import machine, programs, test_sampling
from gpu.programs import line

EMBEDDING = programs.Script("A token out of range", "bad_embedding.py", "torch")
GRAPH = programs.Compiled("A fault in a graph", "bad_graph.cu", (*programs.STATIC, "-lineinfo"))
STUCK = programs.Script("A stuck .item()", "stuck_item.py", "torch")
SKIPPING = programs.Script("A rank that skips", "skipped_all_reduce.py", "torch")
LEAKING = programs.Script("A leak through CuPy", "cupy_leak.py", "cupy")


def ask(command, folder, *options):
    print(machine.kprof(command, folder / "run", *options))
    return json.loads(machine.kprof(command, folder / "run", "--format=json", *options))


@contextmanager
def started(command, folder, **variables):
    env = os.environ | programs.environment(folder) | machine.preload(folder / "run") | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, cwd=folder, **pipes) as process:
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
        try:
            yield process
        finally:
            process.kill()


def crash(workload, folder, core):
    with started(workload.prepare(folder), folder, KPROF_CORE=str(int(core))) as program:
        program.communicate(timeout=300)
    assert program.returncode
    (process,) = ask("why", folder)["processes"]
    return process


@pytest.mark.parametrize("core", [False, True])
def test_a_token_out_of_range(tmp_path, core):
    process = crash(EMBEDDING, tmp_path, core)
    assert process["error"] == "CUDA_ERROR_ASSERT"
    (suspect,) = (row for row in process["suspects"] if row["line"] == line(EMBEDDING, "# guilty"))
    assert len(process["suspects"]) <= 4
    culprit = process["culprit"] and (process["culprit"]["symbol"], process["culprit"]["line"])
    assert culprit == ((suspect["symbol"], suspect["line"]) if core else None)


@pytest.mark.parametrize("core", [False, True])
def test_one_kernel_of_a_graph(tmp_path, core):
    process = crash(GRAPH, tmp_path, core)
    assert process["error"] == "CUDA_ERROR_ILLEGAL_ADDRESS"
    assert [row["label"] for row in process["suspects"]] == [f"stage<{n}>" for n in range(30)]
    culprit = process["culprit"] and (
        process["culprit"]["label"],
        process["culprit"]["source_line"],
    )
    assert culprit == (("stage<17>", line(GRAPH, "// guilty")) if core else None)
    if core:
        place = [process["culprit"][key] for key in ("block", "thread", "thread_is_exact")]
        assert place == [[1, 0, 0], [32, 0, 0], False]


def test_a_stuck_item(tmp_path):
    with started(STUCK.prepare(tmp_path), tmp_path) as program:
        assert program.stdout.readline() == "ready\n"
        time.sleep(2)
        (live,) = ask("why", tmp_path)["processes"]
    (killed,) = ask("why", tmp_path)["processes"]
    for process in live, killed:
        assert [call["line"] for call in process["blocked"]] == [line(STUCK, "# waits")]
        assert ["spin_kernel" in row["symbol"] for row in process["suspects"]] == [True]
    assert live["blocked"][0]["ns"] > 1.9e9


def test_the_rank_that_skips_an_all_reduce(tmp_path):
    command = [*SKIPPING.prepare(tmp_path), tmp_path / "store"]
    with ExitStack() as stack:
        ranks = [stack.enter_context(started(command, tmp_path, RANK=str(n))) for n in range(3)]
        for rank in ranks:
            while (text := rank.stdout.readline()) != "ready\n":
                assert text
        time.sleep(3)
        found = ask("why", tmp_path)
    (lag,) = found["lags"]
    assert found["lagging_ranks"] == [1]
    assert (lag["name"], lag["bytes"]) == ("ncclAllReduce", 4 << 16)
    assert lag["line"] == line(SKIPPING, "# reduces")


def nvml_bytes():
    """In a container the pids differ, so this adds up every process on the GPU."""
    query = ["--query-compute-apps=used_memory", "--format=csv,noheader,nounits"]
    return sum(map(int, machine.run("nvidia-smi", *query).split())) << 20


@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_a_leak_through_cupy_alone(tmp_path, allocator):
    test_sampling.needs_the_gpu_alone()
    with started(LEAKING.prepare(tmp_path), tmp_path, PYTORCH_CUDA_ALLOC_CONF=allocator) as program:
        reserved = int(program.stdout.readline())
        found, by_nvml = ask("memory", tmp_path), nvml_bytes()
        libraries = ask("memory", tmp_path, "--by=library")["groups"]
    first, totals = found["groups"][0], found["totals"]
    assert (first["key"], first["live_bytes"]) == (line(LEAKING, "# leaks"), 100 * (32 << 20))
    assert found["findings"][0]["place"].startswith(first["key"])
    assert [row["key"] for row in libraries[:2]] == ["cupy", "pytorch"]
    # The sum below would hide a hole in the ledger. PyTorch's figure includes a pool's spare room.
    if "Async" not in allocator:
        assert libraries[1]["live_bytes"] == pytest.approx(reserved, rel=0.02)
    assert totals["live_bytes"] + totals["other_bytes"] == pytest.approx(by_nvml, rel=0.02)
