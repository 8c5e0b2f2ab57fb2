"""Each replay of a graph counts each of its kernels; a capture counts none."""

import pytest

MIB = 1 << 20

EXPECTED = {
    "captured": {"a": 21, "b": 10},
    "never_replayed": {},
    "joined": {"a": 10, "b": 12, "c": 3},
    "captured_per_thread": {"a": 10, "b": 10},
    "captured_into_graph": {"a": 10, "b": 10},
    "spoiled_capture": {"c": 1},
    "hand_built": {"a": 20, "b": 10},
    "cloned": {"a": 1, "b": 11, "c": 10},
    "nested": {"a": 20, "b": 20, "c": 10},
    "instantiate_forms": {"a": 112, "b": 112},
    "updated": {"a": 12, "b": 110, "c": 100},
    "updated_after_its_graph_ended": {"a": 12, "b": 10, "c": 200},
    "disabled_before_its_graph_ended": {"a": 1, "c": 10},
    "failed_updates": {"a": 10, "b": 10},
    "node_parameters": {"a": 1001, "b": 10, "c": 100},
    "disabled": {"a": 1101, "b": 1111},
    "disabled_through_update": {"a": 111, "c": 100},
    "disabled_through_reordered_update": {"c": 10},
    "inside_child": {"a": 100, "b": 1001, "c": 1010},
    "reused_handle": {"a": 2, "b": 10, "c": 10},
}


@pytest.mark.parametrize("scenario", EXPECTED)
def test_counts(lab, scenario):
    run = lab.run("graphs", scenario)
    assert run.launches == run.executed == EXPECTED[scenario]
    assert run.report["exact"]


@pytest.mark.parametrize("driver", ["old", "wsl"])
@pytest.mark.parametrize(
    "scenario", ["joined", "hand_built", "disabled_through_reordered_update", "inside_child"]
)
def test_counts_on_other_drivers(lab, scenario, driver):
    run = lab.run("graphs", scenario, driver=driver)
    assert run.launches == run.executed == EXPECTED[scenario]


def test_replays_and_captures_are_told_from_launches(lab):
    run = lab.run("graphs", "captured")
    assert {symbol: row["from_graphs"] for symbol, row in run.kernels.items()} == {"a": 20, "b": 10}
    assert {row["symbol"]: row["count"] for row in run.report["captured"]} == {"a": 2, "b": 1}
    totals = {"launches": 31, "from_graphs": 30, "graph_launches": 10, "captured": 3}
    assert {name: run.totals[name] for name in totals} == totals
    assert run.by("stream") == {"default": 30, "stream 13": 1}


def test_capture_alone_is_no_launch(lab):
    run = lab.run("graphs", "never_replayed")
    assert (run.totals["launches"], run.totals["kernels"], run.totals["captured"]) == (0, 0, 3)
    assert "No kernel launches" in lab.kprof("report").stdout


def test_launches_into_a_spoiled_capture_are_refused(lab):
    run = lab.run("graphs", "spoiled_capture")
    assert run.refused["a", "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"] == 1
    assert (run.totals["graph_launches"], run.totals["captured"]) == (0, 0)


def test_updated_nodes_have_their_new_shapes(lab):
    run = lab.run("graphs", "node_parameters")
    assert run.by("shape") == {"1 / 32": 1, "2 / 32": 10, "3 / 32": 100, "4 / 32": 1000}


def test_conditional_body_is_a_lower_bound(lab):
    run = lab.run("graphs", "conditional")
    assert run.executed == {"a": 10, "b": 30}
    assert run.launches["a"] == 10
    assert run.launches.get("b", 0) <= 30
    assert not run.report["exact"]
    assert any("lower bound" in note for note in run.report["notes"])
    table = lab.kprof("report")
    assert "lower bound" in " ".join((table.stdout + table.stderr).split())


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        ("many_node_updates", {"a": 10_000, "b": 20_000, "c": 10_000}),
        ("many_graph_updates", {"a": 150_000, "b": 50_000}),
        ("many_instantiations", {"a": 150_000, "b": 50_000}),
    ],
)
def test_ever_changing_graphs_stay_exact_and_small(lab, scenario, expected):
    run = lab.run("graphs", scenario)
    assert run.launches == run.executed == expected
    assert run.report["exact"]
    assert run.size < MIB
