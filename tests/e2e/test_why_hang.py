"""`kprof why` for a process that waits, is killed, or makes no more calls."""

import os
import signal

import pytest
from collective_lab import fake_nccl
from conftest import until
from trouble_lab import answer, line, only_process, record, running, said

QUEUE = {"STANDIN_QUEUE": "1"}
STUCK = """
    gate = function("endless_gate")
    work("done"); ok(sync())
    launch(gate, *shape(arguments=DAY))  # spins
    ready()
    with kprof.range("loss"):
        sync_stream(None)  # waits
"""


def when_state(lab, state):
    return until(lambda: (found := only_process(lab))["state"] == state and found)


def test_a_stuck_sync_live_and_after_a_kill(lab):
    with running(lab, STUCK, **QUEUE) as program:
        process = when_state(lab, "blocked")
        (call,) = process["blocked"]
        assert (call["call"], call["line"]) == ("cuStreamSynchronize", line(lab, "waits"))
        assert (call["thread"], call["range"]) == (program.pid, "loss")
        assert 1e9 <= call["ns"] < 60e9
        (kernel,) = process["suspects"]
        assert (kernel["symbol"], kernel["line"]) == ("endless_gate", line(lab, "spins"))
        story = f"waiting in cuStreamSynchronize at {line(lab, 'waits')} in the range loss, for"
        assert story in said(lab, "why")
        assert said(lab, "report").startswith(f"Process {program.pid} (")
    process = only_process(lab)
    assert process["blocked"] == [call | {"ns": None, "at_ns": process["blocked"][0]["at_ns"]}]
    assert "killed or crashed while in cuStreamSynchronize" in said(lab, "why")
    assert "endless_gate" in said(lab, "why")


def test_kprof_run_records_the_signal_and_the_time(lab):
    with running(lab, STUCK, before=[lab.command, "run", "--"], preload=[], **QUEUE) as command:
        os.kill(when_state(lab, "blocked")["pid"], signal.SIGKILL)
        assert "ended by signal 9" in command.communicate()[1]
    process = only_process(lab)
    assert process["signal"] == signal.SIGKILL
    assert 1e9 <= process["blocked"][0]["ns"] < 60e9


CALLS = {
    "cuLaunchKernel": ("for _ in range(9): launch(other, *shape())  # waits", QUEUE),
    "cuMemcpyDtoH_v2": (
        "driver.cuMemcpyDtoH_v2(host, memory, c_size_t(4))  # waits",
        {"STANDIN_WAIT_US": 600_000_000},
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_other_calls_that_wait(lab, call):
    statement, options = CALLS[call]
    body = f"""
        gate, other, memory = function("endless_gate"), function("other"), allocate()
        launch(gate, *shape(arguments=DAY)); ready()
        {statement}
    """
    with running(lab, body, **options):
        (blocked,) = when_state(lab, "blocked")["blocked"]
    assert (blocked["call"], blocked["line"]) == (call, line(lab, "waits"))


def test_a_full_queue_on_the_fast_path(lab):
    body = """
        gate, other = function("endless_gate"), function("other")
        ready()
        for step in range(10**6):
            launch(other, *shape())  # waits
            if step == 5000: launch(gate, *shape(arguments=DAY))
    """
    with running(lab, body, **QUEUE):
        process = when_state(lab, "blocked")
    (blocked,) = process["blocked"]
    assert (blocked["call"], blocked["line"]) == ("cuLaunchKernel", line(lab, "waits"))
    assert {row["symbol"] for row in process["suspects"]} == {"endless_gate", "other"}


def test_a_blocking_launch_that_hangs_is_named(lab):
    body = """
        gate, other = function("endless_gate"), function("other")
        launch(other, *shape())
        ready()
        for step in range(3):
            launch(gate, *shape(arguments=DAY if step else None))  # waits
    """
    with running(lab, body, CUDA_LAUNCH_BLOCKING="1", **QUEUE):
        process = when_state(lab, "blocked")
    (blocked,) = process["blocked"]
    assert (blocked["symbol"], blocked["line"]) == ("endless_gate", line(lab, "waits"))
    assert [row["symbol"] for row in process["suspects"]] == ["endless_gate"]


def test_a_job_with_long_steps_is_not_blocked(lab):
    body = """
        gate, step = function("gate"), c_uint64(3 * 10**9)
        for number in range(100):
            launch(gate, *shape(arguments=(c_void_p * 1)(ctypes.addressof(step))))
            if number == 1: ready()
            sync()
    """

    def waiting_long():
        process = only_process(lab)
        return any(call["ns"] > 1.1e9 for call in process["blocked"]) and process

    with running(lab, body, **QUEUE):
        assert until(waiting_long)["state"] == "healthy"


def test_each_thread_is_listed(lab):
    body = """
        import threading
        def wait():
            enter_context.__wrapped__()
            sync()  # helper
        launch(function("endless_gate"), *shape(arguments=DAY))
        threading.Thread(target=wait).start(); ready()
        sync_stream(None)  # main
    """
    with running(lab, body, **QUEUE):
        calls = until(lambda: len(found := only_process(lab)["blocked"]) == 2 and found)
    assert {call["line"] for call in calls} == {line(lab, "helper"), line(lab, "main")}


def test_a_process_in_no_call_says_when_it_made_one(lab):
    with running(lab, "work('a')\nsync()  # last\nready(); input()"):
        process = when_state(lab, "idle")
        assert process["blocked"] == []
        assert process["last_call"]["ns"] >= 1e9
        assert f"The last CUDA call was cuCtxSynchronize at {line(lab, 'last')}" in said(lab, "why")
        assert lab.report("run")["stories"] == []
    assert "killed or crashed. kprof saw no GPU fault" in said(lab, "why")


def test_an_error_status_is_not_put_on_the_gpu(lab):
    record(lab, "allocate(5 * MIB); work('a'); sys.exit(3)", status=3)
    text = said(lab, "why")
    assert "exited with status 3. kprof saw no GPU fault and no failed allocation" in text
    assert "a launch of a" in text
    assert "peaked at 5.0 MiB" in text


JOB = """
    from fake_nccl import *
    enter_context(); rank = int(os.environ["RANK"])
    world = communicator(7, rank, 3)
    pair = communicator(8, rank // 2, 2) if rank != 1 else None
    for step in range(4):
        if (rank, step) != (1, 3):
            all_reduce(world, 4096)  # reduces
    if rank == 2:
        all_reduce(pair, 8)
    launch(function("nccl_gate"), *shape(arguments=DAY)); ready()
    input() if rank == 1 else sync()
"""


def test_the_rank_that_the_others_wait_for(lab):
    """Rank 0 is also behind rank 2 in their pair, but only since it waits for rank 1."""
    options = fake_nccl(lab) | QUEUE
    with (
        running(lab, JOB, RANK=0, **options),
        running(lab, JOB, RANK=1, **options),
        running(lab, JOB, RANK=2, **options),
    ):
        until(lambda: len(answer(lab, "why")["stories"]) == 3)
        until(lambda: "Ranks 0, 2: waiting in" in said(lab, "why"))
        assert answer(lab, "why")["lagging_ranks"] == [1]
        text = said(lab, "why")
        assert text.startswith("Rank 1 (pid")
        assert f"Ranks 0, 2 wait in ncclAllReduce of 4.0 KiB at {line(lab, 'reduces')}" in text
    assert answer(lab, "why")["lagging_ranks"] == [1]
