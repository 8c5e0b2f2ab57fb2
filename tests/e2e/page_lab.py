"""Starts a browser and writes traces of any size, for the web page's tests and benchmark."""

import json
import re
import shutil
import struct
from contextlib import contextmanager

from export_lab import Trace

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
READY = "main[aria-busy=false]"


@contextmanager
def chromium():
    # This is imported late, so that tests that use no browser do not need Playwright.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


def data_of(file, name):
    found = re.search(
        f'<script type="application/json" id="{name}">(.*?)</script>', file.read_text(), re.S
    )
    return json.loads(found[1])


class RichTrace(Trace):
    """A trace that also has a rank, nested contexts, compiles and library calls."""

    def __init__(self, pid=100, rank=-1, command="app", host="host", gpu_time=True):
        super().__init__(pid)
        texts = self.text(host), self.text(command)
        rank_at = self.bytes.index(struct.pack("<QIi", self.START, pid, -1)) + 12
        struct.pack_into("<i2I", self.bytes, rank_at, rank, *texts)
        self.bytes[rank_at + 17] = gpu_time

    def nested(self, names, context=0):
        for name in names:
            context = self.record(14, "4I", context, 1, self.text(name), 0)
        return context

    def frame(self, context, file, module, function, line):
        frame = self.record(16, "4I", *map(self.text, [file, module, function]), line)
        return self.record(14, "4I", context, 3, frame, 0)

    def launches(self, name, count, context=0, times=()):
        """Returns the kernel's symbol."""
        kernel, symbol = self.kernel(name)
        cell = self.cell(kernel, count, context)
        if times:
            self.gpu_time(cell, symbol, *times)
        return symbol

    def compile(self, symbol, source, at_ns=0, ns=1000, options=(), log=None):
        """A compile with a log counts as failed."""
        event = self.START + at_ns, ns, 0, 0, bool(log), 0
        digests = 4 * [len(self.bytes)]
        texts = self.text("program.cu"), self.text(log) if log else 0
        build = self.record(12, "QQIIiI4Q4I", *event, *digests, 0, *texts, 1)
        parts = [(1, 0, self.text(source)), (6, symbol, 0)]
        for part in parts + [(0, 0, self.text(option)) for option in options]:
            self.record(13, "4I32x", build, *part)

    def calls(self, name, count, ns, status):
        """One of the calls fails with `status`. Returns the context of their launches."""
        call = self.record(23, "3I", 0, self.text(name), self.text("cublas"))
        self.record(4, "I20xQ6I4Q", 2, count, call, 0, 0, 0, 0, 6, 0, 0, 0, ns)
        self.cell(self.record(24, "IIi", call, self.text(status), 7), 1, outcome=7)
        return self.record(14, "4I", 0, 7, call, 0)


def job(folder, ranks, odd):
    """Each rank launches a 10 times and b 5 times. The `odd` one has c in place of one b."""
    folder.mkdir()
    for rank in range(ranks):
        trace = RichTrace(pid=100 + rank, rank=rank, host=f"node{rank // 8}", gpu_time=False)
        for name, count in {"a": 10, "b": 5 - (rank == odd), "c": 3 * (rank == odd)}.items():
            trace.launches(name, count)
        trace.save(folder / f"{rank}.kprof")
    return folder
