"""The ledger of device memory: `kprof memory`, failed allocations, the history and the gate."""

import csv
import io
import json
import random

import pytest
from trouble_lab import MIB, answer, line, only_process, record, running, said


def groups(lab, by):
    rows = answer(lab, "memory", "--by", by)["groups"]
    return {row["key"]: (row["live_bytes"] / MIB, row["peak_bytes"] / MIB) for row in rows}


def totals(lab):
    found = answer(lab, "memory")["totals"]
    return found["live_bytes"] / MIB, found["peak_bytes"] / MIB


def test_live_and_peak_by_line_and_range(lab):
    body = """
        enter_context()
        malloc(mib(10))  # weights
        for step in range(5):
            with kprof.range("step"):
                malloc(mib(4))  # scratch
                scratch = last()
                malloc(mib(1))  # kept
                free(scratch)
    """
    record(lab, body)
    assert totals(lab) == (15, 19)
    assert groups(lab, "line") == {
        line(lab, "weights"): (10, 10),
        line(lab, "kept"): (5, 5),
        line(lab, "scratch"): (0, 4),
    }
    assert groups(lab, "range") == {"(no range)": (10, 10), "step": (5, 9)}
    assert groups(lab, "device") == {"0": (15, 19)}
    assert list(groups(lab, "rank").values()) == list(groups(lab, "process").values()) == [(15, 19)]
    found = answer(lab, "memory")
    assert found["by"] == "line"
    assert sum(row["at_peak_bytes"] for row in found["groups"]) == 19 * MIB
    assert found["totals"]["other_bytes"] == 300 * MIB
    assert lab.report("run")["memory"] == found["totals"]
    assert "cached blocks look live" in said(lab, "memory")
    rows = csv.DictReader(io.StringIO(lab.kprof("memory", "run", "--format=csv").stdout))
    assert next(rows)["peak_bytes"] == str(10 * MIB)
    assert "expected line|library" in lab.kprof("memory", "run", "--by=x", status=2).stderr


def test_each_kind_of_allocation(lab):
    body = """
        stream, out, pitch = new_stream(), byref(address), c_size_t()
        ok(driver.cuMemAllocPitch_v2(out, byref(pitch), c_size_t(1000), c_size_t(1024), 4))
        ok(driver.cuMemAllocManaged(out, mib(2), 1))
        ok(driver.cuMemAllocAsync(out, mib(3), stream))
        ok(driver.cuMemAllocFromPoolAsync(out, mib(4), c_void_p(1), stream))
        pooled = last()
        ok(driver.cuMemCreate(out, mib(8), properties(), c_uint64(0)))
        ok(driver.cuMemFreeAsync(pooled, stream))
        ok(driver.cuMemAllocHost_v2(out, mib(16)))
        ok(driver.cuMemHostAlloc(out, mib(32), 0)); ok(driver.cuMemFreeHost(last()))
        assert free(c_void_p(8)) and malloc(c_size_t(0))
    """
    record(lab, body)
    by_kind = {"plain": (1, 1), "managed": (2, 2), "pool": (3, 7), "virtual": (8, 8)}
    assert groups(lab, "kind") == by_kind | {"pinned": (0, 0)}
    found = answer(lab, "memory")["totals"]
    assert (found["pinned_live_bytes"], found["pinned_peak_bytes"]) == (16 * MIB, 48 * MIB)
    assert totals(lab) == (14, 18)


@pytest.mark.parametrize("driver", ["", "wsl"])
def test_virtual_memory_lives_until_its_last_mapping_and_handle(lab, driver):
    body = """
        enter_context()
        def mapped(at, size):
            ok(driver.cuMemCreate(byref(address), mib(size), properties(), c_uint64(0)))
            ok(driver.cuMemMap(mib(at), mib(size), c_size_t(0), last(), c_uint64(0)))
            ok(driver.cuMemRelease(last()))
        mapped(100, 1); mapped(101, 2); mapped(103, 4); mapped(200, 8); mapped(300, 16)
        ok(driver.cuMemUnmap(mib(100), mib(3)))
        for at, size in (200, 8), (300, 16):
            ok(driver.cuMemRetainAllocationHandle(byref(address), mib(at)))
            ok(driver.cuMemUnmap(mib(at), mib(size)))
        ok(driver.cuMemRelease(last()))
    """
    record(lab, body, driver=driver)
    assert totals(lab) == (12, 31)


