"""What --timeline costs a launch, in time and bytes, and what exporting its events takes."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from bench import measure
from bench.standin_launch import WORK
from gpu import machine, markdown

TITLE = "The timeline and its export"
NEEDS_GPU = False

MOST_NS, MOST_BYTES, MOST_SECONDS, MOST_MB = 60, 16, 15, 200
BATCH = 4096


def record(folder: Path, work: str, threads: int, rounds: int):
    """The timer's samples of the real and the hooked arm."""
    timer = machine.built("tests/bench/standin_launch")
    env = machine.preload(folder) | {
        "LD_LIBRARY_PATH": str(machine.built("tests/standin")),
        "KPROF_TIMELINE": "1",
        "KPROF_MAX_MB": "1024",
    }
    output = machine.run(timer, work, "proc-address", threads, rounds, env=env)
    (real, hooked, _), launches = measure.columns(output)
    measure.require_count(folder, launches)
    assert not [note for note in machine.report(folder)["notes"] if "timeline" in note]
    return real, hooked


def cost_row(folder: Path, work: str, threads: int, rounds: int) -> list:
    real, hooked = record(folder, work, threads, rounds)
    added, low, high = measure.added(real, hooked)
    size = sum(trace.stat().st_size for trace in folder.iterdir()) / (threads * rounds * BATCH)
    shutil.rmtree(folder)
    figures = [f"{median(real):.1f}", f"{added:.1f}", f"{low:.1f} to {high:.1f}", f"{size:.1f}"]
    return [WORK[work], threads, *figures, measure.verdict(added <= MOST_NS and size <= MOST_BYTES)]


def launches_in(file: Path, kind: str) -> int:
    if kind == "sqlite":
        with closing(sqlite3.connect(file)) as database:
            return database.execute("SELECT count(*) FROM host_events").fetchone()[0]
    with file.open("rb") as lines:
        return sum(b'"cat":"launch"' in line for line in lines)


def export_row(folder: Path, kind: str, events: int) -> list:
    file = folder.with_suffix(f".{kind}")
    command = [machine.built("tools/kprof"), "export", folder, "--to", kind, "-o", file]
    start = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    seconds, megabytes = time.monotonic() - start, usage.ru_maxrss * 1024 / 1e6
    assert status == 0
    assert launches_in(file, kind) == events
    figures = [seconds, usage.ru_utime + usage.ru_stime, megabytes, file.stat().st_size / 1e6]
    file.unlink()
    met = seconds < MOST_SECONDS and megabytes < MOST_MB
    return [kind, f"{events:,}", *(f"{figure:.1f}" for figure in figures), measure.verdict(met)]


def run(scratch: Path, quick: bool) -> str:
    rounds, long_rounds = (5, 5) if quick else (500, 10_000_000 // BATCH + 1)
    costs = [
        cost_row(scratch / "cost", work, threads, rounds)
        for work in WORK
        for threads in [1, min(max(measure.CORES, 2), 8)]
    ]
    record(scratch / "long", "mix", 1, long_rounds)
    exports = [
        export_row(scratch / "long", kind, long_rounds * BATCH) for kind in ["perfetto", "sqlite"]
    ]
    cost_header = ["Work", "Threads", "Driver", "Added", "95% interval", "Bytes", "Target"]
    export_header = ["Format", "Events", "Seconds", "CPU seconds", "Memory, MB", "File, MB"]
    return (
        f"{markdown.table(cost_header, costs)}\n"
        f"Nanoseconds and bytes of trace a call, on {measure.cpu()}, measured as in "
        f"`standin-launch` over {rounds} rounds. Added is all of kprof's cost, counting included. "
        f"The target is at most {MOST_NS} ns and {MOST_BYTES} bytes.\n\n"
        f"{markdown.table([*export_header, 'Target'], exports)}\n"
        f"The target is under {MOST_SECONDS} s and {MOST_MB} MB of peak resident memory. "
        "Each file held exactly the recorded events.\n"
    )
