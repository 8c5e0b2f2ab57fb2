"""What --core costs a program that does not fault."""

from pathlib import Path

from bench import in_turns, measure
from gpu import machine, markdown

TITLE = "Overhead of --core"
NEEDS_GPU = True

PYTHON = in_turns.PYTHON
WORKLOADS = {"GPT-2, launch-bound": "tiny_kernels", "ResNet-50 training, GPU-bound": "resnet_128"}


def pair(workload: str, folder: Path) -> dict:
    return {
        core: ([workload], machine.preload(folder / core) | {"KPROF_CORE": core}) for core in "01"
    }


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(PYTHON, "torch", "torchvision", "transformers"):
        return f"SKIPPED: {PYTHON} lacks torch, torchvision or transformers.\n"
    pairs, turns = (1, 2) if quick else (3, 40)
    names = [*WORKLOADS.values()] * pairs
    groups = [pair(name, scratch / str(number)) for number, name in enumerate(names)]
    ratios = [in_turns.ratio(each["1"], each["0"]) for each in in_turns.step_seconds(groups, turns)]
    rows = [
        [title, *in_turns.ratio_cells(ratios[number :: len(WORKLOADS)])]
        for number, title in enumerate(WORKLOADS)
    ]
    return (
        f"{markdown.table(['Workload', 'With / without', 'Range of the pairs'], rows)}\n"
        f"On {machine.gpu()}; {measure.cpu()}. The driver reads its settings once, so each of "
        f"{pairs} pairs is two processes under kprof. They take {turns} turns in random order, "
        "with their main threads on one core. `--core` also takes the Python stack of every "
        "launch.\n"
    )
