"""Where traces go, which processes make up a run, and the settings."""

import sys

import pytest

WORK = ("kernels", "work", 3)


def closing_lines(run):
    return [line for line in run.stderr.splitlines() if line.startswith("kprof: ")]


def test_one_line_says_where_the_trace_is(lab):
    run = lab.run(*WORK)
    assert run.folder.parent == lab.folder / "kprof-out"
    assert run.stdout == ""
    assert run.stderr.splitlines() == closing_lines(run)
    (line,) = closing_lines(run)
    assert run.folder.name in line


@pytest.mark.parametrize(
    "command", [("true",), ("runtime_13", "only_register"), ("loader", "asks", "cuLaunchKernel")]
)
def test_no_file_and_no_word_without_cuda(lab, command):
    run = lab.run(*command)
    assert run.stderr == ""
    assert list(lab.folder.iterdir()) == []


def test_no_file_without_a_device(lab):
    lab.run("processes", "finds_no_device", CUDA_VISIBLE_DEVICES="")
    assert list(lab.folder.iterdir()) == []


def test_each_run_has_its_own_folder_and_the_newest_is_reported(lab):
    runs = [lab.run("kernels", "work", count) for count in (1, 2, 4)]
    assert len({run.folder for run in runs}) == 3
    assert lab.report()["totals"]["launches"] == 4
    assert lab.report(runs[0].folder, runs[1].traces[0])["totals"]["launches"] == 3


def test_writing_to_an_old_run_does_not_make_it_the_newest(lab):
    old, _ = (lab.run("kernels", "work", count) for count in (1, 2))
    old.folder.rename(old.folder.with_name("zzz")).joinpath("notes.txt").touch()
    assert lab.report()["totals"]["launches"] == 2


def test_traces_among_the_runs_are_pointed_out(lab):
    lab.run("kernels", "work", 1)
    assert "holds traces itself" not in lab.kprof("report").stderr
    lab.run("kernels", "work", 2, KPROF_OUT="kprof-out")
    assert "holds traces itself" in lab.kprof("report").stderr


def test_forked_workers_share_a_run(lab):
    run = lab.run("processes", "workers")
    assert run.launches == run.executed == {"work": 6}
    assert run.endings == 3 * ["exit"]
    assert sorted(run.by("process").values()) == [1, 2, 3]
    assert len(closing_lines(run)) == 1


def test_commands_of_a_script_share_a_run(lab):
    run = lab.run("sh", "-c", "kernels a 1; mkdir below; cd below; kernels b 2; true")
    assert run.launches == {"a": 1, "b": 2}
    pids = {process["command"]: process["pid"] for process in run.report["processes"]}
    a, b = pids["kernels a 1"], pids["kernels b 2"]
    assert run.by("process") == {f"{a} kernels a 1": 1, f"{b} kernels b 2": 2}
    assert run.by("stream") == {f"pid {a} default": 1, f"pid {b} default": 2}
    assert run.by("thread") == {f"pid {a} {a} kernels": 1, f"pid {b} {b} kernels": 2}
    assert len(closing_lines(run)) == 1


def test_commands_of_an_interactive_shell_do_not(lab):
    run = lab.run(
        "bash",
        "--norc",
        "-i",
        stdin="kernels a 1\nkernels b 2\n",
        popen={"start_new_session": True},
    )
    assert len(run.folders) == 2


def test_forked_child_repeats_no_count(lab):
    run = lab.run("processes", "forks", 5, STANDIN_SURVIVE_FORK=1)
    assert run.launches == run.executed == {"work": 115}
    assert sorted(run.by("process").values()) == [5, 110]
    assert run.totals["loads"] == 1
    assert len(closing_lines(run)) == 1


def test_forked_child_that_launches_nothing_leaves_no_trace(lab):
    run = lab.run("processes", "forks", 0)
    assert run.launches == {"work": 110}
    assert len(run.traces) == 1


def test_fork_while_another_thread_records(lab):
    lab.skip_under_asan("ASan's allocator can deadlock in the child of a threaded fork")
    run = lab.run("processes", "forks_while_busy", STANDIN_SURVIVE_FORK=1)
    assert run.launches == run.executed == {"work": 21, "busy": 20_000}


def test_vfork_child_does_not_end_its_parent(lab):
    run = lab.run("processes", "vforks_then_dies", status=-9)
    assert run.endings == ["cut short"]
    assert run.stderr == ""


def test_exec_keeps_both_traces_of_one_pid(lab):
    run = lab.run("processes", "execs", lab.programs / "kernels", "after_exec", 4)
    assert run.launches == run.executed == {"before_exec": 3, "after_exec": 4}
    assert len(run.traces) == 2
    assert len(closing_lines(run)) == 1


@pytest.mark.parametrize(
    ("job", "rank_variable"),
    [
        ({"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}, "SLURM_PROCID"),
        ({"PMIX_NAMESPACE": "prterun-node/1@1"}, "PMIX_RANK"),
        ({"TORCHELASTIC_RUN_ID": "train"}, "RANK"),
    ],
)
def test_ranks_meet(lab, job, rank_variable):
    ranks = [lab.run(*WORK, **job, **{rank_variable: rank}) for rank in range(3)]
    assert len({rank.folder for rank in ranks}) == 1
    assert sorted(process["rank"] for process in ranks[0].report["processes"]) == [0, 1, 2]
    assert sum(len(closing_lines(rank)) for rank in ranks) == 1


def test_torchruns_default_id_joins_nothing(lab):
    first, second = (lab.run(*WORK, TORCHELASTIC_RUN_ID="none") for _ in range(2))
    assert first.folder != second.folder


def test_two_runs_in_one_folder_are_kept_and_pointed_out(lab):
    first = lab.run(*WORK, KPROF_OUT="deep/er")
    assert first.folder == lab.folder / "deep/er"
    assert not any("runs" in note for note in first.report["notes"])
    second = lab.run(*WORK, KPROF_OUT="deep/er")
    assert second.launches == {"work": 6}
    assert any("runs" in note for note in second.report["notes"])


def test_quiet(lab):
    run = lab.run(*WORK, KPROF_QUIET=1)
    assert run.stderr == ""
    assert run.launches == {"work": 3}


def test_disabled(lab):
    run = lab.run("runtime_13", "every_form", KPROF_DISABLE=1)
    assert sum(run.executed.values()) == 12
    assert run.stderr == ""
    assert list(lab.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("KPROF_MAX_MB", "lots"),
        ("KPROF_MAX_MB", "0"),
        ("KPROF_NAMES", "brief"),
        ("KPROF_DISABLE", "2"),
    ],
)
def test_bad_setting(lab, variable, value):
    run = lab.run(*WORK, **{variable: value})
    assert f"{variable}={value}" in run.stderr
    assert run.launches == {"work": 3}

    refused = lab.kprof("run", "--", *WORK, status=2, **{variable: value})
    assert variable in refused.stderr
    assert refused.executed == {}


@pytest.mark.parametrize("ending", ["sys.exit(3)", "os._exit(3)", "sys.exit(0)"])
def test_an_error_status_is_pointed_out_to_a_gate(lab, ending):
    script = f"import ctypes, os, sys; ctypes.CDLL('libcuda.so.1').cuInit(0); {ending}"
    failed = "3" in ending
    whole = lab.run(*WORK)
    run = lab.run(sys.executable, "-c", script, status=3 * failed)
    gate = lab.kprof("diff", whole.folder, run.folder, "--fail-on", "launches=0%")
    assert ("exited with an error status" in " ".join(gate.stdout.split())) == failed
