"""Reads the hooks of memcpys, allocations and syncs, and the toolkit's declarations of them."""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from jit_lab import ROOT


def preprocessed(source, *options):
    command = ["cc", "-E", "-P", *options, "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


@cache
def headers():
    """Returns the include folder of CUDA 13, because CUDA 12 lacks some of the functions."""
    command = [ROOT / "scripts/find-cuda", "--major", "13"]
    toolkit = subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
    return Path(toolkit or pytest.skip("no CUDA 13 headers"), "include")


@cache
def prototypes():
    text = preprocessed("#include <cuda.h>", "-I", headers(), "-D__CUDA_API_VERSION_INTERNAL")
    return {
        name: re.findall(r"\s*([^,]*[ *])(\w+)", parameters)
        for name, parameters in re.findall(r"CUresult\s+(cu\w+)\((.*?)\);", text, re.S)
    }


@dataclass
class Row:
    symbol: str
    handler: str
    since: int
    form: dict

    @property
    def name(self):
        return self.symbol.split("_")[0]

    @property
    def suffix(self):
        return self.symbol[-5:] if "_pt" in self.symbol else ""

    @property
    def parameters(self):
        """Pairs of a type and a name."""
        return [
            (kind.strip(), name)
            for kind, name in prototypes()[self.symbol.removesuffix(self.suffix)]
        ]


@cache
def rows():
    source = """#include "table.h"
        #define X(symbol, handler, since, ...) @ #symbol; handler; since; __VA_ARGS__
        DRIVER_MEMORY_HOOKS(X) DRIVER_ALLOCATION_HOOKS(X)"""
    found = []
    for text in preprocessed(source, "-I", ROOT / "hooks").split("@")[1:]:
        symbol, handler, since, form = (part.strip('" \n') for part in text.split(";"))
        # PER_THREAD_SINCE leaves a choice of the larger number.
        latest = max(map(int, re.findall(r"\d+", since)))
        found.append(Row(symbol, handler, latest, dict(re.findall(r"\.(\w+) = ([^,]+)", form))))
    return found
