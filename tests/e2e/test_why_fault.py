"""`kprof why` after a kernel has faulted: the error, the suspects and the culprit."""

import csv
import io
import random
import signal

import pytest
from conftest import until
from core_dump_lab import ASSERT, write_dump
from jit_lab import ROOT
from trouble_lab import (
    answer,
    command,
    line,
    only_process,
    record,
    running,
    said,
    variables,
)

ERROR = "CUDA_ERROR_ILLEGAL_ADDRESS"
CRASH = """
    warm, bad, add, mul = map(function, ["warm", "bad", "add", "mul"])
    for _ in range(5):
        launch(warm, *shape())
    ok(sync())
    with kprof.range("step"):
        launch(bad, *shape(4, FAULTS_LATE))  # guilty
    for _ in range(30):
        launch(mul, *shape())
        launch(add, *shape(2))  # innocent
    sys.exit(sync() == ILLEGAL_ADDRESS)  # surfaces
"""


def suspects(lab):
    return [row["symbol"] for row in only_process(lab)["suspects"]]


def test_the_error_and_its_suspects(lab):
    run = record(lab, CRASH, status=1)
    process = only_process(lab)
    assert (process["state"], process["error"], process["culprit"]) == ("faulted", ERROR, None)
    surfaced = process["surfaced"]
    assert (surfaced["call"], surfaced["line"]) == ("cuCtxSynchronize", line(lab, "surfaces"))
    bad, mul, add = process["suspects"]
    assert [bad["symbol"], mul["symbol"], add["symbol"]] == ["bad", "mul", "add"]
    assert (bad["line"], bad["line_is_first"]) == (line(lab, "guilty"), False)
    assert (bad["range"], bad["shape"]) == ("step", "4x1x7008 / 32")
    assert (add["line"], add["line_is_first"]) == (line(lab, "innocent"), True)
    assert bad["at_ns"] < add["at_ns"] <= surfaced["at_ns"]

    text = said(lab, "why")
    assert f"a kernel faulted with an illegal memory access ({ERROR})" in text
    assert f"{line(lab, 'innocent')}*" in text
    assert "--core" in text
    assert f"a kernel faulted with {ERROR}" in run.stderr.splitlines()[-1]


def test_everything_leads_with_the_fault(lab):
    body = CRASH.replace("range(30)", "range(60_000)")
    run = lab.kprof("run", "--", *command(lab, body), status=1, **variables())
    lines = run.stderr.splitlines()
    assert "a kernel faulted" in lines[0]
    assert ERROR in lines[-1]
    assert "Finding" not in run.stderr
    assert "a kernel faulted" in lab.kprof("report", "run").stdout.splitlines()[0]
    assert "a kernel faulted" in lab.kprof("top", "run", "--count=1").stdout.splitlines()[0]
    assert [story["state"] for story in lab.report("run")["stories"]] == ["faulted"]
    (row,) = csv.DictReader(io.StringIO(lab.kprof("why", "run", "--format=csv").stdout))
    assert (row["error"], row["line"]) == (ERROR, line(lab, "surfaces"))
    assert "| `bad` |" in lab.kprof("why", "run", "--format=markdown").stdout


def test_stacks_give_each_launch_its_own_line(lab):
    body = """
        bad = function("bad")
        launch(bad, *shape(z=FAULTS_LATE))  # first
        launch(bad, *shape(z=FAULTS_LATE))  # second
        sync()
    """
    record(lab, body, KPROF_STACKS="python")
    (bad,) = only_process(lab)["suspects"]
    assert [each["line"] for each in bad["launches"]] == [line(lab, "first"), line(lab, "second")]
    assert (bad["line"], bad["line_is_first"]) == (line(lab, "second"), False)


def test_a_blocking_launch_names_the_culprit(lab):
    body = """
        bad = function("bad")
        work("good"); launch(bad, *shape())
        launch(bad, *shape(z=FAULTS_AT_ONCE))  # guilty
    """
    record(lab, body, CUDA_LAUNCH_BLOCKING="1")
    culprit = only_process(lab)["culprit"]
    assert (culprit["symbol"], culprit["line"]) == ("bad", line(lab, "guilty"))
    assert "the kernel bad faulted" in said(lab, "why")


