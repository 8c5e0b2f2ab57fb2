"""Each finding appears where the data supports it, and nowhere else."""

import re

import pytest
from jit_lab import variables
from time_lab import need_cupti, printed, program, timed

with_and_without_times = pytest.mark.parametrize("record", [program, timed])
WAIT = "driver.cuStreamSynchronize(None)"


def findings(run):
    """Host times differ from run to run."""
    return {
        each["kind"]: (
            re.sub(r"[\d.]+ [um]s of host", "T of host", each["evidence"]),
            each["place"],
        )
        for each in run.report["findings"]
    }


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
    "few tiny launches": "work('a', 999, ns=1000, grid=1)",
    "tiny launches in the minority": "work('a', 1000, ns=1000, grid=1); work('b', 1001)",
    "tiny launches in a graph": """
        replay(captured(lambda stream: work("a", 10, ns=1000, grid=1, stream=stream)), 200)
    """,
    "grids for over half the device": "work('a', 2000, grid=67)",
}


@with_and_without_times
@pytest.mark.parametrize("case", HEALTHY)
def test_a_healthy_run_has_none(lab, record, case):
    run = record(lab, HEALTHY[case], STANDIN_WAIT_US=50)
    assert findings(run) == {}
    assert "Finding" not in printed(run)


def test_a_long_last_wait_does_not_make_copies_blocking(lab):
    body = f"""
        device = allocate()
        for _ in range(20_000):
            work("a")
            driver.cuMemcpyDtoHAsync_v2(host, device, c_size_t(4), None)
        {WAIT}
    """
    assert findings(program(lab, body, STANDIN_WAIT_US=200_000)) == {}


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
    run = program(lab, STEPS.format(wait), KPROF_STACKS=stacks, STANDIN_WAIT_US=100)
    evidence = (
        "A sync in every step: 20 syncs in 20 instances of the range step, "
        "which took T of host time"
    )
    assert findings(run) == {"wait_every_step": (evidence, place)}


@pytest.mark.parametrize("stacks, place", [(None, None), ("python", "main.py:5")])
def test_a_sync_in_every_step_with_no_ranges(lab, stacks, place):
    body = f"""
        work("setup", 10)
        for _ in range(1000):
            work("layer", 6); work("loss")
            {WAIT}
    """
    run = program(lab, body, KPROF_STACKS=stacks)
    evidence = (
        "A sync in every step: 1,000 syncs in a run with 1,000 launches of loss, "
        "which took T of host time"
    )
    assert findings(run) == {"wait_every_step": (evidence, place)}
    assert ("--stacks python" in run.report["findings"][0]["advice"]) == (not stacks)


TINY = """
    work("large", 500)
    work("other", 100, ns=2000, grid=1)
    with kprof.range("update"):
        work("small", 1400, ns=2000, grid=4)
"""


@pytest.mark.parametrize(
    "record, measure",
    [
        (program, "have at most 1,024 threads"),
        (timed, "take under 5 us of GPU time, about what it takes to launch one"),
    ],
)
def test_tiny_launches(lab, record, measure):
    evidence = f"Many tiny launches: 1,500 (75%) {measure}"
    place = "small (1,400 of them), most from range update"
    assert findings(record(lab, TINY)) == {"tiny_launches": (evidence, place)}


def test_time_overrules_shape(lab):
    assert list(findings(timed(lab, "work('a', 1000, ns=4999)"))) == ["tiny_launches"]
    assert findings(timed(lab, "work('a', 1000, ns=5000)")) == {}
    assert list(findings(timed(lab, "work('a', 1000, ns=5000, grid=1)"))) == ["small_grids"]


@pytest.mark.parametrize("record, share", [(program, "50%"), (timed, "75% of the GPU time")])
def test_small_grids(lab, record, share):
    run = record(lab, "work('wide', 1000); work('narrow', 1000, ns=30_000, grid=66)")
    evidence = (
        f"Grids too small to fill the device: 1,000 launches ({share}) "
        "have blocks for at most half of its 132 SMs"
    )
    assert findings(run) == {"small_grids": (evidence, "narrow (1,000 of them)")}


def test_small_grids_that_take_little_time_are_none(lab):
    assert findings(timed(lab, "work('a', 99, grid=8)")) == {}
    assert findings(timed(lab, "work('a', 1000, grid=8); work('b', 1000, ns=31_000)")) == {}


COMPILE = "ok(nvrtc().nvrtcCompileProgram(Program(kernel('a')).handle, 1, texts([ARCH])))"


def compiling(lab, body, **options):
    return program(lab, body, JIT_NVRTC=variables(lab)["JIT_NVRTC"], **options)


def test_repeated_compiles(lab):
    run = compiling(lab, f"for _ in range(3): {COMPILE}")
    evidence = "Repeated compiles, of the same source and options: 2 took T of host time"
    assert findings(run) == {"repeated_compiles": (evidence, "a, from main.py:2")}


def test_distinct_early_compiles_are_none(lab):
    body = "for name in 'ab': run(build(kernel(name)), name)\nphase('steady'); work('c')"
    assert findings(compiling(lab, body)) == {}


def test_late_compiles(lab):
    body = f"run(build(kernel('b')), 'b'); phase('steady')\n{COMPILE}"
    evidence = "Late compiles: 1 took T of host time"
    assert findings(compiling(lab, body)) == {"late_compiles": (evidence, "a, from main.py:3")}


def test_all_five_end_the_report(lab):
    body = f"""
        cupti()  # or the real one beside NVRTC would be taken
        build(kernel("a")); phase("steady"); build(kernel("a"))
        for _ in range(100):
            work("small", 10, ns=1000, grid=1); work("narrow", grid=8, ns=40_000); {WAIT}
    """
    need_cupti(lab)
    run = compiling(lab, body, KPROF_GPU_TIME="1")
    assert len(findings(run)) == 5
    lines = printed(run).splitlines()
    assert [line.startswith("Finding: ") for line in lines[-6:]] == [False] + [True] * 5
    assert max(map(len, printed(run, COLUMNS=80).splitlines())) <= 80
    assert "Finding" not in printed(run, "--format", "csv") + printed(run, "--filter", "small")
