"""What --frameworks adds to the CPU's part of a training step, with the real PyTorch and no GPU."""

from pathlib import Path

from bench import frameworks, in_turns, measure
from gpu import machine, torch_callbacks

TITLE = "Overhead of --frameworks on the stand-in driver"
NEEDS_GPU = False


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(in_turns.PYTHON, "torch"):
        return f"SKIPPED: {in_turns.PYTHON} lacks torch. KPROF_PYTHON names another.\n"
    launching = torch_callbacks.build(torch_callbacks.LAUNCHING, in_turns.PYTHON, scratch)
    common = {
        "LAUNCHING_OPERATORS": str(launching),
        "LD_LIBRARY_PATH": str(machine.built("tests/standin")),
        "PYTHONPATH": f"{machine.CHECKOUT}/tools/python:{machine.CHECKOUT}/tests/python/programs",
        "OMP_NUM_THREADS": "1",
    }
    workloads = {"Encoder of 12 layers": ("small_encoder", frameworks.TOOLS, None)}
    size = frameworks.QUICK if quick else frameworks.Size(3, 50)
    return (
        f"{frameworks.table(workloads, scratch, size, common)}\n"
        "PyTorch for the CPU trains a transformer with tiny tensors, so nearly all of a step is "
        "Python and dispatch. In every process, a hook launches a kernel on the stand-in driver in "
        f"each operator that would launch one. On {measure.cpu()}. {size.method()}"
    )
