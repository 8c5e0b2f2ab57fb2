"""Compares whole processes, which would show a cost that stays while the hooks are swapped out."""

import math
from pathlib import Path
from statistics import fmean, median, stdev

from bench import in_turns, measure, transformer
from gpu import machine, markdown

TITLE = "Overhead in a transformer, between processes"
NEEDS_GPU = True

BARE = "Nothing"
TOOLS = {"kprof": {}, "kprof `--sample`": {"KPROF_SAMPLE": "1"}}
SETS, STUDENTS_T = 12, 2.2


def sides_of(folder: Path) -> dict:
    variables = {
        tool: machine.preload(folder / str(number)) | own
        for number, (tool, own) in enumerate(TOOLS.items())
    }
    return {tool: (["tiny_kernels"], own) for tool, own in ({BARE: {}} | variables).items()}


def require_recording(sides: dict) -> None:
    for tool, own in TOOLS.items():
        totals = machine.report(sides[tool][1]["KPROF_OUT"])["totals"]
        assert totals["launches"] and bool(totals["gpu_ns"]) == ("KPROF_SAMPLE" in own), totals


def row(tool: str, times: list[dict]) -> list[str]:
    ratios = [in_turns.ratio(each[tool], each[BARE]) for each in times]
    mean, error = fmean(ratios), STUDENTS_T * stdev(ratios) / math.sqrt(len(ratios))
    return [tool, f"{mean:.3f}", f"{mean - error:.3f} to {mean + error:.3f}"]


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(in_turns.PYTHON, "torch", "transformers"):
        return transformer.NO_TORCH
    sets, turns = (2, 2) if quick else (SETS, 30)
    groups = [sides_of(scratch / str(number)) for number in range(sets)]
    times = in_turns.step_seconds(groups, turns)
    for sides in groups:
        require_recording(sides)
    rows = [row(tool, times) for tool in TOOLS]
    return (
        f"{markdown.table(['Tool', 'Against nothing', '95% interval'], rows)}\n"
        f"GPT-2 small, {1e3 * median(median(each[BARE]) for each in times):.2f} ms a pass, on "
        f"{machine.gpu()}; {measure.cpu()}. Each of {sets} sets has a process for each tool and "
        f"one with none. They take {turns} short turns in random order on one core and the GPU. "
        "A set's ratio is the median over its turns, and the table has the mean of the sets.\n"
    )
