"""The forms of `kprof jit`."""

import csv
import re

import pytest
from jit_lab import columns, ledger, script, table

TIME = r"[\d.]+ [num]?s"


@pytest.fixture
def run(lab):
    body = """
        run(build(kernel("blur") + kernel("sharpen"), ARCH, "-DA=1,2", name="a.cu"), "blur", 1200)
        build(kernel("spare"), name="b.cu")
        run(ptx("found"), "found", 2)
    """
    return script(lab, body)


def test_table(run):
    totals, _, header, *rest = re.sub(TIME, "T", table(run)).splitlines()
    assert totals == "2 NVRTC compiles (T), 2 loads (T) with 1 PTX compile by the driver (T)"
    assert re.sub(" +", " ", header) == " TIME STEP LAUNCHES CODE OPTIONS MADE BY REMARKS"
    rows = [re.sub(r"\[\d]|(blur|sharpen)(?= \+)", "_", " ".join(row.split())) for row in rest[:4]]
    makers = ledger(run)["compiles"][0]["function"], ledger(run)["loads"][0]["function"]
    assert makers in [(f"jit.{name}", "jit.made_by") for name in ("Program.compile", "compile")]
    assert sorted(rows) == [
        "T PTX compile 2 found jit.made_by",
        "T load cubin 1,200 blur jit.made_by",
        f"T nvrtc 0 spare _ {makers[0]} never launched",
        f"T nvrtc 1,200 _ +1 _ {makers[0]}",
    ]
    assert sorted(line[4:] for line in rest[5:7]) == ["-arch=sm_80", "-arch=sm_80 -DA=1,2"]


def test_csv_is_one_table_slowest_first(run):
    output = run.lab.kprof("jit", "--format", "csv")
    rows = list(csv.DictReader(output.stdout.splitlines()))
    jit = ledger(run)
    times = columns(jit["compiles"] + jit["loads"], "ns")
    assert [int(row["ns"]) for row in rows] == sorted(times, reverse=True)
    assert sorted((row["step"], row["launches"], row["remarks"]) for row in rows) == [
        ("PTX compile", "2", ""),
        ("load cubin", "1200", ""),
        ("nvrtc", "0", "never launched"),
        ("nvrtc", "1200", ""),
    ]
    (first,) = (row for row in rows if (row["from"], row["step"]) == ("a.cu", "nvrtc"))
    assert sorted(first["kernels"].split("; ")) == ["blur", "sharpen"]
    assert first["options"] == "'-arch=sm_80 -DA=1,2"
    assert output.stderr.startswith("Note: 1 kernel was loaded with no compile seen.")


def test_markdown(run):
    lines = table(run, "--format", "markdown").splitlines()
    rows = [line for line in lines if line.startswith("|")]
    assert rows[0] == "| TIME | STEP | LAUNCHES | CODE | OPTIONS | MADE BY | REMARKS |"
    assert [row.count("|") for row in rows] == [8] * 6
    assert all(line[:1] in "-|" for line in lines)


def test_json_is_slowest_first_and_agrees_with_the_report(run):
    jit = ledger(run)
    assert list(jit) == [
        *["schema", "exact", "notes", "scope", "totals", "processes"],
        *["compiles", "links", "loads", "waste", "vague_names", "framework_compiles"],
    ]
    assert jit["compiles"] == sorted(run.report["compiles"], key=lambda row: -row["ns"])
    assert jit["totals"] == run.totals
    assert jit["waste"]["late_compiles"] is jit["waste"]["late_loads"] is None


def test_top_and_filter(run):
    assert "... and 3 more rows; --top 0 shows all" in table(run, "--top", 1)
    for options, counts in [(["--filter", "blur"], (1, 1)), (["--filter", "b.cu"], (1, 0))]:
        jit = ledger(run, *options)
        assert (len(jit["compiles"]), len(jit["loads"])) == counts


def test_options_that_all_share_are_shown_once(lab):
    shared = "-I/" + "long/" * 20
    run = script(lab, f'for n in "12": build(kernel("k"), "{shared}", "-DN=" + n, ARCH)')
    legend = [line for line in table(run).splitlines() if line.startswith("[")]
    assert sorted(line[4:] for line in legend[:2]) == ["-DN=1", "-DN=2"]
    assert legend[2:] == [f"[all] {shared} -arch=sm_80"]


@pytest.mark.parametrize("form", ["table", "json", "csv", "markdown"])
def test_odd_bytes_stay_text(lab, form):
    body = r'build(b"bad \xff\x1b[2J", ARCH, b"-DX=\xfe", name=b"\x1b\xff.cu", output="ProgramLog")'
    text = table(script(lab, body), "--format", form)
    assert "\x1b" not in text
    assert "xff.cu" in text


def test_failures_are_grouped_and_top_limits_them(lab):
    body = """
        for size in range(1, 16):
            source = f"struct T; __global__ void k() {{ T a[{size}]; }}" + "\\nint x = y;" * 9
            build(source, name=f"/tmp/worker{size}/k.cu", output="ProgramLog")
        for name in "abc":
            build(kernel("k", name), output="ProgramLog")
    """
    run = script(lab, body)
    assert len(re.findall("^Failed", table(run), re.M)) == 4
    short = table(run, "--top", "1")
    assert re.findall(r"^Failed.*?:", short, re.M) == ["Failed 15 times with an error like this:"]
    assert "3 more failed in other ways" in short
    assert len(short.splitlines()) <= 24
