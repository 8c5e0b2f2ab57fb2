"""What the tests of the preload's manners share."""

import pytest
from conftest import BUILD

HOSTS = BUILD / "tests/guest"
CROWDS, HARDSHIPS = HOSTS / "crowds", HOSTS / "hardships"

# The default, and all that makes the preload do more without printing.
DETAILED = {"KPROF_TIMELINE": 1, "KPROF_STACKS": "python,native"}
in_both_modes = pytest.mark.parametrize("mode", [{}, DETAILED], ids=["default", "detailed"])


def unchanged(lab, *command, before=(), after=(), **options):
    """Runs the command without and with kprof, amid other preloads. Its status and its output must
    be the same, but for kprof's own lines on standard error. Gives the run with kprof."""
    bare = lab.run(*command, preload=[*before, *after], **options)
    run = lab.run(*command, preload=[*before, lab.library, *after], **options)
    assert run.stdout == bare.stdout
    others = [line for line in run.stderr.splitlines() if not line.startswith("kprof: ")]
    assert others == bare.stderr.splitlines()
    return run


def steps(count):
    """The launches of so many calls of work_step."""
    return {"work": count, "replayed": 2 * count}
