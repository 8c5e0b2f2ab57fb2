"""Each finding appears where time is at stake, and nowhere else.

The machine may be busy. So what is at stake is long, and no test needs the CPU to be fast.
"""

import re
import textwrap

import pytest
from jit_lab import variables
from time_lab import cells, printed, program, timed

WAIT = "driver.cuStreamSynchronize(None)"
# On the stand-in's queue, a kernel takes (1,000 + its shared bytes) * its grid's z nanoseconds.
HELPERS = """
from timed import *
from time import sleep

def busy(name, us, times=1, grid=264, stream=None, handle=None):
    for _ in range(times):
        ok(driver.cuLaunchKernel(handle or function(name), grid, 1, us // 10 or 1, 256, 1, 1,
                                 1000 * min(us, 10) - 1000, stream, None, None))

def sync():
    ok(driver.cuStreamSynchronize(None))

def spilling(name, size):
    code = ptx(name).replace(b"ret;", b".local .b8 stack[%d]; ret;" % size)
    return made_by(driver.cuModuleGetFunction, load(code), raw(name))
"""


def findings(run, *options):
    """Also checks what holds for all findings."""
    report = run.lab.report(run.folder, *options)
    times = [each["at_stake_ns"] for each in report["findings"]]
    assert times == sorted(times, reverse=True)
    run_ns = report["totals"]["run_ns"]
    for each in report["findings"]:
        assert each["share"] == (run_ns and pytest.approx(each["at_stake_ns"] / run_ns, abs=1e-3))
        assert not run_ns or 0.05 * run_ns < each["at_stake_ns"] <= run_ns
        assert "--gpu-time" not in each["advice"]
        assert not (report["gpu_time_source"] and "--sample" in each["advice"])
    return {each["kind"]: each for each in report["findings"]}


def words(finding):
    """Host times differ from run to run."""
    return re.sub(r"[\d.]+ [um]?s of host", "T of host", finding["evidence"]), finding["place"]


def queued(lab, body, **options):
    """The body's first line is line 3. The helpers count as an installed package."""
    site = lab.folder / "site-packages"
    (site / "torch").mkdir(parents=True, exist_ok=True)
    (site / "helpers.py").write_text(HELPERS)
    (site / "torch/__init__.py").write_text("def forward(call, *rest):\n    call(*rest)\n")
    start = f"import sys; sys.path.append({str(site)!r}); from helpers import *; import torch\n"
    body = start + textwrap.dedent(body).lstrip("\n")
    return program(lab, body, STANDIN_QUEUE=1, **options)


def sampled(lab, body, **options):
    return queued(lab, body, KPROF_SAMPLE=1, **options)


STARVED = """
    for _ in range(20):
        sleep(0.04)
        {}
        busy("backward", 4000); sync()
"""


def test_a_long_pause_hides_no_finding(lab, clock):
    warm_up = "    process.kprof_api_pause(1); process.skip_to(100); process.kprof_api_pause(0)\n"
    run = sampled(lab, warm_up + STARVED.format("pass"), **clock)
    report = lab.report(run.folder)
    assert report["totals"]["run_ns"] >= 100e9
    assert (report["findings"][0]["kind"], report["findings"][0]["share"]) == ("starved_gpu", None)


@pytest.mark.parametrize("launch", ["busy('forward', 2000)", "torch.forward(busy, 'conv', 2000)"])
def test_a_starved_gpu_comes_first(lab, launch):
    run = sampled(lab, STARVED.format(launch))
    first = next(iter(findings(run).values()))
    assert (first["kind"], first["place"], first["measured"]) == ("starved_gpu", "main.py:5", True)
    assert 18 * 35e6 < first["at_stake_ns"] <= run.totals["idle_ns"]
    assert ("num_workers" in first["advice"]) == ("torch" in launch)
    assert "wait_every_step" not in findings(run)
    assert re.search(r"At stake: [\d.]+ m?s, [\d.]+% of the run's [\d.]+ m?s\. Where", printed(run))
    assert max(map(len, printed(run, COLUMNS=80).splitlines())) <= 80
    assert "Finding" not in printed(run, "--format", "csv") + printed(run, "--filter", "back")


