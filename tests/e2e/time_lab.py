"""Runs scripts that use tests/programs/timed.py, for the tests of GPU and CPU times."""

import sys
import textwrap

import pytest
from jit_lab import ROOT, SOURCES

PRELUDE = "from jit import *; from timed import *; import kprof, signal\n"


def need_cupti(lab, major=13):
    if not (lab.standin / f"libcupti.so.{major}").exists():
        pytest.skip(f"no headers of CUPTI {major}: scripts/setup fetches them")


def program(lab, body, **options):
    """Runs `body` as main.py; its first line is line 2."""
    path = lab.folder / "main.py"
    path.write_text(PRELUDE + textwrap.dedent(body).lstrip("\n"))
    paths = f"{SOURCES}:{ROOT / 'tools/python'}"
    return lab.run(sys.executable, "-SB", path, **{"PYTHONPATH": paths} | options)


def timed(lab, body, **options):
    need_cupti(lab)
    return program(lab, body, KPROF_GPU_TIME="1", **options)


def groups(run, key, *options):
    rows = run.lab.report(run.folder, "--by", key, *options)["groups"]
    return {row["key"]: row for row in rows}


def printed(run, *options, **variables):
    return run.lab.kprof("report", run.folder, *options, **variables).stdout


def cells(text):
    """Returns the lines, with repeated spaces reduced to one."""
    return [" ".join(line.split()) for line in text.splitlines()]
