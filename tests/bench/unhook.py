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
        offsets = {line.split()[-1]: line.split()[0] for line in listing}
        maps = Path("/proc/self/maps").read_text().splitlines()
        base = next(int(line.split("-")[0], 16) for line in maps if line.endswith("/libkprof.so"))
        self.helper = ctypes.CDLL(helper)
        prepare, self.set, bar = (
            getattr(self.helper, f"unhook_{name}") for name in ("prepare", "set", "bar")
        )
        places = (base + int(offsets[name], 16) for name in ("hooks", "hook_parts"))
        assert prepare(*map(ctypes.c_void_p, places)) > 0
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
