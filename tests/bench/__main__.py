"""Runs benchmarks and prints their tables as Markdown.

A benchmark is a module with TITLE, NEEDS_GPU and run(scratch, quick), which gives its text.
One that also has compare(scratch, quick, other_build) can run with --baseline.
A wrong count is an error. A missed target is shown in the table, since a busy machine can miss it.
"""

import argparse
import os
import tempfile
from pathlib import Path

from bench import (
    allocations,
    calls,
    core,
    frameworks,
    gpu_launch,
    gpu_times,
    jit_cost,
    many_modules,
    memory,
    merge,
    month,
    page,
    sampling,
    soak,
    standin_contexts,
    standin_frameworks,
    standin_launch,
    standin_operations,
    startup,
    timeline,
    transformer,
    transformer_processes,
)

BENCHMARKS = {
    "standin-launch": standin_launch,
    "standin-contexts": standin_contexts,
    "timeline": timeline,
    "standin-operations": standin_operations,
    "allocations": allocations,
    "calls": calls,
    "startup": startup,
    "memory": memory,
    "gpu-launch": gpu_launch,
    "gpu-times": gpu_times,
    "transformer": transformer,
    "transformer-processes": transformer_processes,
    "sampling": sampling,
    "core": core,
    "frameworks": frameworks,
    "standin-frameworks": standin_frameworks,
    "many-modules": many_modules,
    "merge": merge,
    "page": page,
    "soak": soak,
    "month": month,
    "jit-cost": jit_cost,
}
COMPARABLE = [name for name, benchmark in BENCHMARKS.items() if hasattr(benchmark, "compare")]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--quick", action="store_true", help="only check that they work")
    parser.add_argument(
        "--baseline",
        type=lambda text: Path(os.environ.get("BENCH_CALLED_IN", "."), text).resolve(),
        metavar="BUILD",
        help=f"compare with the preload of another build, in pairs: {', '.join(COMPARABLE)}",
    )
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    other = options.baseline
    if other and not (other / "hooks/libkprof.so").exists():
        parser.error(f"{other} is no build of kprof: it has no hooks/libkprof.so")
    if other and (unfit := set(options.names) - set(COMPARABLE)):
        parser.error(f"--baseline does not work with {', '.join(sorted(unfit))}")

    for name in options.names or (COMPARABLE if other else BENCHMARKS):
        benchmark = BENCHMARKS[name]
        flag = "--baseline BUILD " if other else ""
        print(f"## {benchmark.TITLE}\n\n`scripts/bench {flag}{name}`\n", flush=True)
        if benchmark.NEEDS_GPU and not os.environ.get("BENCH_HAS_GPU"):
            print("SKIPPED: this machine has no NVIDIA GPU with a working driver.\n")
            continue
        if options.quick:
            print("With --quick the figures mean little.\n")
        with tempfile.TemporaryDirectory() as scratch:
            arguments = Path(scratch), options.quick
            text = benchmark.compare(*arguments, other) if other else benchmark.run(*arguments)
        print(text, flush=True)
        if "SKIPPED" in text and os.environ.get("KPROF_REQUIRE_TOOLS"):
            parser.exit(1, f"{name} needs a missing tool, and KPROF_REQUIRE_TOOLS is set:\n{text}")


main()
