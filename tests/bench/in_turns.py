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
PROFILER_TURNS = 3  # torch.profiler needs seconds to stop.


def start(arguments: list[str], variables: dict[str, str]) -> subprocess.Popen:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
    env |= {"KPROF_QUIET": "1", "PYTHONHASHSEED": "0"} | variables
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([PYTHON, WORKER, *arguments], env=env, text=True, **pipes)


def take_turns(workers: dict, turns: int) -> dict:
    times = {side: [] for side in workers}
    for turn in range(turns):
        for side in random.sample(list(workers), len(workers)):
            if turn >= PROFILER_TURNS and "profiler" in workers[side].args:
                continue
            print(TURN_SECONDS, file=workers[side].stdin, flush=True)
            times[side].append(float(workers[side].stdout.readline()))
    return times


def step_seconds(groups: list[dict], turns: int) -> list[dict]:
    """Each side of a group has the worker's arguments and variables. Gives its median step in each
    turn. All processes start together, which saves most of the time, and one group runs at a time.
    """
    with ExitStack() as stack:
        started = [
            {side: stack.enter_context(start(*how)) for side, how in sides.items()}
            for sides in groups
        ]
        for sides, workers in zip(groups, started, strict=True):
            for side, (_, variables) in sides.items():
                assert (
                    workers[side].stdout.readline() == f"dumps: {variables.get('KPROF_CORE', 0)}\n"
                )
        return [take_turns(workers, turns) for workers in started]


def ratio(times: list[float], against: list[float]) -> float:
    return median(one / other for one, other in zip(times, against, strict=True))


def ratio_cells(ratios: list[float]) -> list[str]:
    return [f"{median(ratios):.3f}", f"{min(ratios):.3f} to {max(ratios):.3f}"]
