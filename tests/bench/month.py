"""Whether a month of serving keeps its detail, in a trace and in memory that do not grow."""

import ctypes
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from bench import measure
from gpu import machine, markdown

TITLE = "A month of serving"
NEEDS_GPU = False

MINUTES = 30 * 24 * 60
REQUESTS_A_MINUTE = 232
LAYERS, LAYERS_A_REQUEST, GRAPHS, GRAPH_KERNELS = 64, 8, 500, 1000
TIMED_ROUNDS, TIMED_BATCH = 200, 500
TARGET_MB, FLAT_MB, TARGET_SLOWDOWN, TARGET_SECONDS = 32, 1, 1.10, 1


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def serve(minutes: int, graphs: int) -> None:
    """Runs in the process that is measured. Prints a sample at each tenth of the month."""
    server = ctypes.CDLL(str(machine.BUILD / "tests/bench/libmonth.so"))
    server.time_launches.restype = ctypes.c_double
    set_phase = getattr(ctypes.CDLL(None), "kprof_api_phase", lambda _: None)

    def handle(number):
        server.begin_request()
        server.prefill(number * LAYERS_A_REQUEST % LAYERS, LAYERS_A_REQUEST)
        server.decode_and_end_request()

    def take_sample():
        rounds = [
            [server.time_launches(arm, TIMED_BATCH) for arm in range(2)]
            for _ in range(TIMED_ROUNDS)
        ]
        traces = Path(os.environ.get("KPROF_OUT", "/nonexistent")).glob("*.kprof")
        sample = {
            # As a ratio to the bare launch, so that a change in the CPU's speed cancels out.
            "ratio": median(hooked / real for real, hooked in rounds),
            "ns": median(hooked - real for real, hooked in rounds),
            "memory": resident_mb(),
            "trace": sum(trace.stat().st_size for trace in traces) / 1e6,
        }
        print(json.dumps(sample), flush=True)

    server.prepare()
    for _ in range(graphs):
        server.capture_graph()
    take_sample()
    for minute in range(minutes):
        server.skip_a_minute()
        set_phase(f"minute {minute}".encode())
        for number in range(minute * REQUESTS_A_MINUTE, (minute + 1) * REQUESTS_A_MINUTE):
            handle(number)
        if (minute + 1) % (minutes // 10) == 0:
            take_sample()


def samples_of(minutes: int, graphs: int, env: dict) -> list[dict]:
    env = env | {
        "LD_LIBRARY_PATH": str(machine.built("tests/standin")),
        "PYTHONPATH": str(machine.CHECKOUT / "tests"),
        "KPROF_BUILD": str(machine.BUILD),
    }
    command = [sys.executable, "-c", f"import {__name__} as b; b.serve({minutes}, {graphs})"]
    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def require_exact_layers(folder: Path, requests: int) -> None:
    report = json.loads(machine.kprof("report", "--format=json", "--by=range", folder))
    assert report["exact"], report["notes"]
    layers = [
        (int(found[1]), group["launches"])
        for group in report["groups"]
        if (found := re.search(r"layers\.(\d+)", group["key"]))
    ]
    expected = [(layer, requests * LAYERS_A_REQUEST // LAYERS) for layer in range(LAYERS)]
    assert sorted(layers) == expected, f"the layers have {sorted(layers)[:200]}"
    launches = requests * (LAYERS_A_REQUEST + GRAPH_KERNELS) + 11 * TIMED_ROUNDS * TIMED_BATCH
    assert report["totals"]["launches"] == launches, report["totals"]


def run(scratch: Path, quick: bool) -> str:
    minutes, graphs = (100, 20) if quick else (MINUTES, GRAPHS)
    requests = minutes * REQUESTS_A_MINUTE
    bare = samples_of(10, graphs, {})[-1]["memory"]
    env = machine.preload(scratch) | {"KPROF_STACKS": "python"}
    env["LD_PRELOAD"] += f":{machine.built('tests/bench/libmonth.so')}"
    samples = samples_of(minutes, graphs, env)
    require_exact_layers(scratch, requests)
    began = time.perf_counter()
    machine.kprof("report", scratch)
    seconds = time.perf_counter() - began

    history = json.loads(machine.kprof("history", "--format=json", "--top=1", scratch))
    intervals = [each for each in history["intervals"] if each["launches"]]
    assert sum(each["launches"] for each in intervals) == history["totals"]["launches"]

    start, middle, end = samples[0], samples[5], samples[10]

    def size_row(title: str, key: str, base: float) -> list:
        sizes = [sample[key] - base for sample in (start, middle, end)]
        is_met = sizes[2] < TARGET_MB and sizes[2] - sizes[1] < FLAT_MB
        target = f"under {TARGET_MB} MB, and flat over the second half"
        return [title, *(f"{size:.1f} MB" for size in sizes), target, measure.verdict(is_met)]

    rows = [
        size_row("Trace", "trace", 0),
        size_row("Added memory", "memory", bare),
        [
            "A launch, in launches with no hook",
            *(f"{each['ratio']:.1f} (+{each['ns']:.0f} ns)" for each in (start, middle, end)),
            "at most 10% more than at the start",
            measure.verdict(end["ratio"] / start["ratio"] <= TARGET_SLOWDOWN),
        ],
        [
            "`kprof report`",
            *("", "", f"{seconds:.2f} s"),
            f"under {TARGET_SECONDS} s",
            measure.verdict(seconds < TARGET_SECONDS),
        ],
    ]
    return (
        f"{markdown.table(['', 'After the captures', 'Halfway', 'End', 'Target', ''], rows)}\n"
        f"On the stand-in driver and {measure.cpu()}, with Python stacks: {requests:,} requests "
        f"with unique ids, and {minutes:,} phases. Each has one of 4,000 input sizes, runs "
        f"{LAYERS_A_REQUEST} of the {LAYERS} layers, and replays one of {graphs} graphs of "
        f"{GRAPH_KERNELS:,} kernels. Added memory is resident, and includes the trace. Each "
        f"layer's count was exact, and the history has {len(intervals)} intervals.\n"
    )
