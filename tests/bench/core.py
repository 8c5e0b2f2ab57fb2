"""What --core costs a program that does not fault."""

import os
import random
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench import measure
from gpu import machine, markdown

TITLE = "Overhead of --core"
NEEDS_GPU = True

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
WORKLOADS = {"GPT-2, launch-bound": "tiny_kernels", "ResNet-50 training, GPU-bound": "resnet"}
WORKER = Path(__file__).with_name("core_worker.py")
TURN_SECONDS = 0.3


def start(name: str, folder: Path, has_core: bool) -> subprocess.Popen:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
    env |= machine.preload(folder) | {"KPROF_QUIET": "1", "KPROF_CORE": str(int(has_core))}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([PYTHON, WORKER, name], env=env, text=True, **pipes)


def take_turn(worker: subprocess.Popen) -> float:
    print(TURN_SECONDS, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def row(title: str, scratch: Path, pairs: int, turns: int) -> list:
    sides = [(pair, has_core) for pair in range(pairs) for has_core in (False, True)]
    with ExitStack() as stack:
        workers = {
            side: stack.enter_context(start(WORKLOADS[title], scratch / str(number), side[1]))
            for number, side in enumerate(sides)
        }
        for (_, has_core), worker in workers.items():
            assert worker.stdout.readline() == f"dumps: {int(has_core)}\n"
        times = {side: [] for side in sides}
        for _ in range(turns):
            for side in random.sample(sides, len(sides)):
                times[side].append(take_turn(workers[side]))
    ratios = [median(times[pair, True]) / median(times[pair, False]) for pair in range(pairs)]
    return [title, f"{median(ratios):.3f}", f"{min(ratios):.3f} to {max(ratios):.3f}"]


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(PYTHON, "torch", "torchvision", "transformers"):
        return f"SKIPPED: {PYTHON} lacks torch, torchvision or transformers.\n"
    pairs, turns = (1, 2) if quick else (3, 15)
    rows = [row(title, scratch / name, pairs, turns) for title, name in WORKLOADS.items()]
    return (
        f"{markdown.table(['Workload', 'With / without', 'Range of the pairs'], rows)}\n"
        f"On {machine.gpu()}; {measure.cpu()}. The driver reads its settings once, so each of "
        f"{pairs} pairs is two processes under kprof. All take {turns} turns in random order on "
        "one core and the GPU. `--core` also takes the Python stack of every launch.\n"
    )
