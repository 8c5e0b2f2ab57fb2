"""A cut or scrambled trace gives what is whole with a note, or a refusal that names the file."""

import gzip
import json
import os
import random
import re
import shutil
import struct
import subprocess
from types import SimpleNamespace

import pytest
from conftest import TIMEOUT, Lab
from frameworks_lab import EVERYTHING, hooked
from rich_lab import (
    HEADER_SIZE,
    KINDS,
    USED_AT,
    records,
    rich_trace,
    sampled_trace,
    troubled_trace,
    used_of,
    without_folders,
)

KEYS = ["origin", "built", "library", "range", "function", "line", "stack", "call", "shape"]
KEYS += ["stream", "thread", "device", "process", "rank", "phase", "op"]
EXPORTS = ["html", "perfetto", "folded", "pprof", "sqlite", "openmetrics"]
COMMANDS = [
    ["report"],
    ["report", "--format", "json"],
    ["jit"],
    ["top", "--format", "json"],
    *(["export", "--to", kind, "-o", "exported"] for kind in EXPORTS),
]


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("rich").resolve())
    path = rich_trace(lab)
    # Reading debug information for each report would take most of the time.
    with path.open("r+b") as file:
        file.write(without_folders(path))
    return SimpleNamespace(path=path, content=path.read_bytes(), report=lab.report(path))


@pytest.fixture(scope="module")
def contents(rich, tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("sampled").resolve())
    others = (without_folders(sampled_trace(lab, overflows)) for overflows in (False, True))
    paths = troubled_trace(lab), hooked(lab, EVERYTHING).traces[0]
    return [rich.content, *others, *map(without_folders, paths)]


def attempt(lab, content, *words):
    """The command's result for a trace with that content, whatever its exit status."""
    (lab.folder / "bad.kprof").write_bytes(content)
    done = subprocess.run(
        [lab.command, *words, "bad.kprof"],
        cwd=lab.folder,
        env=lab.environment(preload=[], ASAN_OPTIONS=None),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )
    refused = done.returncode == 2 and (
        re.search("^kprof: bad.kprof: ", done.stderr, re.M)
        or re.search("no history|no ledger", done.stderr)
    )
    assert done.returncode == 0 or refused, done.stderr
    return done


def launches_of(report):
    return {row["symbol"]: row["launches"] for row in report["kernels"]}


def test_the_traces_have_every_kind_of_record(contents):
    found = {kind for content in contents for _, _, kind in records(content)}
    assert [name for name, kind in KINDS.items() if kind not in found] == []


def test_a_trace_without_its_zero_tail_reads_whole(lab, rich):
    for content in rich.content.rstrip(b"\0"), rich.content[: used_of(rich.content)]:
        assert len(content) < len(rich.content)
        assert json.loads(attempt(lab, content, "report", "--format", "json").stdout) == rich.report


def test_a_cut_keeps_what_is_whole_and_names_the_file(lab, rich):
    """tests/unit/core tries every byte; here the command reads a sample."""
    pick = random.Random(1)
    whole, before = launches_of(rich.report), {}
    used = used_of(rich.content)
    for size in [
        0,
        5,
        HEADER_SIZE - 1,
        *sorted(pick.sample(range(HEADER_SIZE, used), 50)),
        used - 1,
    ]:
        done = attempt(lab, rich.content[:size], "report", "--format", "json")
        if done.returncode:
            assert not before
            continue
        report = json.loads(done.stdout)
        assert any(note.startswith("bad.kprof is cut off") for note in report["notes"])
        now = launches_of(report)
        assert all(before.get(name, 0) <= now.get(name, 0) <= whole[name] for name in whole)
        assert now.keys() <= whole.keys()
        before = now
    assert sum(before.values()) > sum(whole.values()) / 2


