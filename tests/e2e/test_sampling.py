"""--sample and `kprof sample`, on a stand-in driver whose kernels take time (queue.c).

The stand-in's times are exact, but the machine may be busy, so nothing here depends on CPU speed.
"""

import json

import pytest
from diff_lab import record, refusal, serving, variables
from jit_lab import python

QUEUE = {"STANDIN_QUEUE": 1}
SAMPLED = QUEUE | {"KPROF_SAMPLE": 1}
PRELUDE = """
import time
from timed import Profiler, captured, cupti, new_stream, replay

def busy(name, us, times=1, stream=None, grid=1):
    for _ in range(times):
        z, shared = (us, 0) if us < 65_536 else (us // 10, 9000)
        ok(driver.cuLaunchKernel(function(name), grid, 1, z, 32, 1, 1, shared, stream, None, None))

def spin(us, stream=None):
    ns = c_uint64(1000 * us)
    arguments = (c_void_p * 1)(ctypes.addressof(ns))
    ok(driver.cuLaunchKernel(function("a_gate"), 1, 1, 1, 32, 1, 1, 0, stream, arguments, None))

def sync():
    ok(driver.cuCtxSynchronize())
"""
STEPS = """
for step in range(40):
    push("attention"); busy("matmul", 900, 3); pop()
    push("mlp"); busy("matmul", 300, 3); busy("gelu", 20, 10); pop()
    sync()
"""


def sampled(lab, body, **options):
    return record(lab, PRELUDE + body, **SAMPLED | options)


def by_key(rows, key="symbol"):
    return {row[key]: row for row in rows}


def assert_estimates(row, us):
    assert abs(row["gpu_ns"] - 1000 * us) <= row["gpu_error_ns"] < 300 * us, row


def has_note(report, words):
    return any(words in note for note in report["notes"])


def test_time_of_each_kernel_and_range(lab):
    folder = sampled(lab, STEPS)
    report = lab.report(folder, "--by", "range")
    kernels, ranges = by_key(report["kernels"]), by_key(report["groups"], "key")
    assert {name: row["launches"] for name, row in kernels.items()} == {"matmul": 240, "gelu": 400}
    assert (report["gpu_time_source"], report["exact"]) == ("sampled", True)
    assert (report["totals"]["loads"], report["cross_check"]) == (2, None)
    assert_estimates(kernels["matmul"], 40 * 3600)
    assert_estimates(kernels["gelu"], 40 * 200)
    assert_estimates(ranges["attention"], 40 * 2700)
    assert_estimates(ranges["mlp"], 40 * 1100)
    assert_estimates(report["totals"], 40 * 3800)
    assert 3 <= report["totals"]["gpu_samples"] < 640 / 4
    totals = report["totals"]
    assert totals["busy_ns"] + totals["idle_ns"] == totals["wall_ns"] <= totals["run_ns"]
    assert totals["busy_ns"] == pytest.approx(totals["gpu_ns"], rel=0.05)
    assert "of wall time" in lab.kprof("report", folder).stdout.splitlines()[0]


def test_without_sampling_nothing_goes_into_a_stream_and_nothing_is_timed(lab):
    command = python("from moments import *\n" + PRELUDE + STEPS)
    run = lab.run(*command, **variables(lab) | QUEUE)
    assert run.executed == {"matmul": 240, "gelu": 400}
    assert "cuEventRecord()" not in run.tally
    assert run.report["gpu_time_source"] is None
    assert [run.totals[key] for key in ("gpu_ns", "gpu_error_ns", "busy_ns", "idle_ns")] == 4 * [
        None
    ]
    assert run.totals["wall_ns"] >= 40 * 3800 * 1000


def test_a_kernel_whose_time_changes_at_the_same_grid(lab):
    body = """
for us, times in (50, 6000), (400, 2000):
    for _ in range(times):
        spin(us)
    sync()
"""
    totals = lab.report(sampled(lab, body))["totals"]
    # The first long sample may stand for short launches too, and the error must show that.
    assert abs(totals["gpu_ns"] - 1100e6) <= totals["gpu_error_ns"] < 1100e6