def test_memory_ends_with_its_context(lab):
    body = """
        allocate(MIB)
        context = made_by(driver.cuCtxCreate_v2, 0, 1); malloc(mib(8))
        ok(driver.cuCtxDestroy_v2(context))
    """
    record(lab, body)
    assert groups(lab, "device") == {"0": (1, 1), "1": (0, 8)}


def test_the_library_that_called_the_runtime(lab, build):
    runtime = lab.standin / "libcudart.so.13"
    hog = build("libhog.so", "void hog(void) { void *p; cudaMalloc(&p, 3ul << 20); }", runtime)
    build("app", "int main() { void *p; hog(); cudaMalloc(&p, 1ul << 20); }", hog, runtime)
    lab.run("./app", KPROF_OUT="run")
    assert answer(lab, "memory")["by"] == "library"
    assert groups(lab, "library") == {"libhog.so": (3, 3), "app": (1, 1)}


@pytest.mark.parametrize("seed", range(3))
def test_random_allocations_add_up(lab, seed):
    chance = random.Random(seed)
    steps, live, peak = ["enter_context(); held = {}"], {}, 0
    for number in range(300):
        if live and chance.random() < 0.45:
            steps.append(f"free(held[{(gone := chance.choice(list(live)))}])")
            del live[gone]
        else:
            live[number] = chance.randrange(1, 1 << 16)
            steps.append(f"malloc(c_size_t({live[number]})); held[{number}] = last()")
            peak = max(peak, sum(live.values()))
    record(lab, "\n".join(steps))
    found = answer(lab, "memory")
    assert (found["totals"]["live_bytes"], found["totals"]["peak_bytes"]) == (
        sum(live.values()),
        peak,
    )
    assert sum(row["live_bytes"] for row in found["groups"]) == sum(live.values())
    assert sum(row["at_peak_bytes"] for row in found["groups"]) == peak


FULL = """
    work("a")
    malloc(mib(40))  # model
    model = last()
    for _ in range(5):
        malloc(mib(10))  # cache
    assert malloc(mib(20)) == OUT_OF_MEMORY  # fails
"""
SMALL_GPU = {"STANDIN_MEMORY_MIB": 400}


def test_who_held_what_when_an_allocation_failed(lab):
    record(lab, FULL + "    free(model); sys.exit(1)", status=1, **SMALL_GPU)
    process = only_process(lab)
    failure = process["failed_allocation"]
    assert (process["state"], process["error"]) == ("out of memory", None)
    assert (failure["bytes"], failure["line"]) == (20 * MIB, line(lab, "fails"))
    assert (failure["used_bytes"], failure["total_bytes"]) == (390 * MIB, 400 * MIB)
    assert [(row["key"], row["bytes"] / MIB) for row in failure["holders"]] == [
        (line(lab, "cache"), 50),
        (line(lab, "model"), 40),
    ]
    text = said(lab, "why")
    assert f"held 90.0 MiB there then: 50.0 MiB from {line(lab, 'cache')}" in text
    assert "10.0 MiB of 400.0 MiB free" in text
    assert "ran out of memory" in lab.kprof("report", "run").stdout.splitlines()[0]


@pytest.mark.parametrize("recovery", ["free(model); ok(malloc(mib(20)))", "work('a')"])
def test_a_failure_that_the_program_recovered_from_is_no_cause(lab, recovery):
    record(lab, f"{FULL}    {recovery}; sys.exit(1)", status=1, **SMALL_GPU)
    process = only_process(lab)
    assert (process["state"], process["failed_allocation"]) == ("failed", None)
    (failure,) = answer(lab, "memory")["failed_allocations"]
    assert (failure["recovered"], len(failure["holders"])) == (True, 2)
    assert "1 allocation failed, and the program went on" in said(lab, "memory")
    assert "An allocation had failed, and the program went on after it" in said(lab, "why")


def test_a_lack_of_memory_outside_an_allocation(lab):
    """The stand-in has room for only a few contexts on a thread's stack."""
    body = """
        enter_context()
        context = made_by(driver.cuCtxGetCurrent)
        while driver.cuCtxPushCurrent_v2(context) != OUT_OF_MEMORY: pass
        sys.exit(1)
    """
    record(lab, body, status=1)
    assert only_process(lab)["state"] == "out of memory"
    assert "lacked memory for itself on device 0 in cuCtxPushCurrent" in said(lab, "why")


