"""A saved JSON report as a side of kprof diff."""

import json
import random
import re

import pytest
from diff_lab import diff, edited, launching, record, refusal, save

BODY = "compiled('jit'); push('é😀'); launching(a=%d, b=2); pop(); push('x'); go('c')"


@pytest.fixture
def runs(lab):
    return record(lab, BODY % 1000), record(lab, BODY % 1200)


def compared(lab, *arguments):
    result = diff(lab, *arguments, "--fail-on=launches=2%", status=1)
    for side in "old", "new":
        del result[side]["path"]
    return result


def reversed_lists(text):
    report = json.loads(text)
    return json.dumps({k: v[::-1] if isinstance(v, list) else v for k, v in report.items()})


FORMS = {
    "as it was": lambda text: text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "sorted keys": lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    "compact": lambda text: json.dumps(json.loads(text), separators=(",", ":")).encode(),
    "other rows first": lambda text: reversed_lists(text).encode(),
    "floats": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "exponents": lambda text: re.sub(r": 1000\b", ": 1e+3", text).encode(),
    "more keys": lambda text: json.dumps({"why": [None]} | json.loads(text)).encode(),
}


def test_every_form_gives_what_the_run_gives(lab, runs):
    expected = compared(lab, *runs, "--by=range")
    assert [(row["key"], row["change"]) for row in expected["groups"]] == [("é😀", 200)]
    old, new = (save(lab, f"{run.name}.json", run, "--by=range") for run in runs)
    assert compared(lab, runs[0], new, "--by=range") == expected
    text = old.read_text()
    for form, write in FORMS.items():
        old.write_bytes(write(text))
        for other in runs[1], new:
            assert compared(lab, old, other, "--by=range") == expected, form


def test_the_content_tells_a_report_from_a_trace(lab, runs):
    expected = compared(lab, *runs)
    saved = save(lab, "baseline", runs[0])
    assert compared(lab, saved, runs[1]) == expected
    piped = lab.kprof("diff", "/dev/stdin", runs[1], stdin=saved.read_text()).stdout
    assert piped == lab.kprof("diff", *runs).stdout
    trace = next(runs[0].iterdir()).rename(lab.folder / "trace.json")
    assert compared(lab, trace, runs[1]) == expected


def test_only_the_counts_are_needed(lab, runs):
    report = lab.report(runs[0])
    lean = {key: report[key] for key in ("schema", "exact", "totals")} | {
        "processes": [{"ended": "exit"}],
        "kernels": [{key: row[key] for key in ("symbol", "launches")} for row in report["kernels"]],
        "compiles": [{"kernels": row["kernels"]} for row in report["compiles"]],
    }
    (lab.folder / "lean.json").write_text(json.dumps(lean))
    expected = [row | {"old_shape": None} for row in compared(lab, *runs)["kernels"]]
    assert compared(lab, "lean.json", runs[1])["kernels"] == expected


def test_groups_need_not_say_what_they_are_by(lab, runs):
    report = lab.report(runs[0], "--by=range")
    del report["by"], report["scope"]
    report["groups"] = [{key: row[key] for key in ("key", "launches")} for row in report["groups"]]
    (lab.folder / "lean.json").write_text(json.dumps(report))
    result = compared(lab, "lean.json", runs[1], "--by=range")
    unknown = dict.fromkeys(["old_syncs", "new_syncs", "old_memcpys", "new_memcpys"])
    expected = [row | unknown for row in compared(lab, *runs, "--by=range")["groups"]]
    assert result["groups"] == expected
    assert any("its groups are taken to be by range" in note for note in result["notes"])
    assert 'keep its key "scope"' in refusal(lab, "diff", "lean.json", runs[1], "--range=x")


@pytest.mark.parametrize("key", ["origin", "built", "library"])
def test_a_kernels_own_traits_need_no_saved_groups(lab, runs, key):
    saved = save(lab, "old.json", runs[0])
    for options in ["--by", key], ["--by", key, "--filter=a"]:
        assert compared(lab, saved, runs[1], *options) == compared(lab, *runs, *options)