@pytest.mark.parametrize(("seed", "trace"), enumerate([0, 0, 0, 1, 1, 2, 3, 3]))
def test_scrambles_give_a_result_or_a_refusal(lab, contents, seed, trace):
    pick = random.Random(seed)
    listed = list(records(contents[trace]))
    over_time = [["history"], ["report", "--last=1s", "--by=line"], ["history", "--format=json"]]
    trouble = [["why"], ["why", "--format=json"], ["memory"], ["memory", "--format=json"]]
    commands = [*COMMANDS, *over_time, *trouble, *(["report", "--by", key] for key in KEYS)]
    read = 0
    for words in 2 * commands:
        content = bytearray(contents[trace])
        for offset, size, _ in pick.sample(listed, pick.randint(1, 20)):
            # Refs and small numbers get further than noise.
            value = pick.choice([pick.choice(listed)[0] // 8, pick.randrange(28), 2**32 - 1])
            struct.pack_into("<I", content, offset + pick.randrange(4, min(size, 96), 4), value)
        read += attempt(lab, content, *words).returncode == 0
    assert read > len(commands)


def spoil(path, how, content):
    if how == "dangling":
        path.symlink_to(path.parent / "elsewhere/trace.kprof")
    elif how == "folder":
        path.mkdir()
    elif how == "pipe":
        os.mkfifo(path)
    else:
        newer = content[:8] + struct.pack("<I", 2) + content[12:]
        path.write_bytes({"text": 20 * b"no trace\n", "cut": content[:140], "newer": newer}[how])


CAUSES = {
    "dangling": "still on the disk of its own node; run `kprof collect` there to move it",
    "folder": "not a regular file",
    "pipe": "not a regular file",
    "text": "not a kprof trace",
    "cut": "before its first record",
    "newer": "upgrade kprof",
}


@pytest.mark.parametrize("words", [*COMMANDS, ["diff", "good"]], ids=" ".join)
def test_bad_traces_hide_no_other(lab, rich, words):
    for name in "good", "mixed":
        (lab.folder / name).mkdir()
        shutil.copy(rich.path, lab.folder / name / "m.kprof")
    for how in CAUSES:
        spoil(lab.folder / f"mixed/{how}.kprof", how, rich.content)
        # `top` gives a new file time to get its header.
        os.utime(lab.folder / f"mixed/{how}.kprof", (0, 0), follow_symlinks=False)

    run = lab.kprof(*words, "mixed")
    said = " ".join((run.stdout + run.stderr).split())
    for how, cause in CAUSES.items():
        assert cause in said.partition(f"mixed/{how}.kprof: ")[2][:130]
    if words[0] == "export":
        exported = (lab.folder / "exported").read_bytes()
        exported = gzip.decompress(exported) if "pprof" in words else exported
        assert b"tiny" in exported or b"axpy" in exported
    elif words[0] == "diff":
        assert f"{rich.report['totals']['launches']}" in run.stdout
    else:
        assert "compiled" in run.stdout


def test_a_dangling_link_alone_is_explained(lab):
    spoil(lab.folder / "a.kprof", "dangling", None)
    stderr = lab.kprof("report", "a.kprof", status=2).stderr
    assert stderr.startswith("kprof: a.kprof: ")
    assert CAUSES["dangling"] in stderr
    assert "No such file" in lab.kprof("report", "b.kprof", status=2).stderr


def test_a_sparse_file_is_read_only_as_far_as_it_has_data(lab, rich):
    """Its one long record would pass for whole if the hole were read."""
    used, claimed = used_of(rich.content), 1 << 30
    content = bytearray(rich.content[:used] + struct.pack("<II", claimed, 1))
    struct.pack_into("<Q", content, USED_AT, used + claimed)
    with (lab.folder / "sparse.kprof").open("wb") as file:
        file.write(content)
        file.truncate(used + claimed)
        if os.lseek(file.fileno(), 0, os.SEEK_HOLE) > 1 << 20:
            pytest.skip("not applicable: this file system shows no holes")
    report = lab.report("sparse.kprof")
    assert launches_of(report) == launches_of(rich.report)
    assert any(note.startswith("sparse.kprof is cut off") for note in report["notes"])
