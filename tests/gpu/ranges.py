"""Checks that nsys tied every launch in a capture to kprof's range for it.

A capture is a folder with kprof's report, its labels, and what nsys wrote. It can be checked on
another machine, where nsys could not finish it: scripts/test-gpu --import RESULTS.
"""

import csv
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from gpu import kernel_times, layers, machine, markdown

HEADER = ["Workload", "Kernels", "Launches", "From graphs", "In their range", "Missed", "Extra"]
JOINED_HEADER = [*HEADER, "Tied by nvtx_kern_sum"]
DOMAIN = "kprof:"


def describe(capture: Path, title: str, report: dict) -> None:
    symbols = [kernel["symbol"] for kernel in report["kernels"]]
    labels = machine.kprof("name", stdin="".join(f"{symbol}\n" for symbol in symbols)).splitlines()
    about = {"title": title, "report": report, "labels": dict(zip(symbols, labels, strict=True))}
    (capture / "kprof.json").write_text(json.dumps(about))


def stats(capture: Path, report: str) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        profile = machine.nsys_report(capture, scratch)
        options = ["--report-dir", machine.CHECKOUT / "tools/nsys", "-r", report]
        options += ["-f", "csv", "-o", scratch / "sum"]
        machine.run(machine.NSYS, "stats", *options, "--sqlite", scratch / "nsys.sqlite", profile)
        tables = [path.read_text().splitlines() for path in scratch.glob("sum*.csv")]
    return [row for table in tables for row in csv.DictReader(table)]


def check(capture: Path, report: str = "nvtx_kern_sum") -> tuple[list, list[str]]:
    """Gives the capture's row of the table, and what is wrong with it."""
    about = json.loads((capture / "kprof.json").read_text())
    kernels, labels = about["report"]["kernels"], about["labels"]

    # A replayed kernel lies in its graph launch's range; any other, in the one with its label.
    wanted, found = Counter(), Counter()
    for kernel in kernels:
        wanted[kernel["symbol"], "its own range"] = kernel["launches"] - kernel["from_graphs"]
        wanted[kernel["symbol"], "a graph's range"] = kernel["from_graphs"]
    for row in stats(capture, f"{report}:mangled"):
        symbol, name = row["Kernel Name"], row["NVTX Range"]
        if not name.startswith((DOMAIN, "(no range)")):
            continue
        if name.removeprefix(DOMAIN) == labels.get(symbol):
            name = "its own range"
        elif name.startswith(f"{DOMAIN}graph launch"):
            name = "a graph's range"
        found[symbol, name] += int(row["Kern Inst"])

    faults = [
        f"{found[symbol, where]} in {where}, not {wanted[symbol, where]}: {symbol[:200]}"
        for symbol, where in sorted(wanted | found)
        if found[symbol, where] != wanted[symbol, where]
    ]
    if not wanted.total():
        faults.append("kprof counted no launch")
    launched = sum(kernel["launches"] > 0 for kernel in kernels)
    from_graphs = sum(kernel["from_graphs"] for kernel in kernels)
    outcome = [count.total() for count in (wanted & found, wanted - found, found - wanted)]
    return [about["title"], launched, wanted.total(), from_graphs, *outcome], faults


def check_joined(capture: Path) -> tuple[list, list[str]]:
    """The same by kprof_kern_sum, beside the launches that nsys's own report gets right."""
    row, faults = check(capture, "kprof_kern_sum")
    by_nsys, _ = check(capture)
    return [*row, by_nsys[HEADER.index("In their range")]], faults


def main(results: Path) -> int:
    checked = []
    for prefix, header, checker in (
        ("nsys", HEADER, check),
        ("joined", JOINED_HEADER, check_joined),
        ("times", kernel_times.HEADER, kernel_times.check),
        ("layers", layers.HEADER, layers.check),
    ):
        found = [checker(path.parent) for path in sorted(results.glob(f"{prefix}-*/kprof.json"))]
        if found:
            print(markdown.table(header, [row for row, _ in found]))
        checked += found
    if not checked:
        sys.exit(f"{results} holds no nsys capture")
    for row, faults in checked:
        for fault in faults:
            print(f"{row[0]}: {fault}", file=sys.stderr)
    return int(any(faults for _, faults in checked))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
