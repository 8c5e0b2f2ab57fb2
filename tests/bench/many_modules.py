"""Whether recording and reporting stay linear in the number of modules."""

import csv
import os
import subprocess
import time
from pathlib import Path

from bench import measure
from gpu import machine, markdown

TITLE = "Many modules"
NEEDS_GPU = False

COMMANDS = ["report", "report --format json", "jit", "jit --format json"]
HEADER = ["Modules", "Added a module", "Added memory", "Trace", *(f"`{c}`" for c in COMMANDS)]
TARGET_S = 2


def program(count: int, env: dict) -> list[int]:
    env = env | {"LD_LIBRARY_PATH": str(machine.built("tests/standin"))}
    output = machine.run(machine.built("tests/bench/many_modules"), count, env=env)
    return [int(word) for word in output.split()]


def command(words: str, folder: Path) -> tuple[float, int]:
    """Seconds, and the peak memory in KiB."""
    start = time.perf_counter()
    arguments = [machine.built("tools/kprof"), *words.split(), folder]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"kprof {words} ended with {status}"
    return time.perf_counter() - start, usage.ru_maxrss


def require_names(folder: Path, count: int) -> None:
    expected = {f"empty_{number}": str(1 + number % 3) for number in range(count)}
    for name, column in [("report", "symbol"), ("jit", "kernels")]:
        rows = list(csv.DictReader(machine.kprof(name, "--format", "csv", folder).splitlines()))
        assert len(rows) == count, f"kprof {name} has {len(rows)} of {count} rows"
        assert {row[column]: row["launches"] for row in rows} == expected, "a kernel is misnamed"


def row(folder: Path, count: int, tries: int) -> list:
    bare_ns, bare_kib = min(program(count, {}) for _ in range(tries))
    ns, kib = min(program(count, machine.preload(folder / str(n))) for n in range(tries))
    size = sum(trace.stat().st_size for trace in (folder / "0").iterdir())
    costs = [min(command(words, folder / "0") for _ in range(tries)) for words in COMMANDS]
    return [
        count,
        f"{(ns - bare_ns) / count / 1000:.1f} us",
        f"{(kib - bare_kib) / 1024:.0f} MiB",
        f"{size / 2**20:.1f} MiB",
        *(f"{seconds:.2f} s, {peak / 1024:.0f} MiB" for seconds, peak in costs),
        measure.verdict(max(costs)[0] < TARGET_S),
    ]


def run(scratch: Path, quick: bool) -> str:
    counts, tries = ([1500, 3000], 1) if quick else ([15_000, 30_000, 60_000], 3)
    rows = [row(scratch / str(count), count, tries) for count in counts]
    # Last, since a child's peak memory starts from this process's.
    for count in counts:
        require_names(scratch / str(count) / "0", count)
    return (
        f"{markdown.table([*HEADER, 'Target'], rows)}\n"
        f"On the stand-in driver and {measure.cpu()}; the best of {tries}. Each module is loaded, "
        "launched and unloaded, and all get the same handles. Added memory includes the mapped "
        f"trace. The target is under {TARGET_S} s a command. No kernel was lost or misnamed.\n"
    )
