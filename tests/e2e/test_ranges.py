"""The program's own NVTX ranges: with no tool, beside a tool, and under the real nsys."""

import csv
import os
import subprocess
from pathlib import Path

import pytest
from export_lab import timed

NESTED = {"(no range)": 1, "step": 4, "step/forward": 14, "step/idle": 0}
STARTED = {
    "first": 1,
    "first/second": 2,
    "first/second/pushed": 3,
    "second": 0,
    "second/pushed": 4,
    "pushed": 5,
    "orphan": 7,
    "(no range)": 106,
}
PAYLOADS = {"outer/(unnamed)": 1, "outer": 2, "(unnamed)": 3, "(no range)": 4}
FOLDED = "too many different ranges"


def by_range(run):
    return run.lab.report(run.folder, "--by", "range")


def column(run, field):
    return {group["key"]: group[field] for group in by_range(run)["groups"]}


def marks(run):
    return {mark["key"]: mark["count"] for mark in by_range(run)["marks"]}


def has_note(run, text):
    return any(text in note for note in run.report["notes"])


@pytest.fixture
def partial_tool(lab):
    return {"NVTX_INJECTION64_PATH": lab.programs / "libpartial_tool.so"}


def test_own_total_and_instances(lab):
    run = lab.run("ranges", "nested")
    assert run.by("range") == NESTED
    assert column(run, "total_launches") == NESTED | {"step": 18}
    instances = {"(no range)": None, "step": 4, "step/forward": 8, "step/idle": 4}
    assert column(run, "instances") == instances
    each = {"(no range)": None, "step": 4.5, "step/forward": 1.75, "step/idle": 0}
    assert column(run, "per_instance") == each
    assert marks(run) == {"step/done": 4, "end": 1}


def test_table(lab):
    lab.run("ranges", "nested")
    assert lab.kprof("report", "--by", "range").stdout.split("\n\n")[1:3] == [
        "TOTAL  OWN  SHARE  INSTANCES  EACH  RANGE\n"
        "   18    4  94.7%          4  4.50  step\n"
        "   14   14  73.7%          8  1.75    forward\n"
        "    0    0   0.0%          4     0    idle\n"
        "    1    1   5.3%                   (no range)",
        "COUNT  MARK\n    1  end\n    4  step/done",
    ]


def test_started_ranges_overlap_and_end_on_other_threads(lab):
    assert lab.run("ranges", "started").by("range") == STARTED


def test_ends_race_with_the_starting_thread(lab):
    groups = lab.run("ranges", "engine").by("range")
    assert groups.pop("racing", 0) + groups.pop("operator/racing", 0) == 40000
    assert groups == {"operator": 2000, "after": 2000}


def test_each_domain_has_its_own_pushes_and_pops(lab):
    run = lab.run("ranges", "domains")
    assert {key: count for key, count in run.by("range").items() if count} == {
        "read": 1,
        "read/plain/send": 2,
        "plain/send": 3,
        "send": 4,
        "write": 5,
        "(no range)": 6,
    }
    domains = column(run, "domain")
    assert [domains[key] for key in ("read", "read/plain", "send")] == ["io", None, "net"]
    assert marks(run) == {"send/sent": 1}
    assert has_note(run, "1 unbalanced NVTX pop had")


def test_registered_wide_and_odd_strings(lab):
    groups = lab.run("ranges", "strings").by("range")
    (bad,) = (key for key in groups if key.startswith("bad "))
    assert groups == {
        "registered": 1,
        "größe": 2,
        "层 🚀": 3,
        "wide": 4,
        "(unnamed)": 5,
        "one": 6,
        "two": 7,
        "x" * 1024: 8,
        bad: 9,
    }
    assert "\x1b" not in lab.kprof("report", "--by", "range").stdout


def test_ranges_of_nvidias_libraries_are_left_out(lab):
    run = lab.run("ranges", "libraries_own")
    assert run.by("range") == {"step": 2, "(no range)": 1}
    assert not has_note(run, "unbalanced")


