"""`export --last` and sampled times, in each format."""

import json
import struct

import pytest
from diff_lab import record
from export_lab import Trace, export, metrics, pprof, samples_of, select
from page_lab import data_of
from sampled_lab import sampled_training
from test_history import BUSY, PRELUDE, SECOND, START

EVENTS = """SELECT name, start_ns, host_ns FROM host_events JOIN subjects s ON s.id = subject
            ORDER BY host_events.id"""


def slices(file):
    events = json.loads(file.read_text())["traceEvents"]
    return [each for each in events if each["ph"] != "M"]


def test_last_cuts_the_counts_of_every_format(lab, clock):
    run = record(lab, PRELUDE + BUSY, **clock)

    def last(kind):
        return export(lab, run, kind, "--last", "2s")

    assert last("folded").read_text() == "b 1\nserve;a 3\n"
    assert samples_of(last("pprof")) == {("serve", "a"): [3], ("b",): [1]}
    assert "Duration: 2s" in pprof(last("pprof"), "-top")
    found = metrics(last("openmetrics"))
    assert (found["launches",], found["compiles",]) == (4, 0)
    database = last("sqlite")
    ((launches, from_ns, to_ns),) = select(database, "SELECT launches, from_ns, to_ns FROM run")
    assert (launches, from_ns - START, (to_ns - START) // SECOND) == (4, 6 * SECOND, 7)
    assert select(database, "SELECT sum(launches) FROM counts") == [(4,)]
    assert select(database, "SELECT * FROM compiles") == []
    assert slices(last("perfetto")) == []
    assert data_of(last("html"), "report")["totals"]["launches"] == 4


@pytest.fixture
def around_an_edge(lab):
    """The history starts at 5 us, and so does the stretch of --last."""
    trace = Trace()
    trace.record(29, "7Q2I", 0, Trace.START + 5000, Trace.START + 9000, Trace.START, 0, 0, 0, 0, 0)
    a, name = trace.kernel("a")
    over, across, endless = (
        trace.cell(trace.range(each), 1, outcome=4) for each in ["over", "across", "endless"]
    )
    launched = trace.cell(a, 3)
    (still_open,) = struct.unpack("<f", 4 * b"\xff")
    *_, first, second, third = trace.events(
        100,
        (endless, 500, still_open),
        (over, 1000, 4000),
        (across, 4000, 3000),
        (launched, 4100, 50),
        (launched, 4990, 50),
        (launched, 6000, 50),
    )
    time = trace.gpu_time(launched, name, 900, 300, 400)
    trace.gpu_events(
        (time, first, 4200, 900, 7, 0),
        (time, second, 5200, 300, 7, 0),
        (time, third, 6100, 400, 7, 0),
    )
    return trace.save(lab.folder / "edge.kprof")


def test_last_cuts_the_timeline_and_the_ranges_that_last_into_it(lab, around_an_edge):
    database = export(lab, around_an_edge, "sqlite", "--last", "1s")
    assert select(database, EVENTS) == [
        ("endless", 5000, None),
        ("across", 5000, 2000),
        ("a", 6000, 50),
    ]
    launches = """SELECT g.start_ns, launch IS NULL, h.start_ns FROM gpu_events g
                  LEFT JOIN host_events h ON h.id = launch"""
    assert select(database, launches) == [(5200, 1, None), (6100, 0, 6000)]
    events = slices(export(lab, around_an_edge, "perfetto", "--last", "1s"))
    assert [(each["ph"], each["name"], each["ts"]) for each in events] == [
        ("B", "endless", 5),
        ("X", "across", 5),
        ("X", "a", 6),
        ("X", "a", 5.2),
        ("X", "a", 6.1),
        ("s", "launch", 6),
        ("f", "launch", 6.1),
    ]


def test_the_events_of_a_recorded_stretch_are_those_that_it_counts(lab):
    body = "import time; push('all'); go('early', 5); time.sleep(2.2); go('late', 3); pop()"
    run = record(lab, body, KPROF_TIMELINE=1)
    early_ns = select(export(lab, run, "sqlite"), EVENTS)[5][1]
    last_ms = (lab.report(run)["totals"]["run_ns"] - early_ns) // 10**6 - 1500
    database = export(lab, run, "sqlite", "--last", f"{last_ms}ms")
    assert [name for name, *_ in select(database, EVENTS)] == ["all", *3 * ["late"]]
    assert select(database, "SELECT label, launches FROM kernels") == [("late", 3)]


@pytest.mark.parametrize("stacks", [None, "python"])
def test_sampled_times_add_up_in_every_format(lab, stacks):
    run = sampled_training(lab, KPROF_STACKS=stacks)
    report = lab.report(run)
    totals, (graph,) = report["totals"], report["graphs"]
    idle_ns = sum(row["idle_ns"] for row in [*report["kernels"], graph])
    sums = [totals["launches"], totals["gpu_ns"], idle_ns]
    assert idle_ns >= 19 * 9_000_000

    done = lab.kprof("export", run, "--to", "folded")
    weights = dict(line.rsplit(" ", 1) for line in done.stdout.splitlines())
    assert sum(map(int, weights.values())) == totals["gpu_ns"]
    assert all("train.py:" in stack and "in_graph" not in stack for stack in weights)
    assert "with an error of" in done.stderr

    file = export(lab, run, "pprof")
    samples = samples_of(file)
    assert [sum(column) for column in zip(*samples.values(), strict=True)] == sums
    replays = [values for stack, values in samples.items() if stack[-1] == graph["label"]]
    assert [values[:2] for values in replays] == [[0, graph["gpu_ns"]]]
    assert "train.<module> train.py:6" in max(samples, key=lambda stack: samples[stack][2])
    comments = pprof(file, "-comments")
    assert "with an error of" in comments
    assert ("Only the samples have Python stacks" in comments) == (not stacks)

    database = export(lab, run, "sqlite")
    for table in "kernels", "counts":
        query = f"SELECT sum(launches), sum(gpu_ns), sum(idle_ns) FROM {table}"
        assert select(database, query) == [tuple(sums)]
        wrong = "launches = 0 OR (gpu_ns IS NULL) != (gpu_error_ns IS NULL)"
        assert select(database, f"SELECT * FROM {table} WHERE {wrong}") == []
    assert select(database, "PRAGMA foreign_key_check") == []
    assert select(database, "SELECT label, launches, gpu_ns FROM kernels WHERE is_graph") == [
        (graph["label"], None, graph["gpu_ns"])
    ]
    keys = "gpu_ns", "gpu_error_ns", "wall_ns", "busy_ns", "idle_ns"
    assert select(database, f"SELECT gpu_time_source, {', '.join(keys)} FROM run") == [
        ("sampled", *(totals[key] for key in keys))
    ]

    found = metrics(export(lab, run, "openmetrics"))

    def figures(name):
        return {key[1]: round(value * 1e9) for key, value in found.items() if key[0] == name}

    timed = [row for row in report["kernels"] if row["symbol"] != "in_graph"]
    for metric, key in [("gpu", "gpu_ns"), ("gpu_error", "gpu_error_ns")]:
        assert figures(f"kernel_{metric}_seconds") == {row["label"]: row[key] for row in timed}
        assert figures(f"graph_{metric}_seconds") == {graph["label"]: graph[key]}
        assert round(found[f"{metric}_seconds",] * 1e9) == totals[key]
    assert graph["label"] not in figures("kernel_launches")
