"""NCCL's collectives: their totals by communicator, and the ranks that are behind."""

import json
import os
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from pathlib import Path

import pytest
from calls_lab import toolkit
from collective_lab import job
from export_lab import CACHE
from time_lab import cells, program

STEPS = """
    comm = communicator(0xabc, rank, 3)
    for step in range(4 if rank == 1 else 5):
        all_reduce(comm, 1024)
"""


def totals(lab, *options):
    rows = lab.report("job", *options)["collectives"]
    return {(row["communicator"], row["name"]): (row["count"], row["bytes"]) for row in rows}


def lags(lab):
    with lab.start(lab.command, "why", "--format", "json", "job", preload=[]) as why:
        return json.loads(why.communicate()[0])["lags"]


def sides(lag):
    return tuple([process["rank"] for process in lag[side]] for side in ("behind", "ahead"))


def test_totals_add_up_the_ranks(lab):
    job(
        lab,
        """
        comm = communicator(2**64 - 2, rank, 3)
        all_reduce(comm, 1024); all_reduce(comm, 1024); broadcast(comm, 8)
        if rank < 2:
            (recv if rank else send)(comm, 100)
        destroy(comm)
        """,
    )
    comm = "0xfffffffffffffffe"
    assert totals(lab) == {
        (comm, "ncclAllReduce"): (6, 6144),
        (comm, "ncclSend"): (1, 100),
        (comm, "ncclRecv"): (1, 100),
        (comm, "ncclBroadcast"): (3, 24),
    }
    assert f"6 6.0 KiB 3 {comm} ncclAllReduce" in cells(lab.kprof("report", "job").stdout)
    assert lags(lab) == []


def test_the_rank_that_is_behind(lab):
    before = time.time_ns()
    job(lab, STEPS)
    (lag,) = lags(lab)
    assert sides(lag) == ([1], [0, 2])
    assert (lag["communicator"], lag["size"], lag["issued"]) == ("0xabc", 3, 4)
    assert (lag["name"], lag["bytes"], lag["line"]) == ("ncclAllReduce", 1024, "main.py:5")
    assert before < lag["since_ns"] < lag["latest_ns"] < time.time_ns()
    assert not (lag["mismatch"] or lag["ended"] or lag["level"])


@pytest.mark.parametrize("size", [8, 1024], ids=["by bytes", "by line"])
def test_where_a_rank_skipped_one(lab, size):
    job(
        lab,
        f"""
        comm = communicator(7, rank, 3)
        for step in range(100):
            if (rank, step) != (2, 90):
                all_reduce(comm, {size})
            all_reduce(comm, 1024)
        destroy(comm, "ncclCommAbort")
        """,
    )
    (lag,) = lags(lab)
    assert sides(lag) == ([2], [0, 1]) and lag["ended"]
    assert lag["mismatch"] == {
        "number": 180,
        "behind": {"name": "ncclAllReduce", "bytes": 1024, "line": "main.py:7"},
        "ahead": {"name": "ncclAllReduce", "bytes": size, "line": "main.py:6"},
        "skipped": True,
    }


def test_equal_counts_that_end_in_different_collectives(lab):
    job(lab, "comm = communicator(7, rank, 3); (all_reduce if rank else all_gather)(comm, 8)")
    (lag,) = lags(lab)
    assert sides(lag) == ([0], [1, 2]) and lag["level"]
    assert (lag["issued"], lag["name"]) == (0, "ncclAllReduce")
    assert lag["mismatch"]["behind"]["name"] == "ncclAllGather"


def test_ranks_too_far_ahead_to_remember(lab):
    job(lab, STEPS.replace("4 if", "0 if").replace("else 5", "else 500"))
    (lag,) = lags(lab)
    assert (lag["issued"], lag["most_issued"], lag["name"]) == (0, 500, None)
    assert lag["since_ns"]


HEALTHY = {
    "different lines": """
        comm = communicator(7, rank, 3)
        if rank:
            broadcast(comm, 8)
        else:
            broadcast(comm, 8)
    """,
    "a pause": """
        comm = communicator(7, rank, 3)
        rank or kprof.pause()
        all_reduce(comm, 8)
    """,
    "two ranks in a process, created in a group": """
        for device in range(1 if rank else 2):
            communicator(0, rank + device, 4, device)
        for device in range(1 if rank else 2):
            all_reduce(7, 8)
    """,
    "ncclCommInitAll": """
        communicator(7, 0, 1 + rank, call="ncclCommInitAll")
        for device in range(1 + rank):
            all_reduce(7, 8)
    """,
    "an id that comes again": """
        for steps in (1, 2):
            comm = communicator(7, rank, 3)
            for step in range(steps):
                all_reduce(comm, 8)
            destroy(comm)
    """,
    "no ids": "for step in range(rank + 1): nccl.fake_old_transfer(b'ncclAllReduce', 8)",
}


@pytest.mark.parametrize("case", HEALTHY)
def test_no_false_lag(lab, case):
    job(lab, HEALTHY[case])
    assert totals(lab) and lags(lab) == []


def test_a_missing_rank_is_not_behind(lab):
    job(lab, STEPS, ranks=[0, 2])
    assert lags(lab) == []


def test_runs_with_the_same_id_stay_apart(lab):
    for steps in (2, 3):
        job(lab, STEPS.replace("4 if", f"{steps} if").replace("else 5", f"else {steps}"))
    assert lags(lab) == []


def test_a_split_does_not_take_its_parents_size(lab):
    job(lab, "all_reduce(communicator(7, rank, 8, call='ncclCommSplit'), 8)")
    assert [row["size"] for row in lab.report("job")["collectives"]] == [None]


