"""Whether a billion launches are counted exactly, in memory that does not grow."""

import time
from pathlib import Path

from bench import measure
from gpu import machine, markdown

TITLE = "A billion launches"
NEEDS_GPU = False

# As in tests/guest/soak.c.
THREADS, KERNELS, BATCH = 4, 8, 1000
ROUNDS = 500
# By then there are no more threads or streams to name.
SETTLED = ROUNDS // 5
TARGET_KIB = 256


def run(scratch: Path, quick: bool) -> str:
    batches = 6 if quick else 500
    env = machine.preload(scratch) | {"LD_LIBRARY_PATH": str(machine.built("tests/standin"))}
    start = time.perf_counter()
    output = machine.run(machine.built("tests/guest/soak"), ROUNDS, batches, env=env)
    seconds = time.perf_counter() - start
    resident = [int(line) for line in output.split()]

    steps = ROUNDS * THREADS * batches
    expected = {f"kernel_{number}": steps * BATCH // KERNELS for number in range(KERNELS)}
    expected |= {"work": steps, "replayed": 2 * steps}
    report = machine.report(scratch)
    counted = {kernel["symbol"]: kernel["launches"] for kernel in report["kernels"]}
    assert counted == expected, f"kprof counted {counted} of {expected}"
    assert report["exact"], report["notes"]

    growth = max(resident[SETTLED:]) - resident[SETTLED - 1]
    size = sum(trace.stat().st_size for trace in scratch.iterdir())
    row = {
        "Launches": f"{sum(counted.values()):,}",
        "Graph replays": f"{steps:,}",
        "Ranges": f"{3 * steps:,}",
        "Threads": f"{1 + ROUNDS * (THREADS - 1):,}",
        "Time": f"{seconds:.0f} s",
        "Trace": f"{size // 1024} KiB",
        "Memory after a fifth": f"{resident[SETTLED - 1]} KiB",
        "Growth from there": f"{growth} KiB",
        "Target": measure.verdict(growth < TARGET_KIB),
    }
    return (
        f"{markdown.table(list(row), [list(row.values())])}\n"
        f"On the stand-in driver and {measure.cpu()}, {THREADS} threads at a time. Memory is the "
        f"whole process's, resident; the target is growth under {TARGET_KIB} KiB. Each kernel's "
        "count was exact.\n"
    )
