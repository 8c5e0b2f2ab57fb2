"""What kprof and its peers each add to a launch-bound transformer."""

import json
import math
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median, variance

from bench import baseline, measure
from gpu import activity, machine, markdown

TITLE = "Overhead in a transformer's forward pass"
NEEDS_GPU = True

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
WORKER = Path(__file__).with_name("transformer_worker.py")
NO_TORCH = f"SKIPPED: {PYTHON} lacks torch or transformers. KPROF_PYTHON names another.\n"
HEADER = ["Tool", "On / off", "95% interval", "ns a launch", "Against bare processes", "Target"]


@dataclass(frozen=True)
class Setting:
    title: str
    tool: str = "kprof"
    stacks: str = ""
    sample: str = ""
    target: float | None = None
    rounds: int = 20  # in each turn
    processes: int = 1
    build: Path = machine.BUILD


CONTROL = Setting("Nothing (control)", "nothing", rounds=40, processes=4)
COUNTING = Setting("kprof", target=1.005, rounds=200, processes=4)
SETTINGS = [
    CONTROL,
    COUNTING,
    Setting("kprof `--sample`", sample="1", target=1.01, rounds=100, processes=2),
    Setting("kprof `--stacks python`", stacks="python", target=1.05),
    Setting("kprof `--stacks native`", stacks="native", target=1.10),
    Setting("CUPTI kernel activity", "cupti", rounds=10),
    Setting("`nsys -t cuda,nvtx`", "nsys", rounds=5),
    Setting("torch.profiler", "profiler", rounds=2),
    Setting("torch.profiler with stacks", "profiler-stacks", rounds=2),
]


class Worker:
    def __init__(self, setting: Setting, folder: Path):
        self.setting, self.folder, self.samples = setting, folder, []
        folder.mkdir()
        env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
        env["PYTHONHASHSEED"] = "0"
        command = [PYTHON, WORKER, setting.tool]
        if setting.tool == "kprof":
            env |= machine.preload(folder, build=setting.build)
            env |= {
                "KPROF_STACKS": setting.stacks,
                "KPROF_SAMPLE": setting.sample,
                "KPROF_QUIET": "1",
            }
            # The helper knows the hook table of its own build.
            command.append(machine.built("tests/bench/libunhook.so", setting.build))
        elif setting.tool == "cupti":
            env |= activity.environment(folder / "truth") | {"ACTIVITY_RECORDS_ONLY": "1"}
            command.append(env["CUDA_INJECTION64_PATH"])
        elif setting.tool == "nsys":
            command = [*machine.nsys_profile(folder / "nsys", {}), PYTHON, WORKER, "nothing"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=env, text=True, **pipes)

    def listen(self) -> None:
        while not (answer := self.process.stdout.readline()).startswith("["):
            assert answer, f"the process for {self.setting.title} ended early"
        self.samples += json.loads(answer)

    def take_turn(self) -> None:
        print(self.setting.rounds, file=self.process.stdin, flush=True)
        self.listen()

    def finish(self) -> None:
        self.process.stdout.read()
        assert self.process.wait() == 0, self.setting.title

    def launches_a_pass(self) -> int:
        """Also fails unless just the hooked passes were counted, each launch with its stack."""
        report = json.loads(machine.kprof("report", "--format=json", "--by=line", self.folder))
        passes = len(self.samples) * (2 if self.setting.sample else 1)
        launches, rest = divmod(report["totals"]["launches"], passes)
        assert launches and not rest, f"{report['totals']} in {passes} passes"
        has_stacks = {
            group["key"] != "(no stack)" for group in report["groups"] if group["launches"]
        }
        assert has_stacks == {bool(self.setting.stacks)}, report["groups"]
        assert bool(report["totals"]["gpu_ns"]) == bool(self.setting.sample), report["totals"]
        measure.require_libunwind(self.folder)
        return launches


def levels(setting: Setting, workers: list[Worker], arm: int) -> list[float]:
    return [
        median(pair[arm] for pair in each.samples) for each in workers if each.setting == setting
    ]


def against_bare(setting: Setting, workers: list[Worker]) -> str:
    own, bare = levels(setting, workers, 1), levels(CONTROL, workers, 0)
    if not bare:
        return "not measured"
    text = f"{fmean(own) / fmean(bare):.3f}"
    if setting == CONTROL or len(own) < CONTROL.processes:
        return "" if setting == CONTROL else text
    error = math.sqrt((variance(own) + variance(bare)) / len(own)) / fmean(bare)
    return f"{text} ± {2.45 * error:.3f}"  # Student's t for two groups of four