def test_old_and_short_payloads(lab):
    body = """
        nccl.fake_old_transfer(b"ncclBroadcast", 64)
        nccl.fake_cut_transfer(b"ncclAllReduce", 7, 8, 1)
    """
    job(lab, body, ranks=[0])
    assert totals(lab) == {(None, "ncclBroadcast"): (1, 64)}


def test_pause_phase_last_and_since(lab):
    body = """
        import subprocess, time
        comm = communicator(7, 0, 1)
        kprof.pause(); all_reduce(comm, 1); kprof.resume()
        kprof.phase("train"); all_reduce(comm, 10); work("a")
        command = [os.environ["COMMAND"], "report", "--format", "json", "job"]
        Path("early.json").write_bytes(subprocess.check_output(command, env={}))
        time.sleep(3)
        all_reduce(comm, 100)
    """
    job(lab, body, ranks=[0], COMMAND=lab.command)
    key = "0x7", "ncclAllReduce"
    assert totals(lab) == {key: (2, 110)}
    assert totals(lab, "--since", "early.json") == totals(lab, "--last", "1s") == {key: (1, 100)}
    assert totals(lab, "--phase", "train") == {}


def test_endless_communicators_leave_the_trace_small(lab):
    body = """
        for number in range(10, 30_000):
            all_reduce(communicator(number, rank, 2), 1); destroy(number)
        comm = communicator(7, rank, 2)
        for step in range(5000 + rank):
            all_reduce(comm, 1)
    """
    job(lab, body, ranks=[0, 1])
    assert all(trace.stat().st_size < 4 << 20 for trace in lab.folder.glob("job/*.kprof"))
    assert sum(count for count, _ in totals(lab).values()) == 2 * 29_990 + 10_001
    assert [(lag["communicator"], lag["issued"]) for lag in lags(lab)] == [("0x7", 5000)]


def test_a_forked_child_repeats_nothing(lab):
    body = """
        all_reduce(communicator(7, 0, 1), 8)
        if os.fork():
            os.wait()
        else:
            all_reduce(communicator(8, 0, 1), 16)
    """
    job(lab, body, ranks=[0])
    assert totals(lab) == {("0x7", "ncclAllReduce"): (1, 8), ("0x8", "ncclAllReduce"): (1, 16)}


# NCCL reads the id before it finds that this is no communicator, and then returns an error.
REAL = """
    nccl = ctypes.CDLL(os.environ["NCCL"])
    comm = (c_uint64 * 2**20)(*[2**64 - 1] * 2**20)
    ten, floats = c_size_t(10), 7
    for each in (None, comm):
        nccl.ncclAllReduce(None, None, ten, floats, 0, each, None)
    nccl.ncclAllGather(None, None, ten, floats, comm, None)
    nccl.ncclReduceScatter(None, None, ten, floats, 0, comm, None)
    nccl.ncclBcast(None, ten, floats, 0, comm, None)
    nccl.ncclSend(None, ten, floats, 0, comm, None)
    if os.environ["RANK"] == "0":
        nccl.ncclReduce(None, None, ten, floats, 0, 0, comm, None)
    nccl.ncclCommDestroy(comm)
"""


@pytest.fixture
def real_nccl():
    folders = Path(toolkit()), CACHE / "libraries-13"
    found = (path for folder in folders for path in folder.glob("lib*/libnccl.so.2"))
    return next(found, None) or pytest.skip("no NCCL: scripts/setup fetches one")


def test_real_nccl(lab, real_nccl):
    for rank in (0, 1):
        program(
            lab,
            "enter_context()" + textwrap.dedent(REAL),
            NCCL=real_nccl,
            RANK=rank,
            KPROF_OUT="job",
        )
    comm = "0xffffffffffffffff"
    names = "AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Send"
    assert totals(lab) == {(comm, f"nccl{name}"): (2, 80) for name in names} | {
        (comm, "ncclReduce"): (1, 40),
        (None, "ncclAllReduce"): (2, 80),
    }
    (lag,) = lags(lab)
    assert sides(lag) == ([1], [0]) and lag["ended"]
    assert (lag["issued"], lag["name"], lag["line"]) == (4, "ncclReduce", "main.py:13")


def test_real_nccl_under_real_nsys(lab, real_nccl):
    nsys = os.environ.get("KPROF_NSYS") or pytest.skip("KPROF_NSYS does not name an nsys")
    lab.skip_under_asan("nsys is only run on the plain build")
    (lab.folder / "main.py").write_text(
        "import ctypes, os; from ctypes import *" + textwrap.dedent(REAL)
    )
    variables = f"LD_PRELOAD={lab.library},KPROF_OUT=job,RANK=0,NCCL={real_nccl}"
    options = "-t", "nvtx", "-s", "none", "--cpuctxsw", "none", "-o", "profile", "-e", variables

    def call(*command):
        subprocess.run(command, cwd=lab.folder, check=True, timeout=300)

    call(nsys, "profile", *options, sys.executable, "-SB", "main.py")
    assert totals(lab)["0xffffffffffffffff", "ncclReduce"] == (1, 40)
    if not (lab.folder / "profile.nsys-rep").exists():
        importer = next(Path(nsys).resolve().parents[1].glob("*/QdstrmImporter"))
        call(importer, "-i", "profile.qdstrm", "-o", "profile.nsys-rep")
    call(nsys, "export", "-t", "sqlite", "--include-json", "true", "profile.nsys-rep")
    with closing(sqlite3.connect(lab.folder / "profile.sqlite")) as database:
        payloads = [text or "" for (text,) in database.execute("SELECT jsonText FROM NVTX_EVENTS")]
    assert sum("Message size" in text for text in payloads) == 7
