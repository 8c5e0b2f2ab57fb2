"""`kprof run`: the program's output, status and signals pass through, and the census follows."""

import signal

import pytest


def test_census_goes_to_stderr(lab):
    run = lab.kprof("run", "--", "processes", "waits")
    assert run.stdout == "ready\n"
    assert run.launches == run.executed == {"work": 7}
    assert any("work" in line.split() and "7" in line.split() for line in run.stderr.splitlines())
    assert run.stderr.count(run.folder.name) == 1


def test_input_and_arguments_pass_through(lab):
    run = lab.kprof("run", "sh", "-c", 'cat; echo "$@"', "sh", "--quiet", "-o", stdin="input\n")
    assert run.stdout == "input\n--quiet -o\n"


def test_program_without_cuda(lab):
    run = lab.kprof("run", "--", "true")
    assert run.stderr != ""
    assert list(lab.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("how", "status"), [("exit", 7), ("kill", -signal.SIGKILL), ("abort", -signal.SIGABRT)]
)
def test_status_passes_through(lab, how, status):
    run = lab.kprof("run", "--", "processes", "ends", how, status=status)
    assert run.launches == {"work": 1010}
    assert "work" in run.stderr


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1", "XCPU", "PWR", "VTALRM", "PIPE"])
def test_signals_reach_the_program(lab, name):
    number = signal.Signals[f"SIG{name}"]
    defaults = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with lab.start(
        lab.command, "run", "--", "processes", "waits", preload=[], popen=defaults
    ) as kprof:
        assert kprof.stdout.readline() == "ready\n"
        kprof.send_signal(number)
        assert kprof.wait(timeout=60) == -number
        assert "work" in kprof.stderr.read()
    assert lab.report()["processes"][0]["ended"] == "cut short"


def test_program_starts_with_the_signal_state_it_would_have_had(lab):
    command = ("processes", "leaves_no_mark")
    assert lab.kprof("run", "--", *command).stdout == lab.bare(*command).stdout


def test_missing_program(lab):
    assert "no-such-program" in lab.kprof("run", "--", "no-such-program", status=127).stderr


def test_folder_and_quiet(lab):
    run = lab.kprof("run", "-o", "here", "--quiet", "--", "kernels", "work", 3)
    assert run.folder == lab.folder / "here"
    assert run.launches == {"work": 3}
    assert run.stderr == ""


def test_flag_beats_variable(lab):
    run = lab.kprof("run", "-o", "flag", "--", "kernels", "work", 3, KPROF_OUT="variable")
    assert run.folder == lab.folder / "flag"


def test_other_preloads_stay(lab):
    command = (lab.command, "run", "--", "kernels", "work", 2)
    run = lab.run(*command, preload=[lab.programs / "liblaunch_shim.so"])
    assert run.stdout == 2 * "shim\n"
    assert run.launches == run.executed == {"work": 2}


def test_preload_of_a_removed_installation_is_no_reason_to_leave_ours_out(lab):
    command = (lab.command, "run", "--", "kernels", "work", 2)
    assert lab.run(*command, preload=["/gone/libkprof.so"]).launches == {"work": 2}


def test_preload_that_is_already_there_counts_once(lab):
    run = lab.run(lab.command, "run", "--", "kernels", "work", 2)
    assert run.launches == {"work": 2}


@pytest.mark.parametrize(
    "arguments",
    [[], ["--"], ["--max-mb", "0", "true"], ["--names", "brief", "true"], ["--nonsense", "true"]],
)
def test_wrong_call(lab, arguments):
    run = lab.kprof("run", *arguments, status=2)
    assert run.stderr != ""
    assert run.stdout == ""


def test_an_unwritable_working_folder_points_to_the_option(lab):
    (lab.folder / "kprof-out").touch()
    assert "choose another folder with -o DIR" in lab.kprof("run", "--", "true", status=2).stderr
