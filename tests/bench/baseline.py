"""Compares this build's preload with the preload of another build, in pairs of processes.

Only the preload and its wrappers come from the other build. Both sides run this build's timers on
this build's stand-in driver.
"""

import random
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from bench import measure
from gpu import machine, markdown

HEADER = ["Baseline", "This build", "Difference", "95% interval"]
BATCH = 4096  # calls in each round of a timer


def paired_figures(pairs: list[tuple[float, float]], digits: int = 1) -> list[str]:
    """The cells under HEADER, for pairs of (baseline, this build)."""
    before, after = zip(*pairs, strict=True)
    difference, low, high = (f"{figure:+.{digits}f}" for figure in measure.added(before, after))
    medians = [f"{median(side):.{digits}f}" for side in (before, after)]
    return [*medians, difference, f"{low} to {high}"]


def take_pairs(sample: Callable[[Path], float], baseline: Path, count: int) -> list:
    """Calls `sample` with each of the two builds, `count` times, in random order."""

    def pair():
        if random.random() < 0.5:
            return sample(baseline), sample(machine.BUILD)
        return (sample(machine.BUILD), sample(baseline))[::-1]

    return [pair() for _ in range(count)]


@dataclass(frozen=True)
class Case:
    """A timer of tests/bench, whose last argument is the number of rounds."""

    title: str
    timer: str
    arguments: list
    counted: Callable[[dict], int] = lambda report: report["totals"]["launches"]
    settings: dict[str, str] = field(default_factory=dict)
    calls: str = ""

    def run(self, build: Path | None, scratch: Path, rounds: int, *wrapper) -> list:
        """The timer's columns. Fails unless the preload counted exactly the hooked calls."""
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            env = {"LD_LIBRARY_PATH": str(machine.built("tests/standin"))}
            if build:
                env |= machine.preload(Path(folder), self.calls, build) | self.settings
            # By way of env, so that the preload enters the timer and not the wrapper.
            command = ["env", *(f"{name}={value}" for name, value in env.items())]
            command += [machine.built(f"tests/bench/{self.timer}"), *self.arguments, rounds]
            columns, hooked = measure.columns(machine.run(*wrapper, *command))
            if build:
                counted = self.counted(machine.report(Path(folder)))
                assert counted == hooked, f"{build} counted {counted} of {hooked} hooked calls"
        return columns

    def added_ns(self, build: Path, scratch: Path, rounds: int) -> float:
        return measure.added(*self.run(build, scratch, rounds)[:2])[0]

    def instructions(self, build: Path | None, scratch: Path) -> float:
        """For each call. The difference of a long and a short run leaves the start-up out."""
        counts = scratch / "counts"
        valgrind = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]

        def total(rounds: int) -> int:
            self.run(build, scratch, rounds, *valgrind, f"--cachegrind-out-file={counts}")
            return int(re.search(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[1])

        return (total(12) - total(2)) / (10 * BATCH)

    def added_instructions(self, baseline: Path, scratch: Path) -> list:
        if not shutil.which("valgrind"):
            return [None, None]
        bare = self.instructions(None, scratch)
        return [f"{self.instructions(b, scratch) - bare:.1f}" for b in (baseline, machine.BUILD)]


def compare(cases: list[Case], scratch: Path, quick: bool, baseline: Path) -> str:
    pairs, rounds = (2, 5) if quick else (30, 30)

    def row(case: Case) -> list:
        times = take_pairs(lambda build: case.added_ns(build, scratch, rounds), baseline, pairs)
        return [case.title, *paired_figures(times), *case.added_instructions(baseline, scratch)]

    header = ["Work", *HEADER, "Instructions, baseline", "Instructions, this build"]
    return (
        f"{markdown.table(header, map(row, cases))}\n"
        f"Nanoseconds and instructions that the preload adds to a call, on {measure.cpu()}. Each "
        f"row has {pairs} pairs of processes, one for each build, in random order. A process runs "
        f"{rounds} rounds of a batch through kprof and a batch straight to the driver. Difference "
        "is the median of the pairs' differences. Valgrind counts the instructions, if it is "
        "installed. Both builds counted exactly the hooked calls.\n"
    )
