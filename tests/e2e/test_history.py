"""The history of a run: `kprof history`, and --last."""

import csv
import json
import signal
from itertools import pairwise

from conftest import ROOT
from diff_lab import record, refusal, save, serving, variables
from jit_lab import python

SECOND = 10**9
# With a microsecond left of each second, the preload looks at the clock at every call.
PRELUDE = """
import time
def at(second):
    process.skip_to(ctypes.c_long(second))
    time.sleep(0.00001)
"""
START = 1700006400 * SECOND


def history(lab, *arguments):
    return json.loads(lab.kprof("history", "--format=json", *arguments).stdout)


def launches_of(report):
    return {kernel["symbol"]: kernel["launches"] for kernel in report["kernels"]}


def assert_adds_up(report):
    intervals, totals = report["intervals"], report["totals"]
    assert all(a["start_ns"] + a["ns"] == b["start_ns"] for a, b in pairwise(intervals))
    assert all(each["ns"] > 0 for each in intervals)
    assert sum(each["ns"] for each in intervals) == totals["run_ns"]
    for key in "launches", "graph_launches", "compiles":
        assert sum(each[key] for each in intervals) == totals[key], key
    assert sum(each["syncs"] for each in intervals) == totals["waits"]["count"]
    assert sum(each["memcpy_bytes"] for each in intervals) == totals["copies"]["bytes"]


BUSY = """
go("warm_up", 7); replay = graph_of("a", "a", "b")
at(1); push("early"); go("a", 10); operate(); pop()
at(5); compiled("late"); replay()
at(6); push("serve"); go("a", 3); operate(); operate(); pop()
at(7); go("b")
"""


