"""kprof is a guest in someone else's process, which must behave as it does without it."""

import os

import pytest
from guest_lab import HOSTS, in_namespace, unchanged

HOOKED = ["cuLaunchKernel", "cuGetProcAddress_v2", "cudaLaunchKernel", "nvrtcCompileProgram"]
NEAR_MISSES = ["cuLaunchKern", "cuLaunchKernelHelper", "cuLaunchKernel_v9", "cu", "puts"]


def same_without_kprof(lab, *command, others=(), **options):
    """Runs the command with and without kprof, and gives the output, which must be the same."""
    return unchanged(lab, *command, after=others, **options).stdout


def test_rtld_next_starts_after_the_true_caller(lab):
    layers = [lab.programs / "libupper.so", lab.programs / "liblower.so"]
    assert (
        same_without_kprof(lab, "loader", "calls", "descend", layers[0], others=layers)
        == "upper\nlower\n"
    )


def test_rtld_default_includes_the_true_callers_scope(lab):
    assert (
        same_without_kprof(lab, "loader", "calls", "find_self", lab.programs / "libupper.so")
        == "upper\n"
    )


def test_dlopen_follows_the_callers_run_path(lab):
    lab.skip_under_asan("ASan wraps dlopen")
    assert (
        same_without_kprof(lab, "loader", "calls", "open_private", lab.programs / "libupper.so")
        == "upper\n"
    )


@pytest.mark.parametrize("scope", ["default", "next", "libm.so.6"])
def test_probe_for_cuda_fails_where_there_is_none(lab, scope):
    output = same_without_kprof(lab, "loader", "looks_up", scope, *HOOKED)
    assert output.count(" missing, ") == len(HOOKED)
    assert list(lab.folder.iterdir()) == []


@pytest.mark.parametrize("driver", ["", "old", "wsl"])
@pytest.mark.parametrize("library", ["libcuda.so.1", "libcudart.so.12", "libcudart.so.13"])
def test_look_ups_leave_errno_and_dlerror_as_they_were(lab, library, driver):
    only_in_newer = ["__cudaLaunchKernel", "cuModuleEnumerateFunctions"]
    output = same_without_kprof(
        lab, "loader", "looks_up", library, *HOOKED, *NEAR_MISSES, *only_in_newer, driver=driver
    )
    assert " found, " in output


@pytest.mark.parametrize("name", ["cuLaunchKern", "cuLaunchKernelHelper"])
def test_only_whole_names_match(lab, name):
    assert (
        lab.run("loader", "owner", lab.programs / "libnamesake.so", name).stdout
        == "libnamesake.so\n"
    )


def test_local_driver_stays_out_of_the_default_scope(lab):
    same_without_kprof(lab, "loader", "looks_past_local_driver")


def test_plugin_in_a_closed_ones_place_reaches_its_own_runtime(lab):
    plugins = [HOSTS / f"libreplayer_{number}.so" for number in (1, 2, 1)]
    assert same_without_kprof(lab, "loader", "calls_and_closes", "replay", *plugins) == "1\n2\n1\n"


def test_pending_dlerror_survives_the_start_of_a_trace(lab):
    assert len(lab.run("loader", "keeps_pending_error").traces) == 1


@pytest.mark.parametrize("driver", ["", "wsl"])
def test_proc_address_answers_as_the_driver_does(lab, driver):
    names = [
        "cuLaunchKernel",
        "cuLaunchKernel_ptsz",
        "cuLaunchKern",
        "cuLaunchKernelEx",
        "cuGetProcAddress",
        "cuGraphInstantiate",
        "cuGraphExecUpdate",
        "cuStreamBeginCapture",
        "cuCtxCreate",
        "cuDeviceGet",
    ]
    assert len(same_without_kprof(lab, "loader", "asks", *names, driver=driver).splitlines()) == 200


def test_unknown_variant_passes_through_and_is_noted(lab):
    run = lab.run("launches", "unknown_variant", driver="newer")
    assert run.executed == {"work": 1, "unseen": 1}
    assert run.launches == {"work": 1}
    assert not run.report["exact"]
    assert any("cuLaunchKernel" in note for note in run.report["notes"])