def test_two_lines_end_the_gaps_of_one_loop(lab):
    body = """
        for step in range(24):
            sleep(0.06 if step % 2 else 0.04)
            if step % 2: busy("a", 100)
            else: busy("b", 100)
            sync()
    """
    place = findings(sampled(lab, body))["starved_gpu"]["place"]
    assert sorted(place.split(" and ")) == ["main.py:5", "main.py:6"]


def test_gaps_of_nearly_one_length_recur_together(lab):
    """The trace keeps gaps under 64 ms apart from longer ones."""
    body = """
        for step in range(11):
            sleep(0.07 if step in (3, 6) else 0.055)
            busy("a", 100); sync()
    """
    assert "no work 10 times" in findings(sampled(lab, body))["starved_gpu"]["evidence"]


def test_a_phase_has_a_time_at_stake_and_no_share(lab):
    run = sampled(lab, "    kprof.phase('steady')" + STARVED.format("busy('forward', 2000)"))
    starved = findings(run, "--phase=steady")["starved_gpu"]
    assert (starved["share"], starved["at_stake_ns"] > 18 * 35e6) == (None, True)
    assert "of the run" not in printed(run, "--phase=steady")


def test_processes_that_run_together_are_averaged(lab):
    body = (
        "    child = os.fork()"
        + STARVED.format("busy('forward', 2000)")
        + "    child and os.wait()"
    )
    run = sampled(lab, body)
    assert run.totals["processes"] == 2
    assert findings(run)["starved_gpu"]["at_stake_ns"] <= run.totals["idle_ns"]


PAUSES = {
    "before a line with short gaps": """
        for step in range(30):
            step == 5 and sleep(1)
            busy("a", 5000); sync()
    """,
    "before each kernel of a first step": """
        for number in range(20):
            sleep(0.05); busy(f"layer{number}", 100)
        sync()
    """,
}


@pytest.mark.parametrize("case", PAUSES)
def test_a_pause_is_no_starvation(lab, case):
    run = sampled(lab, PAUSES[case])
    # A busy machine adds gaps of its own.
    at_stake = findings(run).get("starved_gpu", {"at_stake_ns": 0})["at_stake_ns"]
    assert at_stake < run.totals["idle_ns"] - 0.8e9


def test_many_short_gaps_are_launch_bound(lab):
    found = findings(sampled(lab, "for _ in range(3000): sleep(0.0001); busy('a', 20)"))
    assert (found["launch_bound"]["place"], found["launch_bound"]["measured"]) == (
        "main.py:3",
        True,
    )


def test_a_sync_costs_nothing_while_the_gpu_is_busy(lab):
    run = sampled(lab, "for _ in range(12): busy('a', 50_000); sync()")
    assert run.totals["waits"]["host_ns"] > 0
    assert "wait_every_step" not in findings(run)
    assert "dominant_kernel" in findings(run)


def test_a_sync_costs_the_gaps_after_it(lab):
    body = """
        for _ in range(1000):
            busy("a", 700)
            sync(); sleep(0.0003)
    """
    run = sampled(lab, body)
    found = findings(run)
    assert found["wait_every_step"]["place"] == "before the launch at main.py:4"
    assert sum(each["at_stake_ns"] for each in found.values()) <= run.totals["run_ns"]


def test_a_dominant_kernel(lab):
    body = """
        busy("largest", 16_000, 20)
        for name in "abcd": busy(name, 17_000, 10)
        sync()
    """
    dominant = findings(sampled(lab, body))["dominant_kernel"]
    assert words(dominant) == (
        "A dominant kernel: it takes 32% of the GPU time, in 20 launches",
        "largest, most from main.py:3",
    )
    assert dominant["at_stake_ns"] == pytest.approx(320e6, rel=0.1)
    even = "for name in 'abcde': busy(name, 10_000, 10)\nsync()"
    assert "dominant_kernel" not in findings(sampled(lab, even))