GROWING = """
    import time
    work("a")
    for step in range({steps}):
        malloc(mib(2))  # temporary
        temporary = last()
        if step < {leaking}:
            malloc(mib(1))  # leaks
        work("a"); free(temporary); time.sleep(0.04)
"""


def test_steady_growth_is_a_finding_and_in_the_history(lab):
    record(lab, GROWING.format(steps=80, leaking=80))
    (finding,) = answer(lab, "memory")["findings"]
    assert (finding["kind"], finding["at_stake_ns"]) == ("memory_growth", None)
    assert finding["place"].startswith(line(lab, "leaks"))
    assert lab.report("run")["findings"][0] == finding
    assert "Finding: Steady growth of device memory" in said(lab, "report")

    live = [interval["live_bytes"] / MIB for interval in answer(lab, "history")["intervals"]]
    assert live[-1] == 80
    assert live[0] < live[1] < live[2] <= 82
    assert answer(lab, "history", "--last=1s")["intervals"][-1]["live_bytes"] == 80 * MIB
    gate = lab.kprof("diff", "run", "--last=1s", "--fail-on=memory=5%", "--format=json", status=1)
    assert json.loads(gate.stdout)["new"]["peak_bytes"] == 82 * MIB


@pytest.mark.parametrize("stacks", [None, "python"])
def test_growth_with_a_range_for_each_step(lab, stacks):
    body = """
        import time
        work("a")
        for step in range(30):
            with kprof.range(f"step {step}"):
                malloc(mib(1))  # leaks
            work("a"); time.sleep(0.05)
    """
    record(lab, body, KPROF_STACKS=stacks)
    (finding,) = answer(lab, "memory")["findings"]
    assert finding["place"].startswith(line(lab, "leaks"))
    assert "30.0 MiB" in finding["evidence"]


def test_a_warm_up_is_no_growth(lab):
    record(lab, GROWING.format(steps=90, leaking=40))
    assert answer(lab, "memory")["findings"] == []


def test_the_gate_on_memory(lab):
    for name, size in ("old", 100), ("same", 105), ("new", 106):
        record(lab, f"work('a'); malloc(mib({size})); free(last())", KPROF_OUT=name)
    (lab.folder / "old.json").write_text(json.dumps(lab.report("old")))
    for old in "old", "old.json":
        lab.kprof("diff", old, "same", "--fail-on=memory=5%")
        failed = lab.kprof("diff", old, "new", "--fail-on=memory=5%", status=1)
        assert "went from 100.0 MiB to 106.0 MiB (+6%)" in failed.stderr
        assert ("(+6.0 MiB)" in failed.stderr) == (old == "old")
    saved = lab.report("old")
    del saved["memory"]
    (lab.folder / "old.json").write_text(json.dumps(saved))
    unjudged = lab.kprof("diff", "old.json", "new", "--fail-on=memory=5%", status=2)
    assert "OLD has no peak of memory" in unjudged.stderr


def test_a_live_process_and_a_killed_one(lab):
    with running(lab, "allocate(7 * MIB); ready(); input()"):
        assert "7.0 MiB live now" in said(lab, "memory")
    assert totals(lab) == (7, 7)


def test_a_forked_child_starts_with_nothing(lab):
    body = """
        inherited = allocate(4 * MIB)
        if os.fork() == 0:
            free(inherited); malloc(mib(1)); os._exit(0)
        os.wait()
    """
    record(lab, body)
    assert groups(lab, "rank")["(no rank)"][0] <= 5
    assert max(groups(lab, "process").values()) == (4, 4)


def test_ever_new_ranges_keep_the_bytes_exact(lab):
    body = """
        enter_context()
        for a in range(90):
            for b in range(90):
                with kprof.range(f"a{a}"), kprof.range(f"b{b}"):
                    malloc(c_size_t(8))
    """
    record(lab, body)
    found = answer(lab, "memory", "--by=range")
    assert sum(row["live_bytes"] for row in found["groups"]) == 8 * 90 * 90
    assert len(found["groups"]) < 6000
    assert any("No byte is lost" in note for note in found["notes"])