def test_known_variant_on_a_newer_driver_is_counted(lab):
    run = lab.run("launches", "unchanged_variant", driver="newer")
    assert run.launches == {"work": 1}
    assert run.report["exact"]


@pytest.mark.parametrize("shim_first", [True, False])
def test_beside_another_interposer(lab, shim_first):
    preload = [lab.library, lab.programs / "liblaunch_shim.so"]
    run = lab.run("kernels", "work", 3, preload=preload[::-1] if shim_first else preload)
    assert run.stdout == 3 * "shim\n"
    assert run.launches == run.executed == {"work": 3}


@pytest.mark.parametrize(
    "command",
    [
        ("runtime_13", "every_form"),
        ("runtime_13", "only_register"),
        ("graphs", "joined"),
        ("launches", "without_context"),
    ],
)
def test_no_initialising_synchronising_or_work_of_our_own(lab, command):
    tool = lab.programs / "libnvtx_tool.so"
    assert lab.run(*command, NVTX_INJECTION64_PATH=tool).tally == lab.bare(*command).tally


def test_calls_before_our_constructor_and_after_our_destructor(lab):
    run = lab.run(
        "kernels", "work", 1, preload=[lab.library, lab.programs / "libearly_and_late.so"]
    )
    assert run.launches == run.executed == {"early": 2, "work": 1, "late": 3}


def test_equal_pids_in_two_containers(lab):
    contained = in_namespace("--pid", "--fork")
    script = '"$@" kernels first 1 && "$@" kernels second 2'
    run = lab.run("sh", "-c", script, "sh", *contained)
    assert run.launches == run.executed == {"first": 1, "second": 2}
    assert [process["pid"] for process in run.report["processes"]] == [1, 1]


def test_program_gets_the_descriptors_it_would_have_had(lab):
    assert same_without_kprof(lab, "processes", "lists_descriptors").split()[:3] == ["0", "1", "2"]


def test_program_that_reuses_our_descriptor_keeps_its_file(lab):
    run = lab.run("processes", "takes_descriptors")
    assert (lab.folder / "mine").read_bytes() == b""
    assert run.launches == run.executed
    assert run.totals["launches"] == 5001


def test_program_that_closes_every_descriptor(lab):
    run = lab.run("processes", "closes_descriptors")
    assert run.launches == run.executed
    assert run.totals["launches"] == 5001


@pytest.mark.parametrize("out", [None, "out"])
def test_program_that_changes_folder(lab, out):
    (lab.folder / "a/b").mkdir(parents=True)
    run = lab.run("processes", "changes_folder", "a/b", KPROF_OUT=out)
    assert run.folder.relative_to(lab.folder).parts[0] == (out or "kprof-out")
    assert run.totals["launches"] == 5001


def test_no_room_to_grow_stops_the_recording_not_the_program(lab):
    run = lab.run("processes", "file_limit", 512 << 10, STANDIN_TALLY=None, KPROF_QUIET=1)
    assert len(run.stderr.splitlines()) == 1
    assert run.launches["work"] == 1
    assert len(run.launches) < 5001
    assert not run.report["exact"]
    assert run.report["notes"] != []


def test_no_room_to_start(lab):
    run = lab.run("processes", "file_limit", 0, STANDIN_TALLY=None)
    assert len(run.stderr.splitlines()) == 1


def test_folder_that_cannot_be_made(lab):
    (lab.folder / "file").touch()
    run = lab.run("kernels", "work", 3, KPROF_OUT="file/out")
    assert run.executed == {"work": 3}
    (message,) = run.stderr.splitlines()
    assert "file/out" in message


def test_closing_line_into_a_closed_pipe(lab):
    reader, writer = os.pipe()
    os.close(reader)
    run = lab.run("kernels", "work", 3, popen={"stderr": writer})
    os.close(writer)
    assert run.launches == {"work": 3}


def test_signals_and_errno_are_left_alone(lab):
    assert same_without_kprof(lab, "processes", "leaves_no_mark") != ""
