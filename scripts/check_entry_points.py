#!/usr/bin/env python3
"""Fails for each CUDA function that may affect a count, and is neither hooked nor listed.

    scripts/check_entry_points.py INCLUDE-FOLDER

hooks/table.h has the hooks, and hooks/unhooked.txt the list.
"""

import re
import subprocess
import sys
from pathlib import Path

HOOKS = Path(__file__).resolve().parents[1] / "hooks"
MATTERS = re.compile(
    "Launch|apture|Graph(?!ics)|Load|Unload|Module|Library|Link|Memcpy|Cpy|Copy|Memset|Alloc|Free"
    "|Mem(Create|Release|Map|Unmap|Import|Prefetch|HostRegister)|Array.*(Create|Destroy)|Sync|Wait"
    "|(Stream|Event)Query"
)
# The runtime does its work through the driver, so only its launches need hooks, for their ranges.
MATTERS_IN_RUNTIME = re.compile("Launch")
FIRST_WITH_64_BITS = 3020

# A function's plain name, the driver version that brought this variant, and _ptsz, _ptds or "".
Variant = tuple[str, int, str]


def hooked() -> dict[str, int]:
    """Returns each hooked symbol, with the driver version that brought it."""
    source = (
        '#include "table.h"\n#define X(symbol, handler, since, ...) @symbol since@\nALL_HOOKS(X)'
    )
    command = ["cc", "-E", "-P", "-I", str(HOOKS), "-"]
    text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    # PER_THREAD_SINCE gives the greater of two numbers.
    return {
        symbol: max(map(int, re.findall(r"\d+", since)))
        for symbol, since in re.findall(r"@(\w+) ([^@]*)@", text)
    }


def listed() -> set[str]:
    """Reads paragraphs that each have a reason, in lines that start with #, and then names."""
    names = set()
    for paragraph in (HOOKS / "unhooked.txt").read_text().split("\n\n"):
        if not paragraph.startswith("# "):
            sys.exit(f"unhooked.txt gives no reason for {paragraph}")
        names |= set(re.sub("#.*", "", paragraph).split())
    return names


def declared(header: Path) -> set[str]:
    return set(re.findall(r"CUDA(?:RT)?API\s+(cu\w+)\s*\(", header.read_text()))


def plain(symbol: str) -> str:
    return symbol.split("_")[0]


def problems(include: Path) -> list[str]:
    hooks, excused = hooked(), listed()
    names = {plain(symbol) for symbol in hooks}
    driver, runtime = declared(include / "cuda.h"), declared(include / "cuda_runtime_api.h")
    typedefs = (include / "cudaTypedefs.h").read_text()
    theirs: set[Variant] = {
        (name, int(version), suffix)
        for name, version, suffix in re.findall(r"\*PFN_(cu\w+?)_v(\d+)(_pt..)?\)", typedefs)
    }
    if not (driver and runtime and theirs):
        return [f"cannot read the declarations in {include}"]
    ours: set[Variant] = {
        (plain(symbol), since, symbol[-5:] if "_pt" in symbol else "")
        for symbol, since in hooks.items()
    }
    wanted = {*filter(MATTERS.search, [*map(plain, driver), *(name for name, _, _ in theirs)])}
    wanted |= {*filter(MATTERS_IN_RUNTIME.search, map(plain, runtime))}
    return [
        *(f"{name} is neither hooked nor listed" for name in sorted(wanted - names - excused)),
        *(f"{name} is both hooked and listed" for name in sorted(names & excused)),
        *(
            f"{name}{suffix} has no hook for its variant of driver version {version}"
            for name, version, suffix in sorted(theirs - ours)
            if name in names and version >= FIRST_WITH_64_BITS
        ),
        *(
            f"{symbol} is a variant with no hook"
            for symbol in sorted((driver | runtime) - hooks.keys())
            if plain(symbol) in names and "_v" in symbol
        ),
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or 0)
