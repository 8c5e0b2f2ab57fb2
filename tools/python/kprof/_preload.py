"""Calls the C functions of libkprof.so through ctypes, if that library is preloaded."""

import struct
import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple


class Totals(NamedTuple):
    launches: int = 0
    compiles: int = 0
    loads: int = 0
    kernelless_compiles: int = 0
    exact: bool = True


class Preload:
    def __init__(self) -> None:
        import ctypes

        scope = ctypes.CDLL(None)
        self.phase = scope.kprof_api_phase
        self.phase.argtypes, self.phase.restype = [ctypes.c_char_p], None
        self.pause = scope.kprof_api_pause
        self.pause.argtypes, self.pause.restype = [ctypes.c_int], None
        self._count = scope.kprof_api_count
        self._count.argtypes, self._count.restype = [ctypes.c_char_p], ctypes.c_longlong
        self._scope = scope

    def count(self, what: str) -> int:
        """Returns a total of this process so far, or -1 if kprof is not recording."""
        return int(self._count(what.encode()))

    def set_annotated(self, is_annotated: bool) -> None:
        """While `kprof.torch.annotate` gives layers their ranges, --frameworks gives them none."""
        if hasattr(self._scope, "kprof_frameworks_layers_annotated"):
            self._scope.kprof_frameworks_layers_annotated(is_annotated)

    def reader(self, visit: Callable[[bytes, int], None]) -> Callable[[bool], Totals | None] | None:
        """Returns a function that gives the totals, or None if kprof is not recording.

        If its argument is true, it tells `visit` of the launches since its last call. One thread
        at a time may call it. An older preload has no such function.
        """
        import ctypes

        if not hasattr(self._scope, "kprof_api_read"):
            return None
        read, state = self._scope.kprof_api_read, ctypes.c_void_p()
        visitor = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_longlong)(visit)
        layout = struct.Struct("4Q?7x")  # struct totals
        out = (ctypes.c_uint64 * (layout.size // 8))()

        def totals(with_kernels: bool) -> Totals | None:
            failed = read(ctypes.byref(state), out, visitor if with_kernels else None)
            return None if failed else Totals(*layout.unpack(bytes(out)))

        return totals


@cache
def find() -> Preload | None:
    try:
        return Preload() if sys.platform == "linux" else None
    except (AttributeError, ImportError, OSError):
        return None
