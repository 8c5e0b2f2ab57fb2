"""A small trace that stands for endless work or text is refused, or folded with a note."""

import struct

import pytest
from rich_lab import HEADER_SIZE, KINDS

RANGE, NATIVE, JOINED = 1, 4, 5
INPUT, ENTRY = 4, 6


class Forged:
    """Writes what no preload would."""

    def __init__(self):
        self.content = bytearray()
        self.add("process", "QQQIiIII4x", 1, 1, 1, 41, -1, 0, 0, 0)
        self.kernel = self.add("kernel", "IIQQ", self.text("work"), 0, 0, 0)

    def add(self, kind, layout, *values):
        body = struct.pack(f"<{layout}", *values)
        body += bytes(-len(body) % 8)
        ref = (HEADER_SIZE + len(self.content)) // 8
        self.content += struct.pack("<II", 8 + len(body), KINDS[kind]) + body
        return ref

    def table(self, kind, head, layout, rows):
        content = b"".join(struct.pack(f"<{layout}", *row) for row in rows)
        return self.add(kind, f"{head}{len(content)}s", len(rows), content)

    def text(self, text):
        return self.add("string", f"I{len(text)}sx", len(text), text.encode())

    def ranges(self, depth, name="r", parent=0):
        name = self.text(name)
        for _ in range(depth):
            parent = self.add("context", "IIII", parent, RANGE, name, 0)
        return parent

    def graph(self, captures):
        return self.table("graph", "4xI", "IIII", [(self.kernel, 0, each, 1) for each in captures])

    def cells(self, subject, contexts):
        return self.table("counters", "I20x", "QII16x", [(1, subject, each) for each in contexts])

    def save(self, lab):
        used = HEADER_SIZE + len(self.content)
        header = struct.pack("<8sIIQI100x", b"KPROF\r\n\x1a", 1, HEADER_SIZE, used, 1)
        (lab.folder / "forged.kprof").write_bytes(header + self.content)
        return "forged.kprof"


def refusal(lab, trace, *options):
    stderr = lab.kprof("report", trace.save(lab), *options, status=2).stderr
    assert stderr.startswith("kprof: forged.kprof: ")
    return stderr


def replays(entries, cells):
    trace = Forged()
    trace.cells(trace.graph(entries * [0]), cells * [0])
    return trace


def test_graphs_times_cells(lab):
    assert lab.report(replays(2000, 300).save(lab))["totals"]["launches"] == 600_000
    assert "multiply out" in refusal(lab, replays(20_000, 20_000))


def test_graphs_times_gpu_times(lab):
    trace = Forged()
    cell = trace.cells(trace.graph(20_000 * [0]), [0]) + 4
    (symbol,) = struct.unpack_from("<I", trace.content, 8 * trace.kernel - HEADER_SIZE + 8)
    for _ in range(20_000):
        trace.add("gpu_time", "IIIIQQQQ", cell, symbol, 0, 0, 1 << 40, 1, 1, 1)
    assert "multiply out" in refusal(lab, trace)


def test_deep_contexts_are_work_only_where_they_are_unrolled(lab):
    trace = Forged()
    deep = trace.ranges(2000)
    trace.cells(trace.graph(1000 * [deep]), 500 * [deep])
    assert "try `kprof report` with no options" in refusal(lab, trace, "--by", "range")
    assert lab.report(trace.save(lab))["totals"]["launches"] == 500_000


def test_depth(lab):
    trace = Forged()
    deepest = trace.ranges(2048)
    trace.cells(trace.kernel, [deepest])
    groups = lab.report(trace.save(lab), "--by", "range")["groups"]
    assert (groups[-1]["key"], groups[-1]["launches"]) == ("/".join(2048 * "r"), 1)
    trace.ranges(1, parent=deepest)
    assert "more than 2,048 deep" in refusal(lab, trace)


