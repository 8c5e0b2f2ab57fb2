"""What --gpu-time and --timeline add to a launch on a real GPU."""

import os
import random
import sys
from pathlib import Path
from statistics import median

from bench import measure
from gpu import activity, machine, markdown

TITLE = "Overhead of timing on a GPU"
NEEDS_GPU = True

TIMELINE_NS = 60
OVER_CUPTI = 0.10
HEADER = ["Tool", "Added to a bare launch", "Of that kprof's hooks", "95% interval", "Target"]
TOOLS = [
    "bare",
    "`--timeline`",
    "`--gpu-time`",
    "CUPTI records and launch callbacks",
    "`nsys -t cuda,nvtx`",
]


def time_process(folder: Path, tool: str, rounds: int) -> list:
    folder.mkdir()
    command = [machine.built("tests/bench/gpu_launch"), "proc-address", rounds, folder / "samples"]
    setting = {"`--timeline`": "KPROF_TIMELINE", "`--gpu-time`": "KPROF_GPU_TIME"}.get(tool)
    env = machine.preload(folder / "run") | {setting: "1"} if setting else {}
    if "CUPTI" in tool:
        env = activity.environment(folder / "truth") | {"ACTIVITY_LAUNCH_CALLBACKS": "1"}
    if "nsys" in tool:
        command = machine.nsys_profile(folder / "nsys", {}) + command
    machine.run(*command, env=env)

    arms, hooked = measure.columns((folder / "samples").read_text())
    if setting:
        measure.require_count(folder / "run", hooked)
    if setting == "KPROF_GPU_TIME":
        assert machine.report(folder / "run")["totals"]["timed_launches"] == 2 * hooked
    return arms


def torch_table(scratch: Path, repeats: int) -> str:
    command = [
        os.environ.get("KPROF_PYTHON", sys.executable),
        Path(__file__).with_name("torch_launches.py"),
    ]
    timed = machine.preload(scratch / "torch") | {"KPROF_GPU_TIME": "1"}
    tools = {"Nothing": ([], {}), "`--gpu-time`": ([], timed), "torch.profiler": (["profile"], {})}
    times = {tool: [] for tool in tools}
    for tool, (words, env) in [*tools.items()] * repeats:
        times[tool].append(round(float(machine.run(*command, *words, env=env))))
    assert machine.report(scratch / "torch")["totals"]["timed_launches"] > 0
    rows = [[tool, ", ".join(f"{ns:,}" for ns in each)] for tool, each in times.items()]
    return markdown.table(["Tool", "A tiny PyTorch operation, ns in each process"], rows)


def run(scratch: Path, quick: bool) -> str:
    rounds, repeats = (20, 1) if quick else (1000, 3)
    tools = [tool for tool in TOOLS if machine.NSYS or "nsys" not in tool]
    samples = {tool: ([], []) for tool in tools}
    for number, tool in enumerate(random.sample(tools * repeats, len(tools) * repeats)):
        for kept, arm in zip(
            samples[tool], time_process(scratch / str(number), tool, rounds), strict=True
        ):
            kept.extend(arm)

    bare, rows = median(samples["bare"][0]), []
    for tool in tools[1:]:
        real, hooked = samples[tool]
        row = [tool, round(median(hooked) - bare), "", "", ""]
        if tool.startswith("`--"):
            added, low, high = measure.added(real, hooked)
            most = TIMELINE_NS if "timeline" in tool else OVER_CUPTI * (median(real) - bare)
            verdict = f"{most:.0f}: {measure.verdict(added <= most)}"
            row[2:] = [round(added), f"{low:.0f} to {high:.0f}", verdict]
        rows.append(row)
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Nanoseconds of host time to launch an empty kernel ({bare:,.0f} bare), on "
        f"{machine.gpu()}; {measure.cpu()}. Each row has {repeats} processes of {rounds:,} rounds. "
        "The first figure compares processes, which differ by some hundred ns. The second is "
        "paired in one process: launches through the hooks against launches past them, which CUPTI "
        "records all the same. The target for `--gpu-time` is a tenth of what CUPTI adds there.\n"
        f"\n{torch_table(scratch, 1 if quick else 2)}"
    )
