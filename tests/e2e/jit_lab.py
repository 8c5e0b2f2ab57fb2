"""Runs scripts that use tests/programs/jit.py, for the tests of compiles and loads."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/programs"

both_majors = pytest.mark.parametrize("major", [12, 13])


def python(body):
    return [sys.executable, "-S", "-c", "from jit import *\n" + textwrap.dedent(body)]


def variables(lab, major=None):
    return {"PYTHONPATH": SOURCES, "JIT_NVRTC": lab.nvrtc(major)}


def script(lab, body, major=None, **options):
    return lab.run(*python(body), **variables(lab, major) | options)


def ledger(run, *options):
    return json.loads(run.lab.kprof("jit", "--format", "json", run.folder, *options).stdout)


def table(run, *options):
    return run.lab.kprof("jit", run.folder, *options).stdout


def columns(rows, *keys):
    """Returns the values of `keys` in each row, in order of time."""
    rows = sorted(rows, key=lambda row: row["at_ns"])
    return [tuple(row[key] for key in keys) if keys[1:] else row[keys[0]] for row in rows]


def of_kernels(report, key):
    return {kernel["symbol"]: kernel[key] for kernel in report["kernels"]}


def compile_c(lab, output, *arguments, compiler="cc"):
    """Builds against the stand-in driver."""
    output = lab.folder / output
    output.parent.mkdir(parents=True, exist_ok=True)
    driver = ["-x", "none", lab.standin / "libcuda.so.1", "-Wl,--allow-shlib-undefined"]
    subprocess.run([compiler, "-o", output, *arguments, *driver], check=True)
    return output