@pytest.mark.parametrize("twice", [False, True])
def test_a_dump_names_the_culprit_and_its_line(lab, twice):
    """The script ends as the driver would end it, and the test writes the dump."""
    body = f"""
        bad = function("bad")
        launch(bad, *shape(4))  # earlier
        ok(sync())
        launch(bad, *shape(9))  # smaller
        launch(bad, *shape(4))  # guilty
        if {twice}: launch(bad, *shape(4))  # again
        work("innocent", 60)
        print(os.environ["CUDA_COREDUMP_FILE"].replace("%p", str(os.getpid())), flush=True)
        os.abort()
    """
    path = record(lab, body, status=-signal.SIGABRT, KPROF_CORE=1).stdout.strip()
    write_dump(
        path,
        "bad",
        grid=(4, 1, 1),
        block=(32, 1, 1),
        block_index=(3, 0, 0),
        thread_index=(7, 0, 0),
        line=("bad.cu", 12),
    )
    process = only_process(lab)
    culprit = process["culprit"]
    assert (process["error"], culprit["symbol"]) == (ERROR, "bad")
    assert (culprit["block"], culprit["thread"]) == ([3, 0, 0], [7, 0, 0])
    assert culprit["source_line"] == "bad.cu:12"
    assert culprit["line"] == (None if twice else line(lab, "guilty"))
    text = said(lab, "why")
    assert "the kernel bad faulted" in text
    assert f"It was launched at {line(lab, 'guilty')}{', or at' if twice else '.'}" in text
    assert "aborts the process" in text
    assert "block (3, 0, 0), thread (7, 0, 0). With" in text
    assert culprit["thread_is_exact"] is True
    write_dump(path, "bad", thread_index=(32, 0, 0), lanes=32)
    assert "in the warp of thread (32, 0, 0)" in said(lab, "why")
    assert only_process(lab)["culprit"]["thread_is_exact"] is False
    write_dump(path, "bad", lanes=32, exception=ASSERT)
    assert only_process(lab)["culprit"]["thread_is_exact"] is True
    write_dump(path, "bad", grid=(4, 1, 1), block=(32, 1, 1), known="sm")
    assert "no block or thread, since the warp had already exited" in said(lab, "why")


@pytest.mark.parametrize("options", [[], ["--core"]])
def test_an_abort_may_be_a_fault_whose_dump_was_not_copied(lab, options):
    program = command(lab, "work('a'); os.abort()")
    lab.kprof("run", *options, "--", *program, status=-signal.SIGABRT, **variables())
    assert (".nvcudmp is missing" in said(lab, "why")) == bool(options)


def test_a_dump_inside_a_blocking_launch_has_that_launchs_line(lab):
    """A full queue keeps the script inside the launch, where the driver would abort it."""
    body = """
        gate = function("gate")
        launch(gate, *shape(arguments=DAY))  # earlier
        with open("path", "w") as file:
            file.write(os.environ["CUDA_COREDUMP_FILE"].replace("%p", str(os.getpid())))
        ready(); launch(gate, *shape())  # guilty
    """
    with running(lab, body, KPROF_CORE=1, CUDA_LAUNCH_BLOCKING=1, STANDIN_QUEUE=1):
        until(lambda: only_process(lab)["blocked"])
    write_dump((lab.folder / "path").read_text().strip(), "gate", grid=(1, 1, 1), block=(32, 1, 1))
    assert only_process(lab)["culprit"]["line"] == line(lab, "guilty")


def test_a_blocking_launch_after_an_unfinished_graph_is_no_culprit(lab):
    body = """
        function("inside"); stream = new_stream()
        ok(driver.cuGraphLaunch(captured(lambda into: work("inside", stream=into)), stream))
        launch(function("next"), *shape(z=FAULTS_AT_ONCE))
    """
    record(lab, body, CUDA_LAUNCH_BLOCKING="1")
    assert (only_process(lab)["culprit"], suspects(lab)) == (None, ["inside", "next"])


def test_a_pause_is_told_of(lab):
    record(lab, "work('good'); pause(1); launch(function('bad'), *shape(z=FAULTS_LATE)); sync()")
    text = said(lab, "why")
    assert "paused the recording" in text
    assert "the only" not in text


def test_a_later_launch_that_fails_is_no_culprit(lab):
    record(
        lab, 'launch(function("bad"), *shape(z=FAULTS_AT_ONCE)); launch(function("late"), *shape())'
    )
    process = only_process(lab)
    assert (process["error"], process["culprit"], suspects(lab)) == (ERROR, None, ["bad"])


def test_the_kernels_of_a_graph(lab):
    body = """
        def thirty(stream):
            for n in range(30):
                launch(kernels[n], *shape(z=FAULTS_LATE if n == 17 else 1, stream=stream))
            launch(kernels[0], *shape(z=1, stream=stream))
        kernels = [function(f"k{n}") for n in range(30)]
        graph = captured(thirty)
        work("before"); ok(sync())
        driver.cuGraphLaunch(graph, None)  # replay
        sync()
    """
    record(lab, body)
    rows = only_process(lab)["suspects"]
    assert [row["symbol"] for row in rows] == [f"k{n}" for n in range(1, 30)] + ["k0"]
    assert {(row["from_graph"], row["line"]) for row in rows} == {(True, line(lab, "replay"))}