def test_a_graph_is_no_kernel(lab):
    body = "function('a'); replay(captured(lambda s: busy('a', 10_000, 2, stream=s)), 20); sync()"
    run = sampled(lab, body)
    assert run.report["graphs"]
    assert "dominant_kernel" not in findings(run)


@pytest.mark.parametrize("size, us, spills", [(744, 40_000, 1), (744, 100, 0), (32, 40_000, 0)])
def test_spills_in_a_kernel_that_matters(lab, size, us, spills):
    body = f"busy('', {us}, 10, handle=spilling('median', {size})); busy('a', 1000, 50); sync()"
    found = findings(sampled(lab, body))
    assert ("spills" in found) == spills
    if spills:
        assert "744 B of local memory" in found["spills"]["evidence"]
        assert found["spills"]["place"] == "median, most from main.py:3"
        assert "dominant_kernel" not in found


def test_small_grids(lab):
    body = """
        for name, grid in ("wide", 264), ("narrow", 33):
            for _ in range(20):
                ok(driver.cuLaunchKernel(function(name + "_gate"), grid, 1, 1, 256, 1, 1, 0, None,
                                         (c_void_p * 1)(ctypes.addressof(ns)), None))
        sync()
    """
    found = findings(sampled(lab, "        ns = c_uint64(20_000_000)" + body))
    assert words(found["small_grids"]) == (
        "Grids too small to fill the device: 20 launches (50% of the GPU time) "
        "with blocks for at most half of its 132 SMs",
        "narrow_gate (20 of them), most from main.py:6",
    )
    assert found["small_grids"]["at_stake_ns"] == pytest.approx(0.75 * 400e6, rel=0.1)
    assert found["dominant_kernel"]["place"].startswith("wide_gate")


def test_small_grids_with_no_gpu_time_matter_if_the_cpu_waits(lab):
    body = f"work('wide', 1000); work('narrow', 1000, grid=66); {WAIT}"
    small = findings(program(lab, body, STANDIN_WAIT_US=800_000))["small_grids"]
    assert (small["measured"], "--sample" in small["advice"]) == (False, True)
    assert "small_grids" not in findings(program(lab, body))


HEALTHY = {
    "one wait at the end": f"work('a', 2000); {WAIT}",
    "no launches": f"enter_context()\nfor _ in range(50): {WAIT}",
    "too few steps": f"for _ in range(9): work('a'); {WAIT}",
    "a wait in every other step": f"for i in range(100): work('a'); work('b', 2); i % 2 and {WAIT}",
    "logging": f"for _ in range(10): work('a', 500); work('mean'); {WAIT}",
    "a wait in every epoch": f"""
        for _ in range(10):
            with kprof.range("epoch"):
                for i in range(50):
                    with kprof.range("step"):
                        work("a")
                        i == 0 and {WAIT}
    """,
    "a wait in every checkpoint": f"""
        for _ in range(10):
            work("a", 200)
            with kprof.range("checkpoint"):
                {WAIT}
    """,
    "very long steps": f"""
        for _ in range(10):
            with kprof.range("epoch"):
                work("a", 5001)
                {WAIT}
    """,
    "weights copied in before the loop": f"""
        device = allocate()
        for _ in range(300):
            driver.cuMemcpyHtoDAsync_v2(device, host, c_size_t(4), None); {WAIT}
        work("a", 100)
    """,
    "weights saved after the loop": """
        device = allocate()
        work("a", 100)
        for _ in range(300):
            driver.cuMemcpyDtoH_v2(host, device, c_size_t(4))
    """,
    "tiny launches in the minority": "work('a', 20_000, ns=1000, grid=1); work('b', 20_001)",
    "tiny launches in a graph": """
        replay(captured(lambda stream: work("a", 10, ns=1000, grid=1, stream=stream)), 4000)
    """,
    "grids for over half the device": f"work('a', 2000, grid=67)\nfor _ in range(40): {WAIT}",
}


