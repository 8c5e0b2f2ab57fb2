"""--timeline keeps every event, in order, within the size cap and through any end."""

import signal
from collections import Counter
from itertools import pairwise

import pytest
from export_lab import Trace, events_of, export, select, timed

MIB = 1 << 20


def names(events):
    return [event.name for event in events]


def follow_each_other(events):
    return all(a.start <= a.end <= b.start for a, b in pairwise(events))


def test_every_kind_of_event_comes_in_order(lab):
    run = timed(
        lab,
        """
    replay = graph_of("b", "c")
    push("step"); go("a", 2); mark("here"); replay(); operate(); pop()
    go("a")
    """,
    )
    step, *inside, last = events = events_of(run)
    assert [(event.kind, event.name) for event in events] == [
        ("range", "step"),
        ("launch", "a"),
        ("launch", "a"),
        ("mark", "here"),
        ("graph launch", "graph launch"),
        ("operation", "allocation (device)"),
        ("operation", "copy (host to device)"),
        ("operation", "wait (device)"),
        ("operation", "free (device)"),
        ("launch", "a"),
    ]
    mark = inside.pop(2)
    assert mark.end is None
    assert inside[1].end <= mark.start <= inside[2].start
    assert follow_each_other([*inside, last])
    assert 0 < step.start <= inside[0].start < inside[-1].end <= step.end <= last.start
    assert {event.tid for event in events} == {run.report["processes"][0]["pid"]}


def test_what_did_not_run_or_was_paused_is_no_event(lab):
    run = timed(
        lab,
        """
    go("a"); graph_of("captured")
    assert driver.cuLaunchKernel(function("a"), 0, 1, 1, 32, 1, 1, 0, None, None, None)
    pause(1); push("hidden"); go("a"); mark("hidden"); operate(); pop(); pause(0)
    go("b")
    """,
    )
    assert names(events_of(run)) == ["a", "b"]


def test_no_events_unless_asked_for(lab):
    run = timed(lab, "\n    push('r'); go('a'); operate(); pop()", KPROF_TIMELINE=None)
    assert events_of(run) == []
    assert "Without --timeline" in lab.kprof("export", "--to", "perfetto").stderr


def test_ranges_that_overlap_change_thread_or_never_end(lab):
    run = timed(
        lab,
        """
    push("forever")
    first, second = start("first"), start("second")
    go("a"); end(first); go("b")
    on_threads(lambda: end(second))
    go("c")
    orphans = []
    on_threads(lambda: orphans.extend([start("orphan"), start("abandoned")]))
    go("d"); end(orphans[0]); go("e")
    """,
    )
    at = {event.name: event for event in events_of(run)}
    assert at["first"].start <= at["second"].start <= at["a"].start
    assert at["a"].end <= at["first"].end <= at["b"].start
    assert at["b"].end <= at["second"].end <= at["c"].start
    assert at["d"].end <= at["orphan"].end <= at["e"].start
    assert [name for name in at if at[name].end is None] == ["forever", "abandoned"]


@pytest.mark.parametrize("killed", [False, True])
def test_times_follow_the_clock_over_gaps_of_seconds(lab, killed):
    run = timed(
        lab,
        f"""
    go("warm")
    for seconds in 0, 2.5, 0.3:
        push("gap"); time.sleep(seconds); pop()
        print(time.monotonic_ns()); go("a"); print(time.monotonic_ns(), flush=True)
    {killed} and os.kill(os.getpid(), signal.SIGKILL)
    """,
        status=-signal.SIGKILL if killed else 0,
    )
    events, clock = events_of(run), list(map(int, run.stdout.split()))
    assert names(events) == ["warm", *3 * ["gap", "a"]]
    assert follow_each_other(events)
    # Bounds from the program's own readings, so a busy machine only widens them.
    first, last = events[2], events[6]
    assert (
        0.999 * (clock[4] - clock[1]) <= last.start - first.start <= 1.001 * (clock[5] - clock[0])
    )


