"""How long a report takes, on the traces of a large job and on a usual run."""

import itertools
import json
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import measure
from bench.many_modules import command
from gpu import machine, markdown

TITLE = "Merging traces"
NEEDS_GPU = False

COMMANDS = ["report", "report --format json", "report --by rank", "why"]
HEADER = ["Traces", "Kernels", "Size", "Command", "Time", "Peak memory", "Target", "Verdict"]
MOST_S, MOST_MB, USUAL_S = 3, 300, 0.05
ODD_RANK, EXTRA = 5, 7


def symbols(count: int) -> list[str]:
    """Further instances of long, real templates."""
    real = (machine.CHECKOUT / "tests/unit/names/kernel-names.txt").read_text().split()
    number = re.compile(r"Li\d+E")
    long = [name for name in real if len(name) > 140 and number.search(name)]
    numbered = zip(range(count), itertools.cycle(long), strict=False)
    return [number.sub(f"Li{n}E", name, count=1) for n, name in numbered]


def record(folder: Path, ranks: int, names: list[str]) -> None:
    job = machine.preload(folder) | {
        "LD_LIBRARY_PATH": str(machine.built("tests/standin")),
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_ID": "0",
        "FAKE_NCCL": str(machine.built("tests/programs/libfake_nccl.so")),
        "STANDIN_WAIT_US": "60000000",
    }

    def run_rank(rank: int) -> None:
        extra = EXTRA if rank == ODD_RANK else 0
        command = [machine.built("tests/bench/merge"), str(extra)]
        variables = job | {"SLURM_PROCID": str(rank)}
        done = subprocess.run(command, env=variables, input="\n".join(names), text=True)
        assert done.returncode == -signal.SIGALRM

    with ThreadPoolExecutor(measure.CORES) as pool:
        list(pool.map(run_rank, range(ranks)))


def require_counts(folder: Path, ranks: int, names: list[str]) -> None:
    report = json.loads(machine.kprof("report", "--format", "json", "--by", "rank", folder))
    on_a_rank = {name: 2 * (1 + number % 3) for number, name in enumerate(names)}
    odd = {ODD_RANK: EXTRA} if ranks > ODD_RANK else {}
    expected = {name: ranks * launches for name, launches in on_a_rank.items()}
    expected[names[0]] += sum(odd.values())
    assert report["exact"], report["notes"]
    assert {row["symbol"]: row["launches"] for row in report["kernels"]} == expected
    assert report["totals"]["loads"] == ranks * len(names)
    assert {row["key"]: (row["launches"], row["kernels"]) for row in report["groups"]} == {
        str(rank): (sum(on_a_rank.values()) + odd.get(rank, 0), len(names)) for rank in range(ranks)
    }
    assert {row["rank"]: row["more"] for row in report["ranks"] if row["differs"]} == odd
    assert machine.kprof("why", folder).startswith(f"Rank {ODD_RANK} (" if odd else "Rank 0 (")


def rows(folder: Path, ranks: int, kernels: int, tries: int) -> list[list]:
    size = sum(trace.stat().st_size for trace in folder.iterdir())
    target = f"{MOST_S} s, {MOST_MB} MB" if ranks > 1 else f"{USUAL_S * 1000:.0f} ms"
    found = []
    for words in COMMANDS:
        seconds, kib = min(command(words, folder) for _ in range(tries))
        megabytes = kib * 1024 / 1e6
        met = seconds < MOST_S and megabytes < MOST_MB if ranks > 1 else seconds < USUAL_S
        cost = [f"{seconds * 1000:,.0f} ms", f"{megabytes:.0f} MB"]
        found.append(
            [
                ranks,
                kernels,
                f"{size / 1e6:.1f} MB",
                f"`{words}`",
                *cost,
                target,
                measure.verdict(met),
            ]
        )
    return found


def run(scratch: Path, quick: bool) -> str:
    runs, tries = ([(1, 40), (8, 200)], 1) if quick else ([(1, 400), (1024, 2000)], 3)
    table = []
    for ranks, kernels in runs:
        record(scratch / str(ranks), ranks, symbols(kernels))
        table += rows(scratch / str(ranks), ranks, kernels, tries)
    # Last, since a child's peak memory starts from this process's.
    for ranks, kernels in runs:
        require_counts(scratch / str(ranks), ranks, symbols(kernels))
    names = symbols(runs[-1][1])
    return (
        f"{markdown.table(HEADER, table)}\n"
        f"On {measure.cpu()}, from the page cache; the best of {tries}. The traces are ranks of "
        "one job on the stand-in driver. Each kernel has a symbol of about "
        f"{sum(map(len, names)) // len(names)} characters, a load of its own and one to three "
        "shapes. All ranks were killed in a sync. Every count was exact, and the one rank that "
        "differs and skips a collective was found.\n"
    )
