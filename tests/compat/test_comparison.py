"""Shows that the comparison with a release fails for each kind of break, and only for those."""

import copy
import shutil

import pytest
from corrections import Correction
from outputs import HERE, Difference, differences, result_of, stored

RELEASE = HERE / "0.1.0"
JSON = "report train --format json"
CSV = "report train --format csv"
SQLITE = "export train --to sqlite"
METRICS = "export train --to openmetrics"


def places_after(command, path, change):
    """Applies `change` to the part of the stored output at `path`."""
    old = stored(RELEASE)[command]
    part = new = copy.deepcopy(old)
    for step in path.split():
        part = part[int(step) if step.isdigit() else step]
    change(part)
    return [difference.place for difference in differences(old, new)]


def put(key, value):
    return lambda part: part.__setitem__(key, value)


def remove(key):
    return lambda part: part.pop(key)


def put_first(part):
    old = dict(part)
    part.clear()
    part.update({"new": 1} | old)


@pytest.mark.parametrize(
    "command, path, change, place",
    [
        (JSON, "", put("status", 2), "status"),
        (JSON, "output totals", put("launches", 1), "launches"),
        (JSON, "output totals", put("processes", 1.0), "processes"),
        (JSON, "output totals", remove("loads"), "loads"),
        (JSON, "output totals frees", put("bytes", 0), "bytes"),
        (JSON, "output kernels 0", put_first, "(order)"),
        (JSON, "output kernels", remove(-1), "(length)"),
        (JSON, "output findings 0", put("advice", None), "advice"),
        (JSON, "output findings 0", put("kind", "other"), "kind"),
        ("report odd --format json", "output", put("notes", []), "notes"),
        (CSV, "output columns", put_first, "(order)"),
        (CSV, "output rows 0", put("launches", "1,000"), "launches"),
        (SQLITE, "output tables", remove("loads"), "loads"),
        (SQLITE, "output tables run columns", put("exact", "TEXT"), "exact"),
        (SQLITE, "output tables kernels rows 0", put("gpu_ns", None), "gpu_ns"),
        (METRICS, "output samples", remove("kprof_exact"), "kprof_exact"),
        ("export train --to folded", "output", put(0, "a 1"), "0"),
        ("export train --to perfetto", "output traceEvents 0", put("pid", 0), "pid"),
    ],
)
def test_a_break_is_found(command, path, change, place):
    assert places_after(command, path, change) == [".".join([*path.split(), place])]


@pytest.mark.parametrize(
    "command, path, change",
    [
        (JSON, "output kernels 0", put("new", 1)),
        (JSON, "output findings 0", put("advice", "Other words")),
        ("report odd --format json", "output notes", put(0, "Other words")),
        (CSV, "output columns", put("new", None)),
        (SQLITE, "output tables", put_first),
        (METRICS, "output samples", put_first),
    ],
)
def test_additions_and_new_wording_pass(command, path, change):
    assert places_after(command, path, change) == []


@pytest.mark.parametrize("command", [JSON, CSV, SQLITE, METRICS])
def test_a_different_run_is_found(tmp_path, command):
    shutil.copytree(RELEASE / "changed", tmp_path / "train")
    assert list(differences(stored(RELEASE)[command], result_of(tmp_path, command)))


def test_a_correction_allows_only_its_own_place_and_value():
    correction = Correction("0.1.0", "report *", "output.kernels.*.launches", 2, "A test.")
    assert correction.applies_to("0.1.0", JSON)
    assert not correction.applies_to("0.1.0", SQLITE)
    assert not correction.applies_to("0.2.0", JSON)
    assert correction.explains(Difference("output.kernels.0.launches", 1, 2))
    assert not correction.explains(Difference("output.kernels.0.launches", 1, 3))
    assert not correction.explains(Difference("output.totals.launches", 1, 2))
