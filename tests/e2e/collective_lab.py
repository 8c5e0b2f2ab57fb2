"""Runs ranks that use tests/programs/fake_nccl.py."""

import textwrap

import pytest
from time_lab import program

# kprof looks for Python at the first use of the driver, which comes before any real collective.
PRELUDE = "from fake_nccl import *; enter_context(); rank = int(os.environ['RANK'])"


def fake_nccl(lab):
    """Returns the variables that a script needs to import fake_nccl."""
    library = lab.programs / "libfake_nccl.so"
    if b"fake_transfer" not in library.read_bytes():
        pytest.skip("not applicable: this toolkit's NVTX has no payloads")
    return {"FAKE_NCCL": library}


def job(lab, body, ranks=(0, 1, 2), **options):
    """Runs `body` for one rank after another, into the folder `job`. Its first line is line 3."""
    script = PRELUDE + "\n" + textwrap.dedent(body).lstrip("\n")
    options = fake_nccl(lab) | {"KPROF_OUT": "job"} | options
    return [program(lab, script, RANK=rank, **options) for rank in ranks]
