"""--gpu-time while the program runs: flushes, idle time and memcpys, on the stand-in CUPTI."""

import json
import signal

import pytest
from time_lab import cells, groups, printed, timed

# `report` asks for a report from inside the program, which makes no CUDA call meanwhile.
PRELUDE = """
import json, subprocess, threading, time

def busy(name, us, times=1, stream=None):
    for _ in range(times):
        ok(driver.cuLaunchKernel(function(name), 1, 1, us, 32, 1, 1, 0, stream, None, None))

def sync():
    ok(driver.cuCtxSynchronize())

def report(*options):
    command = [os.environ["KPROF"], "report", "--format=json", *options]
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    return json.loads(subprocess.check_output(command, env=env))

def wait_until_timed(launches):
    for _ in range(100):
        if (totals := report()["totals"])["timed_launches"] >= launches:
            return totals
        time.sleep(0.1)
    raise AssertionError(totals)
"""
QUEUE = {"STANDIN_QUEUE": 1}
MS = 1_000_000


def live(lab, body, **options):
    return timed(lab, PRELUDE + body, KPROF=lab.command, **options)


def line_of(body, text):
    (number,) = (n for n, line in enumerate((PRELUDE + body).splitlines(), 1) if text in line)
    return f"main.py:{number}"


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_an_idle_process_gets_its_times_and_keeps_them(lab, end):
    body = f"work('a', 5); wait_until_timed(5); os.kill(os.getpid(), {end.value})"
    assert live(lab, body, status=-end).totals["gpu_ns"] == 50_000


def test_a_gpu_that_is_never_idle_delivers(lab):
    """The kernels take 15 ms each, and the last one that is launched never ends."""
    body = """
function("a"), function("endless"), cupti().standinSlowDown(c_uint64(15_000_000))
work("a", 100, ns=1000), work("endless")
wait_until_timed(93), time.sleep(1)
print(json.dumps(report()["totals"]), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""
    run = live(lab, body, status=-signal.SIGKILL, **QUEUE)
    for totals in json.loads(run.stdout), run.totals:
        # The time after the last record is not known to be idle.
        assert totals["gpu_ns"] >= totals["busy_ns"] > 0.8 * totals["wall_ns"]


def test_nothing_is_flushed_during_a_capture(lab):
    body = """
other = new_stream()
def nodes(stream):
    work("a", 3, stream=other), time.sleep(0.8)
    print(report()["totals"]["timed_launches"])
captured(nodes), wait_until_timed(3)
"""
    assert live(lab, body).stdout == "0\n"


def test_our_thread_takes_no_signal(lab):
    body = """
work("a"), wait_until_timed(1)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
os.kill(os.getpid(), signal.SIGUSR1), time.sleep(0.1)
print(signal.SIGUSR1 in signal.sigpending())
"""
    assert live(lab, body, STANDIN_CUPTI_NO_THREAD=1).stdout == "True\n"


def test_the_process_ends_after_pthread_exit_in_main(lab):
    lab.skip_under_asan("Python does not free its memory after pthread_exit")
    run = live(lab, "work('a', 3); ctypes.CDLL(None).pthread_exit(None)", STANDIN_CUPTI_NO_THREAD=1)
    assert (run.endings, run.totals["timed_launches"]) == (["exit"], 3)


def test_idle_gaps_get_their_lines_without_stacks(lab):
    body = """
function("load"), function("step")
for step in range(5):
    time.sleep(0.05)
    busy("load", 20_000)
    busy("step", 1000, 3); sync()
"""
    run = live(lab, body, **QUEUE)
    totals = run.totals
    assert totals["busy_ns"] == totals["gpu_ns"] == 115 * MS
    assert totals["idle_ns"] == totals["wall_ns"] - totals["busy_ns"] >= 200 * MS
    rows = groups(run, "line", "--sort", "idle")
    assert next(iter(rows)) == line_of(body, "cuLaunchKernel")
    assert next(iter(rows.values()))["idle_ns"] >= 200 * MS
    stack, row = next(iter(groups(run, "stack", "--sort", "idle").items()))
    assert line_of(body, 'busy("load"') in stack and row["idle_ns"] >= 200 * MS


def test_a_late_record_fills_the_gaps_of_another_stream(lab):
    body = """
function("long"), function("short"), function("after")
one, other = new_stream(), new_stream()
cupti().standinSlowDown(c_uint64(2_000_000_000)); busy("long", 1, stream=one)
cupti().standinSlowDown(c_uint64(0))
for _ in range(40):
    busy("short", 1000, stream=other), time.sleep(0.002)
wait_until_timed(41), time.sleep(0.1), busy("after", 1000), wait_until_timed(42)
"""
    totals = live(lab, body, **QUEUE).totals
    assert totals["gpu_ns"] == 2041 * MS + 1000
    assert totals["busy_ns"] == pytest.approx(2001 * MS + 1000, abs=10)


COPIES = """
device, other = allocate(), allocate()
pinned = made_by(driver.cuMemAllocHost_v2, c_size_t(4096))
def copy(to, source, times):
    for _ in range(times):
        ok(driver.cuMemcpy(to, source, c_size_t(1000)))
copy(device, host, 3), copy(device, pinned, 2), copy(host, device, 1), copy(other, device, 5)
work("a")
"""


def memcpys(report):
    return [tuple(row.values()) for row in report["gpu_memcpys"]]


def test_memcpys_by_direction_and_memory(lab):
    run = live(lab, COPIES)
    assert memcpys(run.report) == [
        ("host to device", "pageable", 3, 3000, 12_000, 250_000_000),
        ("host to device", "pinned", 2, 2000, 2000, 10**9),
        ("device to host", "pageable", 1, 1000, 4000, 250_000_000),
        ("device to device", "device", 5, 5000, 5000, 10**9),
    ]
    lines = cells(printed(run))
    at = lines.index("COUNT BYTES GPU TIME PER SECOND MEMCPY MEMORY")
    assert lines[at + 1] == "3 2.9 KiB 12.0 us 238.4 MiB host to device pageable"


def test_memcpys_that_were_not_timed_are_absent(lab):
    assert timed(lab, "work('a')").report["gpu_memcpys"] == []
    assert "gpu_memcpys" not in live(lab, COPIES, CUDA_INJECTION64_PATH="libtool.so").report
    assert "gpu_memcpys" not in live(lab, COPIES + "pause(1)").report
    run = live(lab, COPIES + "phase('late'), work('a')")
    assert "gpu_memcpys" not in lab.report(run.folder, "--phase", "late")


def test_memcpys_of_a_stretch(lab):
    body = """
wait_until_timed(1)
json.dump(report(), open("before.json", "w"))
time.sleep(3.6), copy(pinned, device, 7), copy(device, host, 1)
"""
    run = live(lab, COPIES + body)
    assert memcpys(lab.report(run.folder, "--last", "2s")) == [
        ("host to device", "pageable", 1, 1000, 4000, 250_000_000),
        ("device to host", "pinned", 7, 7000, 7000, 10**9),
    ]
    assert "gpu_memcpys" not in lab.report(run.folder, "--since", lab.folder / "before.json")