def test_contexts_that_double(lab):
    trace = Forged()
    context = trace.ranges(1)
    for _ in range(100):
        context = trace.add("context", "IIII", context, JOINED, context, 0)
    assert "more than 2,048 deep" in refusal(lab, trace)


@pytest.mark.parametrize(
    ("kind", "layout"),
    [("kernel", "I20x"), ("thread", "4xI"), ("compile", "72xI4x"), ("context", "8xI4x")],
)
def test_one_long_text_named_many_times(lab, kind, layout):
    trace = Forged()
    text = trace.text((1 << 20) * "x")
    for _ in range(2000):
        trace.add(kind, layout, text)
    assert "expand to more text" in refusal(lab, trace)


def test_inputs_times_kernels_of_a_link(lab):
    trace = Forged()
    link = trace.add("compile", "80x")
    for role in INPUT, ENTRY:
        for _ in range(10_000):
            trace.add("part", "II32x", link, role)
    assert "multiply out" in refusal(lab, trace)


@pytest.mark.parametrize("kind", ["device", "failure", "part"])
def test_lists_that_make_one_line(lab, kind):
    trace = Forged()
    compiled = trace.add("compile", "80x")
    for _ in range(150_000):
        trace.add(kind, "I36x", compiled)
    assert "multiply out" in refusal(lab, trace)


def test_an_object_is_opened_once_under_all_its_paths(lab):
    trace = Forged()
    paths = [trace.text(number * "/" + str(lab.programs / "launches")) for number in range(100)]
    objects = [trace.add("object", "II", path, 0) for path in paths]
    trace.cells(trace.kernel, [trace.add("context", "IIII", 0, NATIVE, it, 1) for it in objects])
    few_files = ["prlimit", "--nofile=32", lab.command]
    printed = lab.bare(*few_files, "report", "--by", "line", trace.save(lab)).stdout
    assert "launches+0x1" in printed
    assert "cannot be read" not in printed


def test_groups_past_their_memory_are_folded(lab):
    trace = Forged()
    words = ["z" + first + second for first in "abcdefghij" for second in "abcdefghijklmnopqrst"]
    captures = [trace.ranges(1, f"capture {word}") for word in words]
    above = trace.ranges(1, 20_000 * "x")
    # Only there to allow so much work.
    trace.add("string", "I300000x", 0)
    steps = [trace.ranges(1, f"step {word}", above) for word in words[:150]]
    trace.cells(trace.graph(captures), steps)
    printed = lab.kprof("report", trace.save(lab), "--by", "range", "--top", "1").stdout
    assert printed.startswith("30,000 launches")
    assert "too many groups" in printed


def test_a_trace_that_is_refused_half_way_leaves_nothing_behind(lab):
    good = lab.run("kernels", "a", 3).traces[0]
    trace = Forged()
    trace.cells(trace.kernel, [0])
    link = trace.add("compile", "80x")
    for role in 10_000 * [INPUT, ENTRY]:
        trace.add("part", "II32x", link, role)
    for paths in (good, trace.save(lab)), (trace.save(lab), good):
        report = lab.report(*paths, "--by", "range")
        assert [(row["key"], row["launches"]) for row in report["groups"]] == [("(no range)", 3)]
        assert (report["totals"]["launches"], len(report["processes"])) == (3, 1)
        assert not report["exact"]
        assert "forged.kprof: its graphs" in report["notes"][0]


def test_every_pair_of_launch_and_capture_context(lab):
    def pairs(count, depth):
        trace = Forged()
        above = trace.ranges(depth)
        contexts = [trace.ranges(1, parent=above) for _ in range(count)]
        trace.cells(trace.graph(contexts), contexts)
        return trace

    assert lab.report(pairs(240, 500).save(lab), "--by", "range")["totals"]["launches"] == 57_600
    for trace in pairs(2000, 1000), pairs(6000, 1):
        assert "multiply out" in refusal(lab, trace, "--by", "range")