def test_each_second_has_its_own_counts(lab, clock):
    folder = record(lab, PRELUDE + BUSY, **clock)
    report = history(lab, folder)
    assert_adds_up(report)
    rows = [
        ((each["start_ns"] - START) // SECOND, launches_of(each), each["syncs"], each["compiles"])
        for each in report["intervals"]
    ]
    assert rows == [
        (0, {"warm_up": 7}, 0, 0),
        (1, {"a": 10}, 1, 0),
        (2, {}, 0, 0),
        (5, {"a": 2, "b": 1, "late": 1}, 0, 1),
        (6, {"a": 3}, 2, 0),
        (7, {"b": 1}, 0, 0),
    ]
    assert {each["gpu_ns"] for each in report["intervals"]} == {None}
    table = lab.kprof("history", folder, TZ="UTC").stdout
    assert [line.split()[0] for line in table.splitlines() if "warm_up" in line] == ["00:00:00"]
    rows = csv.DictReader(lab.kprof("history", folder, "--format=csv").stdout.splitlines())
    assert [row["launches"] for row in rows] == ["7", "10", "0", "4", "3", "1"]


def test_last_counts_only_that_stretch(lab, clock):
    folder = record(lab, PRELUDE + BUSY, **clock)
    report = lab.report(folder, "--last", "3s", "--by", "range")
    assert launches_of(report) == {"a": 5, "b": 2, "late": 1}
    assert {row["key"]: row["launches"] for row in report["groups"]} == {
        "(no range)": 5,
        "serve": 3,
    }
    totals = report["totals"]
    assert (totals["compiles"], totals["loads"], totals["graph_launches"]) == (1, 1, 1)
    assert (totals["waits"]["count"], totals["copies"]["bytes"]) == (2, 128)
    assert report["scope"]["to_ns"] - report["scope"]["from_ns"] == 3 * SECOND
    assert launches_of(lab.report(folder, "--last", "1s")) == {"b": 1}
    assert launches_of(lab.report(folder, "--last", "1h")) == launches_of(lab.report(folder))
    intervals = history(lab, folder, "--last=3s")["intervals"]
    assert [each["launches"] for each in intervals if each["launches"]] == [4, 3, 1]
    folded = lab.kprof("export", folder, "--last", "2s", "--to", "folded").stdout
    assert sorted(folded.splitlines()) == ["b 1", "serve;a 3"]


def test_repeated_loads_and_compiles_count_in_their_own_time(lab, clock):
    body = """
for second, times in (0, 40), (10, 3):
    at(second)
    for _ in range(times):
        compiled("same")
"""
    folder = record(lab, PRELUDE + body, **clock)
    totals = lab.report(folder, "--last", "2s")["totals"]
    assert (totals["compiles"], totals["loads"], totals["launches"]) == (3, 3, 3)
    assert [each["compiles"] for each in history(lab, folder)["intervals"]] == [40, 0, 3]


MONTH = """
seconds = [*range(0, 2_592_000 - 4000, 1800), *range(2_592_000 - 4000, 2_592_000)]
kernels = [function(f"k{number}") for number in range(KERNELS)]
for second in seconds:
    at(second)
    for kernel in kernels[: KERNELS if second % 60 == 0 or second > 2_591_800 else 1]:
        launch(kernel)
"""


def test_a_month_gets_coarser_with_age(lab, clock):
    folder = record(lab, PRELUDE + "KERNELS = 50" + MONTH, **clock)
    report = history(lab, folder)
    assert_adds_up(report)
    busy = [each for each in report["intervals"] if each["launches"]]
    assert [each["launches"] for each in busy[-60:]] == 60 * [50]
    end = START + 2_592_000 * SECOND
    assert all(each["ns"] <= max(SECOND, (end - each["start_ns"]) / 12) for each in busy)
    assert len(busy) < 400
    assert sum(trace.stat().st_size for trace in folder.iterdir()) < 1 << 20
    assert 540 <= launches_of(lab.report(folder, "--last", "10m"))["k0"] <= 660
    assert len(history(lab, folder, "--intervals", "10")["intervals"]) <= 10
    assert_adds_up(history(lab, folder, "--intervals", "10"))


def test_the_history_stays_within_four_megabytes(lab, clock):
    lab.skip_under_asan("it takes minutes")
    body = """
go("work"); kernel = function("work")
for second in range(ROUNDS):
    at(second)
    for number in range(400):
        push("z" + "".join("ghijklmnopqrstuvwxyz"[digit] for digit in divmod(number, 20)))
        for grid in range(1, 31):
            driver.cuLaunchKernel(kernel, grid, 1, 1, 32, 1, 1, 0, None, None, None)
        pop()
"""
    short, long = (record(lab, f"{PRELUDE}ROUNDS = {n}{body}", **clock) for n in (4, 250))
    sizes = [sum(trace.stat().st_size for trace in run.iterdir()) for run in (short, long)]
    assert 1_500_000 < sizes[1] - sizes[0] < 4_200_000
    report = history(lab, long)
    assert_adds_up(report)
    assert report["totals"]["launches"] == 1 + 250 * 12_000
    assert [each["launches"] for each in report["intervals"][-10:]] == 10 * [12_000]


def test_processes_are_added_up(lab, clock):
    body = """
push("before CUDA")
if os.fork() == 0:
    for second in range(0, 400):
        at(second); go("child")
    os._exit(0)
os.wait()
for second in range(1, 100):
    at(second); go("parent", 2)
"""
    report = history(lab, record(lab, PRELUDE + body, **clock))
    assert_adds_up(report)
    assert report["totals"]["launches"] == 400 + 198


def test_a_killed_process_keeps_its_history(lab, clock):
    body = (
        "from moments import *\n" + PRELUDE + "go('a'); at(3); go('b', 2); os.kill(os.getpid(), 9)"
    )
    run = lab.run(*python(body), status=-signal.SIGKILL, **variables(lab) | clock)
    report = history(lab, run.folder)
    assert_adds_up(report)
    assert [launches_of(each) for each in report["intervals"]] == [{"a": 1}, {}, {"b": 2}]


def test_an_idle_process_has_an_empty_last_stretch(lab):
    with serving(lab) as server:
        server.do("import time; go('a', 5); time.sleep(2.1)")
        assert lab.report(server.folder, "--last", "1s")["totals"]["launches"] == 0
        report = history(lab, server.folder)
        assert_adds_up(report)
        assert report["intervals"][-1]["launches"] == 0
        (quiet,) = history(lab, server.folder, "--last", "1s")["intervals"]
        assert (quiet["launches"], quiet["ns"]) == (0, SECOND)
        (whole,) = history(lab, server.folder, "--intervals", "1")["intervals"]
        assert whole["launches"] == 5
        server.do("go('b', 3)")
    assert launches_of(lab.report(server.folder, "--last", "1h")) == {"a": 5, "b": 3}
    intervals = history(lab, server.folder)["intervals"]
    busy = [launches_of(each) for each in intervals if each["launches"]]
    assert "a" not in busy[-1]


def test_a_clock_that_is_set_back_loses_nothing(lab, clock):
    report = history(lab, record(lab, PRELUDE + "go('a'); at(-3600); go('b', 2)", **clock))
    assert_adds_up(report)
    assert report["totals"]["launches"] == 3


def test_bad_requests(lab):
    folder = record(lab, "go('a')")
    (old, *_) = sorted((ROOT / "tests/compat").rglob("*.kprof"))
    assert "no history" in refusal(lab, "history", old)
    assert "no history" in refusal(lab, "report", old, "--last", "1m")
    assert "expected a time" in refusal(lab, "report", folder, "--last", "0s")
    assert "--range" in refusal(lab, "history", folder, "--range", "step")
    saved = save(lab, "saved.json", folder)
    assert "together" in refusal(lab, "report", folder, "--last", "1m", "--since", saved)
