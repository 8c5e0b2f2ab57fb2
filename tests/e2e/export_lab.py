"""Records and writes traces with a timeline, for the tests of the timeline and the exports."""

import os
import re
import shutil
import sqlite3
import struct
import subprocess
from collections import namedtuple
from contextlib import closing
from pathlib import Path

import pytest
from jit_lab import script

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "kprof"
FORMATS = ["html", "perfetto", "folded", "pprof", "sqlite", "openmetrics"]

Event = namedtuple("Event", "kind name pid tid start end")


def installed(path):
    return path if Path(path).exists() else pytest.skip(f"no {path}: scripts/setup fetches it")


def timed(lab, body, **options):
    """Runs a script on top of tests/programs/moments.py, with --timeline."""
    nvtx = installed(CACHE / "cuda-12/lib/libnvToolsExt.so.1")
    options = {"KPROF_TIMELINE": 1, "TIMED_NVTX": nvtx} | options
    return script(lab, "    from moments import *\n    import signal, time" + body, **options)


def export(lab, run, kind, *options):
    file = lab.folder / f"out.{kind}"
    lab.kprof("export", run, "--to", kind, "-o", file, *options)
    return file


def select(file, sql):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(sql).fetchall()


def metrics(file):
    """By name and the values of the labels, once promtool has passed them."""
    # This is imported late, so that the quick tests do not need it.
    from prometheus_client.openmetrics.parser import text_string_to_metric_families

    promtool = installed(CACHE / "prometheus/promtool")
    subprocess.run([promtool, "check", "metrics"], input=file.read_bytes(), check=True)
    return {
        (sample.name.removeprefix("kprof_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(file.read_text())
        for sample in family.samples
    }


def pprof(file, *options):
    command = [installed(shutil.which("go") or "go"), "tool", "pprof", *options, file]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TZ": "UTC"})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def samples_of(file, *options):
    """Returns the values that pprof finds for each stack. A stack starts with its root."""
    samples, locations = pprof(file, "-raw", *options).split("\nLocations\n")
    found = re.findall(r"^ *(\d+): 0x0 M=1 (.*) (\S*):(\d+)(?::0)? s=0", locations, re.M)
    names = {at: f"{name} {path}:{line}" if path else name for at, name, path, line in found}
    sums = {}
    for values, path in re.findall(r"^([ \d]+): ([ \d]+)$", samples, re.M):
        stack = tuple(names[at] for at in reversed(path.split()))
        sums.setdefault(stack, []).append(map(int, values.split()))
    return {stack: list(map(sum, zip(*rows, strict=True))) for stack, rows in sums.items()}


def events_of(run):
    """Returns the CPU events in the order in which they were recorded."""
    rows = select(
        export(run.lab, run.folder, "sqlite"),
        """SELECT kind, name, pid, tid, start_ns, start_ns + host_ns FROM host_events e
           JOIN subjects s ON s.id = subject JOIN processes p ON p.id = process ORDER BY e.id""",
    )
    return [Event(*row) for row in rows]


class Trace:
    """A trace written from docs/reference/trace-format.md. Its clock ticks once a nanosecond."""

    START = 1_700_000_000 * 10**9
    HEADER = 128

    def __init__(self, pid=100, run=1):
        self.bytes = bytearray(self.HEADER)
        texts = self.text("host"), self.text("app"), self.text("/bin/app")
        self.record(3, "QQQIi3I4B", run, run, self.START, pid, -1, *texts, 0, 1, 1, 0)
        self.record(18, "QQd", self.START, 0, 1.0)

    def record(self, kind, layout, *fields):
        body = struct.pack("<" + layout, *fields)
        body += bytes(-len(body) % 8)
        ref = len(self.bytes) // 8
        self.bytes += struct.pack("<II", 8 + len(body), kind) + body
        return ref

    def text(self, text):
        text = text if isinstance(text, bytes) else text.encode()
        return self.record(2, f"I{len(text) + 1}s", len(text), text)

    def kernel(self, name):
        """Returns the refs of the kernel's record and of its symbol."""
        symbol = self.text(name)
        return self.record(5, "IIQQ", symbol, 0, 0, 0), symbol

    def cell(self, subject, count, context=0, outcome=0):
        return self.record(4, "I20xQ6I", 1, count, subject, context, 0, 0, 0, outcome) + 4

    def range(self, name, kind=1):
        return self.record(14, "4I", 0, kind, self.text(name), 0)

    def graph(self, *kernels):
        entries = [word for kernel in kernels for word in (kernel, 0, 0, 1)]
        return self.record(9, f"II{len(entries)}I", 0, len(kernels), *entries)

    def gpu_time(self, cell, symbol, *times):
        sums = len(times), sum(times), min(times), max(times)
        return self.record(20, "4I4Q", cell, symbol, 0, 0, *sums)

    def events(self, tid, *events):
        """Takes (cell, start, duration), and returns their ids."""
        words = [word for event in [(1, 0, 0), *events] for word in event]
        count = 1 + len(events)
        ref = self.record(21, "III" + count * "IIf", tid, self.text("main"), count, *words)
        return [2 * ref + 5 + 3 * i for i in range(1, count)]

    def gpu_events(self, *events):
        """Takes (time, launch, start, duration, stream, device)."""
        words = [
            word
            for time, launch, start, ns, stream, device in events
            for word in (time, launch, self.START + start, ns, stream | device << 24)
        ]
        self.record(22, "II" + len(events) * "IIQfI", len(events), 0, *words)

    def save(self, path):
        struct.pack_into("<8sIIQI", self.bytes, 0, b"KPROF\r\n\x1a", 1, 128, len(self.bytes), 1)
        path.write_bytes(self.bytes + 8 * b"\xff")
        return path


def gpu_trace(path, **process):
    """Two launches of a in a range, then a replay whose b and c overlap on one stream."""
    trace = Trace(**process)
    (a, a_name), (b, b_name), (c, c_name) = map(trace.kernel, "abc")
    step = trace.range("step")
    entered, launched = trace.cell(step, 1, outcome=4), trace.cell(a, 2, step)
    replayed = trace.cell(trace.graph(b, c), 1)
    _, first, second, replay = trace.events(
        100, (entered, 1000, 900), (launched, 1100, 50), (launched, 1200, 50), (replayed, 2000, 70)
    )
    a_time = trace.gpu_time(launched, a_name, 300, 400)
    trace.gpu_events(
        (a_time, first, 1500, 300, 7, 0),
        (a_time, second, 1600, 400, 7, 1),
        (trace.gpu_time(replayed, c_name, 600), replay, 2400, 600, 7, 0),
        (trace.gpu_time(replayed, b_name, 500), replay, 2100, 500, 7, 0),
    )
    return trace.save(path)
