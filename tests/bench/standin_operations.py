"""What kprof adds to a copy, a memset and a wait where the driver costs next to nothing."""

from pathlib import Path
from statistics import median

from bench import baseline, measure
from gpu import machine, markdown

TITLE = "Overhead of a memcpy, a memset and a sync on the stand-in driver"
NEEDS_GPU = False

CALLS = {
    "cuMemcpyHtoDAsync": "copies",
    "cuMemcpyAsync": "copies",
    "cuMemsetD8Async": "memsets",
    "cuStreamSynchronize": "waits",
}
HEADER = ["Call", "Driver", "Added", "95% interval", "Two ticks", "clock_gettime", "Target"]


def row(folder: Path, function: str, rounds: int) -> list:
    timer = machine.built("tests/bench/standin_operations")
    env = machine.preload(folder) | {"LD_LIBRARY_PATH": str(machine.built("tests/standin"))}
    output = machine.run(timer, function, rounds, env=env)
    (real, hooked, clock, ticks), calls = measure.columns(output)
    counted = machine.report(folder)["totals"][CALLS[function]]["count"]
    assert counted == calls, f"kprof counted {counted} of {calls} hooked calls"
    added, low, high = measure.added(real, hooked)
    figures = [f"{median(real):.1f}", f"{added:.1f}", f"{low:.1f} to {high:.1f}"]
    clocks = [f"{median(ticks):.1f}", f"{median(clock):.1f}"]
    return [f"`{function}`", *figures, *clocks, measure.verdict(added < median(clock))]


def run(scratch: Path, quick: bool) -> str:
    rounds = 5 if quick else 500
    rows = [row(scratch / function, function, rounds) for function in CALLS]
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Nanoseconds a call, on {measure.cpu()}. {rounds} rounds of a batch through kprof and a "
        "batch straight to the driver, in random order. Added is the median of the rounds' "
        "differences. The target is less than one `clock_gettime`. Two ticks are the two readings "
        "of the processor's counter that host time needs. For `cuMemcpyAsync` kprof also asks the "
        "driver about both addresses. In every row kprof counted exactly the hooked calls.\n"
    )


def compare(scratch: Path, quick: bool, other: Path) -> str:
    def case(function: str) -> baseline.Case:
        def counted(report: dict) -> int:
            return report["totals"][CALLS[function]]["count"]

        return baseline.Case(f"`{function}`", "standin_operations", [function], counted)

    return baseline.compare([case(function) for function in CALLS], scratch, quick, other)
