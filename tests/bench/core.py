"""What --core costs a program that does not fault."""

from pathlib import Path

from bench import in_turns, measure
from gpu import machine, markdown

TITLE = "Overhead of --core"
NEEDS_GPU = True

PYTHON = in_turns.PYTHON
WORKLOADS = {"GPT-2, launch-bound": "tiny_kernels", "ResNet-50 training, GPU-bound": "resnet_128"}


def row(title: str, scratch: Path, pairs: int, turns: int) -> list:
    sides = {
        (pair, core): (
            [WORKLOADS[title]],
            machine.preload(scratch / f"{pair}-{core}") | {"KPROF_CORE": core},
        )
        for pair in range(pairs)
        for core in "01"
    }
    times = in_turns.step_seconds(sides, turns)
    return [
        title,
        *in_turns.ratio_cells([in_turns.ratio(times[n, "1"], times[n, "0"]) for n in range(pairs)]),
    ]


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(PYTHON, "torch", "torchvision", "transformers"):
        return f"SKIPPED: {PYTHON} lacks torch, torchvision or transformers.\n"
    pairs, turns = (1, 2) if quick else (3, 40)
    rows = [row(title, scratch / name, pairs, turns) for title, name in WORKLOADS.items()]
    return (
        f"{markdown.table(['Workload', 'With / without', 'Range of the pairs'], rows)}\n"
        f"On {machine.gpu()}; {measure.cpu()}. The driver reads its settings once, so each of "
        f"{pairs} pairs is two processes under kprof. All take {turns} turns in random order on "
        "one core and the GPU. `--core` also takes the Python stack of every launch.\n"
    )
