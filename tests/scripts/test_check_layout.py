"""Tests scripts/check_layout.py on small checkouts."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / "scripts/check_layout.py"


def including(*names):
    return "/* This file does one job. */\n" + "".join(f'#include "{name}"\n' for name in names)


@pytest.fixture
def check(tmp_path):
    def problems(files, *paths):
        subprocess.run(["git", "init", "-q", tmp_path], check=True)
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [sys.executable, CHECKER, *paths]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (1 if done.stdout else 0, "")
        return done.stdout.splitlines()

    return problems


def test_includes_downwards_and_within_a_room_pass(check):
    files = {
        "hooks/a.c": including("a.h", "run/b.h", "generated.h"),
        "hooks/a.h": including(),
        "src/run/b.h": including("run/c.h"),
        "src/run/c.h": including(),
        "tests/t.c": including("../hooks/a.h"),
    }
    assert check(files) == []


@pytest.mark.parametrize("name", ['"run/b.h"', '"../run/b.h"', "<run/b.h>"])
def test_an_include_upwards(check, name):
    files = {"src/base/a.c": f"{including()}# include {name}\n", "src/run/b.h": including()}
    assert check(files) == ["src/base/a.c: includes src/run/b.h, which is in a room above it"]


def test_a_file_in_no_room(check):
    (problem,) = check({"src/runner/a.c": including()})
    assert problem.startswith("src/runner/a.c: is in no room")


def test_every_circle_is_found_also_through_c_files(check):
    edges = {"a": "b", "b": "c", "c": "a", "x": "y", "y": "x", "outside": "a"}
    files = {f"hooks/{name}.c": including(f"{other}.h") for name, other in edges.items()}
    files |= {f"hooks/{name}.h": including() for name in edges}
    assert check(files) == [
        "include circle: hooks/a.c -> hooks/b.c -> hooks/c.c -> hooks/a",
        "include circle: hooks/x.c -> hooks/y.c -> hooks/x",
    ]
    assert len(check(files, "hooks/y.c")) == 1
    assert check(files, "hooks/outside.c", "src") == []


def test_first_sentences(check):
    good = {
        "hooks/a.c": "/* Reads the file\n * of a run. */\n",
        "hooks/b.h": "// Reads the\n// file. More\n",
        "a.py": '"""Reads the file.\n\nmore\n"""\n',
        "a.sh": "# shellcheck shell=bash\n# Reads the file.\n",
        "script": "#!/bin/sh\n# Reads the file.\n",
        "notes.txt": "no source",
    }
    bad = {
        "hooks/empty.c": "",
        "hooks/late.h": "#pragma once\n/* Reads the file. */\n",
        "hooks/short.c": "/* The reader. */\n",
        "hooks/title.c": "/* kprof export of a.c */\n/* Reads the file. */\n",
        "title.py": '"""A title with no end\n\nReads the file."""\n',
        "tool": "#!/bin/sh\n# shellcheck source=a.sh\necho Reads the file.\n",
    }
    assert [line.split(":")[0] for line in check(good | bad)] == list(bad)