def test_a_kernel_with_several_sizes_at_one_grid_gets_more_samples(lab):
    body = """
for step in range(150):
    for us in 100, 100, 400, 1600, 100, 200:
        spin(us)
    busy("steady", 500, 5)
    sync()
"""
    kernels = by_key(lab.report(sampled(lab, body))["kernels"])
    varied, steady = kernels["a_gate"], kernels["steady"]
    assert abs(varied["gpu_ns"] - 375e6) < 2 * varied["gpu_error_ns"]
    assert varied["gpu_samples"] > 2 * steady["gpu_samples"]


def test_several_sizes_in_one_loop_have_no_bias(lab):
    # One process is off by about 15%. The mean of many shows a bias that one would hide, as when
    # samples come so often that they fall into step with the loop.
    body = """
import subprocess, sys
if "child" not in sys.argv:
    children = [subprocess.Popen([*sys.orig_argv, "child"]) for _ in range(32)]
    sys.exit(max(abs(child.wait()) for child in children))
for step in range(150):
    busy("first", 3000)
    for us in 100, 100, 400, 1600, 100, 200:
        spin(us)
    busy("steady", 500, 5)
    sync()
"""
    varied = by_key(lab.report(sampled(lab, body))["kernels"])["a_gate"]
    assert varied["gpu_ns"] == pytest.approx(32 * 375e6, rel=0.14)


@pytest.mark.parametrize("us", [100, 500_000])
def test_a_long_launch_that_no_sample_hit_gets_a_note(lab, us):
    body = f"""
for _ in range(120):
    busy("steady", 4000); sync()
launch = past_kprof(driver, "cuLaunchKernel")
shape = [ctypes.c_uint(each) for each in (1, 1, {us} // 10, 32, 1, 1, 9000)]
launch = ctypes.cast(launch, ctypes.CFUNCTYPE(ctypes.c_int))
ok(launch(function("unseen"), *shape, None, None, None))
sync(); busy("steady", 4000); sync()
"""
    assert has_note(lab.report(sampled(lab, body)), "busy share may be too low") == (us > 100)


def test_a_slow_first_launch_does_not_stand_for_the_rest(lab):
    body = "spin(60_000)\nfor _ in range(300): spin(200)\nsync()"
    totals = lab.report(sampled(lab, body))["totals"]
    assert totals["gpu_ns"] == pytest.approx(301 * 200_000, rel=0.02)
    assert totals["gpu_error_ns"] >= 59_800_000
    assert totals["gpu_max_ns"] < 1_000_000


def test_a_slow_first_launch_takes_nothing_from_a_later_stretch(lab):
    body = """
spin(60_000); sync(); time.sleep(2.1)
for _ in range(100): spin(200)
sync()
"""
    folder = sampled(lab, body)
    totals = lab.report(folder, "--last", "2s")["totals"]
    assert totals["gpu_ns"] == pytest.approx(totals["launches"] * 200_000, rel=0.05)
    intervals = json.loads(lab.kprof("history", folder, "--format=json").stdout)["intervals"]
    assert sum(each["gpu_ns"] for each in intervals) == pytest.approx(101 * 200_000, rel=0.05)


def test_one_sample_in_a_stretch_has_the_spread_of_the_whole_run(lab):
    body = """
for times, pause in (40, 2.1), (7, 0):
    for number in range(60): busy(f"k{number}", 1000, times)
    sync(); time.sleep(pause)
"""
    kernels = lab.report(sampled(lab, body), "--last", "2s")["kernels"]
    errors = [row["gpu_error_ns"] / row["gpu_ns"] for row in kernels if row["gpu_samples"] == 1]
    assert errors
    assert max(errors) < 0.15


def test_ever_new_launch_configurations_are_still_sampled(lab):
    body = """
parts = ("early", 1, range(1, 8000)), ("late", 1, [1]), ("late", 100, range(2, 4000))
for name, us, grids in parts:
    for grid in grids:
        busy(name, us, grid=grid)
    sync()
"""
    late = by_key(lab.report(sampled(lab, body))["kernels"])["late"]
    assert abs(late["gpu_ns"] - 3998 * 100_000) <= late["gpu_error_ns"]


def test_a_rare_long_kernel_is_timed(lab):
    body = "busy('tiny', 2, 20_000); busy('rare', 150_000); busy('tiny', 2, 20_000); sync()"
    rare = by_key(lab.report(sampled(lab, body))["kernels"])["rare"]
    assert_estimates(rare, 150_000)


