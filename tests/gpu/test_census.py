"""kprof's census against CUPTI's activity records of the same process, kernel by kernel."""

import json
from collections import Counter

import pytest

from gpu import activity, machine, programs


def column(report: dict, name: str) -> Counter:
    return Counter({kernel["symbol"]: kernel[name] for kernel in report["kernels"]})


def differences(ours: Counter, truth: Counter) -> str:
    return "".join(
        f"\n  kprof {ours[symbol]}, truth {truth[symbol]}: {symbol[:200]}"
        for symbol in sorted(ours | truth)
        if ours[symbol] != truth[symbol]
    )


@pytest.mark.parametrize("name", programs.WORKLOADS)
def test_census_equals_cupti(name, tmp_path, results, record_property):
    workload = programs.WORKLOADS[name]
    env = (
        programs.environment(tmp_path)
        | activity.environment(tmp_path / "truth")
        | machine.preload(tmp_path / "run")
    )
    machine.run(*workload.prepare(tmp_path), env=env, cwd=tmp_path)

    truth = activity.read(tmp_path / "truth")
    report = machine.report(tmp_path / "run")
    (results / f"{name}.json").write_text(json.dumps({"kprof": report, "cupti": vars(truth)}))

    launches, from_graphs = column(report, "launches"), column(report, "from_graphs")
    missed, extra = truth.launches - launches, launches - truth.launches
    totals = [count.total() for count in (launches, from_graphs, truth.launches, missed, extra)]
    record_property("census", [workload.title, len(+launches), *totals])

    assert truth.launches, "the workload launched nothing"
    assert truth.from_graphs or not workload.graphs, "the workload replayed no graph"
    if wrong := differences(launches, truth.launches):
        pytest.fail(f"launches differ:{wrong}", pytrace=False)
    if wrong := differences(from_graphs, truth.from_graphs):
        pytest.fail(f"launches from graphs differ:{wrong}", pytrace=False)
    assert report["totals"]["launches"] == truth.launches.total()
    assert [row["symbol"] for row in report["kernels"] if not row["occupancy"]] == []
    assert report["exact"], report["notes"]


def run_self_counting(workload, folder, record_property) -> tuple[Counter, dict]:
    """Gives what the kernels counted on the GPU, and kprof's report."""
    output = machine.run(*workload.prepare(folder), env=machine.preload(folder / "run"))
    ran, report = Counter(json.loads(output)), machine.report(folder / "run")
    counts = [report["totals"]["launches"], ran.total()]
    record_property("self-counted", [workload.title, *counts, "yes" if report["exact"] else "no"])
    return ran, report


def test_reused_handles_get_their_new_names(tmp_path, record_property):
    ran, report = run_self_counting(programs.RELOAD, tmp_path, record_property)

    assert ran.total() > 0
    assert not differences(column(report, "launches"), ran)
    assert report["exact"], report["notes"]


def test_conditional_node_gives_a_lower_bound(tmp_path, record_property):
    ran, report = run_self_counting(programs.CONDITIONAL, tmp_path, record_property)
    launches = column(report, "launches")

    assert ran["loop_body"] > ran["before_loop"] > 0
    assert launches <= ran, differences(launches, ran)
    assert launches["before_loop"] == ran["before_loop"]
    assert launches["after_loop"] == ran["after_loop"]
    assert report["exact"] is False
    assert any("conditional" in note for note in report["notes"]), report["notes"]