def row(setting: Setting, workers: list[Worker], launches: int) -> list:
    if setting.tool == "nsys":
        return [setting.title, "", "", "", against_bare(setting, workers), ""]
    pairs = [pair for worker in workers if worker.setting == setting for pair in worker.samples]
    ratio, low, high = measure.interval([on / off for off, on in pairs])
    target = ""
    if setting.target:
        doubt = ", within the noise" if low <= setting.target < high else ""
        target = f"{setting.target}: {measure.verdict(ratio <= setting.target)}{doubt}"
    return [
        setting.title,
        f"{ratio:.4f}",
        f"{low:.4f} to {high:.4f}",
        round(measure.added(*zip(*pairs, strict=True))[0] / launches),
        against_bare(setting, workers),
        target,
    ]


def take_turns(wanted: list[Setting], scratch: Path, turns: int) -> list[Worker]:
    """Runs one process for each of `wanted`, and gives them back with their samples."""
    with ExitStack() as stack:
        workers = []
        for number, setting in enumerate(random.sample(wanted, len(wanted))):
            workers.append(Worker(setting, scratch / str(number)))
            stack.enter_context(workers[-1].process)
        for worker in workers:
            worker.listen()
        for turn in range(turns):
            print(f"turn {turn + 1} of {turns}, {time.strftime('%X')}", file=sys.stderr)
            for worker in random.sample(workers, len(workers)):
                worker.take_turn()
        for worker in workers:
            worker.process.stdin.close()
        for worker in workers:
            worker.finish()
    return workers


def run(scratch: Path, quick: bool) -> str:
    if not machine.has_modules(PYTHON, "torch", "transformers"):
        return NO_TORCH

    turns = 1 if quick else 10
    settings = [setting for setting in SETTINGS if machine.NSYS or setting.tool != "nsys"]
    wanted = [each for each in settings for _ in range(1 if quick else each.processes)]
    workers = take_turns(wanted, scratch, turns)
    (launches,) = {each.launches_a_pass() for each in workers if each.setting.tool == "kprof"}
    return (
        f"{markdown.table(HEADER, [row(setting, workers, launches) for setting in settings])}\n"
        f"GPT-2 small with random weights, 16 tokens, fp16: {launches} launches and "
        f"{fmean(levels(CONTROL, workers, 0)) / 1e6:.2f} ms a pass, on {machine.gpu()}; "
        f"{measure.cpu()}. All processes take {turns} turns on one core and the GPU. A round is "
        "one pass with the tool on and one with it off, in random order in one process; On / "
        "off is the median of the rounds' ratios. For kprof, off means that every pointer to a "
        "hook is swapped for the real function; a pass with the preload's code barred proves "
        "that none is left. An untimed pass follows each switch under `--sample`, and each start "
        "of CUPTI or torch.profiler. The next column compares the means of processes' medians, "
        "with a 95% interval where there are four of each. It includes what a peer costs while "
        "off.\n"
    )


def compare(scratch: Path, quick: bool, other: Path) -> str:
    if not machine.has_modules(PYTHON, "torch", "transformers"):
        return NO_TORCH

    # With fewer than six pairs, not even their whole range is a 95% interval.
    turns, pairs = (1, 1) if quick else (10, 6)
    sides = [
        Setting("Baseline", rounds=200, build=other),
        Setting("This build", target=COUNTING.target, rounds=200),
    ]
    workers = take_turns(sides * pairs, scratch, turns)
    (launches,) = {each.launches_a_pass() for each in workers}

    def added_ns(side: Setting) -> list[float]:
        own = (zip(*each.samples, strict=True) for each in workers if each.setting == side)
        return [measure.added(off, on)[0] / launches for off, on in own]

    rows = [row(side, workers, launches) for side in sides]
    figures = baseline.paired_figures(list(zip(*map(added_ns, sides), strict=True)))
    return (
        f"{markdown.table(HEADER, rows)}\n{markdown.table(baseline.HEADER, [figures])}\n"
        f"GPT-2 small, {launches} launches a pass, on {machine.gpu()}; {measure.cpu()}. Each build "
        f"has {pairs} processes, which take {turns} turns in random order on one core and the GPU. "
        "A round is one pass with the hooks in place and one without, in one process. The first "
        "table pools each build's rounds. The second has the nanoseconds added to a launch, for "
        "pairs of processes.\n"
    )
