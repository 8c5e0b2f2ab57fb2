"""GPU time, syncs and late loads in `kprof diff`, its --last, and GPU time in `kprof top`."""

import csv
import json
import re
import subprocess

import pytest
import test_history
from conftest import ROOT
from diff_lab import diff, edited, record, refusal, save, serving
from test_diff_gate import gate
from test_sampling import PRELUDE, QUEUE, SAMPLED, SERVE, by_key, sampled

TRAIN = """
for step in range(20):
    push("attention"); busy("matmul", {matmul}, 4); pop()
    push("mlp"); busy("gelu", 100, {gelus}); pop()
    sync()
"""
GRAPH = """
function("a")
graph = captured(lambda stream: busy("a", {us}, 3, stream))
for _ in range(20):
    replay(graph); sync()
"""
CUPTI = {"KPROF_SAMPLE": None, "KPROF_GPU_TIME": 1}


def train(lab, matmul=900, gelus=4, **options):
    return sampled(lab, TRAIN.format(matmul=matmul, gelus=gelus), **options)


def test_more_time_with_no_new_launch_fails_and_reruns_pass(lab):
    old, slower = train(lab), train(lab, matmul=1300)
    baseline = save(lab, "old.json", old)
    for _ in range(10):
        result = diff(lab, baseline, train(lab), "--fail-on=gpu-time=5%")
        assert (result["kernels"], result["gpu_change_ns"]) == ([], 0)
    for sides in (old, slower), (baseline, save(lab, "new.json", slower)):
        said = gate(lab, *sides, "gpu-time=5%,launches=0%", status=1)
        assert re.search(r"Failed gpu-time=5%: GPU time went .*, error .*: matmul \(\+3", said)
        (row,) = diff(lab, *sides)["kernels"]
        assert (row["label"], row["status"], row["change"]) == ("matmul", "same", 0)
        assert row["gpu_change_ns"] == pytest.approx(80 * 400_000, abs=row["gpu_error_ns"])
        assert (row["old_shape"], row["new_shape"]) == ("1x1x900 / 32", "1x1x1300 / 32")
    gate(lab, old, slower, "gpu-time=50%", status=0)
    gate(lab, slower, old, "gpu-time=0%", status=0)
    (row,) = csv.DictReader(lab.kprof("diff", old, slower, "--format=csv").stdout.splitlines())
    assert int(row["new_gpu_mean_ns"]) == pytest.approx(1_300_000, rel=0.05)


def test_a_change_within_the_error_is_no_change(lab):
    old, new = train(lab), train(lab, matmul=915)
    result = diff(lab, old, new, "--fail-on=gpu-time=0%")
    assert 0 < result["new"]["gpu_ns"] - result["old"]["gpu_ns"] < result["gpu_error_ns"]
    assert (result["kernels"], result["gpu_change_ns"]) == ([], 0)
    assert "(within the error of" in lab.kprof("diff", old, new).stdout.splitlines()[0]
    for percent, is_too_fine in (0, True), (50, False):
        printed = lab.kprof("diff", old, new, f"--fail-on=gpu-time={percent}%").stdout
        assert ("no growth under" in printed) == is_too_fine


def test_rows_go_by_the_change_in_time(lab):
    old, new = train(lab), train(lab, matmul=1300, gelus=8)
    saved = save(lab, "old.json", old, "--by=range")
    result = diff(lab, old, new, "--by=range")
    assert [row["label"] for row in result["kernels"]] == ["matmul", "gelu"]
    assert [row["key"] for row in result["groups"]] == ["attention", "mlp"]
    again = diff(lab, saved, new, "--by=range")
    assert (again["kernels"], again["groups"]) == (result["kernels"], result["groups"])
    (origin,) = diff(lab, saved, new, "--by=origin")["groups"]
    assert origin["gpu_change_ns"] == pytest.approx(result["gpu_change_ns"], abs=10)
    assert "gelu (+80)" in gate(lab, old, new, "launches=0%", status=1)


