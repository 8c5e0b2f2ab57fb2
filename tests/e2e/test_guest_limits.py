"""With no stack, disk, permission, descriptor or memory to spare, the program runs as ever."""

import itertools

import pytest
from guest_lab import DETAILED, HARDSHIPS, HOSTS, in_both_modes, in_namespace, steps, unchanged

KIB = 1 << 10
# The driver's tally is a file too, which the limits here would hit.
QUIETLY = {"status": 7, "KPROF_OUT": "out", "KPROF_QUIET": 1, "STANDIN_TALLY": None}

LONG_NAMES = {
    "plain": "k" * 512 * KIB,
    "one word": f"_Z{512 * KIB}{'k' * 512 * KIB}v",
    "nested pointers": f"_Z1k{'P' * 512 * KIB}f",
    "nested templates": f"_Z1kI{'1aI' * 128 * KIB}f{'E' * 128 * KIB}Evv",
}


@pytest.mark.parametrize("names", ["label", "full"])
@pytest.mark.parametrize("kind", LONG_NAMES)
def test_a_name_of_512_kib_on_a_stack_of_64(lab, kind, names):
    # Names are demangled in the host only for an NVTX tool. This one prints our ranges.
    symbol = LONG_NAMES[kind]
    options = {"stdin": symbol, "NVTX_INJECTION64_PATH": lab.programs / "libnvtx_tool.so"}
    bare = lab.bare(HARDSHIPS, "small_stack", 64, **options)
    run = lab.run(HARDSHIPS, "small_stack", 64, KPROF_NAMES=names, **options)
    lines = run.stdout.splitlines()
    assert [line for line in lines if "\tkprof" not in line] == bare.stdout.splitlines()
    assert sum(line.startswith("push\tkprof") for line in lines) == 6
    assert run.launches == run.executed == steps(1) | {symbol: 1}


@pytest.mark.parametrize(("kib", "mode"), [(16, {}), (64, DETAILED)], ids=["default", "detailed"])
def test_the_trace_starts_on_a_small_stack(lab, kib, mode):
    lab.skip_under_asan("ASan's frames are larger")
    symbol = LONG_NAMES["plain"]
    run = unchanged(lab, HARDSHIPS, "small_stack", kib, stdin=symbol, **mode)
    assert run.launches == run.executed == steps(1) | {symbol: 1}


def check_stopped_early(run, report, cause):
    """One message, a report that says so, and the kernels seen before are still counted."""
    (message,) = run.stderr.splitlines()
    assert cause in message
    launches = {kernel["symbol"]: kernel["launches"] for kernel in report["kernels"]}
    assert launches.items() >= steps(2).items()
    assert len(launches) < 2002
    assert not report["exact"]
    assert any("could not grow" in note for note in report["notes"])


def on_small_disk(lab, kib_taken, **mode):
    """Runs on a file system of 256 KiB that only this run sees, and keeps a copy in "kept"."""
    (lab.folder / "out").mkdir()
    script = f"""mount -t tmpfs -o size=256k none out || exit
        head -c {kib_taken}K /dev/zero >out/taken
        {HARDSHIPS} grows; status=$?; rm -rf kept; cp -r out kept; exit $status"""
    return unchanged(lab, *in_namespace("--mount"), "sh", "-c", script, **QUIETLY, **mode)


@in_both_modes
def test_a_disk_that_fills_up(lab, mode):
    run = on_small_disk(lab, 0, **mode)
    check_stopped_early(run, run.report, "No space left on device")


def test_a_disk_that_is_full_from_the_start(lab):
    (message,) = on_small_disk(lab, 256).stderr.splitlines()
    assert "No space left on device; not recording" in message


@in_both_modes
@pytest.mark.parametrize(
    ("scenario", "cause"),
    [
        ("lowers_file_limit", "File too large"),
        ("runs_out_of_descriptors", "Too many open files"),
        ("locks_folder", "Permission denied"),
    ],
)
def test_a_trace_that_can_grow_no_more(lab, mode, scenario, cause):
    (lab.folder / "out").mkdir()
    script = f"{HARDSHIPS} {scenario}; status=$?; chmod 755 out; exit $status"
    run = unchanged(lab, "sh", "-c", script, **QUIETLY, **mode)
    check_stopped_early(run, run.report, cause)


@pytest.mark.parametrize("blocks", [0, 1, 300])
def test_a_limit_on_file_size_that_also_holds_for_standard_error(lab, blocks):
    script = f"ulimit -f {blocks}; {HARDSHIPS} grows 2>errors"
    assert unchanged(lab, "sh", "-c", script, **QUIETLY).stdout == "done\n"


@pytest.mark.parametrize("out", ["out", "out/below"])
def test_a_folder_that_may_not_be_written(lab, out):
    (lab.folder / "out").mkdir(0o555)
    run = unchanged(lab, HARDSHIPS, "unprivileged", **QUIETLY | {"KPROF_OUT": out})
    (message,) = run.stderr.splitlines()
    assert f"{out}: Permission denied; not recording" in message
    assert list((lab.folder / "out").iterdir()) == []


def test_a_file_of_the_programs_in_the_place_of_our_trace(lab):
    run = unchanged(lab, HARDSHIPS, "replaces_trace", **QUIETLY)
    assert (lab.folder / "mine").read_bytes() == b""
    check_stopped_early(run, lab.report("moved.kprof"), "cannot extend")


@pytest.mark.parametrize("refusals", [1, 1_000_000], ids=["once", "from then on"])
def test_any_allocation_may_fail(lab, refusals):
    lab.skip_under_asan("ASan's allocator comes before every other")
    bare = lab.bare(HARDSHIPS, "steps")
    preload = [HOSTS / "libstarver.so", lab.library]
    for granted in itertools.count():
        run = lab.run(
            HARDSHIPS, "steps", preload=preload, STARVE_AFTER=granted, STARVE_COUNT=refusals
        )
        assert (run.stdout, run.tally) == (bare.stdout, bare.tally)
        if "not recording" not in run.stderr and run.report["exact"]:
            assert run.totals["launches"] == sum(run.executed.values()), granted
            assert run.launches == run.executed or run.report["notes"], granted
        if "starved" not in run.stderr:
            break
    assert granted > 20