@pytest.mark.parametrize(
    ("then", "now", "message"),
    [
        ("--top=2", "", "lists 2 of its 4 kernels"),
        ("--filter=jit", "", "without --top, --filter"),
        ("", "--by=range", "was saved without --by; save it with --by range"),
        ("--by=phase", "--by=range", "was saved with --by phase; save it with --by range"),
        ("--by=range", "--by=range --filter=a", "do not go with --filter"),
        ("--range=x", "", "was saved with --range 'x'; give the same here"),
        ("--range=x", "--range=y", "was saved with --range 'x'"),
        ("", "--phase=x", "was saved without --phase; save it with --phase 'x'"),
    ],
)
def test_a_report_that_was_saved_otherwise_gives_no_verdict(lab, runs, then, now, message):
    saved = save(lab, "it.json", runs[0], *then.split())
    for sides in (saved, runs[1]), (runs[1], saved):
        said = refusal(lab, "diff", *sides, "--fail-on=new-kernels", *now.split())
        assert message in said
        assert "it.json: " in said


def test_groups_that_were_cut(lab):
    run = record(lab, "go('a'); phase('p'); go('a')")
    saved = save(lab, "it.json", run, "--by=phase", "--top=1")
    assert diff(lab, saved, run)["kernels"] == []
    assert "does not list all its groups" in refusal(lab, "diff", saved, run, "--by=phase")


def test_two_reports_need_only_agree_on_their_scope(lab, runs):
    old, new = (save(lab, f"{run.name}.json", run, "--range=x") for run in runs)
    assert diff(lab, old, new, "--fail-on=launches=0%")["new"]["launches"] == 1
    assert "without --range" in refusal(lab, "diff", old, save(lab, "whole.json", runs[1]))


def test_files_that_are_no_report(lab):
    run = launching(lab, a=1)
    text = save(lab, "good.json", run).read_text()
    contents = [
        (b"", "is empty"),
        (text[:200].encode(), "not a JSON report"),
        (text.encode("utf-16")[:-1], "UTF-16"),
        ((text + text).encode(), "end of file expected"),
        (b"<<<<<<< HEAD\n" + text.encode(), "line 1"),
        (lab.kprof("report", run).stdout.encode(), "`kprof report --format json`"),
        (lab.kprof("jit", "--format=json", run).stdout.encode(), "not a report of"),
        (lab.kprof("diff", "--format=json", run, run).stdout.encode(), "not a report of"),
        (b"[" * 100_000, "depth"),
        (b"[]", "not a report of"),
    ]
    for content, message in contents:
        (lab.folder / "bad.json").write_bytes(content)
        assert re.search(f"bad.json: .*{message}", refusal(lab, "diff", "bad.json", run)), message

    keys = [
        ({"schema": 2}, "has schema 2"),
        ({"exact": "yes"}, '"exact" is not true or false'),
        ({"kernels": {}}, '"kernels" is not a list'),
        ({"kernels": [{"launches": 1}]}, '"symbol" is missing'),
        ({"kernels": [{"symbol": "a", "launches": 2}]}, "2 of its 1 launches"),
        ({"compiles": [{}]}, "lists 1 of its 0 compiles"),
        *(
            ({"kernels": [{"symbol": "a", "launches": count}]}, '"launches" is not a whole number')
            for count in (-1, 1.5, "1", None, 1e19)
        ),
    ]
    for change, message in keys:
        assert message in refusal(lab, "diff", run, edited(lab.folder / "good.json", **change))


def test_a_wrong_value_anywhere_is_refused_or_harmless(lab, runs):
    saved = save(lab, "good.json", runs[0], "--by=range")
    chance = random.Random(7)
    for _ in range(80):
        report = parent = json.loads(saved.read_text())
        while True:
            key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not isinstance(parent[key], dict | list) or not parent[key] or chance.random() < 0.2:
                break
            parent = parent[key]
        parent[key] = chance.choice([None, -1, 2**63 - 1, 0.5, "", [], [[]], {}, True])
        (lab.folder / "bad.json").write_text(json.dumps(report))
        for call in ["diff", "bad.json"], ["report", "--since=bad.json"]:
            with lab.start(lab.command, *call, runs[0], "--by=range", preload=[]) as process:
                _, error = process.communicate()
            assert (process.returncode, "bad.json" in error) in {(0, False), (2, True)}, error
