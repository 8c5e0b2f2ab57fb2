"""Under the real nsys, every launch through the shared runtime or the driver has its range."""

import shutil

import pytest

from gpu import machine, programs, ranges


@pytest.mark.skipif(not machine.NSYS, reason="no nsys on PATH or in KPROF_NSYS")
@pytest.mark.parametrize("name", ["torch-step", "launches-shared", "graphs-shared", "driver"])
def test_every_launch_has_its_range(name, tmp_path, results, record_property):
    workload = programs.WORKLOADS[name]
    command = workload.prepare(tmp_path)
    capture = results / f"nsys-{name}"
    shutil.rmtree(capture, ignore_errors=True)
    capture.mkdir()

    preload = machine.preload(tmp_path / "run")
    nsys = machine.nsys_profile(capture / "nsys", preload, "--cuda-graph-trace", "node")
    machine.run(*nsys, *command, env=programs.environment(tmp_path), cwd=tmp_path)
    ranges.describe(capture, workload.title, machine.report(tmp_path / "run"))

    if not (capture / "nsys.nsys-rep").exists():
        assert (capture / "nsys.qdstrm").exists(), "nsys wrote nothing"
        pytest.skip(
            "NOT CHECKED: this nsys wrote only a .qdstrm. "
            f"Copy {results} to another machine and run scripts/test-gpu --import on it."
        )
    row, faults = ranges.check(capture)
    record_property("ranges", row)
    assert not faults, "\n".join(faults)
