"""Tests that every format shows each kernel's registers, memory and occupancy."""

import csv
import io
import json

import pytest
from diff_lab import diff, edited, save, serving
from export_lab import export, select
from page_lab import data_of

KEYS = ["registers", "local_bytes", "static_shared_bytes", "occupancy", "occupancy_limit"]
MEDIAN = [128, 744, 4096, 0.25, "registers"]


def kernel(name, registers=32, local=0, shared=0, block=256, dynamic=0, launches=1):
    return name, registers, local, shared, block, dynamic, launches


def given(lab, *kernels):
    return lab.run("resources", "given", *(word for each in kernels for word in each))


def figures(row):
    return [row[key] for key in KEYS]


def lines(lab, *arguments, **options):
    return [" ".join(line.split()) for line in lab.kprof(*arguments, **options).stdout.splitlines()]


@pytest.fixture
def run(lab):
    return given(lab, kernel("median", 128, 744, 4096, launches=5), kernel("add"))


@pytest.mark.parametrize(
    ("uses", "occupancy", "limit"),
    [
        ({}, 1.0, None),
        ({"registers": 128}, 0.25, "registers"),
        ({"shared": 32768, "dynamic": 16384}, 0.5, "shared memory"),
        ({"block": 768}, 0.75, "block size"),
        ({"block": 32}, 0.5, "blocks per SM"),
    ],
)
def test_what_limits_occupancy(lab, uses, occupancy, limit):
    assert figures(given(lab, kernel("k", **uses)).kernels["k"])[3:] == [occupancy, limit]


def test_the_most_launched_build_is_described_with_its_own_block(lab):
    spread = [kernel("k", 128, 8, block=block, launches=block // 64) for block in (128, 256)]
    run = given(lab, kernel("k", 16, block=32, launches=5), *spread)
    assert figures(run.kernels["k"]) == [128, 8, 0, 0.25, "registers"]


def test_since_describes_only_what_it_can_tell(lab):
    def compiled(registers):
        return f"ptx('k').replace(b'()', b'() .maxnreg {registers}')"

    with serving(lab) as server:
        server.do(f"run({compiled(128)}, 'k'); go('one')")
        saved = save(lab, "then.json", server.folder)
        server.do(f"run({compiled(32)}, 'k'); go('one')")
    rows = lab.report(server.folder, "--since", saved)["kernels"]
    assert {row["symbol"]: row["registers"] for row in rows} == {"k": None, "one": 16}
    now = save(lab, "now.json", server.folder)
    assert diff(lab, now, server.folder, "--since", saved)["resources"] == []


def test_formats_for_programs(lab, run):
    assert figures(run.kernels["median"]) == MEDIAN
    rows = csv.DictReader(io.StringIO(lab.kprof("report", run.folder, "--format=csv").stdout))
    assert [figures(row) for row in rows] == [list(map(str, MEDIAN)), ["32", "0", "0", "1", ""]]
    query = f"SELECT {', '.join(KEYS)} FROM kernels"
    assert select(export(lab, run.folder, "sqlite"), query) == [
        tuple(MEDIAN),
        (32, 0, 0, 1.0, None),
    ]
    labels = '{kernel="median",origin="program",built="loaded"}'
    metrics = export(lab, run.folder, "openmetrics").read_text()
    assert f"kprof_kernel_local_bytes{labels} 744\n" in metrics
    assert f"kprof_kernel_occupancy_ratio{labels} 0.25\n" in metrics
    reading = json.loads(lab.kprof("top", run.folder, "--format=json").stdout)
    assert figures(reading["kernels"][0]) == MEDIAN
    page = export(lab, run.folder, "html")
    assert [column["key"] for column in data_of(page, "details")["resource_columns"]] == KEYS


def test_formats_for_people(lab, run):
    heading, median, add = lines(lab, "report", run.folder)[3:6]
    assert heading.endswith("GRID / BLOCK REGS LOCAL SHARED OCCUPANCY LIMITED BY")
    assert median.endswith("128 744 B 4.0 KiB 25.0% registers")
    assert add.endswith("32 100.0%")
    markdown = lab.kprof("report", run.folder, "--format=markdown").stdout
    assert "| 128 | 744 B | 4.0 KiB | 25.0% | registers |" in markdown


def test_local_memory_stays_in_a_narrow_terminal(lab, run):
    table = lines(lab, "report", run.folder, COLUMNS=58)
    heading, median = table[table.index("") + 1 :][:2]
    assert heading.endswith("GRID / BLOCK LOCAL")
    assert median.endswith("744 B")


def test_diff_shows_a_change_when_the_launches_are_the_same(lab, run):
    new = given(lab, kernel("median", 32, 0, 4096, launches=5), kernel("add"), kernel("fresh", 64))
    expected = [
        ("median", "registers", 128, 32),
        ("median", "local_bytes", 744, 0),
        ("median", "occupancy", 0.25, 1.0),
        ("median", "occupancy_limit", "registers", None),
    ]
    saved = save(lab, "old.json", run.folder)
    for old in run.folder, saved:
        rows = diff(lab, old, new.folder)["resources"]
        assert [
            (r["label"], r["resource"], r["old_value"], r["new_value"]) for r in rows
        ] == expected
    text = lines(lab, "diff", saved, new.folder)
    assert text[1].endswith("1 new, 1 with changed resources")
    assert "744 B 0 B Local memory per thread median" in text
    assert "registers none Occupancy limited by median" in text
    table = lab.kprof("diff", "--format=csv", saved, new.folder).stdout
    assert "0,5,5,,same,median,program,,resource,median,local_bytes,744,0," in table
    assert diff(lab, saved, new.folder, "--filter=add")["resources"] == []
    assert diff(lab, saved, run.folder)["resources"] == []


def test_what_one_side_did_not_measure_has_not_changed(lab, run):
    saved = save(lab, "old.json", run.folder)
    rows = [{k: v for k, v in row.items() if k not in KEYS} for row in run.kernels.values()]
    assert diff(lab, edited(saved, kernels=rows), run.folder)["resources"] == []
    assert lab.report(run.folder, "--since", edited(saved, kernels=rows))["kernels"] == []
