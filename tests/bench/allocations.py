"""What the memory ledger adds to an allocation, and whether it stays flat."""

import os
import sys
from pathlib import Path

from bench import measure
from gpu import machine, markdown

TITLE = "The memory ledger on the stand-in driver"
NEEDS_GPU = False

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
TARGET_NS, FLAT_KIB, PARTS = 2000, 256, 10
WORKER = """
import ctypes, resource, sys
library, what, depth, count = ctypes.CDLL(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:5])
def call(frames):
    return call(frames - 1) if frames > 2 else library[what](ctypes.c_long(count))
for _ in range(int(sys.argv[5])):
    call(depth)
    if what == "churn":
        print(open("/proc/self/statm").read().split()[1])
"""


def work(folder: Path, *arguments) -> str:
    env = machine.preload(folder) | {"LD_LIBRARY_PATH": str(machine.built("tests/standin"))}
    library = machine.built("tests/bench/liballocations.so")
    return machine.run(PYTHON, "-Sc", WORKER, library, *arguments, env=env)


def require_counted(folder: Path, allocations: int) -> None:
    report = machine.report(folder)
    assert report["totals"]["allocations"]["count"] == allocations, report["totals"]
    assert "<string>:5" in machine.kprof("memory", folder)


def cost_row(folder: Path, depth: int, rounds: int) -> list:
    (real, hooked), calls = measure.columns(work(folder, "time_allocations", depth, rounds, 1))
    require_counted(folder, calls)
    added, low, high = measure.added(real, hooked)
    return [depth, f"{added:.0f}", f"{low:.0f} to {high:.0f}", measure.verdict(added < TARGET_NS)]


def run(scratch: Path, quick: bool) -> str:
    rounds, count = (5, 10**5) if quick else (500, 10**8)
    rows = [cost_row(scratch / str(depth), depth, rounds) for depth in (2, 10, 40)]
    pages = list(map(int, work(scratch / "churn", "churn", 2, count // PARTS, PARTS).split()))
    require_counted(scratch / "churn", count)
    growth = (max(pages[1:]) - pages[1]) * os.sysconf("SC_PAGESIZE") // 1024
    size = sum(trace.stat().st_size for trace in (scratch / "churn").iterdir())
    version = machine.run(PYTHON, "--version").strip()
    return (
        f"{markdown.table(['Python frames', 'Added ns', '95% interval', 'Under 2 us'], rows)}\n"
        f"{count:,} allocations and frees leave a trace of {size // 1024} KiB. After the first "
        f"fifth, the process grows by {growth} KiB: {measure.verdict(growth < FLAT_KIB)}. "
        f"On {measure.cpu()}, under {version}.\n"
    )
