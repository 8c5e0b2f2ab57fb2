"""What kprof adds to a launch where the driver itself costs next to nothing."""

import itertools
from pathlib import Path
from statistics import median

from bench import baseline, measure
from gpu import machine, markdown

TITLE = "Overhead of a launch on the stand-in driver"
NEEDS_GPU = False

WORK = {
    "one": "One kernel",
    "mix": "64 kernels, 4 launch configurations each",
    "graph": "Replay of 8 kernels",
}
COLD = {"cold": "20 kernels in a loop, with cold caches"}
ROUTES = {"linked": "linked", "proc-address": "cuGetProcAddress"}
HEADER = ["Work", "Route", "Threads", "Driver", "Added", "95% interval", "clock_gettime", "Target"]


def row(folder: Path, work: str, route: str, threads: int, rounds: int) -> list:
    timer = machine.built("tests/bench/standin_launch")
    env = machine.preload(folder) | {"LD_LIBRARY_PATH": str(machine.built("tests/standin"))}
    output = machine.run(timer, work, route, threads, rounds, env=env)
    (real, hooked, clock), launches = measure.columns(output)
    measure.require_count(folder, launches)
    added, low, high = measure.added(real, hooked)
    figures = [f"{median(real):.1f}", f"{added:.1f}", f"{low:.1f} to {high:.1f}"]
    target = [f"{median(clock):.1f}", measure.verdict(added < median(clock))]
    return [(WORK | COLD)[work], ROUTES[route], threads, *figures, *target]


def run(scratch: Path, quick: bool) -> str:
    rounds = 5 if quick else 500
    cases = itertools.product(WORK, ROUTES, [1, min(max(measure.CORES, 2), 8)])
    rows = [row(scratch / str(number), *case, rounds) for number, case in enumerate(cases)]
    rows.append(row(scratch / "cold", "cold", "proc-address", 1, max(rounds // 10, 2)))
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Nanoseconds a call, on {measure.cpu()}. In one process, each thread runs {rounds} rounds "
        "of a batch through kprof and a batch straight to the driver, in random order. Added is "
        "the median of the rounds' differences. The target is less than one `clock_gettime`, "
        "timed in the same rounds. In every row kprof counted exactly the hooked launches. The "
        "last row has a tenth of the rounds, and writes to 500 other pages before each launch.\n"
    )


def compare(scratch: Path, quick: bool, other: Path) -> str:
    def case(title: str, work: str, route="proc-address", **settings: str) -> baseline.Case:
        return baseline.Case(title, "standin_launch", [work, route, 1], settings=settings)

    cases = [
        *(case(f"{WORK[w]}, {ROUTES[r]}", w, r) for w, r in itertools.product(WORK, ROUTES)),
        case("One kernel, `--timeline`", "one", KPROF_TIMELINE="1"),
        case("One kernel, `--stacks native`", "one", KPROF_STACKS="native"),
    ]
    return baseline.compare(cases, scratch, quick, other)
