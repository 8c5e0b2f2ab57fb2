"""The table of guards and the markers in the source agree. scripts/test-guards does the rest."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "guest"))

from guards import GUARDS, RACES
from markers import ROOT, edited, find_markers


def test_each_marker_stands_once_and_has_a_guard():
    counts = {name: len(places) for name, places in find_markers().items()}
    assert counts == {guard.marker: 1 for guard in GUARDS + RACES}


@pytest.mark.parametrize("guard", GUARDS + RACES, ids=lambda guard: guard.claim)
def test_the_edit_applies_and_its_test_exists(guard):
    path, text = edited(guard.marker, guard.edit)
    assert text.split() != (ROOT / path).read_text().split()
    file, function = guard.test.partition("[")[0].split("::")
    assert f"def {function}(" in (ROOT / "tests/e2e" / file).read_text()