def test_a_long_range_does_not_reach_into_the_next_event(lab):
    """After a minute a float's step is microseconds."""
    trace = Trace()
    entered = trace.cell(trace.range("epoch"), 1, outcome=4)
    end = 60 * 10**9 + 1
    trace.record(21, "6IIIf3I", 1, 0, 3, 1, 0, 0, entered, 0, end, 2, end % 2**32, end >> 32)
    file = export(lab, trace.save(lab.folder / "a.kprof"), "sqlite")
    assert select(file, "SELECT host_ns FROM host_events") == [(end,)]


def test_threads_keep_their_own_order(lab):
    run = lab.run("launches", "threads", 3, 50, 1000, KPROF_TIMELINE=1)
    threads = {}
    for event in events_of(run):
        if event.kind == "launch":
            threads.setdefault(event.tid, []).append(event)
    assert [len(events) for events in threads.values()] == 150 * [1000]
    assert all(map(follow_each_other, threads.values()))


def test_a_forked_child_has_its_own_events_on_the_same_clock(lab):
    run = timed(
        lab,
        """
    push("around"); kept = start("kept"); mark("before")
    if not os.fork():
        go("child", 3); pop(); end(kept); os._exit(0)
    assert os.wait()[1] == 0
    go("after"); pop()
    """,
    )
    events = sorted(events_of(run), key=lambda event: event.start)
    assert names(events) == ["around", "kept", "before", "child", "child", "child", "after"]
    assert [event.pid == events[0].pid for event in events] == [1, 1, 1, 0, 0, 0, 1]
    assert all(event.tid == event.pid for event in events)
    assert events[0].end >= events[-1].end
    assert events[1].end is None


def test_a_kill_loses_no_event(lab):
    body = """
    push("open"); go("a", 10_000); os.kill(os.getpid(), signal.SIGKILL)
    """
    open_range, *launches = events_of(timed(lab, body, status=-signal.SIGKILL))
    assert (open_range.name, open_range.end) == ("open", None)
    assert names(launches) == 10_000 * ["a"]
    assert follow_each_other(launches)


def test_a_running_process_can_be_exported(lab):
    with lab.start("processes", "waits", KPROF_TIMELINE=1) as process:
        assert process.stdout.readline() == "ready\n"
        file = export(lab, "kprof-out", "sqlite")
        process.communicate()
    assert select(file, "SELECT count(*), ended FROM host_events, processes") == [(5, "running")]


def test_a_launch_takes_at_most_16_bytes(lab):
    run = lab.run("kernels", "a", 100_000, "b", 100_000, KPROF_TIMELINE=1)
    assert run.size <= 16 * 200_000
    assert Counter(names(events_of(run))) == run.executed == {"a": 100_000, "b": 100_000}


def test_past_the_size_cap_counts_are_exact_and_new_kernels_named(lab):
    run = lab.run("kernels", "a", 200_000, "late", 7, KPROF_TIMELINE=1, KPROF_MAX_MB=1)
    assert run.size <= MIB
    assert run.launches == run.executed == {"a": 200_000, "late": 7}
    assert run.report["exact"]
    kept = len(events_of(run))
    assert kept > MIB / 2 / 12
    assert any(f"lacks {200_007 - kept} events" in note for note in run.report["notes"])


def test_many_threads_at_the_size_cap_leave_room_for_counts(lab):
    run = lab.run("launches", "threads", 2, 40, 20_000, KPROF_TIMELINE=1, KPROF_MAX_MB=4)
    assert run.launches == run.executed == {"work": 1_600_000}
    assert run.report["exact"]


def test_a_limit_on_file_size_leaves_room_for_counts_too(lab):
    limited = ["prlimit", f"--fsize={MIB}", "kernels", "a", 200_000, "late", 7]
    run = lab.run(*limited, KPROF_TIMELINE=1, STANDIN_TALLY=None)
    assert run.launches == {"a": 200_000, "late": 7}
    assert run.report["exact"]
