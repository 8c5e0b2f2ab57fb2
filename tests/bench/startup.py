"""What the preload adds to a process's start."""

import os
import random
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from bench import baseline, measure
from gpu import machine, markdown

TITLE = "Overhead at start-up"
NEEDS_GPU = False

PYTHON = shutil.which(os.environ.get("KPROF_PYTHON", sys.executable))
HEADER = ["What", "Without", "Added", "95% interval", "Target"]


def spawn_ms(command: list, variables: dict) -> float:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
    env |= variables
    start = time.perf_counter_ns()
    _, status = os.waitpid(os.posix_spawn(command[0], command, env), 0)
    elapsed = time.perf_counter_ns() - start
    assert status == 0, command
    return elapsed / 1e6


def row(title: str, sample, variables: dict, rounds: int, unit: str, limit, at_once=1) -> list:
    """`limit` gives the most that may be added to what a bare process takes."""

    def pair(_):
        if random.random() < 0.5:
            return sample({}), sample(variables)
        return (sample(variables), sample({}))[::-1]

    with ThreadPoolExecutor(at_once) as pool:
        bare, loaded = zip(*pool.map(pair, range(rounds)), strict=True)
    added, low, high = measure.added(bare, loaded)
    most = limit(median(bare))
    doubt = ", within the noise" if low <= most < high else ""
    return [
        title,
        f"{median(bare):,.2f} {unit}",
        f"{added:.2f} {unit}",
        f"{low:.2f} to {high:.2f}",
        f"{most:.3g} {unit}: {measure.verdict(added < most)}{doubt}",
    ]


def run(scratch: Path, quick: bool) -> str:
    plain = machine.preload(scratch) | {"KPROF_QUIET": "1"}
    wrapped = plain | machine.preload(scratch, calls="all")
    many, few = (5, 1) if quick else (1500, 600)
    at_once = max(1, measure.CORES // 2)

    def true(env):
        return spawn_ms([shutil.which("true")], env)

    def torch(env):
        return spawn_ms([PYTHON, "-c", "import os, torch; os._exit(0)"], env)

    rows = [
        row("`true`", true, plain, many, "ms", lambda _: 0.3),
        row("`true` with `--calls all`", true, wrapped, many, "ms", lambda _: 20),
    ]
    assert not any(scratch.iterdir()), "a process that never used CUDA left a trace"
    has_torch = machine.has_modules(PYTHON, "torch")
    if has_torch:
        torch({})
        rows.append(
            row("`import torch`", torch, plain, few, "ms", lambda bare: bare / 100, at_once)
        )
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"On {measure.cpu()}. Pairs of a bare process and one with the preload, in random order: "
        f"{many:,} for `true`, {few} for `import torch`, {at_once} at a time. "
        "Added is the median of the differences.\n"
        + ("" if has_torch else "SKIPPED: `import torch`, since KPROF_PYTHON has no PyTorch.\n")
    )


def compare(scratch: Path, quick: bool, other: Path) -> str:
    command, count = [shutil.which("true")], 5 if quick else 1500
    variables = {}
    for number, build in enumerate([other, machine.BUILD]):
        # A file that the linker wrote can take 0.05 ms longer to map than a copy of it.
        copy = scratch / str(number)
        (copy / "hooks").mkdir(parents=True)
        shutil.copy(machine.built("hooks/libkprof.so", build), copy / "hooks")
        variables[build] = machine.preload(scratch, build=copy) | {"KPROF_QUIET": "1"}

    def added_ms(build: Path) -> float:
        bare = spawn_ms(command, {})
        return spawn_ms(command, variables[build]) - bare

    figures = baseline.paired_figures(baseline.take_pairs(added_ms, other, count), digits=3)
    return (
        f"{markdown.table(['What', *baseline.HEADER], [['`true`', *figures]])}\n"
        f"Milliseconds that the preload adds to a bare process run just before, on "
        f"{measure.cpu()}. {count:,} pairs, one for each build, in random order.\n"
    )