def test_lines_that_only_samples_know(lab):
    old, new = train(lab), train(lab, matmul=9000)
    for side in old, save(lab, "old.json", old, "--by=line"):
        row = diff(lab, side, new, "--by=line")["groups"][0]
        assert (row["old"], row["new"], row["status"]) == (None, None, None)
        assert row["gpu_change_ns"] > 0


def test_a_graph_is_compared_as_a_whole(lab):
    old, new = (sampled(lab, GRAPH.format(us=us)) for us in (300, 500))
    for side in old, save(lab, "old.json", old):
        result = diff(lab, side, new, "--fail-on=new-kernels")
        (graph,) = result["graphs"]
        assert (graph["label"], graph["old"], result["kernels"]) == ("graph of 3 kernels", 20, [])
        assert "graph of 3 kernels (+1" in gate(lab, side, new, "gpu-time=5%", status=1)
    exact = sampled(lab, GRAPH.format(us=300), **CUPTI)
    assert "record both sides with" in gate(lab, exact, new, "gpu-time=5%", status=2)
    result = diff(lab, exact, new)
    assert (result["graphs"], result["kernels"], result["gpu_change_ns"]) == ([], [], None)


def test_samples_against_cupti(lab):
    def run(us, **options):
        """The stand-in for CUPTI takes a kernel's time from its shared memory alone."""
        launch = (
            f"driver.cuLaunchKernel(function('a'), 1, 1, 1, 32, 1, 1, {us - 1}000, *3 * [None])"
        )
        return sampled(lab, f"for _ in range(200): ok({launch}); sync()", **options)

    exact = run(30, **CUPTI)
    result = diff(lab, exact, run(31), "--fail-on=gpu-time=0%")
    assert result["kernels"] == []
    assert any("Only NEW is sampled" in note for note in result["notes"])
    gate(lab, exact, run(42), "gpu-time=5%", status=1)
    assert diff(lab, exact, exact)["gpu_error_ns"] is None


def test_missing_time_cannot_be_judged(lab):
    timed, plain = train(lab), train(lab, KPROF_SAMPLE=None)
    assert "OLD has no GPU time" in gate(lab, plain, timed, "gpu-time=5%", status=2)
    assert "NEW has no GPU time" in gate(lab, timed, plain, "gpu-time=5%", status=2)
    result = diff(lab, plain, timed)
    assert (result["kernels"], result["gpu_change_ns"]) == ([], None)
    totals = lab.report(timed)["totals"] | {"timed_launches": 140}
    partial = edited(save(lab, "timed.json", timed), totals=totals)
    assert "only 140 of its 160 launches" in gate(lab, timed, partial, "gpu-time=5%", status=2)


def test_reports_of_the_first_release(lab):
    saved = ROOT / "tests/compat/0.1.0/saved"
    sides = saved / "train.json", saved / "changed.json"
    assert "347.0 us to 376.5 us" in gate(lab, *sides, "gpu-time=5%", status=1)
    gate(lab, *sides, "gpu-time=9%,syncs=0%", status=0)
    assert "does not say which loads" in gate(lab, *sides, "late-loads", status=2)


def test_syncs_and_memcpys(lab):
    body = "go('a'); push('log')\nfor _ in range(%d): operate()"
    old, new = record(lab, body % 10), record(lab, body % 11)
    saved = save(lab, "old.json", old, "--by=range")
    for side in old, saved:
        said = gate(lab, side, new, "syncs=9%", "--by=range", status=1)
        assert "syncs went from 10 to 11 (+1, +10%): log (+1)" in said
        gate(lab, side, new, "syncs=10%", status=0)
        (row,) = diff(lab, side, new, "--by=range")["groups"]
        assert (row["key"], row["old_syncs"], row["new_memcpys"]) == ("log", 10, 11)
    assert "Memcpys: 10 to 11" in lab.kprof("diff", old, new).stdout
    totals = lab.report(old)["totals"] | {"waits": None}
    assert "how many syncs" in gate(lab, edited(saved, totals=totals), new, "syncs=0%", status=2)


