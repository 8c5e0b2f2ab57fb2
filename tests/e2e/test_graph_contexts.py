"""A graph's kernels keep the context of their capture, beneath that of the replay."""

import pytest
from sources import line_of


def launches(run):
    assert run.launches == run.executed
    return {key: count for key, count in run.by("range").items() if count}


def beneath(replay, capture, times):
    return {f"{replay}/{capture}": times, f"{replay}/{capture}/inner": 2 * times}


@pytest.mark.parametrize("driver", ["", "old", "wsl"])
def test_captured_ranges(lab, driver):
    run = lab.run("captures", "plain", driver=driver)
    assert launches(run) == beneath("train", "model", 10) | beneath("test", "model", 1)


def test_instances_are_the_replays(lab):
    lab.run("captures", "plain")
    groups = {group["key"]: group for group in lab.report("--by", "range")["groups"]}
    assert (groups["train"]["instances"], groups["train"]["per_instance"]) == (10, 3)
    assert (groups["model"]["instances"], groups["model"]["total_launches"]) == (1, 0)
    assert groups["train/model"]["instances"] is None


def test_clone(lab):
    assert launches(lab.run("captures", "cloned")) == beneath("train", "model", 10)


def test_child_graphs(lab):
    assert launches(lab.run("captures", "children")) == (
        beneath("train", "encoder", 10)
        | beneath("train", "decoder", 10)
        | beneath("test", "encoder", 1)
        | beneath("test", "other", 1)
    )


def test_update_brings_its_own_contexts(lab):
    run = lab.run("captures", "updated")
    assert launches(run) == beneath("train", "old", 10) | beneath("train", "new", 1)


def test_reused_nodes_inherit_nothing(lab):
    assert launches(lab.run("captures", "reused_nodes")) == {"captured": 3, "built": 1}


def test_captured_lines(lab):
    once, twice, replay = (line_of("captures.c", name) for name in ("once", "twice", "replay"))
    run = lab.run("captures", "cloned", KPROF_STACKS="native")
    assert run.by("line") == {once: 10, twice: 20}
    for key in run.by("stack"):
        frames = key.split(";")
        assert frames[frames.index(f"replay ({replay})") + 1].startswith("main (captures.c:")
