"""What --frameworks, `annotate` and torch.profiler each add to a transformer fine-tune."""

import json
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import in_turns, measure
from gpu import machine, markdown, torch_callbacks

TITLE = "Overhead of --frameworks"
NEEDS_GPU = True

BARE, BOTH = "Nothing", "kprof `--frameworks --sample`"
EMPTY, PROFILER = "An empty operator callback", "torch.profiler with shapes and stacks"
# Each has the worker's tool, and kprof's variables or None for no preload.
TOOLS = {
    BARE: ("", None),
    "kprof": ("", {}),
    EMPTY: ("callback", None),
    "kprof `--frameworks`": ("", {"KPROF_FRAMEWORKS": "1"}),
    BOTH: ("", {"KPROF_FRAMEWORKS": "1", "KPROF_SAMPLE": "1"}),
    "kprof with `annotate`": ("annotate", {}),
    "kprof `--frameworks` with `annotate`": ("annotate", {"KPROF_FRAMEWORKS": "1"}),
    PROFILER: ("profiler", None),
}
# The workload, its tools, and the target of `--frameworks --sample`.
WORKLOADS = {
    "BERT, 64 x 512 tokens": ("fine_tune", [BARE, BOTH, PROFILER], 1.10),
    "BERT, 16 x 512 tokens": ("fine_tune_16", [BARE, BOTH], 1.10),
    "BERT with LoRA, 8 x 32 tokens": ("lora_fine_tune", TOOLS, 1.10),
    "GPT-2's MLPs, replayed as a graph": ("graph_replay", [BARE, "kprof", BOTH], 1.005),
}
HEADER = ["Workload", "Tool", "Step, ms", "Against nothing", "Range", "Target"]


class Size(NamedTuple):
    sets: int
    turns: int

    def method(self) -> str:
        return (
            f"Each tool has a process of its own. They take {self.turns} short turns in random "
            "order, with their main threads on one core. torch.profiler takes the first "
            f"{in_turns.PROFILER_TURNS}. A turn counts by its median step, and a ratio is the "
            f"median over the turns. Range is over {self.sets} sets of processes.\n"
        )


QUICK = Size(1, 2)


def require_operators(folder: Path) -> None:
    report = json.loads(machine.kprof("report", "--format=json", "--by=op", folder))
    named = sum(row["launches"] for row in report["groups"] if row["key"].startswith("aten::"))
    assert named > 0.9 * report["totals"]["launches"], report["notes"]


def run_of(folder: Path, tool: str) -> Path:
    return folder / str(list(TOOLS).index(tool))


def sides_of(workload: str, tools, folder: Path, common: dict) -> dict:
    sides = {}
    for tool in tools:
        argument, variables = TOOLS[tool]
        own = {} if variables is None else machine.preload(run_of(folder, tool)) | variables
        path = {"PYTHONPATH": str(machine.CHECKOUT / "tools/python")}
        sides[tool] = [workload, argument], path | common | own
    return sides


def table(workloads: dict, scratch: Path, size: Size, common: dict) -> str:
    empty = torch_callbacks.build(torch_callbacks.EMPTY, in_turns.PYTHON, scratch)
    common = common | {"EMPTY_CALLBACK": str(empty)}
    sets = []
    for number in range(size.sets):
        folder = scratch / str(number)
        groups = [
            sides_of(name, tools, folder / name, common) for name, tools, _ in workloads.values()
        ]
        sets.append(in_turns.step_seconds(groups, size.turns))
        for name, _, _ in workloads.values():
            require_operators(run_of(folder / name, BOTH))
    found = []
    for (title, (_, tools, target)), *times in zip(workloads.items(), *sets, strict=True):
        found += rows(title, tools, target, times)
    return markdown.table(HEADER, found)


def rows(title: str, tools, target: float | None, times: list[dict]) -> list:
    found = []
    for tool in tools:
        turns = slice(in_turns.PROFILER_TURNS if tool == PROFILER else None)
        ratios = [in_turns.ratio(each[tool], each[BARE][turns]) for each in times]
        has_target = target and tool == BOTH
        found.append(
            [
                title,
                tool,
                f"{1e3 * median(median(each[tool]) for each in times):.2f}",
                *(in_turns.ratio_cells(ratios) if tool != BARE else ["", ""]),
                f"{target}: {measure.verdict(median(ratios) <= target)}" if has_target else "",
            ]
        )
    return found


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(in_turns.PYTHON, "torch", "transformers", "peft"):
        return f"SKIPPED: {in_turns.PYTHON} lacks torch, transformers or peft.\n"
    size = QUICK if quick else Size(3, 15)
    text = table(WORKLOADS, scratch, size, {})
    return f"{text}\nOn {machine.gpu()}; {measure.cpu()}. {size.method()}"