def with_cpu_work(body):
    """With no GPU time, a sync matters only if the CPU also works."""
    return textwrap.dedent(body).strip() + "\nimport time; time.sleep(0.4); work('last')"


@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_run_has_none(lab, case):
    run = program(lab, with_cpu_work(HEALTHY[case]), STANDIN_WAIT_US=4000)
    assert findings(run) == {}
    assert "Finding" not in printed(run)


@pytest.mark.parametrize(
    "step", ["driver.cuMemcpyDtoHAsync_v2(host, device, c_size_t(4), None)", "pass"]
)
def test_a_long_last_sync_is_no_loop(lab, step):
    body = f"""
        device = allocate()
        for _ in range(20_000):
            work("a"); {step}
        {WAIT}
    """
    assert findings(program(lab, with_cpu_work(body), STANDIN_WAIT_US=200_000)) == {}


def test_short_syncs_are_nothing_beside_a_long_teardown(lab):
    body = """
        for _ in range(20): busy("a", 1); sync()
        busy("a", 400_000); driver.cuCtxSynchronize()
    """
    assert "wait_every_step" not in findings(queued(lab, with_cpu_work(body)))


STEPS = """
    device = allocate()
    for _ in range(2):
        with kprof.range("epoch"):
            for _ in range(10):
                with kprof.range("step"):
                    work("a", 30)
                    with kprof.range("loss"):
                        {}
"""


@pytest.mark.parametrize("wait", [WAIT, "driver.cuMemcpyDtoH_v2(host, device, c_size_t(4))"])
@pytest.mark.parametrize(
    "stacks, place", [(None, "range epoch/step/loss"), ("python", "main.py:9")]
)
def test_a_sync_in_every_range(lab, wait, stacks, place):
    body = with_cpu_work(STEPS.format(wait))
    run = program(lab, body, KPROF_STACKS=stacks, STANDIN_WAIT_US=20_000)
    evidence = (
        "A sync in every step: 20 syncs in 20 instances of the range step, "
        "which took T of host time"
    )
    assert words(findings(run)["wait_every_step"]) == (evidence, place)
    assert "At stake: perhaps" in printed(run)


@pytest.mark.parametrize("stacks, place", [(None, None), ("python", "main.py:5")])
def test_a_sync_in_every_step_with_no_ranges(lab, stacks, place):
    body = f"""
        work("setup", 10)
        for _ in range(1000):
            work("layer", 6); work("loss")
            {WAIT}
    """
    run = program(lab, with_cpu_work(body), KPROF_STACKS=stacks, STANDIN_WAIT_US=400)
    evidence = (
        "A sync in every step: 1,000 syncs in a run with 1,000 launches of loss, "
        "which took T of host time"
    )
    finding = findings(run)["wait_every_step"]
    assert words(finding) == (evidence, place)
    assert ("--stacks python" in finding["advice"]) == (not stacks)
    assert (finding["measured"], "--sample" in finding["advice"]) == (False, True)


# A CPU that is fast enough would keep even tiny kernels coming.
SLOWLY = """
    from time import perf_counter_ns
    def slowly(name, times, **shape):
        for _ in range(times):
            until = perf_counter_ns() + 8000
            work(name, **shape)
            while perf_counter_ns() < until: pass
"""
TINY = f"""{SLOWLY}
    work("large", 25_000)
    slowly("other", 5000, ns=2000, grid=1)
    with kprof.range("update"):
        slowly("small", 70_000, ns=2000, grid=4)
"""


@pytest.mark.parametrize(
    "record, measure",
    [
        (program, "have at most 1,024 threads"),
        (timed, "take under 5 us of GPU time, about what it takes to launch one"),
    ],
)
def test_tiny_launches(lab, record, measure):
    evidence = f"Many tiny launches: 75,000 (75%) {measure}"
    place = "small (70,000 of them), most from range update"
    assert words(findings(record(lab, TINY))["tiny_launches"]) == (evidence, place)


