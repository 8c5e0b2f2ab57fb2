"""Importing this makes the real Triton compile for an H100, and launch on the stand-in driver."""

import os
import sys

import standin
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import driver

__all__ = ["Pointer", "tl", "triton"]


class Pointer:
    def __init__(self, dtype="float32"):
        self.dtype = dtype

    def data_ptr(self):
        return 0


class Driver(driver.CudaDriver):
    """Triton's own asks PyTorch for the device and the stream."""

    def __init__(self):
        cuda, context = standin.device()
        standin.check(cuda.cuCtxSetCurrent(context))
        # The stand-in lacks some functions that Triton links to and does not call here.
        sys.setdlopenflags(os.RTLD_LAZY)
        self.utils = driver.CudaUtils()
        self.launcher_cls = driver.CudaLauncher

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", 90, 32)

    def get_benchmarker(self):
        def run_five_times(call, quantiles):
            for _ in range(5):
                call()
            return [1.0] * len(quantiles)

        return run_five_times


triton.runtime.driver.set_active(Driver())
