"""Kernels that fault on the GPU."""

import pytest
from time_lab import program

FAULTING = """
    work("good"), work("bad", 2)
    for name, grid_z in ("bad", 7007), ("good", 1), ("bad", 1):
        driver.cuLaunchKernel(function(name), 1, 1, grid_z, 32, 1, 1, 0, None, None, None)
"""
ERROR = "CUDA_ERROR_ILLEGAL_ADDRESS"


@pytest.mark.parametrize("blocking", ["1", "0", None])
def test_a_faulting_kernel_was_launched_and_later_ones_were_not(lab, blocking):
    run = program(lab, FAULTING, CUDA_LAUNCH_BLOCKING=blocking)
    assert run.launches == run.executed == {"good": 1, "bad": 3}
    assert run.refused == {("good", ERROR): 1, ("bad", ERROR): 1}
    assert [1, 1, 7007] in [shape["grid"] for shape in run.kernels["bad"]["shapes"]]
    faults = [(row["symbol"], row["error"], row["count"]) for row in run.report["faults"]]
    assert faults == ([("bad", ERROR, 1)] if blocking == "1" else [])
    assert any("bad was launched, and failed" in n for n in run.report["notes"]) == bool(faults)
