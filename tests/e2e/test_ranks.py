"""Jobs of many processes, under the real mpirun and torchrun."""

import json
import os
import shutil
import socket
import sys

import pytest
from export_lab import CACHE, installed
from guest_lab import LINKED

# Rank 2 does more. Each rank sees one device, and calls it 0.
RANK = """
    rank=${RANK:-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}}}
    export CUDA_VISIBLE_DEVICES=$((rank % 2))
    [ $rank != 2 ] || exec kernels step 10 retry 3
    exec kernels step 10
"""


def uuid(device):
    return "GPU-" + "-".join(f"a{device}" * size for size in (4, 2, 2, 2, 6))


def each_rank(lab, way):
    """What the launcher starts, and the options that put kprof around the launcher."""
    worker = ["sh", "-c", RANK]
    if way == "run inside":
        return [lab.command, "run", "--", *worker]
    if way == "preload inside":
        return ["env", f"LD_PRELOAD={lab.environment()['LD_PRELOAD']}", *worker]
    return worker


def start(lab, way, launcher, **options):
    options |= {"STANDIN_TALLY": None}
    command = [*launcher, *each_rank(lab, way)]
    if way == "run outside":
        return lab.kprof("run", "--", *command, **options)
    return (lab.run if way == "preload outside" else lab.bare)(*command, **options)


def check_job(lab, run):
    report = lab.report(run.folder, "--by", "rank")
    assert run.by("rank") == {"0": 10, "1": 10, "2": 13, "3": 10}
    assert [(rank["rank"], rank["differs"]) for rank in report["ranks"]] == [
        (number, number == 2) for number in range(4)
    ]
    for process in report["processes"]:
        assert process["host"] == os.uname().nodename
        assert process["devices"] == [uuid(process["rank"] % 2)]
    assert run.by("device") == {uuid(0): 23, uuid(1): 20}
    assert run.stderr.count("kprof: trace in") == 1
    assert not any("runs" in note for note in report["notes"])


WAYS = ["run outside", "preload outside", "run inside", "preload inside"]


@pytest.mark.parametrize("way", WAYS)
def test_mpirun(lab, way):
    lab.skip_under_asan("mpirun is only run on the plain build")
    if not shutil.which("mpirun"):
        pytest.skip("no mpirun: scripts/setup installs it")
    options = ["--allow-run-as-root", "--oversubscribe", "--host", "localhost:4", "-n", 4]
    check_job(lab, start(lab, way, ["mpirun", *options]))


# What a rank sees of hydra_pmi_proxy: its arguments, and a socket that it made.
HYDRA_PROXY = """
import os, socket, subprocess, sys
for rank in "3210":
    _, theirs = socket.socketpair()
    variables = {"PMI_FD": str(theirs.fileno()), "PMI_RANK": rank}
    subprocess.run(sys.argv[3:], env=os.environ | variables, pass_fds=[theirs.fileno()], check=True)
"""


@pytest.mark.parametrize("way", ["run inside", "preload inside"])
def test_the_proxy_of_mpich(lab, way):
    for port in (4001, 4002):
        proxy = [sys.executable, "-c", HYDRA_PROXY, "--control-port", f"head:{port}"]
        run = start(lab, way, proxy)
        assert run.folder.name == f"mpich-head_{port}"
        check_job(lab, run)


def test_commands_in_a_shell_of_srun_with_pmix_are_runs_of_their_own(lab):
    step = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 1}
    for namespace, runs in (("slurm.pmix.7.0", 2), ("prterun-node-9@1", 1)):
        folders = {
            lab.run("kernels", "a", 1, PMIX_NAMESPACE=namespace, **step).folder for _ in "12"
        }
        assert len(folders) == runs


def torchrun(lab, *options):
    lab.skip_under_asan("torchrun is only run on the plain build")
    python = installed(CACHE / "torch/bin/python")
    return [
        python,
        "-m",
        "torch.distributed.run",
        "--local-addr=127.0.0.1",
        *options,
        "--no-python",
    ]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize("way", ["run outside", "preload inside"])
