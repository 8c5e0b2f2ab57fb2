"""Holds kprof's GPU time for each kernel against that of nsys, from a run of its own."""

import csv
import json
import tempfile
from pathlib import Path

from gpu import machine

HEADER = ["Workload", "Kernels in 90% of the time", "Largest difference", "Of the total"]
TOLERANCE = 0.05


def nsys_times(capture: Path) -> dict[str, int]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        profile = machine.nsys_report(capture, scratch)
        options = ["-r", "cuda_gpu_kern_sum:mangled", "-f", "csv", "-o", scratch / "sum"]
        machine.run(machine.NSYS, "stats", *options, "--sqlite", scratch / "nsys.sqlite", profile)
        (table,) = (path.read_text().splitlines() for path in scratch.glob("sum*.csv"))
    return {row["Name"]: int(row["Total Time (ns)"]) for row in csv.DictReader(table)}


def check(capture: Path) -> tuple[list, list[str]]:
    about = json.loads((capture / "kprof.json").read_text())
    ours = {kernel["symbol"]: kernel["gpu_ns"] for kernel in about["report"]["kernels"]}
    theirs = nsys_times(capture)
    total, covered, errors = sum(theirs.values()), 0, {}
    for symbol in sorted(theirs, key=theirs.get, reverse=True):
        if covered < 0.9 * total:
            errors[symbol] = (ours.get(symbol) or 0) / theirs[symbol] - 1
        covered += theirs[symbol]
    faults = [f"{e:+.1%}: {symbol[:200]}" for symbol, e in errors.items() if abs(e) > TOLERANCE]
    overall = about["report"]["totals"]["gpu_ns"] / total - 1
    worst = max(errors.values(), key=abs)
    return [about["title"], len(errors), f"{worst:+.1%}", f"{overall:+.1%}"], faults
