"""What a range and a stack cost where the driver itself costs next to nothing."""

import ctypes
import json
import os
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from bench import baseline, measure
from gpu import machine, markdown

TITLE = "Overhead of ranges and stacks on the stand-in driver"
NEEDS_GPU = False

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
BATCH = 500
HEADER = ["Work", "Nanoseconds", "95% interval"]
# Stacks, Python frames, and native frames on top of the interpreter's own.
LAUNCHES = {
    "Added to a launch, no stacks": ("", 0, 0),
    "Added to a launch, 10 Python frames": ("python", 10, 0),
    "Added to a launch, 40 Python frames": ("python", 40, 0),
    "Added to a launch, native stack of the interpreter": ("native", 0, 0),
    "Added to a launch, 60 more native frames": ("native", 0, 60),
}


def below(frames: int, function):
    return below(frames - 1, function) if frames > 0 else function()


def take_samples(rounds: int, python_frames: int, native_frames: int) -> None:
    """Runs in the process that is measured. Prints (real, hooked, range) for each round."""
    timers = ctypes.CDLL(str(machine.BUILD / "tests/bench/libstandin_contexts.so"))
    timers.time_launches.restype = timers.time_ranges.restype = ctypes.c_double
    timers.prepare()

    def take_round():
        times = [0, 0, timers.time_ranges(BATCH)]
        for arm in random.sample(range(2), 2):
            times[arm] = timers.time_launches(arm, BATCH, native_frames)
        return times

    samples = []
    for _ in range(rounds):
        # The module, this function, the last `below` and the round are frames too.
        samples.append(below(python_frames - 4, take_round))
    print(json.dumps(samples))


def sample(
    folder: Path | None,
    rounds: int,
    stacks="",
    python_frames=0,
    native_frames=0,
    build=machine.BUILD,
) -> list:
    libraries = [str(machine.built("tests/standin")), os.environ.get("LD_LIBRARY_PATH")]
    env = {
        "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
        "PYTHONPATH": str(machine.CHECKOUT / "tests"),
        "KPROF_BUILD": str(machine.BUILD),
    }
    if folder:
        env |= machine.preload(folder, build=build) | {"KPROF_STACKS": stacks}
    code = f"import {__name__} as b; b.take_samples({rounds}, {python_frames}, {native_frames})"
    samples = json.loads(machine.run(PYTHON, "-c", code, env=env))
    if folder:
        measure.require_count(folder, rounds * BATCH)
        measure.require_libunwind(folder)
    return list(zip(*samples, strict=True))


def row(title: str, middle: float, low: float, high: float) -> list:
    return [title, f"{middle:.1f}", f"{low:.1f} to {high:.1f}"]


def run(scratch: Path, quick: bool) -> str:
    rounds = 5 if quick else 500
    rows = [
        row(title, *measure.interval(sample(folder, rounds)[2]))
        for title, folder in (("Push and pop, no preload", None), ("Push and pop", scratch / "r"))
    ]
    for number, (title, case) in enumerate(LAUNCHES.items()):
        real, hooked, _ = sample(scratch / str(number), rounds, *case)
        rows.append(row(title, *measure.added(real, hooked)))
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Medians of {rounds} rounds of {BATCH} calls, on {measure.cpu()}, under "
        f"{machine.run(PYTHON, '--version').strip()}. Each round times a batch through kprof and "
        "one straight to the driver, in random order. The caches are warm, so a real program "
        "pays more: see the transformer.\n"
    )


def compare(scratch: Path, quick: bool, other: Path) -> str:
    pairs, rounds = (2, 5) if quick else (20, 50)

    def compared(title: str, case: tuple, figure) -> list:
        def one_process(build: Path) -> float:
            return figure(*sample(Path(tempfile.mkdtemp(dir=scratch)), rounds, *case, build=build))

        return [title, *baseline.paired_figures(baseline.take_pairs(one_process, other, pairs))]

    rows = [compared("Push and pop", (), lambda _real, _hooked, ranges: median(ranges))]
    for title, case in LAUNCHES.items():
        rows.append(compared(title, case, lambda real, hooked, _: measure.added(real, hooked)[0]))
    return (
        f"{markdown.table(['Work', *baseline.HEADER], rows)}\n"
        f"Nanoseconds, on {measure.cpu()}. Each row has {pairs} pairs of processes, one for each "
        f"build, in random order. A process runs {rounds} rounds of {BATCH} calls.\n"
    )