def test_a_kernel_with_no_sample_has_no_time(lab):
    body = "busy('seen', 100, 50); sync(); busy('unfinished', 150_000)"
    report = lab.report(sampled(lab, body))
    assert by_key(report["kernels"])["unfinished"]["gpu_ns"] is None
    assert has_note(report, "lacks 1 of 51 launches")


LOOP = """
for step in range(30):
    time.sleep(0.01)
    busy("same", 100, 5)
    busy("same", 100, 15)
    busy("long", 3000)
    sync()
"""


@pytest.mark.parametrize("stacks", [None, "python"])
def test_lines_get_their_time_and_their_idle_gaps(lab, stacks):
    (lab.folder / "train.py").write_text("from helpers import *\n" + LOOP)
    site = lab.folder / "site-packages"
    site.mkdir()
    (site / "helpers.py").write_text("from moments import *\n" + PRELUDE)
    options = variables(lab) | SAMPLED | {"KPROF_STACKS": stacks}
    options["PYTHONPATH"] = f"{options['PYTHONPATH']}:{site}"
    run = lab.run(*python("")[:2], "train.py", **options)
    report = lab.report(run.folder, "--by", "line", "--sort", "idle")
    lines = by_key(report["groups"], "key")
    assert report["groups"][0]["key"] == "train.py:5"
    assert lines["train.py:5"]["idle_ns"] >= 29 * 9_000_000
    assert sum(row["idle_ns"] for row in lines.values()) <= report["totals"]["idle_ns"] + 100
    assert_estimates(lines["train.py:7"], 30 * 3000)
    assert sum(row["gpu_ns"] or 0 for row in lines.values()) == report["totals"]["gpu_ns"]
    assert lines["train.py:7"]["launches"] == (30 if stacks else None)
    assert has_note(report, "Only the samples have Python stacks") == (not stacks)


def test_a_graph_is_timed_as_a_whole(lab):
    body = """
function("a"), function("b")
graph = captured(lambda stream: (busy("a", 400, 2, stream), busy("b", 200, 1, stream)))
push("decode")
for _ in range(50):
    replay(graph); sync()
"""
    folder = sampled(lab, body)
    report = lab.report(folder, "--by", "range")
    assert [(row["launches"], row["gpu_ns"]) for row in report["kernels"]] == [
        (100, None),
        (50, None),
    ]
    (graph,) = report["graphs"]
    assert (graph["label"], graph["timed_launches"]) == ("graph of 3 kernels", 50)
    for row in graph, report["totals"], by_key(report["groups"], "key")["decode"]:
        assert_estimates(row, 50_000)
    assert not has_note(report, "lacks")
    assert "graph of 3 kernels" in lab.kprof("report", folder).stdout


def test_nothing_is_sampled_during_a_capture(lab):
    body = """
busy("eager", 50_000); function("inside")
other = new_stream()
def both(stream):
    for grid in range(1, 200):
        busy("inside", 1, stream=stream, grid=grid)
        on_threads(lambda: busy("eager", 1, stream=other, grid=grid))
    time.sleep(1.1)
    busy("inside", 1, stream=stream)
replay(captured(both))
"""
    run = lab.run(*python("from moments import *\n" + PRELUDE + body), **variables(lab) | SAMPLED)
    assert run.launches == {"inside": 200, "eager": 200}
    assert run.totals["from_graphs"] == 200


def test_the_gate_stays_out_of_a_capture_that_no_hook_saw(lab):
    body = """
from jit import past_kprof
busy("eager", 100, 5); sync(); function("inside")
stream, graph, nodes = new_stream(), c_void_p(), c_size_t()
begin = past_kprof(driver, "cuStreamBeginCapture_v2")
ok(ctypes.cast(begin, ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, ctypes.c_int))(stream, 0))
busy("inside", 1, stream=stream)
ok(driver.cuStreamEndCapture(stream, byref(graph)))
ok(driver.cuGraphGetNodes(graph, None, byref(nodes)))
assert nodes.value == 1, nodes
"""
    sampled(lab, body)


