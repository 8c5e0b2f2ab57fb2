"""Ranges, phases and launch counts for the kprof CUDA profiler.

Ranges and marks are NVTX events, so both kprof and Nsight Systems see them. With neither present
they do nothing. Only `census` and the pytest plugin need the preload.
"""

from typing import TYPE_CHECKING

from ._census import Census, CensusError, census
from ._control import pause, phase, resume
from ._pipeline import Mark, Range, RangePop, RangePush
from ._ranges import RangeHandle, end_range, mark, start_range
from ._ranges import range as range

# `range` and `torch` are left out, since a star import would hide the builtin and the package.
__all__ = [
    "Census",
    "CensusError",
    "Mark",
    "Range",
    "RangeHandle",
    "RangePop",
    "RangePush",
    "census",
    "end_range",
    "mark",
    "pause",
    "phase",
    "resume",
    "start_range",
]

if TYPE_CHECKING:
    from . import torch as torch
else:

    def __getattr__(name):
        if name == "torch":
            from importlib import import_module

            return import_module(".torch", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
