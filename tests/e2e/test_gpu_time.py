"""--gpu-time on the stand-in CUPTI, whose kernels take exactly as long as a test says."""

import csv
import signal
from pathlib import Path

import pytest
from jit_lab import both_majors, compile_c
from time_lab import cells, groups, need_cupti, printed, program, timed

KEYS = (
    "origin built library range function line stack shape stream thread device process rank phase"
)
TWO_KERNELS = """
    work("often", 3, ns=2000)
    work("often", 1, ns=6000)
    work("long", 2, ns=40_000)
"""


def times(row):
    return tuple(
        row[key] for key in ("timed_launches", "gpu_ns", "gpu_mean_ns", "gpu_min_ns", "gpu_max_ns")
    )


def even(count, ns):
    return count, count * ns, ns, ns, ns


UNTIMED = 0, None, None, None, None


def time_notes(run):
    return [note for note in run.report["notes"] if "no compile seen" not in note]


def after_totals(text):
    return cells(text.partition("\n\n")[2])


def note_with(run, text):
    (note,) = (note for note in run.report["notes"] if text in note)
    return note


@pytest.mark.parametrize("driver", ["", "old", "wsl"])
def test_each_kernel_has_its_times(lab, driver):
    """The old driver gets CUPTI 12."""
    need_cupti(lab, 12)
    mapped = "print(*{w[-2:] for w in open('/proc/self/maps').read().split() if 'libcupti' in w})"
    run = timed(lab, f"{TWO_KERNELS}    {mapped}", driver=driver)
    assert run.stdout == ("12\n" if driver == "old" else "13\n")
    assert times(run.kernels["often"]) == (4, 12_000, 3000, 2000, 6000)
    assert times(run.kernels["long"]) == even(2, 40_000)
    assert times(run.totals) == (6, 92_000, 15_333, 2000, 40_000)
    assert run.report["cross_check"] == {"only_cupti": 0, "only_kprof": 0}
    assert run.report["exact"] and time_notes(run) == []
    assert not any("Synchronize" in call for call in run.tally)