def test_torchrun_with_no_id(lab, way):
    launcher = torchrun(
        lab, "--nproc-per-node=4", "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    )
    check_job(lab, start(lab, way, launcher))


def test_torchrun_on_two_nodes(lab):
    job = [
        "--nnodes=2",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    first = torchrun(lab, *job, "--node-rank=0", "--rdzv-id", "night 7")
    second = torchrun(lab, *job, "--node-rank=1", "--rdzv_id=night 7")
    with lab.start(*first, *each_rank(lab, "outside")) as other:
        try:
            run = start(lab, "run outside", second)
            assert other.wait(60) == 0
        finally:
            other.kill()
    assert run.folder.name == "torchrun-night_7"
    check_job(lab, run)


def test_the_variables_of_srun(lab):
    job = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 4}
    runs = [lab.run("sh", "-c", RANK, SLURM_PROCID=rank, **job) for rank in (3, 2, 1, 0)]
    check_job(lab, runs[-1])


def job_of(lab, *ranks):
    for number, work in enumerate(ranks):
        lab.run("kernels", *work.split(), RANK=number, KPROF_OUT="job")
    return " ".join(lab.kprof("report", "job", "--by", "rank").stdout.split())


def test_the_rank_that_differs_is_named_though_its_total_does_not(lab):
    text = job_of(lab, "a 5 b 5", "a 5 b 5", "a 5 b 5", "a 5 c 5")
    assert (
        f"Rank 3 differs from the median rank (it ran on {os.uname().nodename}, {uuid(0)})" in text
    )
    assert "0 launches of b against 5" in text and "5 launches of c against 0" in text
    odd = lab.report("job", "--by", "rank")["ranks"][3]
    assert (odd["more"], odd["fewer"], odd["differing_kernels"]) == (5, 5, 2)
    assert not any(
        r["differs"] for r in lab.report("job", "--by", "rank", "--filter", "a")["ranks"]
    )


@pytest.mark.parametrize(
    ("ranks", "said"),
    [
        (["a 2"] * 3, "All 3 ranks launched the same kernels as often."),
        (["a 9", "a 2", "a 2"], "Rank 0 differs"),
        (["a 9", "a 2"], "Rank 1 differs from rank 0"),
        (["a 2", "a 9"], "Rank 1 differs from rank 0"),
        ([f"a {n}" for n in (10, 11, 12, 500, 13, 14, 15)], "Rank 3 differs"),
    ],
)
def test_what_is_usual(lab, ranks, said):
    text = job_of(lab, *ranks)
    if len(ranks) > 3:
        assert text.index(said) == text.index("Rank ")
        assert "3 more of the 7 ranks differ" in text
    else:
        assert said in text and text.count("differs") <= 1


@pytest.mark.parametrize(
    ("ranks", "said"),
    [([0, 1, 3], ["Rank 2 has"]), ([1, 4], ["Rank 0 and 2 more have"]), ([0, 1], []), ([5], [])],
)
def test_a_rank_with_no_trace_is_named(lab, ranks, said):
    for number in ranks:
        lab.run("kernels", "a", 1, RANK=number, KPROF_OUT="job")
    notes = lab.report("job", "--by", "rank")["notes"]
    assert [note.split(" no trace")[0] for note in notes if "no trace" in note] == said


def test_a_ranks_processes_add_up(lab):
    lab.run("kernels", "a", 1, RANK=0, KPROF_OUT="job")
    lab.run("kernels", "a", 3, RANK=1, KPROF_OUT="job")
    lab.run("kernels", "a", 2, RANK=0, KPROF_OUT="job")
    done = lab.kprof("report", "job", "--by", "rank", "--format", "csv")
    assert "All 2 ranks" in done.stderr and len(done.stdout.splitlines()) == 3
    assert json.dumps(lab.report("job")).count(uuid(0)) == 3


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize("visible", ["0", "1"], ids=["same GPU", "other GPU"])
def test_an_idle_process_changes_no_device_in_a_diff(lab, saved, visible):
    alone = lab.run("kernels", "a", 5).folder
    sides = [
        alone,
        lab.run("sh", "-c", "kernels; kernels a 5", CUDA_VISIBLE_DEVICES=visible).folder,
    ]
    if saved:
        for i, side in enumerate(sides):
            sides[i] = lab.folder / f"{i}.json"
            sides[i].write_text(json.dumps(lab.report(side, "--by", "device")))
    for pair in sides, sides[::-1]:
        diff = lab.kprof("diff", "--by", "device", "--format", "json", *pair)
        assert json.loads(diff.stdout)["groups"] == []


@pytest.mark.parametrize(
    "outer",
    [
        "SLURM_PROCID=0 NODE_RANK=$node",
        "SLURM_PROCID=$node GROUP_RANK=$node LOCAL_WORLD_SIZE=3",
        "SLURM_PROCID=$node SLURM_LOCALID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=2",
    ],
)
def test_ranks_from_the_local_rank_and_the_node(lab, outer):
    worker = f"{outer} LOCAL_RANK=$i kernels a $((1 + 3 * node + i))"
    script = f"for node in 1 0; do for i in 0 1 2; do {worker}; done; done"
    run = lab.run("sh", "-c", script, WORLD_SIZE=6)
    assert run.by("rank") == {str(rank): rank + 1 for rank in range(6)}
    assert not any("WORLD_SIZE" in note for note in run.report["notes"])


def test_a_launcher_that_started_every_rank_has_priority(lab):
    job = {"SLURM_PROCID": 2, "SLURM_STEP_NUM_TASKS": 4, "WORLD_SIZE": 4}
    run = lab.run("kernels", "a", 1, LOCAL_RANK=1, NODE_RANK=0, **job)
    assert run.by("rank") == {"2": 1}
    assert any("4 ranks (WORLD_SIZE), and only 1" in note for note in run.report["notes"])


@pytest.mark.parametrize("way", ['setenv("LOCAL_RANK", "3", 1)', 'putenv("RANK=3")'])
def test_a_rank_that_is_set_late_survives_a_kill(lab, build, libcuda, way):
    main = f"int main(void) {{ launch(); {way}; launch(); kill(getpid(), 9); }}"
    run = lab.run(build("app", LINKED + main, libcuda), status=-9, SLURM_PROCID=0)
    assert run.by("rank") == {"3": 2}
