"""Each export, as its real consumer reads it."""

import json
import random
import re
import socket
import subprocess
import sys
from http.client import HTTPConnection
from xml.etree import ElementTree

import perfetto
import pytest
from export_lab import CACHE, Trace, export, gpu_trace, installed, metrics, select, timed
from jit_lab import ROOT

SLICES = "SELECT category, name, count(*) FROM slice GROUP BY 1, 2"
KERNEL_FLOWS = """
    SELECT a.name, a.ts, b.name, b.ts, b.dur, thread.name FROM flow
    JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in
    JOIN thread_track t ON t.id = b.track_id JOIN thread USING (utid) ORDER BY b.ts"""

# The bytes, the text where control characters can be held, and where they cannot.
NAMES = [
    (b"q\"uo\\te'", "q\"uo\\te'", "q\"uo\\te'"),
    (b"new\nline\t\x1b[31m", "new\nline\t\x1b[31m", r"new\x0aline\x09\x1b[31m"),
    (b"bad\xff\xc3", r"bad\xff\xc3", r"bad\xff\xc3"),
    (b"semi;colon", "semi;colon", "semi;colon"),
    (b"=1+1", "=1+1", "=1+1"),
    (b"<script>&amp;", "<script>&amp;", "<script>&amp;"),
    ("größe 🙂".encode(), "größe 🙂", "größe 🙂"),
]


@pytest.fixture
def run(lab):
    return timed(
        lab,
        """
    run(build(kernel("made")), "made")
    replay, other = graph_of("alpha", "beta"), graph_of("beta")
    push("step"); go("alpha", 3); mark("here"); push("inner"); go("beta", 2); pop(); pop()
    replay(); other(); operate()
    """,
    ).folder


@pytest.fixture
def on_gpu(lab):
    return gpu_trace(lab.folder / "gpu.kprof")


@pytest.fixture
def strange(lab):
    trace = Trace()
    for name, _, _ in NAMES:
        context = trace.range(name)
        entered, launched = (
            trace.cell(context, 1, 0, 4),
            trace.cell(trace.kernel(name)[0], 1, context),
        )
        trace.events(len(trace.bytes), (entered, 10, 30), (launched, 20, 10))
    return trace.save(lab.folder / "strange.kprof")


def labels(lab, trace):
    """Of the kernels of NAMES."""
    label = {kernel["symbol"]: kernel["label"] for kernel in lab.report(trace)["kernels"]}
    return [label[text] for _, text, _ in NAMES]