SYNCS = {
    "a stream": ("ok(sync_stream(other))", {"bad"}),
    "a query": ("ok(driver.cuStreamQuery(other))", {"bad"}),
    "an event": ("ok(driver.cuEventSynchronize(early))", {"bad", "second"}),
    "an event's query": ("ok(driver.cuEventQuery(early))", {"bad", "second"}),
    "an unrelated stream": ("ok(sync_stream(new_stream()))", {"bad", "first", "second"}),
    "a stream that waited": (
        "new = new_stream(); ok(driver.cuStreamWaitEvent(new, early, 0)); ok(sync_stream(new))",
        {"bad", "second"},
    ),
    "a memcpy in the default stream": (
        "work('plain'); ok(driver.cuMemcpyDtoH_v2(host, allocate(), c_size_t(4)))",
        {"bad", "first", "second"},
    ),
    "another context": (
        "made_by(driver.cuCtxCreate_v2, 0, 1); ok(sync()); ok(driver.cuCtxPopCurrent_v2(None))",
        {"bad", "first", "second"},
    ),
}


@pytest.mark.parametrize("case", SYNCS)
def test_a_sync_clears_only_what_it_waited_for(lab, case):
    action, left = SYNCS[case]
    body = f"""
        own, other = new_stream(), new_stream()
        launch(function("bad"), *shape(z=FAULTS_LATE, stream=own))
        work("first", stream=other); early = event_in(other); work("second", stream=other)
        {action}
        assert sync() == ILLEGAL_ADDRESS
    """
    record(lab, body)
    assert set(suspects(lab)) == left


@pytest.mark.parametrize("seed", range(6))
def test_the_guilty_kernel_is_never_left_out(lab, seed):
    """The stand-in knows which waits reach the fault, and the script stops at the first."""
    chance = random.Random(seed)
    steps = []
    for number in range(200):
        stream, event = f"streams[{chance.randrange(5)}]", f"events[{chance.randrange(4)}]"
        if number == 150:
            steps.append(f"launch(function('bad'), *shape(z=FAULTS_LATE, stream={stream}))")
        steps.append(
            chance.choice(
                [
                    f"launch(function('k{chance.randrange(9)}'), *shape(stream={stream}))",
                    f"driver.cuEventRecord({event}, {stream})",
                    f"driver.cuStreamWaitEvent({stream}, {event}, 0)",
                    f"driver.cuEventQuery({event})",
                    f"sync_stream({stream})",
                ]
            )
        )
    start = (
        "streams = [new_stream() for _ in range(5)]; events = [event_in(None) for _ in range(4)]"
    )
    record(lab, "\n".join([start, "work('early'); sync()", *steps, "sync()"]))
    found = suspects(lab)
    assert "bad" in found
    assert "early" not in found


def test_a_reset_does_not_hide_the_fault(lab):
    body = """
        launch(function("bad"), *shape(z=FAULTS_LATE)); assert sync() == ILLEGAL_ADDRESS
        ok(driver.cuDevicePrimaryCtxReset_v2(0)); ok(sync())
    """
    record(lab, body)
    assert suspects(lab) == ["bad"]


def test_ranks_with_one_story_are_one_paragraph(lab):
    for rank in 0, 1, 2, 5:
        record(lab, CRASH, status=1, RANK=rank)
    record(lab, "work('fine')", RANK=3)
    (story,) = answer(lab, "why")["stories"]
    assert story["text"].startswith("Ranks 0-2, 5: a kernel faulted")
    assert said(lab, "why").endswith("1 other process has no trouble.")


def test_a_healthy_run_gets_one_line(lab):
    record(lab, "work('a', 3); assert launch(None, *shape())")
    assert len(lab.kprof("why", "run").stdout.splitlines()) == 1
    process = only_process(lab)
    assert (process["state"], process["error"]) == ("healthy", None)
    assert process["suspects"] == process["blocked"] == []


def test_an_old_trace_is_not_called_healthy(lab):
    (old, *_) = sorted((ROOT / "tests/compat/0.1.0").rglob("*.kprof"))
    assert "kept no faults" in " ".join(lab.kprof("why", old).stdout.split())
    assert "no ledger" in lab.kprof("memory", old, status=2).stderr
    assert lab.report(old)["memory"] is None