def test_one_launch_site_keeps_its_extremes(lab):
    body = """
        for extra in 500, 0, 10**10, 100:
            function("a"), cupti().standinSlowDown(ctypes.c_uint64(extra))
            work("a", ns=1000)
    """
    total = 10**10 + 4600
    assert times(timed(lab, body).kernels["a"]) == (4, total, total // 4, 1000, 10**10 + 1000)


def test_without_the_option_cupti_stays_closed(lab):
    run = program(lab, "work('a'); print('libcupti' in open('/proc/self/maps').read())")
    assert run.stdout == "False\n"
    assert times(run.kernels["a"]) == times(run.totals) == UNTIMED
    assert run.report["cross_check"] is None
    assert "GPU" not in printed(run)


def test_every_key_shares_out_all_the_time(lab):
    run = timed(lab, TWO_KERNELS, KPROF_STACKS="python")
    for key in KEYS.split():
        rows = groups(run, key).values()
        assert sum(row["gpu_ns"] for row in rows) == 92_000, key
        assert all(row["timed_launches"] == row["launches"] for row in rows), key
        assert min(row["gpu_min_ns"] for row in rows) == 2000, key
        assert max(row["gpu_max_ns"] for row in rows) == 40_000, key


def test_time_goes_to_the_circumstances_of_its_launch(lab):
    body = """
        a, stream = function("a"), new_stream()
        with kprof.range("outer"):
            driver.cuLaunchKernel(a, 1, 1, 1, 32, 1, 1, 1000, None, None, None)
            with kprof.range("inner"):
                phase("late")
                driver.cuLaunchKernel(a, 2, 1, 1, 32, 1, 1, 4000, stream, None, None)
    """
    run = timed(lab, body, KPROF_STACKS="python")
    for key, names in {
        "line": ("main.py:4", "main.py:7"),
        "range": ("outer", "outer/inner"),
        "phase": ("(no phase)", "late"),
        "stream": ("default", "stream 13"),
        "shape": ("1 / 32 / 1000 B", "2 / 32 / 4000 B"),
    }.items():
        found = {name: times(row) for name, row in groups(run, key).items()}
        assert found == {names[0]: even(1, 2000), names[1]: even(1, 5000)}
    assert groups(run, "range")["outer"]["total_gpu_ns"] == 7000


@pytest.mark.parametrize("route", ["linked", "dlsym", "proc-v2"])
@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
def test_every_launch_function_is_timed(lab, route, stream):
    need_cupti(lab)
    run = lab.run("routes", route, stream, KPROF_GPU_TIME="1")
    assert {name: row["timed_launches"] for name, row in run.kernels.items()} == run.executed
    assert [row["timed_launches"] for row in groups(run, "shape").values()] == list(
        run.by("shape").values()
    )


def test_replays_are_timed_by_kernel_and_shape(lab):
    body = """
        def nodes(stream):
            work("a", 2, ns=2000, stream=stream)
            work("a", 1, ns=5000, stream=stream)
            work("b", 1, ns=7000, stream=stream)
        replay(captured(nodes), 4000)
        work("b", ns=1000)
    """
    run = timed(lab, body)
    assert times(run.kernels["a"]) == (12_000, 36_000_000, 3000, 2000, 5000)
    assert times(run.kernels["b"]) == (4001, 28_001_000, 6998, 1000, 7000)
    assert times(groups(run, "shape")["264 / 256 / 4000 B"]) == even(4000, 5000)
    assert time_notes(run) == []


def test_equal_nodes_share_their_time_between_their_ranges(lab):
    body = """
        def nodes(stream):
            for name, count in ("one", 1), ("three", 3):
                with kprof.range(name):
                    work("a", count, ns=2000, stream=stream)
        replay(captured(nodes), 5)
    """
    rows = groups(timed(lab, body), "range")
    assert (times(rows["one"]), times(rows["three"])) == (even(5, 2000), even(15, 2000))


def test_many_buffers_from_several_threads(lab):
    body = """
        import threading
        def worker(name):
            enter_context.__wrapped__()
            work(name, 25_000, ns=3000)
        threads = [threading.Thread(target=worker, args=[name]) for name in "abc" if function(name)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
    """
    run = timed(lab, body)
    assert [times(row) for row in run.kernels.values()] == [even(25_000, 3000)] * 3
    assert time_notes(run) == []


def test_order_is_by_time_unless_asked(lab):
    run = timed(lab, TWO_KERNELS)
    for options, order in ([], ["long", "often"]), (["--sort", "launches"], ["often", "long"]):
        assert [row["symbol"] for row in lab.report(run.folder, *options)["kernels"]] == order
    assert [row["gpu_ns"] for row in groups(run, "shape").values()] == [80_000, 6000, 6000]


def test_tables(lab):
    run = timed(lab, TWO_KERNELS)
    first, *lines = cells(printed(run))
    assert "of wall time" in first
    assert lines[0] == "6 launches of 2 kernels in 1 process, 92.0 us of GPU time"
    assert lines[3:6] == [
        "GPU TIME SHARE MEAN MIN MAX LAUNCHES KERNEL ORIGIN REGS OCCUPANCY LIMITED BY",
        "80.0 us 87.0% 40.0 us 40.0 us 40.0 us 2 long unknown 16 62.5% shared memory",
        "12.0 us 13.0% 3.0 us 2.0 us 6.0 us 4 often unknown 16 100.0%",
    ]
    heading, row = cells(printed(run, "--by", "device"))[4:6]
    assert heading.replace("IDLE BEFORE ", "") == (
        "LAUNCHES KERNELS GPU TIME SHARE GPU MEAN GPU MIN GPU MAX DEVICE"
    )
    assert row.startswith("6 2 ") and row.endswith(" 92.0 us 100.0% 15.3 us 2.0 us 40.0 us 0")
    for options in [], ["--by", "device"]:
        row = next(csv.DictReader(printed(run, "--format", "csv", *options).splitlines()))
        assert (row["gpu_ns"], row["gpu_max_ns"]) == ("92000" if options else "80000", "40000")


def test_a_narrow_table_gives_up_extremes_before_names(lab):
    name = "a_kernel_whose_name_is_long"
    run = timed(lab, f"work('{name}', ns=20_000)")
    narrow = printed(run, COLUMNS=80)
    assert after_totals(narrow)[:2] == [
        "GPU TIME SHARE MEAN LAUNCHES KERNEL ORIGIN",
        f"20.0 us 100.0% 20.0 us 1 {name} unknown",
    ]
    assert max(map(len, narrow.splitlines())) <= 80
    assert "MIN MAX" in after_totals(printed(run, COLUMNS=120))[0]


def test_a_pause_is_not_timed_and_is_no_difference(lab):
    body = """
        graph = captured(lambda stream: work("a", 2, stream=stream))
        work("a", 2)
        pause(1); work("a", 5); work("b"); replay(graph, 3); pause(0)
        replay(graph)
    """
    run = timed(lab, body)
    assert {name: times(row) for name, row in run.kernels.items()} == {"a": even(4, 10_000)}
    assert run.report["cross_check"] == {"only_cupti": 0, "only_kprof": 0}


def test_missing_cupti(lab):
    """The old driver takes only CUPTI 12, and its folder has none."""
    options = {"LD_LIBRARY_PATH": lab.standin / "old"}
    probe = lab.bare(
        "sh", "-c", "ldconfig -p; ls /usr/local/cuda/lib*/ /usr/local/cuda/extras/CUPTI/lib64; :"
    )
    if "libcupti.so.12" in probe.stdout:
        pytest.skip("not applicable: this machine has a CUPTI 12 that cannot be hidden")
    run = timed(lab, "work('a', 3)", **options)
    assert run.launches == {"a": 3} and run.report["exact"]
    assert times(run.totals) == UNTIMED
    assert "CUDA_HOME" in note_with(run, "was not found")

    need_cupti(lab, 12)
    folder = Path(lab.folder, "toolkit/extras/CUPTI/lib64")
    folder.mkdir(parents=True)
    (folder / "libcupti.so.12").symlink_to(lab.standin / "libcupti.so.12")
    run = timed(lab, "work('a', 3)", CUDA_HOME=lab.folder / "toolkit", **options)
    assert times(run.totals) == even(3, 10_000)


@pytest.mark.parametrize("version", [17, 140000])
def test_an_unknown_version_is_left_alone(lab, version):
    run = timed(lab, "work('a', 3)", STANDIN_CUPTI_VERSION=version)
    assert run.launches == {"a": 3} and times(run.totals) == UNTIMED
    assert note_with(run, "would not start")


LIST_COPIES = "print(*{w for w in open('/proc/self/maps').read().split() if 'libcupti' in w})"


@both_majors
def test_the_copy_in_the_process_is_used(lab, major):
    need_cupti(lab, major)
    run = timed(lab, f"cupti({major}); work('a', 3); {LIST_COPIES}")
    assert run.stdout == f"{lab.standin}/libcupti.so.{major}\n"
    assert times(run.totals) == even(3, 10_000)


def test_the_copy_beside_the_runtime_beats_a_newer_one(lab):
    need_cupti(lab, 12)
    own = lab.folder / "own"
    own.mkdir()
    for name in "libcudart.so.12", "libcupti.so.12":
        (own / name).write_bytes((lab.standin / name).read_bytes())
    run = timed(lab, f"ctypes.CDLL('{own}/libcudart.so.12'); work('a'); {LIST_COPIES}")
    assert run.stdout == f"{own}/libcupti.so.12\n"
    assert times(run.totals) == even(1, 10_000)


def test_an_injected_tool_keeps_cupti(lab):
    run = timed(lab, f"work('a', 3); {LIST_COPIES}", CUDA_INJECTION64_PATH="libtool.so")
    assert run.stdout == "\n" and run.launches == {"a": 3}
    assert note_with(run, "another tool, such as nsys")


LINKED = """
#define PASS(name) \\
    int name(long, long, long); \\
    int linked_##name(long a, long b, long c) { return name(a, b, c); }
PASS(cuptiSubscribe) PASS(cuptiActivityRegisterCallbacks) PASS(cuptiActivityEnable)
PASS(cuptiActivityFlushAll) PASS(cuptiActivityGetNextRecord)
"""


@pytest.fixture(params=["dlsym", "linked"])
def library(request, lab, major):
    """Source that gives a script `library`, by which a profiler reaches CUPTI."""
    need_cupti(lab, major)
    if request.param == "dlsym":
        return f"library = cupti({major})"
    (lab.folder / "linked.c").write_text(LINKED)
    real = lab.standin / f"libcupti.so.{major}"
    path = compile_c(lab, "linked.so", "-shared", "-fPIC", lab.folder / "linked.c", real)
    lookup = "lambda _, name: linked['linked_' + name]"
    return f"linked = ctypes.CDLL('{path}'); library = type('L', (), {{'__getattr__': {lookup}}})()"


@both_majors
@pytest.mark.parametrize("subscribes", [True, False])
def test_a_profiler_that_came_first_keeps_cupti(lab, library, subscribes):
    run = timed(lab, f"{library}; p = Profiler(library, {subscribes}); work('a', 7); p.finish()")
    assert run.stdout == "7 records, 0 strangers\n"
    assert run.launches == {"a": 7} and run.report["exact"]
    assert times(run.totals) == UNTIMED
    assert note_with(run, "another tool, such as nsys")


@both_majors
@pytest.mark.parametrize("subscribes", [True, False])
def test_a_profiler_that_comes_later_gets_cupti(lab, library, subscribes):
    body = f"""
        {library}
        work("a", 12_000); work("endless")
        profiler = Profiler(library, {subscribes})
        work("a", 7); work("b", 2)
        profiler.finish()
    """
    run = timed(lab, body)
    assert run.stdout == "9 records, 0 strangers\n"
    assert run.launches == {"a": 12_007, "endless": 1, "b": 2} and run.report["exact"]
    assert (times(run.kernels["a"]), times(run.kernels["b"])) == (even(12_000, 10_000), UNTIMED)
    assert note_with(run, "GPU time stops where another tool")
    assert note_with(run, "GPU times leave out 9 launches")
    lines = cells(printed(run))[1:]
    assert lines[0].endswith(", over 120.0 ms of GPU time")
    assert lines[4].startswith(">120.0 ms ") and lines[5] == "2 b unknown 16 100.0%"


def test_a_subscriber_that_kprof_never_saw_keeps_cupti(lab):
    body = """
        subscribe = past_kprof(cupti(), "cuptiSubscribe")
        subscribe = ctypes.cast(subscribe, ctypes.CFUNCTYPE(ctypes.c_int, *[c_void_p] * 3))
        callback = ctypes.CFUNCTYPE(None)(lambda: None)
        made_by(subscribe, callback, None)
        work("a", 3)
    """
    run = timed(lab, body)
    assert times(run.totals) == UNTIMED and note_with(run, "another tool, such as nsys")


def test_launches_that_only_cupti_saw(lab):
    body = """
        work("a", 2)
        hidden = past_kprof(driver, "cuLaunchKernel")
        hidden = ctypes.cast(hidden, ctypes.CFUNCTYPE(ctypes.c_int, *[c_void_p] * 11))
        for name in "abbb":
            ok(hidden(function(name), 1, 1, 1, 32, 1, 1, 0, None, None, None))
    """
    run = timed(lab, body)
    assert run.launches == {"a": 2, "b": 0} and not run.report["exact"]
    assert run.report["cross_check"] == {"only_cupti": 4, "only_kprof": 0}
    assert times(run.kernels["b"]) == even(3, 1000)
    assert time_notes(run) == [
        "CUPTI recorded 4 launches that kprof did not count, most of all for b: 3 against 0.",
        "4 of CUPTI's records could not be tied to a launch. Their time is under their kernel, "
        "but under no range, line or stream.",
    ]


def test_a_record_with_a_stale_name_belongs_to_its_launch(lab):
    run = timed(lab, 'work("unloaded", 2, ns=2000); work("misnamed", 3, ns=5000)')
    assert times(run.kernels["unloaded"]) == even(2, 2000)
    assert times(run.kernels["misnamed"]) == even(3, 5000)
    assert run.report["cross_check"] == {"only_cupti": 0, "only_kprof": 0}
    assert run.report["exact"] and not time_notes(run)


def test_a_stale_name_in_a_graph_gives_one_note(lab):
    body = """
        function("a"), function("misnamed")
        replay(captured(lambda s: [work("a", stream=s), work("misnamed", ns=5000, stream=s)]), 4)
    """
    run = timed(lab, body)
    assert times(run.kernels["misnamed"]) == even(4, 5000)
    (note,) = time_notes(run)
    assert "4 launches in graphs another kernel's name" in note and run.report["exact"]


def test_a_lost_record_does_not_hide_an_unseen_launch(lab):
    body = """
        work("lost")
        hidden = past_kprof(driver, "cuLaunchKernel")
        hidden = ctypes.cast(hidden, ctypes.CFUNCTYPE(ctypes.c_int, *[c_void_p] * 11))
        ok(hidden(function("b"), 1, 1, 1, 32, 1, 1, 0, None, None, None))
    """
    assert not timed(lab, body).report["exact"]


def test_launches_that_only_kprof_saw(lab):
    run = timed(lab, "work('a', 2); work('lost', 3)")
    assert run.report["exact"] and times(run.kernels["lost"]) == UNTIMED
    assert run.report["cross_check"] == {"only_cupti": 0, "only_kprof": 3}
    assert "most of all for lost: 3 of 3." in note_with(run, "leave out 3 launches")


def test_an_unfinished_kernel_has_no_time(lab):
    run = timed(lab, "work('a', 2); work('endless'); work('a')")
    assert (times(run.kernels["a"]), times(run.kernels["endless"])) == (even(3, 10_000), UNTIMED)
    assert run.report["cross_check"] == {"only_cupti": 0, "only_kprof": 0}
    assert note_with(run, "1 launch has no GPU time")


@pytest.mark.parametrize(
    "end, status, reason",
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", -signal.SIGKILL, "cut short lost the GPU times"),
        ("os._exit(0)", 0, "leaves by _exit"),
    ],
)
def test_a_sudden_end_loses_only_buffered_times(lab, end, status, reason):
    body = f"""
        work("a", 5); cupti().cuptiActivityFlushAll(0)
        ok(driver.cuStreamBeginCapture_v2(new_stream(), 2))  # This keeps kprof from flushing.
        work("a", 2); {end}
    """
    run = timed(lab, body, status=status)
    assert run.launches == {"a": 7} and run.report["exact"]
    assert times(run.totals) == even(5, 10_000)
    assert note_with(run, reason) and note_with(run, "leave out 2 launches")


