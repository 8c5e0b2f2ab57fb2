"""Importing this makes PyTorch's operators launch kernels. See launching_operators.cc."""

import ctypes
import os
from contextlib import contextmanager

import standin
import torch

__all__ = ["captured", "nn", "torch"]

OPERATORS = """
    addmm mm bmm add add_ mul mul_ div sum mean sin cos tanh gelu gelu_backward clamp_min
    threshold_backward index _index_put_impl_ index_select embedding_dense_backward cat
    native_layer_norm native_layer_norm_backward _softmax _softmax_backward_data _log_softmax
    _log_softmax_backward_data nll_loss_forward nll_loss_backward _foreach_add_ _fused_adamw_
    _scaled_dot_product_flash_attention_for_cpu _scaled_dot_product_flash_attention_for_cpu_backward
"""

nn = torch.nn
driver, context = standin.device()
standin.check(driver.cuCtxSetCurrent(context))
library = ctypes.CDLL(os.environ["LAUNCHING_OPERATORS"])
for name in OPERATORS.split():
    library.add_kernel(f"aten::{name}".encode(), standin.load(name))
library.start(driver.cuLaunchKernel, driver.cuCtxSetCurrent, context)


@contextmanager
def captured():
    """Captures the block's kernels into a graph, and gives a function that replays it."""
    stream, graph, executable = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    standin.check(driver.cuStreamCreate(ctypes.byref(stream), 0))
    standin.check(driver.cuStreamBeginCapture_v2(stream, 0))
    library.use_stream(stream)
    yield lambda: standin.check(driver.cuGraphLaunch(executable, stream))
    library.use_stream(None)
    standin.check(driver.cuStreamEndCapture(stream, ctypes.byref(graph)))
    standin.check(driver.cuGraphInstantiateWithFlags(ctypes.byref(executable), graph, 0))
