"""Runs benchmarks and prints their tables as Markdown.

A benchmark is a module with TITLE, NEEDS_GPU and run(scratch, quick), which gives its text.
A wrong count is an error. A missed target is shown in the table, since a busy machine can miss it.
"""

import argparse
import os
import tempfile
from pathlib import Path

from bench import (
    calls,
    gpu_launch,
    gpu_times,
    jit_cost,
    many_modules,
    memory,
    merge,
    page,
    soak,
    standin_contexts,
    standin_launch,
    standin_operations,
    startup,
    timeline,
    transformer,
)

BENCHMARKS = {
    "standin-launch": standin_launch,
    "standin-contexts": standin_contexts,
    "timeline": timeline,
    "standin-operations": standin_operations,
    "calls": calls,
    "startup": startup,
    "memory": memory,
    "gpu-launch": gpu_launch,
    "gpu-times": gpu_times,
    "transformer": transformer,
    "many-modules": many_modules,
    "merge": merge,
    "page": page,
    "soak": soak,
    "jit-cost": jit_cost,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--quick", action="store_true", help="only check that they work")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")

    for name in options.names or BENCHMARKS:
        benchmark = BENCHMARKS[name]
        print(f"## {benchmark.TITLE}\n\n`scripts/bench {name}`\n", flush=True)
        if benchmark.NEEDS_GPU and not os.environ.get("BENCH_HAS_GPU"):
            print("SKIPPED: this machine has no NVIDIA GPU with a working driver.\n")
            continue
        if options.quick:
            print("With --quick the figures mean little.\n")
        with tempfile.TemporaryDirectory() as scratch:
            text = benchmark.run(Path(scratch), options.quick)
        print(text, flush=True)
        if "SKIPPED" in text and os.environ.get("KPROF_REQUIRE_TOOLS"):
            parser.exit(1, f"{name} needs a missing tool, and KPROF_REQUIRE_TOOLS is set:\n{text}")


main()
