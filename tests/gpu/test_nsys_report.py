"""Under the real nsys, kprof_kern_sum joins every launch to its range, whatever the runtime."""

import shutil

import pytest

from gpu import machine, programs, ranges

pytestmark = pytest.mark.skipif(not machine.NSYS, reason="no nsys on PATH or in KPROF_NSYS")

WORKLOADS = [
    "torch-train",
    "jax",
    "cupy",
    "launches-static",
    "launches-static-per-thread",
    "graphs-static",
    "graphs-shared",
    "driver",
]
OWN_RANGES = programs.Compiled("Ranges of its own", "own_ranges.cu", programs.SHARED)


def profile(capture, command, folder, preload, *options):
    shutil.rmtree(capture, ignore_errors=True)
    capture.mkdir()
    nsys = machine.nsys_profile(capture / "nsys", preload, *options)
    machine.run(*nsys, *command, env=programs.environment(folder), cwd=folder)


def is_damaged(capture):
    """nsys keeps the raw stream beside the report when it could not read all of it."""
    return (capture / "nsys.nsys-rep").exists() and (capture / "nsys.qdstrm").exists()


def need_report(capture, advice=""):
    if not (capture / "nsys.nsys-rep").exists():
        assert (capture / "nsys.qdstrm").exists(), "nsys wrote nothing"
        pytest.skip(f"NOT CHECKED: this nsys wrote only a .qdstrm. {advice}")


@pytest.mark.parametrize("name", WORKLOADS)
def test_every_launch_is_joined(name, tmp_path, results, record_property):
    workload, capture, run = programs.WORKLOADS[name], results / f"joined-{name}", tmp_path / "run"
    command = workload.prepare(tmp_path)
    profile(capture, command, tmp_path, machine.preload(run), "--cuda-graph-trace", "node")
    ranges.describe(capture, workload.title, machine.report(run))

    need_report(capture, f"Copy {results} elsewhere and run scripts/test-gpu --import on it.")
    row, faults = ranges.check_joined(capture)
    record_property("joined", row)
    if is_damaged(capture):
        bare = results / f"bare-{name}"
        (tmp_path / "bare").mkdir()
        profile(bare, command, tmp_path / "bare", {}, "--cuda-graph-trace", "node")
        if is_damaged(bare):
            shutil.rmtree(capture)
            pytest.skip("not applicable: nsys loses events of this workload, without kprof too.")
        faults.insert(0, "nsys lost events in its import, and without kprof it does not")
    assert not faults, "\n".join(faults)


def test_graphs_traced_as_a_whole(tmp_path, results):
    capture, run = results / "whole-graphs", tmp_path / "run"
    command = programs.WORKLOADS["graphs-static"].prepare(tmp_path)
    profile(capture, command, tmp_path, machine.preload(run), "--cuda-graph-trace", "graph")

    need_report(capture)
    joined = ranges.stats(capture, "kprof_kern_sum")
    replays = {r["NVTX Range"]: r["Kern Inst"] for r in joined if "graph)" in r["Kernel Name"]}
    opened = {r["Range"]: r["Instances"] for r in ranges.stats(capture, "nvtx_sum")}
    assert replays
    assert replays == {name: count for name, count in opened.items() if "graph launch" in name}


def test_excluding_our_domain_leaves_the_programs_ranges_as_they_were(tmp_path, results):
    command = OWN_RANGES.prepare(tmp_path)
    bare, both, excluded = (results / f"own-{name}" for name in ("bare", "both", "excluded"))
    profile(bare, command, tmp_path, {})
    profile(both, command, tmp_path, machine.preload(tmp_path / "both"))
    preload = machine.preload(tmp_path / "excluded")
    profile(excluded, command, tmp_path, preload, "--nvtx-domain-exclude=kprof")
    assert machine.report(tmp_path / "excluded")["totals"]["launches"] == 40

    def counts(capture):
        need_report(capture)
        kernels = ranges.stats(capture, "nvtx_kern_sum:base")
        projected = ranges.stats(capture, "nvtx_gpu_proj_sum")
        return (
            {(r["NVTX Range"], r["Kernel Name"], r["Kern Inst"]) for r in kernels},
            {(r["Range"], r["Total GPU Ops"], r["Avg Num Child"]) for r in projected},
        )

    assert counts(excluded) == counts(bare) != counts(both)