def test_the_gpu_is_not_taken_for_idle_during_a_pause(lab):
    def totals(steps):
        start = "from jit import pause\ndef work(): busy('a', 1000, 20); sync()\n"
        return lab.report(sampled(lab, start + steps))["totals"]

    assert totals("work(); pause(1); work(); pause(0); work()")["busy_ns"] is None
    assert totals("pause(1); work(); pause(0); work(); pause(1); work()")["busy_ns"] > 0


def test_sample_during_a_pause_has_no_busy_share(lab):
    with serving(lab, **SAMPLED) as server:
        server.do(PRELUDE + "busy('a', 1000, 20); sync(); from jit import pause; pause(1)" + SERVE)
        printed = lab.kprof("sample", server.folder, "--for", "2s", "--format", "json").stdout
    totals = json.loads(printed)["totals"]
    assert (totals["launches"], totals["gpu_ns"], totals["busy_ns"]) == (0, None, None)


def test_launches_with_no_sample_leave_the_busy_share_unknown(lab):
    body = "busy('seen', 1000, 5); sync(); busy('unfinished', 150_000, 2)"
    assert lab.report(sampled(lab, body))["totals"]["busy_ns"] is None


def test_the_gpu_of_an_earlier_process_is_not_in_the_busy_share(lab):
    body = """
push("before CUDA")
if os.fork() == 0:
    ok(driver.cuInit(0)); made_by(driver.cuCtxCreate_v2, 0, 1)
    module = made_by(driver.cuModuleLoadData, ptx("child"))
    kernel = made_by(driver.cuModuleGetFunction, module, b"child")
    ok(driver.cuLaunchKernel(kernel, 1, 1, 500, 32, 1, 1, 0, None, None, None))
    sync(); os._exit(0)
os.wait(); time.sleep(3); busy("parent", 1000, 100); sync()
"""
    totals = lab.report(sampled(lab, body), "--last", "2s")["totals"]
    assert totals["busy_ns"] == pytest.approx(totals["gpu_ns"], rel=0.2)


def test_streams_that_overlap_are_busy_once(lab):
    body = """
streams = [new_stream() for _ in range(3)]
for step in range(20):
    for stream in streams:
        busy("work", 20_000, stream=stream)
    sync()
"""
    totals = lab.report(sampled(lab, body))["totals"]
    assert_estimates(totals, 60 * 20_000)
    assert 0.95 * 400e6 < totals["busy_ns"] <= totals["wall_ns"]
    assert totals["busy_ns"] < 0.8 * totals["gpu_ns"]


def test_threads_devices_and_destroyed_contexts(lab):
    body = """
def on_own_context(device, name):
    context = made_by(driver.cuCtxCreate_v2, 0, device)
    module = made_by(driver.cuModuleLoadData, ptx(name))
    kernel = made_by(driver.cuModuleGetFunction, module, raw(name))
    for times in 20, 1:
        for _ in range(times):
            ok(driver.cuLaunchKernel(kernel, 1, 1, 500, 32, 1, 1, 0, None, None, None))
        if times > 1:
            sync()
    ok(driver.cuCtxDestroy_v2(context))
ok(driver.cuInit(0))
for _ in range(100):
    on_own_context(0, "again")
on_own_context(1, "last")
"""
    report = lab.report(sampled(lab, body), "--by", "device")
    assert report["totals"]["launches"] == 101 * 21
    for row, contexts in zip(report["groups"], [100, 1], strict=True):
        assert_estimates(row, contexts * 21 * 500)


def test_a_forked_child_samples_by_itself(lab):
    body = """
push("before CUDA")
if os.fork() == 0:
    busy("child", 200, 50); sync(); os._exit(0)
os.wait(); busy("parent", 100, 50); sync()
"""
    kernels = by_key(lab.report(sampled(lab, body))["kernels"])
    assert_estimates(kernels["parent"], 5000)
    assert_estimates(kernels["child"], 10_000)


@pytest.mark.parametrize("driver", ["wsl", "old"])
def test_other_drivers_keep_exact_counts(lab, driver):
    report = lab.report(sampled(lab, STEPS, driver=driver))
    assert {row["symbol"]: row["launches"] for row in report["kernels"]} == {
        "matmul": 240,
        "gelu": 400,
    }
    assert report["totals"]["loads"] == 2
    assert_estimates(report["totals"], 40 * 3800)


