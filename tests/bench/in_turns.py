"""Compares settings that a process cannot switch, with processes of step_worker.py in turns."""

import os
import random
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import median

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
WORKER = Path(__file__).with_name("step_worker.py")
TURN_SECONDS = 0.05  # A shared CPU changes its speed within seconds.


def start(arguments: list[str], variables: dict[str, str]) -> subprocess.Popen:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
    env |= {"KPROF_QUIET": "1", "PYTHONHASHSEED": "0"} | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([PYTHON, WORKER, *arguments], env=env, text=True, **pipes)


def step_seconds(sides: dict, turns: int) -> dict:
    """Each side has the worker's arguments and variables. Gives its median step in each turn."""
    with ExitStack() as stack:
        workers = {side: stack.enter_context(start(*how)) for side, how in sides.items()}
        for side, worker in workers.items():
            assert worker.stdout.readline() == f"dumps: {sides[side][1].get('KPROF_CORE', 0)}\n"
        times = {side: [] for side in sides}
        for _ in range(turns):
            for side in random.sample(list(sides), len(sides)):
                print(TURN_SECONDS, file=workers[side].stdin, flush=True)
                times[side].append(float(workers[side].stdout.readline()))
    return times


def ratio(times: list[float], against: list[float]) -> float:
    return median(one / other for one, other in zip(times, against, strict=True))


def ratio_cells(ratios: list[float]) -> list[str]:
    return [f"{median(ratios):.3f}", f"{min(ratios):.3f} to {max(ratios):.3f}"]
