"""How near the estimates of --sample are to CUPTI's times."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from bench import measure
from gpu import activity, machine, markdown

TITLE = "Sampled GPU time against CUPTI"
NEEDS_GPU = True

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
WORKER = Path(__file__).with_name("sampling_worker.py")
# The worker's name for it, and the target for the total.
WORKLOADS = {
    "ResNet-50 training": ("resnet", 0.05),
    "BERT fine-tune": ("fine_tune", 0.05),
    "GPT-2, tiny kernels": ("tiny_kernels", 0.10),
}
LARGE_SHARE, KERNEL_TARGET, COVERED_TARGET, BUSY_TARGET = 0.02, 0.10, 0.9, 0.05
HEADER = [
    "Workload",
    "Samples",
    "Total",
    "Stated error",
    "Kernels with 2% or more",
    "Worst of them",
]
HEADER += ["Inside their error", "Busy share", "By CUPTI", "Targets"]


def busy_share(spans: list[tuple[int, int, str]]) -> float:
    busy, reached = 0, 0
    for start, end, _ in spans:
        busy += max(0, end - max(start, reached))
        reached = max(reached, end)
    return busy / (reached - spans[0][0])


def row(title: str, target: float, folder: Path, scale: float) -> tuple[list, list[bool]]:
    report, spans = machine.report(folder / "run"), activity.read_spans(folder / "truth")
    truth = Counter()
    for start, end, symbol in spans:
        truth[symbol] += (end - start) * scale
    assert not any(symbol.startswith("kprof_") for symbol in truth), "kprof sampled beside CUPTI"
    totals, kernels = report["totals"], {each["symbol"]: each for each in report["kernels"]}
    large = [symbol for symbol in truth if truth[symbol] >= LARGE_SHARE * truth.total()]
    errors = [kernels[symbol]["gpu_ns"] / truth[symbol] - 1 for symbol in large]
    covered = [abs(kernels[s]["gpu_ns"] - truth[s]) <= kernels[s]["gpu_error_ns"] for s in large]
    for symbol, error in zip(large, errors, strict=True):
        kernel = kernels[symbol]
        stated = kernel["gpu_error_ns"] / kernel["gpu_ns"]
        true_mean = truth[symbol] / kernel["launches"]
        details = f"{error:+.1%} +/- {stated:.1%} of {true_mean:.0f} ns, {kernel['gpu_samples']}"
        print(f"{details} samples: {kernel['label'][:60]}", file=sys.stderr)

    total, worst = totals["gpu_ns"] / truth.total() - 1, max(errors, key=abs)
    busy, true_busy = totals["busy_ns"] / totals["wall_ns"], busy_share(spans)
    verdicts = {
        f"total within {target:.0%}": abs(total) <= target,
        f"kernels within {KERNEL_TARGET:.0%}": abs(worst) <= KERNEL_TARGET,
        f"busy share within {100 * BUSY_TARGET:.0f} points": abs(busy - true_busy) <= BUSY_TARGET,
    }
    return [
        title,
        f"{totals['gpu_samples']:,}",
        f"{total:+.1%}",
        f"{totals['gpu_error_ns'] / totals['gpu_ns']:.1%}",
        len(large),
        f"{worst:+.1%}",
        sum(covered),
        f"{busy:.1%}",
        f"{true_busy:.1%}",
        "; ".join(f"{name}: {measure.verdict(met)}" for name, met in verdicts.items()),
    ], covered


def start(name: str, folder: Path) -> subprocess.Popen:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
    env |= activity.environment(folder / "truth") | machine.preload(folder / "run")
    env |= {"KPROF_SAMPLE": "1", "KPROF_QUIET": "1", "ACTIVITY_RECORDS_ONLY": "1"}
    command = [PYTHON, WORKER, name, env.pop("CUDA_INJECTION64_PATH")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=env, text=True, **pipes)


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(PYTHON, "torch", "torchvision", "transformers"):
        return f"SKIPPED: {PYTHON} lacks torch, torchvision or transformers.\n"
    seconds, cupti_seconds = (4, 1) if quick else (30, 3)
    scales = []
    with ExitStack() as stack:
        workers = [
            stack.enter_context(start(name, scratch / name)) for name, _ in WORKLOADS.values()
        ]
        for worker in workers:
            assert worker.stdout.readline() == "ready\n"
        for worker in workers:
            print(seconds, cupti_seconds, file=worker.stdin, flush=True)
            sampled_steps, cupti_steps = map(int, worker.stdout.readline().split())
            scales.append(sampled_steps / cupti_steps)
    results = [
        row(title, target, scratch / name, scale)
        for (title, (name, target)), scale in zip(WORKLOADS.items(), scales, strict=True)
    ]
    covered = [each for _, flags in results for each in flags]
    return (
        f"{markdown.table(HEADER, [cells for cells, _ in results])}\n"
        f"{sum(covered)} of {len(covered)} kernels are inside their stated error; 9 in 10: "
        f"{measure.verdict(sum(covered) >= COVERED_TARGET * len(covered))}. On {machine.gpu()}, "
        f"each workload runs for {seconds} s under `--sample`, and then for {cupti_seconds} s "
        "under CUPTI in the same process. CUPTI's times are scaled by the number of steps.\n"
    )
