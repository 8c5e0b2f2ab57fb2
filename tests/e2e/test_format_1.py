"""Every version reads fixtures/format-1.kprof as the first did. Never record it anew.

The trace is of rich_lab.py's script, with folders and host name taken out.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from rich_lab import records

TRACE = Path(__file__).parent / "fixtures/format-1.kprof"
EXPECTED = json.loads(TRACE.with_suffix(".json").read_text())


def as_far_as(expected, actual):
    """`actual` without the keys that have been added since."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {key: as_far_as(expected[key], actual[key]) for key in expected.keys() & actual}
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return [as_far_as(*pair) for pair in zip(expected, actual, strict=True)]
    return actual


def test_it_has_every_kind_of_record():
    assert {kind for _, _, kind in records(TRACE.read_bytes())} == set(range(1, 27))


@pytest.mark.parametrize("command", EXPECTED["commands"])
def test_reports(lab, command):
    expected = EXPECTED["commands"][command]
    actual = json.loads(lab.kprof(*command.split(), "--format", "json", TRACE).stdout)
    assert as_far_as(expected, actual) == expected
    assert not any("damaged" in note for note in actual["notes"])


def test_timeline(lab):
    lab.kprof("export", "--to", "sqlite", "-o", "out.db", TRACE)
    with closing(sqlite3.connect(lab.folder / "out.db")) as database:
        for query, rows in EXPECTED["queries"].items():
            assert list(map(list, database.execute(query))) == rows
