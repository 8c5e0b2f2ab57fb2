"""What counting, stacks and torch.profiler each add to a launch-bound transformer."""

import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import measure
from gpu import machine, markdown

TITLE = "Cost of stacks in a transformer's forward pass"
NEEDS_GPU = True

PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)
WORKER = Path(__file__).with_name("transformer_worker.py")
HEADER = ["Tool", "Off, ms", "On / off", "95% interval", "ns a launch", "On / control", "Target"]


@dataclass(frozen=True)
class Setting:
    title: str
    tool: str = "kprof"
    stacks: str = ""
    target: float | None = None
    rounds: int = 30  # in each turn


CONTROL = Setting("No preload (control)", "nothing")
SETTINGS = [
    CONTROL,
    Setting("kprof"),
    Setting("kprof `--stacks python`", stacks="python", target=1.05),
    Setting("kprof `--stacks native`", stacks="native", target=1.10),
    Setting("torch.profiler with stacks", "profiler", rounds=1),
]


class Worker:
    def __init__(self, setting: Setting, folder: Path):
        self.setting, self.folder, self.samples = setting, folder, []
        env = {name: value for name, value in os.environ.items() if not name.startswith("KPROF_")}
        if setting.tool == "kprof":
            env |= machine.preload(folder) | {"KPROF_STACKS": setting.stacks, "KPROF_QUIET": "1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([PYTHON, WORKER, setting.tool], env=env, text=True, **pipes)

    def listen(self) -> None:
        answer = self.process.stdout.readline()
        assert answer, f"the process for {self.setting.title} ended early"
        self.samples += json.loads(answer)

    def take_turn(self) -> None:
        print(self.setting.rounds, file=self.process.stdin, flush=True)
        self.listen()

    def launches_a_pass(self) -> int:
        """Also fails unless whole passes were counted, each launch with its stack."""
        report = json.loads(machine.kprof("report", "--format=json", "--by=line", self.folder))
        launches, rest = divmod(report["totals"]["launches"], len(self.samples))
        assert launches and not rest, f"{report['totals']} in {len(self.samples)} passes"
        has_stacks = {group["key"] != "(no stack)" for group in report["groups"]}
        assert has_stacks == {bool(self.setting.stacks)}, report["groups"]
        measure.require_libunwind(self.folder)
        return launches


def row(setting: Setting, workers: list[Worker], launches: int) -> list:
    own = [worker.samples for worker in workers if worker.setting == setting]
    off, on = zip(*(pair for samples in own for pair in samples), strict=True)
    ratio, low, high = measure.interval([b / a for a, b in zip(off, on, strict=True)])
    levels = sorted(median(pair[0] for pair in samples) / 1e6 for samples in own)
    control = median(
        pair[0] for worker in workers if worker.setting == CONTROL for pair in worker.samples
    )
    target = ""
    if setting.target:
        doubt = ", within the noise" if low <= setting.target < high else ""
        target = f"{setting.target:.2f}: {measure.verdict(ratio <= setting.target)}{doubt}"
    return [
        setting.title,
        ", ".join(f"{level:.2f}" for level in levels),
        f"{ratio:.3f}",
        f"{low:.3f} to {high:.3f}",
        round(measure.added(off, on)[0] / launches),
        f"{median(on) / control:.2f}",
        target,
    ]


def run(scratch: Path, quick: bool) -> str:
    probe = "import importlib.util as u; print(all(map(u.find_spec, ['torch', 'transformers'])))"
    if machine.run(PYTHON, "-c", probe).strip() != "True":
        return f"SKIPPED: {PYTHON} lacks torch or transformers. KPROF_PYTHON names another.\n"

    turns, repeats = (1, 1) if quick else (8, 3)
    with ExitStack() as stack:
        workers = []
        for number, setting in enumerate(SETTINGS * repeats):
            workers.append(Worker(setting, scratch / str(number)))
            stack.enter_context(workers[-1].process)
        for worker in workers:
            worker.listen()
        for _ in range(turns):
            for worker in random.sample(workers, len(workers)):
                worker.take_turn()

    (launches,) = {each.launches_a_pass() for each in workers if each.setting.tool == "kprof"}
    return (
        f"{markdown.table(HEADER, [row(setting, workers, launches) for setting in SETTINGS])}\n"
        f"GPT-2 small with random weights, 16 tokens, fp16, {launches} launches a pass, on "
        f"{machine.gpu()}; {measure.cpu()}. Each row has {repeats} processes, and all take "
        f"{turns} turns on the GPU. A round is one pass with the tool on and one with it off, in "
        "random order in one process; On / off is the median of the rounds' ratios. Off gives each "
        "process's median. For kprof, off is a pause: the hooks still forward each call and test a "
        "flag, and NVTX calls still reach kprof. torch.profiler slows a process even while "
        "off. On / control compares with the processes that have no tool, and so includes both.\n"
    )
