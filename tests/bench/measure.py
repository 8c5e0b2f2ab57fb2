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


def require_libunwind(run_folder: Path) -> None:
    """Fails where native stacks came from the slow unwinder, which is not what we publish."""
    notes = [note for note in machine.report(run_folder)["notes"] if "libunwind" in note]
    assert not notes, notes[0]


def interval(samples) -> tuple[float, float, float]:
    """The median, with its 95% confidence interval by ranks."""
    ordered = sorted(samples)
    rank = max(0, math.floor(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))) - 1)
    return median(ordered), ordered[rank], ordered[-1 - rank]


def added(real, hooked) -> tuple[float, float, float]:
    """The interval of the paired differences."""
    return interval(after - before for before, after in zip(real, hooked, strict=True))


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"