def test_a_forwarding_driver_gets_one_sample_for_a_launch(lab):
    body = "for name in 'abcde': busy(name, 1000); sync()"
    for row in lab.report(sampled(lab, body, driver="wsl"))["kernels"]:
        assert row["gpu_ns"] is None or row["gpu_samples"] == 1


def test_the_environment_is_not_read_while_the_program_runs(lab):
    """Another thread's setenv could free it."""
    body = """
busy("before", 1000, 20); sync()
os.environ["CUDA_INJECTION64_PATH"] = "/for/a/child.so"
time.sleep(1.1); busy("after", 1000, 20); sync()
"""
    assert_estimates(by_key(lab.report(sampled(lab, body))["kernels"])["after"], 20_000)


def test_nothing_is_sampled_beside_another_profiler(lab):
    body = """
busy("before", 100, 20); sync()
profiler = Profiler(cupti())
busy("beside", 100, 20); sync()
profiler.finish()
ok(cupti().cuptiActivityDisable(10))
busy("after", 100, 20); sync()
"""
    run = lab.run(*python("from moments import *\n" + PRELUDE + body), **variables(lab) | SAMPLED)
    assert run.stdout == "20 records, 0 strangers\n"
    assert {name for name, row in run.kernels.items() if row["gpu_ns"]} == {"before", "after"}
    assert has_note(run.report, "another profiler")
    assert run.totals["busy_ns"] is None


def test_nothing_is_sampled_under_nsys(lab):
    report = lab.report(sampled(lab, STEPS, CUDA_INJECTION64_PATH="/nonexistent.so"))
    assert report["totals"]["gpu_ns"] is None
    assert has_note(report, "another profiler")


SERVE = """
def serve():
    enter_context.__wrapped__()
    while not stop.is_set():
        busy("decode", 2000, 2); sync()
stop = threading.Event()
function("decode")
server = threading.Thread(target=serve, daemon=True)
server.start()
"""


def test_sample_switches_sampling_on_for_a_while(lab):
    with serving(lab, **QUEUE) as server:
        server.do(PRELUDE + "busy('warm_up', 10, 100)" + SERVE)
        printed = lab.kprof("sample", server.folder, "--for", "2s", "--format", "json").stdout
        server.do("time.sleep(1.1)")
        samples = lab.report(server.folder)["totals"]["gpu_samples"]
        server.do("time.sleep(1.1); stop.set(); server.join()")
    stretch, whole = json.loads(printed), lab.report(server.folder)
    (decode,) = stretch["kernels"]
    assert_estimates(decode, 2000 * decode["launches"])
    assert stretch["scope"]["to_ns"] - stretch["scope"]["from_ns"] == 2 * 10**9
    assert 0 < stretch["totals"]["busy_ns"] <= stretch["totals"]["wall_ns"] == 2 * 10**9
    assert whole["totals"]["gpu_samples"] == samples
    assert whole["totals"]["timed_launches"] <= decode["launches"] + 2
    assert whole["totals"]["busy_ns"] is None
    assert whole["totals"]["wall_ns"] > 4 * 10**9


def test_the_gate_is_not_loaded_while_a_kernel_runs(lab):
    """Loading a module may wait for running kernels, and those may be waiting for the program."""
    with serving(lab, STANDIN_TALLY=lab.folder / "tally", **QUEUE) as server:
        server.do(
            PRELUDE + "spin(60_000_000, new_stream())\n"
            "def tick():\n"
            "    enter_context.__wrapped__()\n"
            "    while True: busy('a', 1); time.sleep(0.001)\n"
            "threading.Thread(target=tick, daemon=True).start()"
        )
        lab.kprof("sample", server.folder, "--for", "1s")
    tally = (lab.folder / "tally").read_bytes()[: 1 << 20]
    assert b"cuEventRecord()" in tally
    assert b"kprof_gate" not in tally


def test_sample_needs_a_running_process_and_a_time(lab):
    folder = record(lab, "go('a')")
    assert "no process of this run is running" in refusal(lab, "sample", folder)
    for time in "0s", "2h", "soon":
        assert "--for" in refusal(lab, "sample", folder, "--for", time)
