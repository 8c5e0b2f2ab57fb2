"""--since: what a running program did after a saved report of it."""

import json

import calls_lab
import pytest
from diff_lab import changes, diff, edited, launching, record, refusal, save, serving

REFUSE = "driver.cuLaunchKernel(function('a'), 0, 0, 0, 0, 0, 0, 0, None, None, None)"
WARM_UP = f"""
compiled('early'); link([('ptx', ptx('linked'))]); replay = graph_of('a', 'b'); replay()
push('start'); go('tune', 500); go('a', 40); operate(); mark('ready'); pop(); {REFUSE}
push('serve'); push('layer'); go('a', 3); go('b'); pop(); mark('done'); pop(); {REFUSE}
"""
REQUEST = f"""
phase('request'); compiled('later'); replay()
push('serve'); push('layer'); go('a', 3); go('b', 9); operate(); pop(); mark('done'); pop()
{REFUSE}
"""
NOT_COMPARED = {"host_ns", "kernels", "at_ns", "instances", "per_instance"}


def counts(value):
    if isinstance(value, dict):
        return {key: counts(each) for key, each in value.items() if key not in NOT_COMPARED}
    return [counts(each) for each in value] if isinstance(value, list) else value


def test_every_count_becomes_the_difference(lab):
    with serving(lab, KPROF_STACKS="python") as server:
        server.do(WARM_UP)
        keys = "range", "stack", "line", "origin", "built", "shape", "stream", "thread", "process"
        saved = {key: save(lab, f"{key}.json", server.folder, "--by", key) for key in keys}
        server.do(REQUEST)
        for key in keys:
            since = lab.report(server.folder, "--by", key, "--since", saved[key])
            truth = lab.report(server.folder, "--by", key, "--phase=request")
            for part in "kernels", "compiles", "operations", "processes":
                assert counts(since[part]) == counts(truth[part]), (key, part)
            groups = [[g for g in each["groups"] if g["launches"]] for each in (since, truth)]
            assert counts(groups[0]) == counts(groups[1]), key
            for ours, true in zip(*groups, strict=True):
                assert ours["kernels"] in (true["kernels"], None)

        report = lab.report(server.folder, "--by=range", "--since", saved["range"])
        table = lab.kprof("report", server.folder, "--since", saved["range"]).stdout
    totals = {"launches": 15, "kernels": 3, "compiles": 1, "loads": 1, "links": 0, "captured": 0}
    totals |= {"from_graphs": 2, "graph_launches": 1, "refused": 1}
    assert report["totals"] == report["totals"] | totals
    assert [(row["symbol"], row["launches"]) for row in report["kernels"]] == [
        ("b", 10),
        ("a", 4),
        ("later", 1),
    ]
    assert [(g["key"], g["total_launches"], g["instances"]) for g in report["groups"]] == [
        ("serve", 12, 1),
        ("serve/layer", 12, 1),
        ("(no range)", 3, None),
    ]
    assert report["marks"] == [{"key": "serve/done", "count": 1}]
    assert ([row["count"] for row in report["refused"]], report["captured"]) == ([1], [])
    assert (report["since"], report["exact"]) == (str(saved["range"]), True)
    assert table.startswith("15 launches of 3 kernels in 1 process (2 from 1 graph launch)\n")
    assert "Note: These are the counts since" in table


def test_what_cannot_be_subtracted_is_left_out(lab):
    with serving(lab, KPROF_GPU_TIME=1, RANK=0) as server:
        server.do("launching(a=200_000, b=1)")
        saved = save(lab, "then.json", server.folder, "--by=rank")
        server.do("launching(a=3)")
    whole = lab.report(server.folder, "--by=rank")
    assert all([whole["totals"]["gpu_ns"], whole["findings"], whole["ranks"]])
    report = lab.report(server.folder, "--by=rank", "--since", saved)
    (kernel,), (group,) = report["kernels"], report["groups"]
    assert (kernel["launches"], group["launches"], group["kernels"]) == (3, 3, None)
    assert {row["gpu_ns"] for row in (report["totals"], kernel, group)} == {None}
    assert (report["findings"], report["ranks"], report["cross_check"]) == ([], [], None)
    for words in "GPU times are left out", "Findings on launches", "How the ranks differ":
        assert words in " ".join(report["notes"])


