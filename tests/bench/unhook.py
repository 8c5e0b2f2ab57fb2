"""Takes the preload out of this process and puts it back; unhook.c says how."""

import atexit
import contextlib
import ctypes
import os
import subprocess
from pathlib import Path


class Hooks:
    def __init__(self, helper: str, work):
        """`work` has run before, so that all of its calls are bound."""
        listing = subprocess.check_output(["nm", os.environ["LD_PRELOAD"]], text=True).splitlines()
        (table,) = (int(line.split()[0], 16) for line in listing if line.endswith(" hooks"))
        maps = Path("/proc/self/maps").read_text().splitlines()
        base = next(int(line.split("-")[0], 16) for line in maps if line.endswith("/libkprof.so"))
        self.helper = ctypes.CDLL(helper)
        prepare, self.set, bar = (
            getattr(self.helper, f"unhook_{name}") for name in ("prepare", "set", "bar")
        )
        assert prepare(ctypes.c_void_p(base + table)) > 0
        atexit.register(self.set, True)
        self.set(False)
        assert bar(True) == 0
        work()
        assert bar(False) == 0

    @contextlib.contextmanager
    def in_place(self):
        self.set(True)
        yield
        self.set(False)

    @contextlib.contextmanager
    def out_of_place(self):
        """Swapping disturbs the caches, so both arms start with it."""
        self.set(True)
        self.set(False)
        yield
