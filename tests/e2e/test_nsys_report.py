"""The report kprof_kern_sum, run by the real `nsys stats` on made-up captures."""

import itertools
import json
import os
import sqlite3
import subprocess
from collections import Counter
from pathlib import Path

import pytest

NSYS = os.environ.get("KPROF_NSYS")
REPORTS = Path(__file__).resolve().parents[2] / "tools/nsys"
pytestmark = pytest.mark.skipif(not NSYS, reason="KPROF_NSYS does not name an nsys")

# The columns of nsys's export that this report and nvtx_kern_sum read.
TABLES = {
    "StringIds": "id INTEGER PRIMARY KEY, value TEXT",
    "NVTX_EVENTS": "start INTEGER, end INTEGER, eventType INTEGER, text TEXT, textId INTEGER, "
    "domainId INTEGER, globalTid INTEGER, endGlobalTid INTEGER",
    "CUPTI_ACTIVITY_KIND_RUNTIME": "start INTEGER, end INTEGER, globalTid INTEGER, "
    "correlationId INTEGER",
    "CUPTI_ACTIVITY_KIND_KERNEL": "start INTEGER, end INTEGER, globalPid INTEGER, "
    "correlationId INTEGER, demangledName INTEGER, shortName INTEGER, mangledName INTEGER",
    "CUPTI_ACTIVITY_KIND_GRAPH_TRACE": "start INTEGER, end INTEGER, globalPid INTEGER, "
    "correlationId INTEGER",
}
PUSH_POP, DOMAIN = 59, 75
GPU_START = 10**9


def global_id(pid, tid=0):
    return 1 << 48 | pid << 24 | tid


