"""Compares each kernel's registers, memory and occupancy with cuobjdump, CuPy and the driver."""

import json
import re
import shutil
from pathlib import Path

import pytest

from gpu import machine, programs

FIGURES = ("registers", "local_bytes", "static_shared_bytes")
LIMITS = {
    "many_registers": "registers",
    "local_array": None,
    "static_shared": "shared memory",
    "small_carveout": "shared memory",
    "dynamic_shared": "shared memory",
    "small_blocks": "blocks per SM",
    "odd_blocks": "block size",
    "only_in_graph": "shared memory",
    "beside_capture": None,
}


def profile(command, folder: Path) -> tuple[dict, dict]:
    """Gives the JSON that the program printed, and the report's kernels by symbol."""
    env = programs.environment(folder) | machine.preload(folder / "run")
    printed = json.loads(machine.run(*command, env=env, cwd=folder))
    return printed, {row["symbol"]: row for row in machine.report(folder / "run")["kernels"]}


def figures(kernels: dict) -> dict:
    return {symbol: tuple(row[key] for key in FIGURES) for symbol, row in kernels.items()}


def dumped_figures(*files: Path) -> dict:
    beside_nvcc = machine.NVCC and shutil.which("cuobjdump", path=Path(machine.NVCC).parent)
    tool = beside_nvcc or shutil.which("cuobjdump") or pytest.skip("cuobjdump is not installed")
    text = "".join(machine.run(tool, "--dump-resource-usage", file) for file in files)
    rows = re.findall(r"Function (\w+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+) LOCAL:(\d+)", text)
    # From sm_90 on, SHARED counts the 1 KiB that the driver reserves in each block, unless it is 0.
    # ptxas, the driver and CuPy leave that out. They count the stack as local memory.
    architecture = re.search(r"\.sm_(\d+)", machine.run(tool, "--list-elf", files[0]))
    reserved = 1024 if int(architecture[1]) >= 90 else 0
    return {
        symbol: (int(registers), int(stack) + int(local), max(int(shared) - reserved, 0))
        for symbol, registers, stack, shared, local in rows
    }


@pytest.mark.parametrize("runtime", [programs.STATIC, programs.SHARED], ids=["static", "shared"])
def test_compiled_kernels_equal_cuobjdump_and_the_driver(runtime, tmp_path):
    workload = programs.Compiled("Kernel resources", "resources.cu", (*runtime, "-lcuda"))
    command = workload.prepare(tmp_path)
    occupancies, kernels = profile(command, tmp_path)

    assert {symbol: row["occupancy"] for symbol, row in kernels.items()} == pytest.approx(
        occupancies
    )
    assert {symbol: row["occupancy_limit"] for symbol, row in kernels.items()} == LIMITS
    assert kernels["local_array"]["local_bytes"] >= 400
    assert kernels["static_shared"]["static_shared_bytes"] == 40_000
    assert figures(kernels) == dumped_figures(command[0])


def test_a_median_filter_equals_cupy_and_cuobjdump(tmp_path):
    workload = programs.Script("CuPy median filter", "cupy_median.py", "cupy")
    attributes, kernels = profile(workload.prepare(tmp_path), tmp_path)

    assert figures(kernels) == {
        symbol: (row["num_regs"], row["local_size_bytes"], row["shared_size_bytes"])
        for symbol, row in attributes.items()
    }
    assert figures(kernels) == dumped_figures(*tmp_path.glob("*.cubin"))
    (median,) = (row for symbol, row in kernels.items() if "ndimage_rank" in symbol)
    assert median["local_bytes"] == 744
