"""Helps to test that the preload does not change the profiled program."""

import subprocess

import pytest
from conftest import BUILD

HOSTS = BUILD / "tests/guest"
CROWDS, HARDSHIPS = HOSTS / "crowds", HOSTS / "hardships"

# These settings make the preload do the most work without printing anything.
DETAILED = {"KPROF_TIMELINE": 1, "KPROF_STACKS": "python,native"}
in_both_modes = pytest.mark.parametrize("mode", [{}, DETAILED], ids=["default", "detailed"])


# C source for `build`: a program linked to the driver loads, launches and unloads one kernel.
LINKED = """
int cuInit(), cuDevicePrimaryCtxRetain(), cuCtxSetCurrent(), cuModuleLoadData(),
    cuModuleGetFunction(), cuModuleUnload(), cuLaunchKernel();
static int launch(void)
{
    void *context, *module, *kernel;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
           cuModuleLoadData(&module, ".version 7.0\\n.target sm_52\\n.visible .entry k(){ret;}") ||
           cuModuleGetFunction(&kernel, module, "k") ||
           cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL) || cuModuleUnload(module);
}
"""


def unchanged(lab, *command, before=(), after=(), **options):
    """Runs the command without and with kprof, among other preloads. Its status and its output must
    be the same, except for kprof's lines on stderr. Returns the run with kprof."""
    bare = lab.run(*command, preload=[*before, *after], **options)
    run = lab.run(*command, preload=[*before, lab.library, *after], **options)
    assert run.stdout == bare.stdout, f"{run.stdout}\n-- without kprof:\n{bare.stdout}"
    others = [line for line in run.stderr.splitlines() if not line.startswith("kprof: ")]
    assert others == bare.stderr.splitlines(), run.stderr
    return run


def in_namespace(*kinds):
    """Returns the words that run a command in new namespaces. This needs no privilege."""
    words = ["unshare", "--map-root-user", *kinds]
    if subprocess.run([*words, "true"], check=False).returncode:
        pytest.skip("not applicable: this machine allows no private namespaces")
    return words


def steps(count):
    """Returns the launches that this many calls of work_step make."""
    return {"work": count, "replayed": 2 * count}
