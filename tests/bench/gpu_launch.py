"""What kprof, CUPTI's activity records and nsys each add to a launch on a real GPU."""

import random
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import measure
from gpu import activity, machine, markdown

TITLE = "Overhead of a launch on a GPU"
NEEDS_GPU = True

TARGET_NS = 50
HEADER = ["Tool", "Compared", "Without", "Added", "Spread", f"At most {TARGET_NS} ns"]


@dataclass(frozen=True)
class Setting:
    route: str = "proc-address"
    kprof: bool = False
    cupti: bool = False
    nsys: bool = False


BARE = Setting()
PAIRED = {
    "Nothing (control)": BARE,
    "kprof, linked": Setting(route="linked", kprof=True),
    "kprof, cuGetProcAddress": Setting(kprof=True),
    "kprof and its ranges, on top of nsys": Setting(kprof=True, nsys=True),
}
# These cannot be taken out of a process again, so they are compared with bare processes.
PEERS = {"CUPTI kernel activity": Setting(cupti=True), "`nsys -t cuda,nvtx`": Setting(nsys=True)}


def time_process(folder: Path, setting: Setting, rounds: int) -> list:
    """The samples of both arms, once the tools are known to have been at work."""
    folder.mkdir()
    command = [machine.built("tests/bench/gpu_launch"), setting.route, rounds, folder / "samples"]
    env = machine.preload(folder / "run") if setting.kprof else {}
    if setting.cupti:
        env |= activity.environment(folder / "truth") | {"ACTIVITY_RECORDS_ONLY": "1"}
    if setting.nsys:
        command, env = machine.nsys_profile(folder / "nsys", env) + command, {}
    machine.run(*command, env=env)

    arms, hooked = measure.columns((folder / "samples").read_text())
    if setting.kprof:
        measure.require_count(folder / "run", hooked)
    if setting.cupti:
        assert activity.read(folder / "truth").launches.total() == 2 * hooked
    if setting.nsys:
        assert any(folder.glob("nsys.*")), "nsys wrote nothing"
    return arms


def paired_row(setting: Setting, processes: list) -> list:
    real, hooked = ([ns for arms in processes for ns in arms[arm]] for arm in (0, 1))
    added, low, high = measure.added(real, hooked)
    target = ""
    if setting.kprof and not setting.nsys:
        doubt = ", within the noise" if low <= TARGET_NS < high else ""
        target = measure.verdict(added <= TARGET_NS) + doubt
    return [
        "in one process",
        round(median(real)),
        round(added),
        f"{round(low):,} to {round(high):,}",
        target,
    ]


def peer_row(bare: list, processes: list) -> list:
    without = median(median(real) for real, _ in bare)
    added = [median(real) - without for real, _ in processes]
    spread = f"{min(added):,.0f} to {max(added):,.0f}"
    return ["between processes", round(without), round(median(added)), spread, ""]


def run(scratch: Path, quick: bool) -> str:
    rounds, repeats = (20, 1) if quick else (3000, 3)
    settings = [each for each in (PAIRED | PEERS).values() if machine.NSYS or not each.nsys]
    samples = {setting: [] for setting in settings}
    for number, setting in enumerate(random.sample(settings * repeats, len(settings) * repeats)):
        samples[setting].append(time_process(scratch / str(number), setting, rounds))

    rows = []
    for title, setting in (PAIRED | PEERS).items():
        if setting not in samples:
            rows.append([title, "nsys is not installed", None, None, None, ""])
        elif title in PAIRED:
            rows.append([title, *paired_row(setting, samples[setting])])
        else:
            rows.append([title, *peer_row(samples[BARE], samples[setting])])
    return (
        f"{markdown.table(HEADER, rows)}\n"
        f"Nanoseconds of host time to launch an empty kernel, on {machine.gpu()}; {measure.cpu()}. "
        f"Each row has {repeats} processes of {rounds:,} rounds. A round is a short batch through "
        "kprof and one straight to the driver, in random order, with the stream drained after "
        "each. In one process, Added is the median of the rounds' differences and Spread its 95% "
        "confidence interval. Between processes, they are the median and the range of the "
        "processes' medians, less that of the bare ones. kprof counted exactly the hooked "
        "launches, and CUPTI all of them.\n"
    )
