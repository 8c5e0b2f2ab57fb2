"""Checks that this build reads each release's traces and saved reports as that release did."""

import pytest
from corrections import CORRECTIONS, undo_order_by_time
from outputs import HERE, STORED, differences, result_of, stored

RELEASES = sorted(path.parent.name for path in HERE.glob(f"*/{STORED}"))
CASES = [(release, command) for release in RELEASES for command in stored(HERE / release)]


def changes(release, command):
    folder = HERE / release
    released = stored(folder)[command]
    result = undo_order_by_time(release, command, released, result_of(folder, command))
    return list(differences(released, result))


def test_the_first_release_is_there():
    assert "0.1.0" in RELEASES


@pytest.mark.parametrize("release, command", CASES)
def test_output_is_as_released(release, command):
    corrections = [each for each in CORRECTIONS if each.applies_to(release, command)]
    lines = [
        f"{change.place}: was {change.old!r}, is {change.new!r}"
        for change in changes(release, command)
        if not any(correction.explains(change) for correction in corrections)
    ]
    if lines:
        title = f"In tests/compat/{release}, `kprof {command}` differs in {len(lines)} places:"
        pytest.fail("\n".join([title, *lines[:10]]), pytrace=False)


def test_every_correction_is_needed():
    for correction in CORRECTIONS:
        cases = [case for case in CASES if correction.applies_to(*case)]
        found = (change for case in cases for change in changes(*case))
        assert any(map(correction.explains, found)), correction