def test_tiny_launches_that_take_little_of_the_run_are_none(lab):
    assert findings(program(lab, with_cpu_work("work('a', 3000, grid=1)"))) == {}


def test_time_overrules_shape(lab):
    for shape, is_tiny in ("ns=1000", True), ("ns=5000, grid=1", False):
        run = timed(lab, f"{SLOWLY}    slowly('a', 50_000, {shape})")
        assert ("tiny_launches" in findings(run)) == is_tiny


def compiling(lab, body):
    """Each `slow` compiles for much longer than the program takes to start."""
    start = """
        def slow(name):
            loop = "for (int i = 0; i < 12; i++) x[i] = sinf(x[i + 1]);"
            source = f'extern "C" __global__ void {name}(float *x) {{ _Pragma("unroll") {loop} }}'
            ok(nvrtc().nvrtcCompileProgram(Program(source).handle, 1, texts([ARCH])))
    """
    body = textwrap.dedent(start) + body
    return program(lab, body, JIT_NVRTC=variables(lab)["JIT_NVRTC"], CUDA_CACHE_DISABLE=1)


def test_a_compile_is_reported_once(lab):
    run = compiling(lab, "slow('a'); phase('steady'); slow('a'); slow('a'); slow('b')")
    found = findings(run)
    assert {kind: words(each)[0] for kind, each in found.items()} == {
        "repeated_compiles": "Repeated compiles, of the same source and options: "
        "2 compiles took T of host time",
        "late_compiles": "Late compiles: 1 more compile took T of host time",
        "compile_time": "Compile time: 1 more compile took T of host time",
    }
    assert found["late_compiles"]["place"] == "b, from main.py:5"
    assert sum(each["at_stake_ns"] for each in found.values()) == run.totals["compile_ns"]


def test_compiles_in_a_loop_are_not_starvation_too(lab):
    body = "for _ in range(12): build(kernel('a')); work('b')"
    options = {"JIT_NVRTC": variables(lab)["JIT_NVRTC"], "CUDA_CACHE_DISABLE": 1}
    run = sampled(lab, body, **options)
    found = findings(run)
    assert "repeated_compiles" in found
    assert sum(each["at_stake_ns"] for each in found.values()) <= run.totals["run_ns"]


def test_share_is_beside_the_measure_that_sorts_the_rows(lab):
    body = """
        with kprof.range("long"): busy("long", 30_000, 3); sync()
        with kprof.range("often"): busy("often", 1000, 10)
        sleep(1)
        with kprof.range("late"): busy("late", 1000, 7)
        sync()
    """
    run = sampled(lab, body)
    orders = {
        "time": ("ERROR SHARE", "long"),
        "launches": ("LAUNCHES SHARE", "often"),
        "idle": ("IDLE BEFORE SHARE", "late"),
    }
    for by in [], ["--by=range"]:
        for order, (columns, first) in orders.items():
            text = printed(run, f"--sort={order}", *by, COLUMNS=250)
            heading, *rows = cells(text.split("\n\n")[1])
            heading = heading.replace("TOTAL OWN", "LAUNCHES")
            assert (columns in heading, heading.count("SHARE")) == (True, 1), text
            assert first in rows[0].split(), text
            shares = [float(m[1]) for row in rows if (m := re.search(r"([\d.]+)%", row))]
            assert shares[0] == max(shares[: 1 if order == "idle" else 3]) >= 50, text
    assert "HOST TIME SHARE" in " ".join(cells(printed(run, "--by=range", "--sort=wait")))
    assert "| IDLE BEFORE | SHARE |" in printed(run, "--sort=idle", "--format=markdown")


@pytest.mark.parametrize("order", ["time", "idle"])
def test_sorting_by_what_was_not_measured_has_a_note(lab, order):
    note = "sorted by launches. Run with --sample"
    assert note in printed(program(lab, "work('a')"), "--sort", order)
    assert note not in printed(sampled(lab, "busy('a', 100, 9); sync()"), "--sort", order)
