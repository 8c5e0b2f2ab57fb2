"""Loads, compiles and links that repeat without end are counted in a few rows."""

import csv
import json

from jit_lab import columns, ledger, script, table

KIB = 1 << 10


def test_one_module_loaded_over_and_over(lab):
    run = lab.run("endless", "reloads", 300_000)
    assert run.launches == run.executed == {"work": 300_000}
    assert (run.totals["loads"], run.totals["unloads"]) == (300_000, 300_000)
    assert run.report["exact"]
    assert run.size <= 64 * KIB
    loads = ledger(run)["loads"]
    assert columns(loads, "ok", "count", "launches", "kernels") == [
        (True, 300_000, 300_000, ["work"]),
        (False, 30_000, 0, []),
    ]
    assert sum(load["total_ns"] for load in loads) == run.totals["load_ns"]
    assert "300,000 times" in table(run)


def test_a_few_loads_stay_apart(lab):
    run = lab.run("endless", "reloads", 10)
    assert [load["count"] for load in ledger(run)["loads"]] == 11 * [1]


def test_code_that_never_repeats_is_folded_and_frequent_code_is_not(lab):
    run = lab.run("endless", "new_images", 130_000)
    assert run.launches == run.executed == {"work": 130_000, "frequent": 1000}
    assert run.totals["loads"] == 131_000
    assert any("more than 100,000 different loads" in note for note in run.report["notes"])
    rows = lab.kprof("jit", run.folder, "--format", "csv").stdout.splitlines()
    assert len(rows) < 100_005
    counts = sorted(int(row["count"]) for row in csv.DictReader(rows))
    assert counts[-2:] == [999, 30_001]


def test_one_image_loaded_in_too_many_places(lab):
    run = lab.run("endless", "many_places")
    counts = [load["count"] for load in ledger(run)["loads"]]
    assert (len(counts), sum(counts)) == (1017, 3000)
    assert any("1,000 places" in note for note in run.report["notes"])


def test_a_link_that_repeats(lab):
    run = lab.run("endless", "links", 20_000)
    found = ledger(run)
    assert columns(found["links"], "count") == 16 * [1] + [19_984]
    assert sum(link["launches"] for link in found["links"]) == 20_000
    assert (found["totals"]["links"], found["waste"]["repeated"]["count"]) == (20_000, 19_999)
    assert run.size <= 64 * KIB


def test_a_compile_that_repeats_under_new_names_and_late(lab):
    run = script(
        lab,
        f"""
        import os, subprocess
        for step in range(50):
            if step == 20:
                phase("steady")
            if step == 40:
                command = [{str(lab.command)!r}, "report", "--format", "json", "out"]
                subprocess.run(command, stdout=open("earlier.json", "w"), env={{}}, check=True)
            run(build(kernel("fill"), name=f"/tmp/{{step}}/fill.cu"), "fill")
        """,
        KPROF_OUT="out",
    )
    found = ledger(run)
    assert columns(found["compiles"], "count", "late")[15:] == [(1, False), (4, False), (30, True)]
    assert {tuple(row["kernels"]) for row in found["compiles"]} == {("fill",)}
    assert sum(row["total_ns"] for row in found["compiles"]) == run.totals["compile_ns"]
    waste = {key: found["waste"][key]["count"] for key in ("repeated", "late_compiles")}
    assert waste == {"repeated": 49, "late_compiles": 30}
    assert run.kernels["fill"]["built"] == "nvrtc"

    since = lab.report(run.folder, "--since", "earlier.json")
    assert (since["totals"]["compiles"], columns(since["compiles"], "count")) == (10, [10])
    diff = lab.kprof("diff", "--format", "json", "earlier.json", run.folder).stdout
    (change,) = json.loads(diff)["compiles"]
    assert (change["old"], change["new"]) == (40, 50)
