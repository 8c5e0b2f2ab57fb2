"""What the benchmarks share: reading timers, statistics, and the machine's description."""

import math
import os
import platform
import re
from pathlib import Path
from statistics import median

from gpu import machine

CORES = len(os.sched_getaffinity(0))


def cpu() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else platform.machine()}, {CORES} cores"


def columns(output: str) -> tuple[list[tuple[float, ...]], int]:
    """A timer's samples by column, and its count of hooked launches."""
    *lines, hooked = output.splitlines()
    return list(zip(*(map(float, line.split()) for line in lines), strict=True)), int(hooked)


def require_count(run_folder: Path, hooked: int) -> None:
    """Fails unless the hooked arm went through kprof and the real arm did not."""
    counted = machine.report(run_folder)["totals"]["launches"]
    assert counted == hooked, f"kprof counted {counted} of {hooked} hooked launches"


def added(real, hooked) -> tuple[float, float, float]:
    """The median of the paired differences, with its 95% confidence interval by ranks."""
    differences = sorted(after - before for before, after in zip(real, hooked, strict=True))
    rank = max(0, math.floor(len(differences) / 2 - 0.98 * math.sqrt(len(differences))) - 1)
    return median(differences), differences[rank], differences[-1 - rank]


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