@pytest.mark.parametrize("library", ["own table", "libnvToolsExt"])
@pytest.mark.parametrize("tool", [None, "libnvtx_tool.so"])
def test_libraries_share_a_threads_ranges(lab, library, tool):
    words = [lab.programs / "libranges.so", "library_push", "library_pop"]
    if library == "libnvToolsExt":
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        words = [cache / "kprof/cuda-12/lib/libnvToolsExt.so.1", "nvtxRangePushA", "nvtxRangePop"]
        if not words[0].exists():
            pytest.skip("no libnvToolsExt: scripts/setup fetches one")
    run = lab.run(
        "ranges", "with_library", *words, NVTX_INJECTION64_PATH=tool and lab.programs / tool
    )
    assert run.by("range") == {"theirs": 4, "theirs/ours": 2, "(no range)": 4}
    heard = [line.split("\t")[-1] for line in run.stdout.splitlines() if "\t\tplain" in line]
    assert heard == (["theirs", "ours"] if tool else [])


def test_unbalanced_pops_are_counted(lab):
    run = lab.run("ranges", "unbalanced")
    assert run.by("range") == {"whole": 1, "left open": 2}
    assert has_note(run, "3 unbalanced NVTX pops")
    assert run.report["exact"]


def test_nesting_past_the_limit(lab):
    run = lab.run("ranges", "deep")
    groups = run.by("range")
    deepest = "/".join("r" * 128)
    assert len(groups) == 129
    assert {key: n for key, n in groups.items() if n} == {deepest: 1, "r": 2, "(no range)": 3}
    assert has_note(run, FOLDED)
    assert not has_note(run, "unbalanced")


@pytest.mark.parametrize("cap", [1, 256])
@pytest.mark.parametrize("names", ["numbers", "words", "registered"])
def test_a_million_names(lab, names, cap):
    count = 100_000 if lab.sanitized else 1_000_000
    few = lab.run("ranges", "many_names", 10, names)
    run = lab.run("ranges", "many_names", count, names, KPROF_MAX_MB=cap)
    assert run.launches == {"work": count, "late": 3}
    assert run.report["exact"]
    assert has_note(run, "folded into #")
    assert run.size <= 1 << 20
    assert lab.sanitized or int(run.stdout) - int(few.stdout) < 16 << 10
    assert run.by("range") == {"step #": 0, "step #/forward": count, "(no range)": 3}


def test_folded_marks_stay_marks(lab):
    run = lab.run("ranges", "many_marks")
    assert run.by("range") == {"(no range)": 1}
    assert marks(run) == {"#": 5000}


def test_forked_child_starts_outside_its_parents_ranges(lab):
    run = lab.run("ranges", "forked")
    assert run.by("range") == {"parent": 0, "parent/mine": 1, "child": 2, "(no range)": 30}
    assert column(run, "instances")["parent"] == 1
    assert not has_note(run, "unbalanced")


def test_pause(lab):
    run = lab.run("ranges", "paused")
    assert run.by("range") == {"step": 1, "across": 2}
    assert column(run, "instances") == {"step": 1, "across": None}
    assert marks(run) == {}


def test_no_ranges(lab, partial_tool):
    run = lab.kprof("run", "--no-ranges", "--", "ranges", "nested")
    assert run.by("range") == {"(no range)": 19}
    run = lab.run("ranges", "nested", KPROF_RANGES=0, **partial_tool)
    assert run.by("range") == {"(no range)": 19}
    assert run.stdout.count("push step") == 4


def test_child_that_drops_the_preload(lab):
    lab.skip_under_asan("a sanitized library cannot be opened late")
    run = lab.run("env", "-u", "LD_PRELOAD", "ranges", "results")
    assert (run.stdout, run.stderr) == (lab.bare("ranges", "results").stdout, "")
    assert run.folders == []


def test_calls_return_what_they_would_without_us(lab, partial_tool):
    for tool in {}, partial_tool, partial_tool | {"TOOL_FAILS": 1}:
        run = lab.run("ranges", "results", **tool)
        assert run.stdout == lab.bare("ranges", "results", **tool).stdout
        assert run.by("range") == {"a": 0, "a/b": 1}


