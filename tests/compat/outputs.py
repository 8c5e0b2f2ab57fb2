"""Runs a kprof command, parses what it writes, and compares that with a release's output."""

import csv
import io
import json
import lzma
import os
import shlex
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
KPROF = Path(os.environ.get("KPROF_BUILD", HERE.parents[1] / "build")).resolve() / "tools/kprof"
STORED = "outputs.json.xz"

# These lists hold sentences for people. They may be reworded or added to, but none may go.
NOTES = ["output.notes", "output.tables.notes.rows"]
# These values keep only their type: sentences for people, and the time at which `top` ran.
TYPE_ONLY = [
    "output.findings.*.evidence",
    "output.findings.*.place",
    "output.findings.*.advice",
    "output.gate.rules.*.reason",
    "output.stories.*.text",
    "output.rows.*.story",
    "output.time_ns",
]
# The keys of these have no order, so a new one may go anywhere.
UNORDERED = ["output.tables", "output.samples", "output.types"]
MISSING = "(missing)"


class Difference(NamedTuple):
    place: str
    old: Any
    new: Any


def table(columns, rows):
    """`columns` maps each name to its declared type."""
    return {"columns": columns, "rows": [dict(zip(columns, row, strict=True)) for row in rows]}


def parse_csv(text):
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert len(set(header)) == len(header), f"a column appears twice: {header}"
    return table(dict.fromkeys(header), rows)


def parse_openmetrics(text):
    lines = text.splitlines()
    assert lines[-1] == "# EOF"
    return {
        "types": dict(line.split()[2:] for line in lines if line.startswith("# TYPE ")),
        "samples": dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#")),
    }


def read_sqlite(path):
    """SQL gives rows no order, so they are sorted."""
    with closing(sqlite3.connect(path)) as database:
        tables = {}
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            columns = database.execute("SELECT name, type FROM pragma_table_info(?)", [name])
            rows = database.execute(f"SELECT * FROM {name}")
            tables[name] = table(dict(columns), sorted(rows, key=lambda row: [*map(repr, row)]))
        (version,) = database.execute("PRAGMA user_version").fetchone()
    return {"user_version": version, "tables": tables}


PARSERS = {
    "json": json.loads,
    "csv": parse_csv,
    "perfetto": json.loads,
    "folded": str.splitlines,
    "openmetrics": parse_openmetrics,
}


def run_kprof(release, words):
    """Runs in the release's folder, so that no output holds an absolute path."""
    sanitizers = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
    environment = {"LC_ALL": "C.UTF-8", "TZ": "UTC"} | sanitizers
    return subprocess.run(
        [KPROF, *words], cwd=release, env=environment, capture_output=True, timeout=60, check=False
    )


def result_of(release, command):
    """Returns the exit status and the parsed output. The command's last word is its format."""
    words = shlex.split(command)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "out.db")
        is_database = words[-1] == "sqlite"
        done = run_kprof(release, [*words, "-o", file] if is_database else words)
        assert done.stdout or file.exists(), f"kprof {command}: {done.stderr.decode()}"
        output = read_sqlite(file) if is_database else PARSERS[words[-1]](done.stdout.decode())
    return {"status": done.returncode, "output": output}


def store(release, results):
    (release / STORED).write_bytes(lzma.compress(json.dumps(results).encode()))


@cache
def stored(release):
    return json.loads(lzma.decompress((release / STORED).read_bytes()))


def differences(old, new, place=""):
    """Yields each place where `new` would break a program that was written to read `old`."""
    if type(old) is not type(new):
        yield Difference(place, old, new)
    elif place in NOTES:
        if len(new) < len(old):
            yield Difference(place, old, new)
    elif isinstance(old, dict):
        kept = [key for key in old if key in new]
        if place not in UNORDERED and list(new)[: len(kept)] != kept:
            yield Difference(f"{place}.(order)", list(old), list(new))
        for key, value in old.items():
            inner = f"{place}.{key}".lstrip(".")
            if key in new:
                yield from differences(value, new[key], inner)
            else:
                yield Difference(inner, value, MISSING)
    elif isinstance(old, list):
        if len(old) != len(new):
            yield Difference(f"{place}.(length)", len(old), len(new))
        for number, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, f"{place}.{number}")
    elif old != new and not any(fnmatchcase(place, pattern) for pattern in TYPE_ONLY):
        yield Difference(place, old, new)
