"""Calls the C functions of libkprof.so through ctypes, if that library is preloaded."""

import sys
from functools import cache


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
        self._each_kernel = scope.kprof_api_each_kernel
        self._visitor = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_longlong)

    def count(self, what: str) -> int:
        """Returns a total of this process so far, or -1 if kprof is not recording."""
        return int(self._count(what.encode()))

    def kernels(self) -> dict[str, int] | None:
        """Returns the launches of each symbol so far, or None if they cannot be listed."""
        launches: dict[str, int] = {}

        def visit(symbol: bytes | None, count: int) -> None:
            name = (symbol or b"").decode("utf-8", "backslashreplace")
            launches[name] = launches.get(name, 0) + count

        return launches if self._each_kernel(self._visitor(visit)) == 0 else None


@cache
def find() -> Preload | None:
    try:
        return Preload() if sys.platform == "linux" else None
    except (AttributeError, ImportError, OSError):
        return None