def test_syncs_since_an_earlier_report(lab):
    with serving(lab) as server:
        server.do("go('a'); operate(); operate()")
        warm = save(lab, "warm.json", server.folder)
        server.do("go('a'); operate()")
    for side in server.folder, save(lab, "end.json", server.folder):
        assert diff(lab, side, side, "--since", warm)["new"]["syncs"] == 1


def test_late_loads(lab):
    early = record(lab, "go('a'); phase('steady'); go('a')")
    late = record(lab, "go('a'); phase('steady'); go('b'); go('c')")
    undefined = record(lab, "go('a')")
    assert "2 late loads: b (1); c (1)" in gate(lab, early, late, "late-loads", status=1)
    gate(lab, late, early, "late-loads", status=0)
    assert "2 late loads" in gate(lab, early, save(lab, "late.json", late), "late-loads", status=1)
    saved = save(lab, "early.json", early)
    gate(lab, late, saved, "late-loads", status=0)
    assert "this --after" in gate(lab, late, saved, "late-loads", "--after=0s", status=2)
    assert "nothing defines late" in gate(lab, late, undefined, "late-loads", status=2)
    gate(lab, early, undefined, "late-loads", "--after=0s", status=1)
    assert lab.report(undefined)["totals"]["late_loads"] is None
    assert lab.report(undefined, "--after=0s")["totals"]["late_loads"] == 1


SERVER = """
for second in range(13):
    at(second)
    size = 8 if second >= 9 else 1
    for request in range(5):
        busy("attention", 100 * size, 6, grid=12 * size); spin(14_000 + 6000 * size)
        busy("argmax", 50)
        sync()
"""


def test_last_explains_longer_requests(lab, clock):
    run = sampled(lab, test_history.PRELUDE + SERVER, **clock)
    result = diff(lab, "--last=4s", run)
    rows = by_key(result["kernels"])
    assert list(rows) == ["a_gate", "attention"]
    assert {row["change"] for row in rows.values()} == {0}
    assert result["new"]["busy_ns"] > 2 * result["old"]["busy_ns"]
    printed = lab.kprof("diff", "--last=4s", run).stdout
    assert printed.startswith("NEW is the last 4.00 s, and OLD the 4.00 s before it.")
    assert re.search(r"GPU busy: 1\d\.\d% of 4\.00 s to [23]\d\.\d% of", printed)
    row = r"10\d\.\d us -> 80\d\.\d us +120 +slower +attention +12x1x100 / 32 -> 96x1x800 / 32"
    assert re.search(row, printed.replace("99.", "100.").replace("799.", "800."))
    assert "same run" not in printed
    lab.kprof("diff", "--last=4s", run, "--fail-on=gpu-time=5%", status=1)
    lab.kprof("diff", "--last=2s", run, "--fail-on=gpu-time=5%,launches=0%,syncs=0%")


STEADY = """
for second in range({seconds}):
    at(second); go("serve", 10 if second < {seconds} - {faster} else 13); operate()
"""


@pytest.mark.parametrize(("seconds", "last"), [(1507, "10m"), (100, "60s")])
def test_a_difference_in_length_is_no_change(lab, clock, seconds, last):
    def run(faster):
        body = test_history.PRELUDE + STEADY.format(seconds=seconds, faster=faster)
        return "--last", last, record(lab, body, **clock), "--fail-on=launches=0%,syncs=0%"

    steady = run(0)
    result = diff(lab, *steady)
    assert result["old"]["launches"] != result["new"]["launches"]
    assert result["kernels"] == []
    printed = lab.kprof("diff", *steady).stdout
    assert f"scaled by {result['scale']:.4f}" in printed
    assert ("holds the warm-up" in printed) == (seconds == 100)
    (row,) = diff(lab, *run(600 if last == "10m" else 60), status=1)["kernels"]
    assert row["new"] / row["old"] == pytest.approx(1.3, abs=0.05)


