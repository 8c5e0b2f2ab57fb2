"""--timeline-keep newest reuses the oldest blocks of a full timeline."""

import re
from itertools import pairwise

from export_lab import events_of, export, select, timed
from time_lab import need_cupti

NEWEST = {"KPROF_TIMELINE_KEEP": "newest", "KPROF_MAX_MB": 1}


def overwritten(run):
    (note,) = [note for note in run.report["notes"] if "timeline lacks" in note]
    return int(re.search(r"its oldest (\d+) events", note)[1])


def test_the_end_is_kept_in_order(lab):
    run = timed(
        lab,
        """
    push("whole"); go("first", 1000); go("middle", 150_000); pop()
    push("end"); go("last", 3000); pop()
    """,
        **NEWEST,
    )
    events = events_of(run)
    assert run.launches == run.executed
    assert run.size <= 1 << 20
    assert len(events) + overwritten(run) == 154_002
    assert len(events) > 60_000
    assert [event.name for event in events[-3002:]] == ["middle", "end", *3000 * ["last"]]
    assert {event.name for event in events[:-3001]} == {"middle"}
    launches = [event for event in events if event.kind == "launch"]
    assert all(a.start <= a.end <= b.start for a, b in pairwise(launches))
    assert events[-3001].end >= events[-1].end


def test_a_timeline_that_fits_is_whole(lab):
    run = timed(lab, "\n    go('a', 5000)", **NEWEST)
    assert len(events_of(run)) == 5000
    assert not any("timeline" in note for note in run.report["notes"])


def test_threads_that_ended_give_their_blocks_back(lab):
    run = timed(
        lab,
        """
    import threading
    for step in range(300):
        thread = threading.Thread(target=lambda: mark("late" if step >= 290 else "early"))
        thread.start(); thread.join()
    """,
        **NEWEST,
    )
    names = [event.name for event in events_of(run)]
    assert (names.count("late"), len(names) + overwritten(run)) == (10, 300)


def test_kernels_on_the_gpu_are_kept_too(lab):
    need_cupti(lab)
    run = timed(lab, "\n    go('first', 100_000); go('last', 1000)", KPROF_GPU_TIME=1, **NEWEST)
    file = export(lab, run.folder, "sqlite")
    for table in "host_events", "gpu_events":
        join = f"FROM {table} JOIN subjects s ON s.id = subject"
        counts = dict(select(file, f"SELECT name, count(*) {join} GROUP BY name"))
        assert counts["last"] == 1000
        assert 5000 < counts["first"] < 50_000
