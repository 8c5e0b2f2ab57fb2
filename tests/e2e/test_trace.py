"""The trace keeps its counts through any end, and grows with distinct things, not with time."""

import signal

import pytest

MIB = 1 << 20


@pytest.mark.parametrize(
    ("how", "status", "ended"),
    [
        ("kill", -signal.SIGKILL, "cut short"),
        ("abort", -signal.SIGABRT, "cut short"),
        ("segfault", -signal.SIGSEGV, "cut short"),
        ("exit", 7, "exit"),
        ("_exit", 7, "exit"),
        ("_Exit", 7, "exit"),
        ("quick_exit", 7, "exit"),
    ],
)
def test_counts_survive_every_end(lab, how, status, ended):
    run = lab.run("processes", "ends", how, status=status)
    assert run.launches == run.executed == {"work": 1010}
    assert run.endings == [ended]
    assert run.report["exact"]


def test_running_process_can_be_read(lab):
    with lab.start("processes", "waits") as process:
        assert process.stdout.readline() == "ready\n"
        during = lab.report()
        process.communicate()
    after = lab.report()
    assert (during["totals"]["launches"], during["processes"][0]["ended"]) == (5, "running")
    assert (after["totals"]["launches"], after["processes"][0]["ended"]) == (7, "exit")
    assert after["processes"] == [
        after["processes"][0] | {"pid": process.pid, "command": "processes waits", "rank": None}
    ]


def test_size_does_not_depend_on_the_number_of_launches(lab):
    def run_with(count):
        return lab.run("kernels", *(word for i in range(64) for word in (f"kernel_{i}", count)))

    short, long = run_with(10_000), run_with(99_999)
    assert long.totals["launches"] == 64 * 99_999
    assert short.size == long.size < MIB


def test_shapes_fold(lab):
    run = lab.run("launches", "changing_shapes")
    shapes = run.kernels["work"]["shapes"]
    kept = 32 + 2048
    assert [shape["launches"] for shape in shapes if shape["grid"]] == kept * [1]
    assert [shape["launches"] for shape in shapes if shape["grid"] is None] == [100_000 - kept]
    assert run.by("shape")["other"] == 100_000 - kept
    assert run.report["exact"]
    assert run.size < MIB


def test_streams_fold(lab):
    run = lab.run("launches", "changing_streams")
    streams = run.by("stream")
    assert streams.pop("other") == 50_000 - 256
    assert streams == {f"stream {13 + i}": 1 for i in range(256)}
    assert run.size < MIB


def test_threads_fold(lab):
    run = lab.run("launches", "threads", 500, 8, 10)
    assert run.launches == run.executed == {"work": 40_000}
    threads = run.by("thread")
    assert threads.pop("other") == 40_000 - 640
    assert list(threads.values()) == 64 * [10]
    assert run.size < MIB


def test_more_threads_at_once_than_have_names(lab):
    run = lab.run("launches", "threads", 2, 100, 20_000)
    assert run.launches == run.executed == {"work": 4_000_000}


def test_64_kernels_stay_small_when_everything_changes(lab):
    run = lab.run("launches", "changing_everything")
    assert run.launches == run.executed == {f"kernel_{i}": 2000 for i in range(64)}
    assert run.size < MIB


def test_past_the_size_cap_known_kernels_stay_exact(lab):
    run = lab.run("modules", "many", 30_000, KPROF_MAX_MB=1)
    assert run.size <= MIB
    assert run.launches["known"] == run.executed["known"] == 12
    assert not run.report["exact"]
    assert any("KPROF_MAX_MB" in note for note in run.report["notes"])