class Capture:
    """An nsys export. As in a real one, a table exists only if it has rows."""

    def __init__(self, path):
        self.path = path
        self.database = sqlite3.connect(path, isolation_level=None)
        self.database.execute("PRAGMA synchronous = OFF")
        self.strings = {}
        self.correlations = itertools.count(1)

    def add(self, table, *row):
        self.database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({TABLES[table]})")
        self.database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)

    def string(self, text):
        if text not in self.strings:
            self.strings[text] = len(self.strings)
            self.add("StringIds", self.strings[text], text)
        return self.strings[text]

    def domain(self, name="kprof", number=1, pid=7):
        self.add("NVTX_EVENTS", 0, None, DOMAIN, name, None, number, global_id(pid, pid), None)

    def range(self, name, start, end, pid=7, tid=7, domain=1, registered=True):
        text = (None, self.string(name)) if registered else (name, None)
        self.add("NVTX_EVENTS", start, end, PUSH_POP, *text, domain, global_id(pid, tid), None)

    def call(self, start, end, pid=7, tid=7, correlation=None):
        correlation = correlation or next(self.correlations)
        self.add("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, global_id(pid, tid), correlation)
        return correlation

    def kernel(self, name, correlation, ns=10, pid=7, start=GPU_START):
        names = map(self.string, [f"{name}()", name, f"_Z{len(name)}{name}v"])
        where = global_id(pid), correlation
        self.add("CUPTI_ACTIVITY_KIND_KERNEL", start, start + ns, *where, *names)

    def stats(self, report, *options):
        command = [NSYS, "stats", "--report-dir", REPORTS, "-r", report]
        done = subprocess.run(
            [*command, *options, self.path], capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return done

    def lines(self, report="kprof_kern_sum"):
        done = self.stats(report, "-q", "-f", "csv")
        assert not done.stderr
        return done.stdout.strip().splitlines()

    def joined(self, *options, report="kprof_kern_sum:base"):
        counts = Counter()
        # nsys's CSV does not escape quotes.
        for row in json.loads(self.stats(report, "-q", "-f", "json", *options).stdout):
            name = row["NVTX Range"].removeprefix("kprof:")
            counts[name, row["Kernel Name"]] += row["Kern Inst"]
        return counts


@pytest.fixture
def capture(tmp_path):
    made = Capture(tmp_path / "capture.sqlite")
    yield made
    made.database.close()


def test_figures_are_those_of_nvtx_kern_sum(capture):
    capture.domain()
    for start, ns in (100, 10), (200, 20), (300, 40), (400, 90):
        capture.range("a", start, start + 50)
        capture.kernel("a", capture.call(start + 10, start + 40), ns)
    capture.range("b", 500, 550)
    capture.kernel("b", capture.call(510, 540), 7)
    lines = capture.lines()
    assert lines[1:] == [
        "kprof:a,PushPop,7,7,4,4,160,40.0,30.0,10,90,35.6,a()",
        "kprof:b,PushPop,7,7,1,1,7,7.0,7.0,7,7,0.0,b()",
    ]
    assert lines == capture.lines("nvtx_kern_sum")


def test_range_around_or_inside_the_call(capture):
    capture.domain()
    spans = {"around": (0, 90), "inside": (30, 60), "same": (20, 70), "unclosed": (10, None)}
    for index, (name, (start, end)) in enumerate(spans.items(), 1):
        now = 100 * index
        capture.range(name, now + start, end and now + end)
        capture.kernel(name, capture.call(now + 20, now + 70))
    assert capture.joined() == {(name, name): 1 for name in spans}
    assert ("inside", "inside") not in capture.joined(report="nvtx_kern_sum:base")


@pytest.mark.parametrize("load", ["load module", "load library [train.step]"])
def test_never_a_load(capture, load):
    capture.domain()
    capture.range(load, 110, 120)
    capture.range("static", 130, 140)
    capture.range(load, 150, 160)
    capture.kernel("static", capture.call(100, 190))
    capture.range("shared", 200, 290)
    capture.range(load, 220, 230)
    capture.kernel("shared", capture.call(210, 280))
    capture.range(load, 310, 320)
    capture.kernel("bare", capture.call(300, 390))
    assert capture.joined() == {
        ("static", "static"): 1,
        ("shared", "shared"): 1,
        ("(no range)", "bare"): 1,
    }


def test_kernels_named_like_other_ranges(capture):
    capture.domain()
    names = ["link", "compile", "load", "load_module"]
    for index, name in enumerate(names, 1):
        capture.range(name, 100 * index + 10, 100 * index + 20)
        capture.kernel(name, capture.call(100 * index, 100 * index + 30))
    assert capture.joined() == {(name, name): 1 for name in names}


def test_graph_replays(capture):
    capture.domain()
    for start in 100, 200:
        capture.range("graph launch (3 kernels)", start + 10, start + 20)
        replay = capture.call(start, start + 30)
        for name in "aab":
            capture.kernel(name, replay)
    assert capture.lines()[1:] == [
        "kprof:graph launch (3 kernels),PushPop,7,7,2,4,40,10.0,10.0,10,10,0.0,a()",
        "kprof:graph launch (3 kernels),PushPop,7,7,2,2,20,10.0,10.0,10,10,0.0,b()",
    ]


def test_graph_traced_as_a_whole(capture):
    capture.domain()
    capture.range("graph launch (3 kernels)", 110, 120)
    capture.add("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", 500, 530, global_id(7), capture.call(100, 130))
    assert capture.lines()[1:] == [
        "kprof:graph launch (3 kernels),PushPop,7,7,1,1,30,30.0,30.0,30,30,0.0,(whole graph)"
    ]


def test_calls_that_share_a_correlation_id(capture):
    capture.domain()
    capture.range("a", 140, 170)
    inner = capture.call(110, 120)
    capture.call(100, 190, correlation=inner)
    capture.call(150, 160, correlation=inner)
    capture.kernel("a", inner)
    assert capture.joined() == {("a", "a"): 1}


def test_kernels_with_no_range(capture):
    capture.domain()
    capture.range("before", 50, 100)
    capture.range("after", 200, 250)
    capture.kernel("between", capture.call(100, 200), 30)
    capture.kernel("call_lost", 99, 20)
    capture.kernel("uncorrelated", None)
    assert capture.lines()[1:] == [
        "(no range),,7,7,0,1,30,30.0,30.0,30,30,0.0,between()",
        "(no range),,7,,0,1,20,20.0,20.0,20,20,0.0,call_lost()",
        "(no range),,7,,0,1,10,10.0,10.0,10,10,0.0,uncorrelated()",
    ]


def test_threads_processes_and_domains_stay_apart(capture):
    capture.domain("kprof", 1, pid=7)
    capture.domain("NCCL", 1, pid=9)
    capture.domain("kprof", 2, pid=9)
    for name, pid, tid, domain, correlation in (
        ("a", 7, 7, 1, 1),
        ("b", 7, 8, 1, 2),
        ("c", 9, 9, 2, 1),
    ):
        capture.range(name, 110, 150, pid, tid, domain)
        capture.range("the program's", 120, 140, pid, tid, domain=0)
        capture.range("another domain's", 125, 135, pid, tid, domain=3 - domain)
        capture.kernel(name, capture.call(100, 190, pid, tid, correlation), pid=pid)
    capture.kernel("d", capture.call(100, 190, 9, 10, 2), pid=9)
    assert [line.split(",")[:6] for line in capture.lines()[1:]] == [
        ["(no range)", "", "9", "10", "0", "1"],
        ["kprof:a", "PushPop", "7", "7", "1", "1"],
        ["kprof:b", "PushPop", "7", "8", "1", "1"],
        ["kprof:c", "PushPop", "9", "9", "1", "1"],
    ]


def test_kernel_names(capture):
    capture.domain()
    capture.range('a<"x", {y}>', 110, 120, registered=False)
    capture.kernel("a", capture.call(100, 130))
    for option, name in ("", "a()"), (":base", "a"), (":mangled", "_Z1av"):
        assert capture.joined(report=f"kprof_kern_sum{option}") == {('a<"x", {y}>', name): 1}


def test_name_that_is_not_utf8(capture):
    capture.kernel("a", 1)
    capture.database.execute("UPDATE StringIds SET value = CAST(x'61ff' AS TEXT) WHERE value = 'a'")
    assert capture.joined() == {("(no range)", "a\\xff"): 1}


def test_time_filter_keeps_the_range_of_an_earlier_launch(capture):
    capture.domain()
    for name, start in ("a", 100), ("b", 200):
        capture.range(name, start + 10, start + 20)
        capture.kernel(name, capture.call(start, start + 30), start=10 * start)
    assert capture.joined("--filter-time", "1500/2500") == {("b", "b"): 1}


def test_capture_without_kprof(capture):
    capture.kernel("a", capture.call(100, 130))
    assert capture.joined() == {("(no range)", "a"): 1}


def test_capture_without_kernels(capture):
    capture.range("a", 110, 120)
    done = capture.stats("kprof_kern_sum")
    assert "capture.sqlite holds no CUDA kernels" in done.stdout + done.stderr


def test_a_million_launches(capture):
    """One thread, one kernel and rising times: a quadratic join or median would time out."""
    count = 1_000_000
    capture.domain()
    capture.range("a", 10, 20)
    capture.kernel("a", capture.call(0, 30), ns=1)
    later = f"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count - 1})"
    capture.database.executescript(f"""
        {later} INSERT INTO NVTX_EVENTS
        SELECT start + 100 * i, end + 100 * i, eventType, text, textId, domainId, globalTid, NULL
        FROM (SELECT * FROM NVTX_EVENTS WHERE rowid = 2), n;
        {later} INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
        SELECT start + 100 * i, end + 100 * i, globalTid, 1 + i FROM CUPTI_ACTIVITY_KIND_RUNTIME, n;
        {later} INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
        SELECT start, end + i, globalPid, 1 + i, demangledName, shortName, mangledName
        FROM CUPTI_ACTIVITY_KIND_KERNEL, n;
    """)
    assert capture.lines()[1:] == [
        "kprof:a,PushPop,7,7,1000000,1000000,500000500000,500000.5,500000.5,1,1000000,288675.3,a()"
    ]
