"""What a wrapper adds to a library call, and how much of each header is wrapped."""

from pathlib import Path
from statistics import median

from bench import baseline, measure
from gpu import machine, markdown

TITLE = "Overhead of a wrapped call"
NEEDS_GPU = False

TARGET_NS = 80
ROUTES = {"linked": "Linked", "proc-address": "Through a pointer that was looked up"}
HEADER = ["Call", "Added", "95% interval", "Of that, two ticks", f"At most {TARGET_NS} ns"]


def counted(report: dict) -> int:
    return {call["name"]: call["count"] for call in report["calls"]}["cuDriverGetVersion"]


def row(folder: Path, route: str, rounds: int) -> list:
    env = machine.preload(folder, calls="driver")
    env["LD_LIBRARY_PATH"] = str(machine.built("tests/standin"))
    output = machine.run(machine.built("tests/bench/calls"), route, rounds, env=env)
    (real, wrapped, ticks), made = measure.columns(output)
    count = counted(machine.report(folder))
    assert count == made, f"kprof counted {count} of {made} wrapped calls"
    added, low, high = measure.added(real, wrapped)
    figures = [f"{added:.1f}", f"{low:.1f} to {high:.1f}", f"{median(ticks):.1f}"]
    return [ROUTES[route], *figures, measure.verdict(added <= TARGET_NS)]


def coverage() -> list[list]:
    rows = []
    for path in sorted(machine.built("hooks/kprof").glob("*.txt")):
        soname, *lines = path.read_text().splitlines()
        declared, wrapped, hooked = (int(line.split()[0]) for line in lines[:3])
        if path.stem != "tiny":
            rows.append([f"`{path.stem}`", soname, declared, wrapped, hooked, len(lines) - 3])
    return rows


def run(scratch: Path, quick: bool) -> str:
    rounds = 5 if quick else 500
    rows = [row(scratch / route, route, rounds) for route in ROUTES]
    header = ["Library", "File", "Declared", "Wrapped", "In the hook table", "Left out"]
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Nanoseconds a call of the stand-in's `cuDriverGetVersion`, on {measure.cpu()}. {rounds} "
        "rounds of a batch through the wrapper and a batch straight to the driver, in random "
        "order. Added is the median of the rounds' differences. Two ticks are the two readings of "
        "the processor's counter that host time needs. kprof counted exactly the wrapped calls.\n\n"
        f"{markdown.table(header, coverage())}"
    )


def compare(scratch: Path, quick: bool, other: Path) -> str:
    cases = [
        baseline.Case(title, "calls", [route], counted, calls="driver")
        for route, title in ROUTES.items()
    ]
    return baseline.compare(cases, scratch, quick, other)