def test_records_that_come_very_late_keep_their_phase(lab):
    body = """
        work("endless")
        kprof.phase("behind")
        work("a", 200_000)
    """
    behind = groups(timed(lab, body), "phase")["behind"]
    assert times(behind) == even(200_000, 10_000)


def test_a_forked_child_neither_waits_for_cupti_nor_repeats_times(lab):
    body = """
        work("a", 12_000)
        if os.fork():
            assert os.wait()[1] == 0
            work("a")
    """
    run = timed(lab, body)
    assert times(run.totals) == even(12_001, 10_000)
    assert run.endings == ["exit"]


def test_a_child_forked_before_cuda_has_times_of_its_own(lab):
    run = timed(
        lab, "child = os.fork(); work('parent' if child else 'child', 2); child and os.wait()"
    )
    assert [times(row) for row in groups(run, "process").values()] == [even(2, 10_000)] * 2


@pytest.mark.parametrize("end", ["cuCtxDestroy_v2(context)", "cuDevicePrimaryCtxReset_v2(0)"])
def test_times_outlive_their_context(lab, end):
    body = f"""
        enter_context()
        if "Destroy" in "{end}":
            context = made_by(driver.cuCtxCreate_v2, 0, 0)
        work("a", 3)
        ok(driver.{end})
        work("b", 2, ns=2000)
    """
    run = timed(lab, body)
    assert (times(run.kernels["a"]), times(run.kernels["b"])) == (even(3, 10_000), even(2, 2000))
