"""Runs scripts that fault, hang or fill the GPU, and asks `kprof why` and `kprof memory`."""

import contextlib
import json
import sys
import textwrap

from jit_lab import ROOT, SOURCES

MIB = 1 << 20
PRELUDE = "from jit import *; from timed import *; from trouble import *; import kprof\n"


def command(lab, body):
    """Writes `body` as main.py."""
    path = lab.folder / "main.py"
    path.write_text(PRELUDE + textwrap.dedent(body).lstrip("\n"))
    return [sys.executable, "-SB", path]


def variables(**more):
    return {"PYTHONPATH": f"{SOURCES}:{ROOT / 'tools/python'}", "KPROF_OUT": "run"} | more


def record(lab, body, **options):
    return lab.run(*command(lab, body), **variables(**options))


def line(lab, mark):
    """The place of main.py's line that ends with the comment `mark`."""
    lines = (lab.folder / "main.py").read_text().splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))
    return f"main.py:{number}"


def answer(lab, subcommand, *options, run="run"):
    return json.loads(lab.kprof(subcommand, run, "--format=json", *options).stdout)


def only_process(lab):
    (process,) = answer(lab, "why")["processes"]
    return process


def said(lab, subcommand, *options):
    """The text, with each run of white space as one blank."""
    return " ".join(lab.kprof(subcommand, "run", *options).stdout.split())


@contextlib.contextmanager
def running(lab, body, before=(), **options):
    """Starts the script, and waits until it prints a line. Kills it at the end."""
    with lab.start(*before, *command(lab, body), **variables(**options)) as process:
        try:
            assert process.stdout.readline(), process.stderr.read()
            yield process
        finally:
            process.kill()