@pytest.mark.parametrize(("paused", "side"), [(7, "OLD"), (11, "NEW"), (2, None)])
def test_a_stretch_with_a_pause_cannot_be_judged(lab, clock, paused, side):
    body = f"""
for second in range(13):
    at(second); process.kprof_api_pause(second == {paused}); go("serve", 10)
"""
    run = record(lab, test_history.PRELUDE + body, **clock)
    arguments = "diff", "--last=4s", run, "--fail-on=launches=5%"
    printed = lab.kprof(*arguments, status=2 if side else 0).stdout
    assert (f"{side} lacks 10 launches of a pause" in printed) == bool(side)
    lab.kprof(*arguments, "--allow-incomplete", status=int(side == "OLD"))


def test_a_stretch_has_at_least_the_spread_of_the_whole_run(lab, clock):
    body = """
for second in range(9):
    at(second)
    for us in [200, 200, 1600] * 30 if second < 7 else [200] * 90:
        spin(us); sync()
"""
    totals = lab.report(sampled(lab, test_history.PRELUDE + body, **clock), "--last=1s")["totals"]
    assert totals["gpu_error_ns"] > 0.12 * totals["gpu_ns"]


def test_late_loads_of_the_last_stretch(lab, clock):
    run = record(
        lab,
        test_history.PRELUDE
        + STEADY.format(seconds=10, faster=0)
        + "go('odd'); at(10); go('serve')",
        **clock,
    )
    said = lab.kprof("diff", "--last=2s", run, "--fail-on=late-loads", "--after=0s", status=1)
    assert "1 late load: odd (1)" in said.stderr


def test_bad_uses_of_last(lab):
    run = record(lab, "go('a')")
    saved = save(lab, "saved.json", run)
    assert "too short" in refusal(lab, "diff", "--last=10m", run)
    assert "of one run" in refusal(lab, "diff", "--last=10m", run, run)
    assert "needs a run" in refusal(lab, "diff", "--last=10m", saved)
    assert "together" in refusal(lab, "diff", "--last=10m", run, "--since", saved)


def top(lab, folder):
    return json.loads(lab.kprof("top", folder, "--count=1", "--format=json").stdout)


TWO_KERNELS = SERVE.replace("sync()", "busy('tiny', 100, 10); replay(graph); sync()")


def test_a_running_server_in_top_and_last(lab):
    with serving(lab, **SAMPLED) as server:
        graph = "function('a'); graph = captured(lambda stream: busy('a', 1500, 2, stream))"
        server.do(PRELUDE + graph + TWO_KERNELS + "time.sleep(2)")
        reading = top(lab, server.folder)
        printed = lab.kprof("top", server.folder, "--count=1").stdout
        lab.kprof("diff", "--last=1s", server.folder, "--fail-on=new-kernels,gpu-time=9999%")
        server.do("stop.set(); server.join()")
    shares = [(row["label"], row["gpu_share"]) for row in reading["kernels"] + reading["graphs"]]
    assert shares == [
        ("decode", pytest.approx(4 / 8, abs=0.1)),
        ("tiny", pytest.approx(1 / 8, abs=0.1)),
        ("a", None),
        ("graph of 2 kernels", pytest.approx(3 / 8, abs=0.1)),
    ]
    assert reading["totals"]["kernels"] == 3
    assert 0 < reading["totals"]["busy_share"] <= 1
    assert re.search(r"GPU [\d.]+% busy.*GPU TIME +RATE/S.*% +graph of 2", printed, re.DOTALL)
    assert top(lab, server.folder)["totals"]["gpu_ns"] is None


def test_top_has_time_only_while_kprof_sample_runs(lab):
    with serving(lab, **QUEUE) as server:
        server.do(PRELUDE + "busy('warm_up', 1, 20_000)" + SERVE)
        assert top(lab, server.folder)["totals"]["busy_share"] is None
        command = lab.command, "top", server.folder, "--format=json", "--count=7"
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
            lab.kprof("sample", server.folder, "--for=2s")
            readings = [json.loads(line) for line in watcher.stdout]
        server.do("stop.set(); server.join()")
    shares = [by_key(reading["kernels"])["decode"]["gpu_share"] for reading in readings]
    assert 1 in shares
    assert shares[-1] is None
