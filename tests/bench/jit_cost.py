"""What the ledger adds to a load of a large image, and to a compile by the real NVRTC."""

import json
import sys
from pathlib import Path
from statistics import median

from bench import measure
from gpu import machine, markdown

TITLE = "Overhead of a load and of a compile"
NEEDS_GPU = False

HERE = Path(__file__).parent
LOAD_TARGET_US = 20
TINY = 'extern "C" __global__ void fill(int *x) { *x = 1; }'
UNROLLED = """extern "C" __global__ void waves(float *x) {
#pragma unroll
    for (int i = 0; i < 16; i++) x[i] = sinf(x[i + 1]) * powf(x[i + 2], x[0]); }"""
# Title, source, headers, and KPROF_SOURCES.
COMPILES = [
    ("Empty source", "", 0, "0"),
    ("One-line kernel", TINY, 0, "0"),
    ("One-line kernel, `--sources`", TINY, 0, "1"),
    ("One-line kernel, 100 unused headers of 6 KB", TINY, 100, "0"),
    ("Unrolled arithmetic", UNROLLED, 0, "0"),
]


def find_nvrtc() -> Path:
    toolkit = Path(machine.run(machine.CHECKOUT / "scripts/find-cuda", "--complete").strip())
    return next(toolkit.glob("lib*/**/libnvrtc.so.[0-9][0-9]"))


def worker(folder: Path, *arguments, **variables):
    env = machine.preload(folder) | variables
    env["PYTHONPATH"] = str(HERE.parent / "programs")
    env["LD_LIBRARY_PATH"] = f"{machine.built('tests/standin')}:{find_nvrtc().parent}"
    return json.loads(machine.run(sys.executable, HERE / "jit_worker.py", *arguments, env=env))


def load_rows(scratch: Path, rounds: int) -> list:
    library = scratch / "libcublas_like.so"
    machine.run("cc", "-shared", "-fPIC", "-o", library, HERE / "large_library.c")
    samples = worker(scratch / "loads", "loads", library, rounds)
    loads = machine.report(scratch / "loads")["totals"]["loads"]
    assert loads == rounds * len(samples), f"kprof counted {loads} loads"
    rows = []
    for title, arms in samples.items():
        added, low, high = (ns / 1000 for ns in measure.added(*arms))
        target = measure.verdict(added < LOAD_TARGET_US)
        rows.append([title, f"{added:.1f} us", f"{low:.1f} to {high:.1f}", target])
    return rows


def compile_row(folder: Path, rounds: int, title: str, source: str, headers: int, keep: str):
    variables = {"JIT_NVRTC": str(find_nvrtc()), "KPROF_SOURCES": keep, "CUDA_CACHE_DISABLE": "1"}
    real, hooked = worker(folder, "compiles", source, headers, rounds, **variables)
    inside = [row["ns"] for row in machine.report(folder)["compiles"]]
    added = median(
        call - ns + around - bare_around
        for (_, bare_around), (call, around), ns in zip(real, hooked, inside, strict=True)
    )
    whole = median(map(sum, real))
    figures = [f"{whole / 1e6:.1f} ms", f"{added / 1000:.0f} us", f"{added / whole:.2%}"]
    return [title, *figures, measure.verdict(added < whole / 100)]


def run(scratch: Path, quick: bool) -> str:
    loads, compiles = (5, 2) if quick else (500, 40)
    rows = [compile_row(scratch / str(n), compiles, *case) for n, case in enumerate(COMPILES)]
    return (
        f"{markdown.table(['Image', 'Added', '95% interval', 'Target'], load_rows(scratch, loads))}"
        f"\nMedians of {loads} pairs of loads on the stand-in driver, through kprof and past it. "
        f"The target is under {LOAD_TARGET_US} us at any size.\n\n"
        f"{markdown.table(['Compile', 'Without kprof', 'Added', 'Share', 'Target'], rows)}\n"
        f"Medians of {compiles} pairs with {find_nvrtc().name}, called from Python. Compiles vary "
        "by more than kprof adds, so added is the hooked call less the time inside NVRTC, plus the "
        f"difference in creating and destroying the program. The target is under 1%. "
        f"Both on {measure.cpu()}.\n"
    )
