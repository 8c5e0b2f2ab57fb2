"""The workloads, and how each is made ready to run."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from gpu import machine

SOURCES = Path(__file__).parent / "workloads"
PYTHON = os.environ.get("KPROF_PYTHON", sys.executable)


@dataclass(frozen=True)
class Compiled:
    title: str
    source: str
    flags: tuple[str, ...]
    graphs: bool = False

    def prepare(self, folder: Path) -> list:
        if not machine.NVCC:
            pytest.skip("nvcc is not installed")
        program = folder / "program"
        rpath = ":".join(map(str, machine.toolkit_libraries()))
        options = ["-arch=native", "-O1", "-Xlinker", f"-rpath={rpath}", "-o", program]
        machine.run(machine.NVCC, *options, SOURCES / self.source, *self.flags)
        return [program]


@dataclass(frozen=True)
class Script:
    title: str
    source: str
    package: str
    graphs: bool = False

    def prepare(self, _folder: Path) -> list:
        if not machine.has_modules(PYTHON, self.package):
            pytest.skip(f"{self.package} is not installed for {PYTHON}")
        return [PYTHON, SOURCES / self.source]


def line(workload: Compiled | Script, text: str) -> str:
    """The place of the workload's only line that holds `text`."""
    lines = (SOURCES / workload.source).read_text().splitlines()
    (number,) = (number for number, each in enumerate(lines, 1) if text in each)
    return f"{workload.source}:{number}"


def environment(folder: Path) -> dict[str, str]:
    """Cold caches, and frameworks that can share one GPU."""
    return {
        "CUDA_CACHE_PATH": str(folder / "driver-cache"),
        "CUPY_CACHE_DIR": str(folder / "cupy-cache"),
        "TRITON_CACHE_DIR": str(folder / "triton-cache"),
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor-cache"),
        # Inductor kills its compile workers, and CUPTI's record of a killed process is incomplete.
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


STATIC = ("-cudart", "static")
SHARED = ("-cudart", "shared")
DRIVER_ONLY = ("-cudart", "none", "-lcuda", "-ldl")
PER_THREAD = ("--default-stream", "per-thread")

# The slowest come first, so that a parallel run ends sooner.
WORKLOADS = {
    "torch-compile": Script(
        'torch.compile(mode="reduce-overhead")', "torch_compile.py", "torch", graphs=True
    ),
    "torch-train": Script("PyTorch training, cuDNN and cuBLAS", "torch_train.py", "torch"),
    "jax": Script("JAX", "jax_train.py", "jax", graphs=True),
    "cupy": Script("CuPy, cold cache", "cupy_mix.py", "cupy", graphs=True),
    "triton": Script("Triton", "triton_kernels.py", "triton"),
    "torch-step": Script("PyTorch step, its own kernels only", "torch_step.py", "torch"),
    "launches-static": Compiled("nvcc launches, static runtime", "launches.cu", STATIC),
    "launches-shared": Compiled("nvcc launches, shared runtime", "launches.cu", SHARED),
    "launches-static-per-thread": Compiled(
        "nvcc launches, static runtime, per-thread stream", "launches.cu", STATIC + PER_THREAD
    ),
    "launches-shared-per-thread": Compiled(
        "nvcc launches, shared runtime, per-thread stream", "launches.cu", SHARED + PER_THREAD
    ),
    "graphs-static": Compiled("nvcc graphs, static runtime", "graphs.cu", STATIC, graphs=True),
    "graphs-shared": Compiled("nvcc graphs, shared runtime", "graphs.cu", SHARED, graphs=True),
    "graphs-shared-per-thread": Compiled(
        "nvcc graphs, shared runtime, per-thread stream",
        "graphs.cu",
        SHARED + PER_THREAD,
        graphs=True,
    ),
    "driver": Compiled("Driver API", "driver.c", DRIVER_ONLY, graphs=True),
}

# These count their own runs on the GPU, where CUPTI is no safe truth.
RELOAD = Compiled("Handles reused after an unload", "reload.c", DRIVER_ONLY)
CONDITIONAL = Compiled("Conditional node", "conditional.cu", STATIC, graphs=True)
