"""Records runs and saves reports, for the tests of `kprof diff` and --since."""

import json
import textwrap
from contextlib import contextmanager

import jit_lab
from export_lab import CACHE, installed

PRELUDE = """
from moments import *

def launching(**launches):
    for name, times in launches.items():
        go(name, times)

def compiled(name, program="program.cu"):
    run(build(kernel(name), name=program), name)
"""
SERVER = """
import json, sys
for request in sys.stdin:
    exec(json.loads(request))
    print("done", flush=True)
"""


def variables(lab):
    nvtx = installed(CACHE / "cuda-12/lib/libnvToolsExt.so.1")
    return jit_lab.variables(lab) | {"TIMED_NVTX": nvtx}


def record(lab, body, **options):
    """Runs a script on top of tests/programs/moments.py, and returns the run's folder."""
    command = jit_lab.python(PRELUDE + textwrap.dedent(body))
    return lab.run(*command, **variables(lab) | options).folder


def launching(lab, **launches):
    return record(lab, f"launching(**{launches!r})")


class Server:
    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    def do(self, body):
        print(json.dumps(body), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n", self.process.stderr.read()


@contextmanager
def serving(lab, **options):
    """Starts a program that runs the code sent to it, and exits when the `with` block ends."""
    options = variables(lab) | {"KPROF_OUT": "served"} | options
    with lab.start(*jit_lab.python(PRELUDE + SERVER), **options) as process:
        yield Server(process, lab.folder / options["KPROF_OUT"])
        process.communicate()


def save(lab, name, *arguments):
    path = lab.folder / name
    path.write_text(lab.kprof("report", "--format=json", *arguments).stdout)
    return path


def edited(path, **keys):
    copy = path.with_name(f"edited-{path.name}")
    copy.write_text(json.dumps(json.loads(path.read_text()) | keys))
    return copy


def diff(lab, *arguments, status=0):
    return json.loads(lab.kprof("diff", "--format=json", *arguments, status=status).stdout)


def changes(rows, key="label"):
    return [(row[key], row["status"], row["old"], row["new"]) for row in rows]


def refusal(lab, *arguments):
    """Returns the error message of a command that must fail and print nothing else."""
    result = lab.kprof(*arguments, status=2)
    assert result.stdout == ""
    return result.stderr
