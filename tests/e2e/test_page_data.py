"""The data inside the web page, read with no browser."""

import json
import random
import re
import struct

from export_lab import export, gpu_trace
from jit_lab import ROOT
from page_lab import RichTrace, data_of, job


def test_the_page_holds_the_json_report(lab):
    trace = RichTrace(command='a  "b\n  c \\" é </script> \\')
    trace.compile(trace.launches("_Z1fIiEvv", 3, times=[5, 6]), "source")
    file = trace.save(lab.folder / "a.kprof")
    assert data_of(export(lab, file, "html"), "report") == lab.report(file)
    assert data_of(export(lab, file, "html", "--filter", "x"), "report") == lab.report(
        file, "--filter", "x"
    )


def test_the_manuals_command_takes_the_report_out(lab):
    trace = gpu_trace(lab.folder / "a.kprof")
    export(lab, trace, "html").rename(lab.folder / "report.html")
    manual = (ROOT / "docs/reference/exports.md").read_text()
    lab.bare("sh", "-c", re.search("    sed .*", manual)[0])
    assert json.loads((lab.folder / "report.json").read_text()) == lab.report(trace)


def test_a_long_command_is_cut_between_characters(lab):
    (lab.folder / "job.sh").write_text(f"{lab.programs}/kernels a 1; true")
    run = lab.run("sh", "job.sh", "x" + "é" * 500)
    command = data_of(export(lab, run.folder, "html"), "details")["command"]
    assert command == "sh job.sh x" + "é" * 192 + "..."


def test_the_same_run_gives_the_same_page(lab):
    trace = gpu_trace(lab.folder / "a.kprof")
    assert (
        export(lab, trace, "html").read_text() == lab.kprof("export", trace, "--to", "html").stdout
    )


def test_a_source_is_held_once_and_not_at_all_where_filtered_out(lab):
    trace = RichTrace()
    for name, source in [
        ("alpha", "common text"),
        ("alpha", "common text"),
        ("beta", "other text"),
    ]:
        trace.compile(trace.launches(name, 1), source)
    page = export(lab, trace.save(lab.folder / "a.kprof"), "html", "--filter", "alpha").read_text()
    assert (page.count("common text"), page.count("other text")) == (1, 0)


def test_ranks_that_agree_take_no_room(lab):
    details = data_of(export(lab, job(lab.folder / "job", 64, odd=9), "html"), "details")
    assert [site["launches"] for site in details["sites"]] == [640, 319, 3]
    assert details["by_rank"] == [[[10, 64]], [[5, 9], [4, 1], [5, 54]], [[0, 9], [3, 1], [0, 54]]]


def test_a_damaged_trace_gives_data_that_points_only_at_what_is_there(lab):
    trace, dice = RichTrace(rank=0), random.Random(1)
    first = len(trace.bytes)
    context = trace.frame(trace.nested("ab"), "a.py", "a", "f", 1)
    trace.compile(trace.launches("a", 2, context, [3]), "source", options=["-O3"], log="log")
    trace.launches("b", 1, trace.calls("gemm", 2, 10, "BAD"))
    file = trace.save(lab.folder / "a.kprof")
    whole, sites = file.read_bytes(), 0
    for _ in range(40):
        damaged = bytearray(whole)
        word = dice.choice([0, 1, 2**32 - 1, dice.randrange(len(whole) // 8)])
        struct.pack_into("<I", damaged, dice.randrange(first, len(whole), 4), word)
        file.write_bytes(damaged)
        page = export(lab, file, "html")
        kernels, details = data_of(page, "report")["kernels"], data_of(page, "details")
        launches = [0] * len(kernels)
        for site in details["sites"]:
            launches[site["kernel"]] += site["launches"]
            sites += 1
        assert launches == [kernel["launches"] for kernel in kernels], json.dumps(details)
    assert sites > 40