def flames(file):
    """The weight of each frame that flamegraph.pl draws."""
    script = installed("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
    done = subprocess.run(["perl", script, file], capture_output=True, check=True)
    assert b"Ignored" not in done.stderr
    titles = ElementTree.fromstring(done.stdout).iter("{http://www.w3.org/2000/svg}title")
    found = (re.fullmatch(r"(.*) \(([\d,]+) samples, .*\)", title.text) for title in titles)
    return sorted((match[1], int(match[2].replace(",", ""))) for match in found)


def per_kernel(found, name):
    return {key[1]: value for key, value in found.items() if key[0] == name}


def test_perfetto_has_every_event_under_its_range(lab, run):
    slices, parents = perfetto.query(
        export(lab, run, "perfetto"),
        SLICES,
        "SELECT DISTINCT a.name, b.name FROM slice a JOIN slice b ON b.id = a.parent_id",
    )
    assert slices == [
        ("compile", "compile made", 1),
        ("graph launch", "graph launch", 2),
        ("launch", "alpha", 3),
        ("launch", "beta", 2),
        ("launch", "made", 1),
        ("load", "load alpha", 1),
        ("load", "load beta", 1),
        ("load", "load made", 1),
        ("mark", "here", 1),
        ("operation", "allocation (device)", 1),
        ("operation", "copy (host to device)", 1),
        ("operation", "free (device)", 1),
        ("operation", "wait (device)", 1),
        ("range", "inner", 1),
        ("range", "step", 1),
    ]
    assert dict(parents) == {"alpha": "step", "here": "step", "inner": "step", "beta": "inner"}


def test_perfetto_keeps_ranges_that_overlap_or_never_end(lab):
    run = timed(
        lab,
        """
    push("forever"); first, second = start("first"), start("second"); start("open")
    end(first); go("a"); end(second)
    on_threads(lambda: go("b"))
    """,
    )
    (slices,) = perfetto.query(
        export(lab, run.folder, "perfetto"),
        "SELECT name, dur < 0 FROM slice WHERE category != 'load' ORDER BY ts",
    )
    assert slices == [("forever", 1), ("first", 0), ("second", 0), ("open", 1), ("a", 0), ("b", 0)]


def test_perfetto_joins_each_kernel_to_its_launch(lab, on_gpu):
    assert perfetto.query(export(lab, on_gpu, "perfetto"), KERNEL_FLOWS)[0] == [
        ("a", 1100, "a", 1500, 300, "GPU 0 stream 7"),
        ("a", 1200, "a", 1600, 400, "GPU 1 stream 7"),
        ("graph launch", 2000, "b", 2100, 500, "GPU 0 stream 7"),
        ("graph launch", 2000, "c", 2400, 600, "GPU 0 stream 7 (overlap)"),
    ]


def test_records_out_of_order_share_their_streams_row(lab):
    trace = Trace()
    kernel, symbol = trace.kernel("a")
    time = trace.gpu_time(trace.cell(kernel, 100), symbol, *100 * [10])
    starts = random.Random(1).sample(range(0, 1000, 10), 100)
    for block in range(0, 100, 7):
        trace.gpu_events(*((time, 0, start, 10, 7, 0) for start in starts[block : block + 7]))
    file = export(lab, trace.save(lab.folder / "a.kprof"), "perfetto")
    assert perfetto.query(file, "SELECT count(*) FROM slice GROUP BY track_id") == [[(100,)]]


def test_processes_with_one_pid_stay_apart(lab, on_gpu):
    other = gpu_trace(lab.folder / "other.kprof", run=2)
    joins = """SELECT process, count(*) FROM gpu_events g JOIN host_events h ON h.id = launch
               JOIN subjects s ON s.id = h.subject GROUP BY 1"""
    assert select(export(lab, on_gpu, "sqlite", other), joins) == [(1, 4), (2, 4)]
    slices, flows = perfetto.query(
        export(lab, on_gpu, "perfetto", other),
        """SELECT count(*) FROM slice JOIN thread_track t ON t.id = track_id
           JOIN thread USING (utid) GROUP BY upid""",
        "SELECT count(*) FROM flow",
    )
    assert (slices, flows) == ([(8,), (8,)], [(8,)])


def test_folded_weighs_launches(lab, run):
    file = export(lab, run, "folded")
    assert file.read_text() == "alpha 1\nbeta 2\nmade 1\nstep;alpha 3\nstep;inner;beta 2\n"
    assert {("all", 9), ("step", 5), ("inner", 2)} < set(flames(file))


def test_folded_weighs_gpu_time_where_there_is_some(lab, on_gpu):
    assert flames(export(lab, on_gpu, "folded")) == [
        ("a", 700),
        ("all", 1800),
        ("b", 500),
        ("c", 600),
        ("step", 700),
    ]


def test_a_name_that_ends_in_a_number_is_not_a_weight(lab):
    trace = Trace()
    trace.cell(trace.kernel("stage 2")[0], 5)
    file = export(lab, trace.save(lab.folder / "a.kprof"), "folded")
    assert flames(file) == [("all", 5), ("stage_2", 5)]


def test_sqlite_agrees_with_the_report(lab, run):
    file = export(lab, run, "sqlite")
    checks = ["sqlite3", file, "PRAGMA integrity_check", "PRAGMA foreign_key_check"]
    assert subprocess.check_output(checks, text=True) == "ok\n"
    launches = {kernel["symbol"]: kernel["launches"] for kernel in lab.report(run)["kernels"]}
    summed = (
        "SELECT symbol, sum(c.launches) FROM counts c JOIN kernels k ON k.id = kernel GROUP BY 1"
    )
    assert dict(select(file, summed)) == launches == {"alpha": 4, "beta": 4, "made": 1}
    assert dict(select(file, "SELECT symbol, launches FROM kernels")) == launches
    assert select(file, "SELECT launches FROM counts WHERE range = 'step/inner'") == [(2,)]
    assert select(file, "SELECT count, bytes FROM operations WHERE kind = 'copy'") == [(1, 64)]
    assert select(file, "SELECT program, ok, late FROM compiles") == [("program.cu", 1, None)]
    assert select(file, "SELECT count(*), max(gpu_ns) FROM loads, kernels") == [(9, None)]


def test_sqlite_joins_each_kernel_to_its_launch(lab, on_gpu):
    assert select(
        export(lab, on_gpu, "sqlite"),
        """SELECT name, device, stream, g.start_ns - h.start_ns, gpu_ns FROM gpu_events g
           JOIN subjects s ON s.id = g.subject JOIN host_events h ON h.id = launch ORDER BY 1, 2""",
    ) == [
        ("a", 0, 7, 400, 300),
        ("a", 1, 7, 400, 400),
        ("b", 0, 7, 100, 500),
        ("c", 0, 7, 400, 600),
    ]


def test_the_manual_names_every_column_and_metric(lab, on_gpu):
    manual = (ROOT / "docs/reference/exports.md").read_text()
    # The resource columns are listed once, with the report, and this page links to them.
    reports = (ROOT / "docs/reference/reports.md").read_text()
    resources = " ".join(re.findall(r"^\| `[A-Z ]+` .*", reports, re.MULTILINE))
    manual = manual.replace("(reports.md#kernel-resources)", resources)
    columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
    for table, column in select(export(lab, on_gpu, "sqlite"), columns):
        assert re.search(rf"^\| `{table}` .*`{column}`", manual, re.MULTILINE)
    for name in re.findall(r"TYPE (\w+)", export(lab, on_gpu, "openmetrics").read_text()):
        assert f"`{name}`" in manual


def test_openmetrics(lab, run, on_gpu):
    found = metrics(export(lab, run, "openmetrics"))
    assert per_kernel(found, "kernel_launches") == {"alpha": 4, "beta": 4, "made": 1}
    assert [found[(name,)] for name in ["launches", "compiles", "loads", "exact"]] == [9, 1, 3, 1]
    assert found["operation_bytes", "copy", "host to device"] == 64
    assert ("gpu_seconds",) not in found
    found = metrics(export(lab, on_gpu, "openmetrics"))
    assert per_kernel(found, "kernel_gpu_seconds") == {"a": 7e-7, "b": 5e-7, "c": 6e-7}


def test_node_exporter_serves_the_file(lab, strange):
    exporter = installed(CACHE / "prometheus/prometheus-node-exporter")
    lab.kprof("export", strange, "--to", "openmetrics", "-o", "kprof.prom")
    redirect = '"$0" export "$1" --to openmetrics >second.prom'
    lab.bare("sh", "-c", redirect, lab.command, lab.run("kernels", "a", 7).folder)
    # It is handed a socket that already listens, as systemd would, so there is nothing to wait for.
    activate = (
        "import os, sys; os.dup2(0, 3); "
        "os.execve(sys.argv[1], sys.argv[1:], {'LISTEN_FDS': '1', 'LISTEN_PID': str(os.getpid())})"
    )
    command = [sys.executable, "-c", activate, exporter, "--web.systemd-socket"]
    command += ["--collector.disable-defaults", "--collector.textfile"]
    command += [f"--collector.textfile.directory={lab.folder}"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen(command, stdin=listener, stderr=subprocess.PIPE)
        connection = HTTPConnection(*listener.getsockname(), timeout=120)
    try:
        connection.request("GET", "/metrics")
        served = connection.getresponse().read().decode()
    finally:
        connection.close()
        server.kill()
        said = server.communicate()[1]
        if b"--web.systemd-socket'" in said:
            pytest.skip("this node_exporter is older than 1.5")
    assert "\nnode_textfile_scrape_error 0\n" in served
    assert served.count("\nkprof_kernel_launches{") == len(NAMES) + 1
    assert f'\nkprof_launches{{run="kprof"}} {len(NAMES)}\n' in served
    assert '\nkprof_launches{run="second"} 7\n' in served


@pytest.mark.parametrize(
    ("file", "options", "labels"),
    [
        ("a.b.prom.tmp", [], '{run="a.b"}'),
        ("a.prometheus", [], ""),
        ("a.prom", ["--run-label", ""], ""),
        ("a.txt", ["--run-label", 'x"y'], r'{run="x\"y"}'),
    ],
)
def test_the_run_label(lab, run, file, options, labels):
    lab.kprof("export", run, "--to", "openmetrics", "-o", file, *options)
    assert f"\nkprof_launches{labels} 9\n" in (lab.folder / file).read_text()


def test_strange_names_stay_text_in_perfetto(lab, strange):
    file = export(lab, strange, "perfetto")
    json.loads(file.read_text(encoding="utf-8"))
    ranges, launches = perfetto.query(
        file, *(f"SELECT name FROM slice WHERE category = '{kind}'" for kind in ["range", "launch"])
    )
    assert sorted(ranges) == sorted((text,) for _, text, _ in NAMES)
    assert sorted(launches) == sorted(zip(labels(lab, strange)))


def test_strange_names_stay_text_in_sqlite(lab, strange):
    rows = "SELECT symbol, range FROM counts JOIN kernels k ON k.id = kernel"
    found = select(export(lab, strange, "sqlite"), rows)
    assert sorted(found) == sorted((text, text) for _, text, _ in NAMES)


def test_strange_names_stay_text_in_folded(lab, strange):
    file = export(lab, strange, "folded")
    stacks = [line.split(";") for line in file.read_text().splitlines()]
    expected = sorted(printable.replace(";", ":") for _, _, printable in NAMES)
    assert sorted(outer for outer, _ in stacks) == expected
    assert sorted(weight for _, weight in flames(file)) == [*2 * len(NAMES) * [1], len(NAMES)]


def test_strange_names_stay_text_in_openmetrics(lab, strange):
    expected = [
        re.sub(r"[\0-\x1f]", lambda match: f"\\x{ord(match[0]):02x}", label)
        for label in labels(lab, strange)
    ]
    found = per_kernel(metrics(export(lab, strange, "openmetrics")), "kernel_launches")
    assert found == dict.fromkeys(expected, 1)


def test_a_filter_means_the_same_in_every_format(lab, run):
    def filtered(kind):
        return export(lab, run, kind, "--filter", "ALPHA")

    assert filtered("folded").read_text() == "alpha 1\nstep;alpha 3\n"
    found = metrics(filtered("openmetrics"))
    assert per_kernel(found, "kernel_launches") == {"alpha": 4}
    assert (found[("launches",)], per_kernel(found, "operations")) == (9, {})
    events = [
        ("graph launch", "graph launch", 1),
        ("launch", "alpha", 3),
        ("mark", "here", 1),
        ("range", "inner", 1),
        ("range", "step", 1),
    ]
    file = filtered("sqlite")
    kinds = "SELECT kind, name, count(*) FROM host_events JOIN subjects s ON s.id = subject"
    assert select(file, kinds + " GROUP BY 1, 2") == events
    assert select(file, "SELECT symbol, run.launches FROM kernels, run") == [("alpha", 9)]
    sizes = {"counts": 2, "operations": 0, "compiles": 0, "loads": 1}
    assert {name: len(select(file, f"SELECT * FROM {name}")) for name in sizes} == sizes
    (slices,) = perfetto.query(filtered("perfetto"), SLICES)
    assert slices == sorted([*events, ("load", "load alpha", 1)])


def test_a_filter_keeps_the_flows_of_its_kernels(lab, on_gpu):
    (flows,) = perfetto.query(export(lab, on_gpu, "perfetto", "--filter", "b"), KERNEL_FLOWS)
    assert flows == [("graph launch", 2000, "b", 2100, 500, "GPU 0 stream 7")]