def test_nothing_new_is_nothing(lab):
    run = record(lab, WARM_UP)
    saved = save(lab, "all.json", run, "--by=range")
    saved.write_text(json.dumps(json.loads(saved.read_text(), parse_int=float)), "utf-16")
    report = lab.report(run, "--by=range", "--since", saved)
    assert not any(
        value
        for key, value in counts(report["totals"]).items()
        if isinstance(value, int) and key not in ("processes", "runs")
    )
    for part in "kernels", "groups", "marks", "compiles", "refused", "captured", "operations":
        assert report[part] == [], part


def test_a_process_that_started_later_counts_whole(lab):
    with serving(lab) as server:
        server.do("go('a', 5)")
        saved = save(lab, "then.json", server.folder)
        server.do("go('a'); os.system('kernels a 20')")
        report = lab.report(server.folder, "--since", saved)
    assert sorted(process["launches"] for process in report["processes"]) == [1, 20]
    assert "1 process is not in" in " ".join(report["notes"])


def test_gate_between_two_servers(lab):
    rules = "--fail-on=new-kernels,launches=0%"
    with serving(lab, KPROF_OUT="old") as old, serving(lab, KPROF_OUT="new") as new:
        old.do("go('tune', 5)")
        new.do("compiled('retune'); go('a', 90)")
        both = [f"--since={save(lab, f'{name}.json', name)}" for name in ("new", "old")]
        assert "no launches since" in lab.kprof("diff", "old", "new", rules, *both, status=2).stderr

        old.do("go('a', 10)")
        new.do("go('a', 10)")
        window = save(lab, "window.json", "old", both[1])
        later = save(lab, "later.json", "old")
        for side, options in ("old", both), (later, both), (window, both[:1]):
            assert diff(lab, side, "new", rules, *options)["kernels"] == []
        late = [window, "new", "--fail-on=late-compiles", "--after=0s", both[0]]
        diff(lab, *late)

        new.do("go('a'); compiled('fresh')")
        rows = diff(lab, window, "new", rules, both[0], status=1)["kernels"]
        assert changes(rows) == [("a", "more", 10, 11), ("fresh", "new", 0, 1)]
        assert changes(diff(lab, *late, status=1)["compiles"]) == [("fresh", "new", 0, 1)]
        assert "Only NEW had an earlier" in diff(lab, "old", "new", both[0])["notes"][-1]


def test_reports_that_do_not_fit(lab):
    with serving(lab) as server:
        server.do("launching(a=1, b=1); push('x'); pop(); push('y'); pop()")
        first = save(lab, "first.json", server.folder)
        cut = save(lab, "cut.json", server.folder, "--by=range", "--top=2")
        server.do("go('a')")
    run = server.folder
    second = save(lab, "second.json", run)
    other = save(lab, "other.json", launching(lab, a=1))
    mixed = save(lab, "mixed.json", run, launching(lab, a=1))
    calls = [
        (["report", run, "--since", other], "is a report of another run"),
        (["diff", run, run, "--since", other], "is a report of another run"),
        (["report", run, "--since", mixed], "holds processes that this run does not"),
        (["diff", first, run, "--since", second], "counts more of 'launches' than the run"),
        (["report", run, "--since", first, "--since", first], "subtracted from that run already"),
        (["report", run, "--since", save(lab, "d.json", run, "--since", first)], "a difference"),
        (["report", run, "--since", save(lab, "t.json", run, "--top=1")], "without --top"),
        (["report", run, "--since", cut, "--by=range"], "does not list all its groups"),
        (["report", run, "--since", first, "--by=range"], "save it with --by range"),
        (["report", run, "--since", first, "--by=origin", "--origin=a=mine"], "counts more of"),
        (["report", run, "--since", first, "--range=x"], "was saved without --range"),
        (["report", run, "--since", edited(first, operations=None)], '"operations" is not a list'),
        (["report", run, "--since", "missing.json"], "missing.json: No such file"),
        (["report", run, "--since", run], "Is a directory"),
    ]
    for call, message in calls:
        assert message in refusal(lab, *call), call