def test_tool_gets_no_handle_that_it_did_not_give(lab, partial_tool):
    def heard(run):
        return [line for line in run.stdout.splitlines() if line.startswith("registered")]

    bare = lab.bare("ranges", "strings", **partial_tool)
    assert heard(lab.run("ranges", "strings", **partial_tool)) == heard(bare)
    assert heard(bare) == ["registered (nil)"] * 2


def test_tool_that_gives_every_range_the_same_id(lab, partial_tool):
    assert lab.run("ranges", "started", **partial_tool).by("range")["(no range)"] == 106


@pytest.mark.parametrize("with_tool", [False, True])
def test_payload_extension(lab, partial_tool, with_tool):
    tool = partial_tool if with_tool else {}
    bare = lab.bare("ranges", "payloads", **tool).stdout or pytest.skip("NVTX has no payloads")
    run = lab.run("ranges", "payloads", **tool)
    assert run.stdout == bare
    assert not with_tool or bare == "pop with payload\nschema 77\n"
    assert run.by("range") == PAYLOADS


def test_real_nsys_shows_the_programs_ranges_and_ours(lab):
    nsys = os.environ.get("KPROF_NSYS") or pytest.skip("KPROF_NSYS does not name an nsys")
    lab.skip_under_asan("nsys is only run on the plain build")

    def call(*command):
        subprocess.run(command, cwd=lab.folder, check=True, timeout=300)

    options = ["-t", "nvtx", "-s", "none", "--cpuctxsw", "none", "-o", "profile"]
    variables = f"LD_LIBRARY_PATH={lab.standin},LD_PRELOAD={lab.library}"
    script = "for scenario in nested started domains; do $0 $scenario; done"
    call(nsys, "profile", *options, "-e", variables, "sh", "-c", script, lab.programs / "ranges")
    if not (lab.folder / "profile.nsys-rep").exists():
        importer = next(Path(nsys).resolve().parents[1].glob("*/QdstrmImporter"))
        call(importer, "-i", "profile.qdstrm", "-o", "profile.nsys-rep")
    call(nsys, "stats", "-r", "nvtx_sum", "-f", "csv", "-o", "stats", "profile.nsys-rep")

    rows = csv.DictReader((lab.folder / "stats_nvtx_sum.csv").read_text().splitlines())
    once = [":first", ":second", ":pushed", ":orphan", ":plain", "io:read", "io:write", "net:send"]
    assert {row["Range"]: int(row["Instances"]) for row in rows} == dict.fromkeys(once, 1) | {
        ":step": 4,
        ":forward": 8,
        ":idle": 4,
        "kprof:work": 19 + 128 + 21,
        "kprof:load module": 3,
    }
    groups = {group["key"]: group["launches"] for group in lab.report("--by", "range")["groups"]}
    assert groups.items() >= (NESTED | STARTED | {"send": 4, "(no range)": 113}).items()


def test_ranges_that_keep_overlapping_stand_side_by_side(lab):
    body = """
    import random
    chance = random.Random(1)
    push("engine")
    running = [start(chance.choice("abcdefgh")) for _ in range(16)]
    for _ in range(5000):
        end(running.pop(chance.randrange(16)))
        running.append(start(chance.choice("abcdefgh")))
        go("k")
    """
    launches = timed(lab, body, KPROF_TIMELINE=None).by("range")
    assert len(launches) < 200
    assert sum(launches[f"engine/{name}"] for name in "abcdefgh") > 4950


def test_a_push_that_was_too_deep_does_not_hide_later_ones(lab):
    body = """
    requests = [start("request") for _ in range(200)]
    push("loop")
    for request in requests:
        end(request)
    push("step"); go("k", 3); pop()
    pop()
    push("after"); go("k"); pop()
    """
    run = timed(lab, body, KPROF_TIMELINE=None)
    assert {key: count for key, count in run.by("range").items() if count} == {
        "step": 3,
        "after": 1,
    }
    assert not [note for note in run.report["notes"] if "unbalanced" in note]


def test_the_table_escapes_a_name_once(lab):
    run = timed(lab, '\n    push("a\\x1bb"); go("k")', KPROF_TIMELINE=None)
    assert "  a\\x1bb\n" in lab.kprof("report", run.folder, "--by", "range").stdout
