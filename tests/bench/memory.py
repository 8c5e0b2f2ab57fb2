"""What the preload adds to the memory of a usual run."""

from pathlib import Path

from bench import measure, startup
from gpu import machine, markdown

TITLE = "Memory overhead"
NEEDS_GPU = True

TRAINING = Path(__file__).parents[1] / "gpu/workloads/torch_train.py"
# Pages that belong to this process alone, and those of our files, however many share them.
MEMORY = """
import ctypes, re, runpy, sys
assert ctypes.CDLL(None).prctl(41, 1, 0, 0, 0) == 0  # PR_SET_THP_DISABLE
runpy.run_path(sys.argv[1])
ours, total = False, 0
for line in open("/proc/self/smaps"):
    if re.match(r"[0-9a-f]+-", line):
        ours = "kprof.so" in line or line.endswith(".kprof\\n")
    elif line.startswith("Rss:" if ours else "Anonymous:"):
        total += int(line.split()[1])
print(total)
"""


def megabytes(env: dict) -> float:
    output = machine.run(startup.PYTHON, "-c", MEMORY, TRAINING, env=env | {"PYTHONHASHSEED": "0"})
    return int(output.split()[-1]) * 1024 / 1e6


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(startup.PYTHON, "torch"):
        return f"SKIPPED: {startup.PYTHON} lacks torch. KPROF_PYTHON names another.\n"
    pairs = 1 if quick else 16
    row = startup.row(
        "PyTorch training",
        megabytes,
        machine.preload(scratch),
        pairs,
        "MB",
        lambda _: 4,
        max(1, measure.CORES // 2),
    )
    assert machine.report(scratch)["totals"]["launches"]
    return (
        f"{markdown.table(startup.HEADER, [row])}\n"
        f"{pairs} pairs of processes on {machine.gpu()}. At the end of each: all anonymous pages, "
        "and the resident ones of the preload and its trace. Huge pages are off, since they come "
        "and go in steps of 2 MB.\n"
    )
