"""Writes a release's folder for test_releases.py: its traces, saved reports and outputs.

scripts/record-release runs this with the release's build in KPROF_BUILD.
"""

import os
import re
import socket
import struct
import sys
import tempfile
from pathlib import Path

import frameworks_lab
import outputs
from calls_lab import WRAPPERS, library
from conftest import ROOT, Lab
from export_lab import CACHE
from jit_lab import variables
from rich_lab import KINDS, records, sampled_trace, troubled_trace, used_part

TIMED = {"KPROF_GPU_TIME": 1, "KPROF_STACKS": "python"}
EVERYTHING = TIMED | {"KPROF_TIMELINE": 1, "KPROF_SOURCES": 1, "KPROF_CALLS": "tiny"}
JOB = TIMED | {"KPROF_TIMELINE": 1, "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}
# Each run has a list of processes, and each process has its arguments and variables.
RUNS = {
    "train": [("train", EVERYTHING | {"SNAPSHOT": "train-so-far"})],
    "changed": [("train changed", EVERYTHING | {"KPROF_STACKS": "python,native"})],
    "plain": [("train", {})],
    "small": [("small_kernels", TIMED)],
    "small-plain": [("small_kernels", {})],
    "job": [("rank", JOB | {"RANK": rank, "CUDA_VISIBLE_DEVICES": rank % 2}) for rank in range(3)],
    "odd": [("odd", {"KPROF_TIMELINE": 1, "driver": "newer", "status": -9})],
}
# These runs come from the end-to-end tests. Each function gives the traces of one.
BORROWED_RUNS = {
    "sampled": lambda lab: [sampled_trace(lab)],
    "troubled": lambda lab: [troubled_trace(lab, rank) for rank in range(2)],
    "operators": lambda lab: frameworks_lab.hooked(lab, frameworks_lab.EVERYTHING).traces,
}
SAVED = {
    "sampled.json": "sampled",
    "troubled.json": "troubled",
    "operators-by-op.json": "operators --by op",
    "train.json": "train",
    "train-by-range.json": "train --by range",
    "train-steady.json": "train --phase steady",
    "changed.json": "changed",
    "so-far.json": "train-so-far",
    "so-far-by-line.json": "train-so-far --by line",
    "so-far-by-range.json": "train-so-far --by range",
    "since.json": "train --since saved/so-far.json",
}
SELECTIONS = [
    "--filter axpy",
    "--filter '*FILL*'",
    "--phase steady",
    "--range forward",
    "--origin '*axpy*=mine'",
    "--after 0s",
]
GATE = "--fail-on new-kernels,launches=2%,late-compiles"


def group_keys(release):
    """Asks the release, so that a later release's new keys are stored too."""
    message = outputs.run_kprof(release, ["report", "--by", "?"]).stderr.decode()
    return re.search(r"\w+(\|\w+)+", message)[0].split("|")


def table_commands(keys):
    for run in [*RUNS, *BORROWED_RUNS, "train-so-far", "train job"]:
        yield from (f"report {run}", f"jit {run}")
    for run in [*BORROWED_RUNS, "odd"]:
        yield from (f"{command} {run}" for command in ["why", "memory", "history"])
    for key in ["line", "library", "range", "device", "process", "rank", "kind"]:
        yield f"memory troubled --by {key}"
    yield from (f"report operators --by {key}" for key in ["op", "line", "range"])
    yield from ["report operators --no-autotuning", "report sampled --by line --sort idle"]
    yield "report sampled --last 1s"
    yield from [
        "diff saved/operators-by-op.json operators --by op",
        "diff saved/troubled.json troubled",
    ]
    yield "diff saved/sampled.json sampled --fail-on gpu-time=5%,syncs=0%,memory=5%,late-loads"
    for key in keys:
        yield from (f"report {run} --by {key}" for run in ["train", "plain", "job"])
        yield f"diff train changed --by {key}"
    for options in [*SELECTIONS, "--top 3"]:
        yield from (f"{start} {options}" for start in ["report train", "jit train"])
        yield from (f"report train --by range {options}", f"diff train changed {options}")
    for order in ["launches", "name", "origin", "time", "wait"]:
        yield from (f"report train{by} --sort {order}" for by in ["", " --by line", " --by range"])
    yield from (f"report changed --by {key}" for key in ["line", "function", "stack"])
    yield from ["report odd --by range", "report small --by shape", "report train job --by process"]
    yield "report train --by line --own layers"
    yield "report train --since saved/so-far.json"
    for key in "line", "range":
        yield f"report train --by {key} --since saved/so-far-by-{key}.json"
    for sides in [
        "train changed",
        "changed train",
        "train plain",
        "odd job",
        "saved/train.json changed",
        "train saved/changed.json",
        "saved/train.json saved/changed.json",
        "saved/train.json saved/changed.json --by origin",
        "saved/train-by-range.json changed --by range",
        "saved/train-steady.json changed --phase steady",
        "saved/since.json changed",
        "changed train --since saved/so-far.json",
    ]:
        yield f"diff {sides}"
    for sides in ["train changed", "saved/train.json changed", "train-so-far train"]:
        yield f"diff {sides} {GATE}"
    yield from ["diff train plain --fail-on launches=0%", "diff odd job --fail-on new-kernels"]
    yield "diff odd job --fail-on new-kernels --allow-incomplete"


def commands(keys):
    for command in table_commands(keys):
        yield from (f"{command} --format {format}" for format in ["json", "csv"])
    selections = [f"train {options}" for options in SELECTIONS]
    for run in [*RUNS, *selections]:
        for format in ["sqlite", "folded", "openmetrics", "perfetto"]:
            yield f"export {run} --to {format}"
    for run in BORROWED_RUNS:
        yield from (f"export {run} --to {format}" for format in ["sqlite", "folded", "openmetrics"])
    orders = [f"train --sort {order}" for order in ["launches", "name", "origin"]]
    for run in [*RUNS, *selections, *orders, "train --top 3"]:
        yield f"top {run} --interval 10ms --format json"


def without_folder(match):
    """Keeps the part of a path that tells kprof whose code it is."""
    if not Path(os.fsdecode(match[0])).is_dir():
        return match[0]
    standard_library = re.search(rb"/lib/python3\.\d+/.*", match[0])
    return b"/0" + (standard_library[0] if standard_library else b"/")


def anonymous(trace):
    """Returns the used part of a trace, without this machine's name and folders."""
    content = bytearray(used_part(trace))
    for offset, size, kind in records(content):
        if kind == KINDS["string"]:
            (length,) = struct.unpack_from("<I", content, offset + 8)
            text = bytes(content[offset + 12 : offset + 12 + length])
            text = re.sub(rb"(?<!\S)/\S+/", without_folder, text)
            text = b"n1" if text == socket.gethostname().encode() else text
            assert 12 + len(text) < size, f"no room for {text}"
            struct.pack_into(f"<I{size - 12}s", content, offset + 8, len(text), text)
    for folder in ROOT, CACHE, Lab.command.parents[1], trace.parent:
        assert os.fsencode(folder) not in content, f"{trace} still names {folder}"
    return content


def store_run(folder, traces):
    folder.mkdir(parents=True)
    for number, trace in enumerate(traces):
        (folder / f"{number}.kprof").write_bytes(anonymous(trace))


def record_runs(release, lab):
    common = variables(lab) | {
        "TIMED_NVTX": CACHE / "cuda-12/lib/libnvToolsExt.so.1",
        "TINY": library(lab.folder / "tiny"),
        "preload": [lab.library, WRAPPERS / "libkprof-tiny.so"],
    }
    program = [sys.executable, "-SB", outputs.HERE / "workload.py"]
    for run, processes in RUNS.items():
        for arguments, options in processes:
            lab.run(*program, *arguments.split(), KPROF_OUT=run, **common | options)
    for run in [*RUNS, "train-so-far"]:
        store_run(release / run, sorted((lab.folder / run).glob("*.kprof")))
    for run, traces_of in BORROWED_RUNS.items():
        store_run(release / run, traces_of(lab))


def record(release):
    with tempfile.TemporaryDirectory() as scratch:
        record_runs(release, Lab(Path(scratch).resolve()))
    (release / "saved").mkdir()
    for name, arguments in SAVED.items():
        done = outputs.run_kprof(release, ["report", *arguments.split(), "--format", "json"])
        assert done.returncode == 0, done.stderr
        (release / "saved" / name).write_bytes(done.stdout)
    every = commands(group_keys(release))
    outputs.store(release, {command: outputs.result_of(release, command) for command in every})


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