@pytest.mark.parametrize("exact", [True, False])
def test_the_difference_is_only_as_exact_as_the_report(lab, exact):
    run = launching(lab, a=1)
    saved = edited(save(lab, "it.json", run), exact=exact)
    assert lab.report(run, "--since", saved)["exact"] == exact


def test_library_calls(lab):
    tiny = calls_lab.library(lab.folder / "tiny")
    user = calls_lab.compile_c(
        lab.folder / "user", calls_lab.SOURCES / "user.c", *calls_lab.linked_to(tiny)
    )
    run = calls_lab.with_calls(lab, "sh", "-c", f"{user} work; {user} work")
    first, second = run.traces
    saved = save(lab, "first.json", first, "--by=call")
    since = lab.report(run.folder, "--by=call", "--since", saved)
    truth = lab.report(second, "--by=call")
    assert any(call["failures"] and call["nested"]["count"] for call in truth["calls"])
    assert since["calls"] == truth["calls"]
    assert counts(since["groups"]) == counts(truth["groups"])
    assert [row["instances"] for row in since["groups"]] == [
        row["instances"] for row in truth["groups"]
    ]
    assert lab.report(first, "--since", saved)["calls"] == []


def test_a_baseline_stands_as_it_is(lab):
    other = save(lab, "other.json", launching(lab, a=5))
    trimmed = edited(other, kernels=[{"symbol": "a", "launches": 5}])
    with serving(lab) as server:
        run = server.folder
        server.do("go('a', 100)")
        warm = save(lab, "warm.json", run)
        server.do("go('a', 5)")
        batch, between = save(lab, "batch.json", run, "--since", warm), save(lab, "then.json", run)
        server.do("go('a', 6)")
        for old in trimmed, batch:
            for new in run, save(lab, "now.json", run):
                result = diff(lab, old, new, "--since", between, "--fail-on=launches=2%", status=1)
                assert changes(result["kernels"]) == [("a", "more", 5, 6)]
    assert "was saved with --since" in refusal(lab, "diff", batch, other, "--since", warm)


@pytest.mark.parametrize("key", ["stream", "thread", "device"])
def test_a_group_stays_the_same_when_another_process_joins(lab, key):
    with serving(lab) as server:
        server.do("go('a', 5)")
        saved = save(lab, "then.json", server.folder, "--by", key)
        server.do("go('a'); os.system('kernels a 20')")
        groups = lab.report(server.folder, "--by", key, "--since", saved)["groups"]
    assert [row["launches"] for row in groups] == ([21] if key == "device" else [20, 1])


def test_a_failed_graph_launch_is_not_a_bad_handle(lab):
    run = record(lab, "go('a'); driver.cuLaunchKernel(None, 1, 1, 1, 1, 1, 1, 0, None, None, None)")
    saved = save(lab, "then.json", run)
    (failed,) = json.loads(saved.read_text())["refused"]
    assert lab.report(run, "--since", saved)["refused"] == []
    other = edited(saved, refused=[failed | {"label": "(graph)"}])
    assert "counts more of" in refusal(lab, "report", run, "--since", other)


def test_a_counter_that_the_report_lacks_is_never_taken_for_zero(lab):
    run = record(lab, WARM_UP)
    saved = save(lab, "then.json", run, "--by=range")
    report = json.loads(saved.read_text())
    trimmed = {
        "copies": {
            "groups": [{k: v for k, v in g.items() if k != "copies"} for g in report["groups"]]
        },
        "count": {"marks": [mark | {"count": None} for mark in report["marks"]]},
    }
    for key, change in trimmed.items():
        call = "report", run, "--by=range", "--since", edited(saved, **change)
        assert f'"{key}"' in refusal(lab, *call)
    totals = {key: value for key, value in report["totals"].items() if key != "copies"}
    since = lab.report(run, "--since", edited(saved, totals=totals))
    assert (report["totals"]["copies"]["count"] > 0, since["totals"]["copies"]["count"]) == (
        True,
        0,
    )
