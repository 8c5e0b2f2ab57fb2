"""Injects the CUPTI client of activity.c, and reads what it wrote."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from gpu import machine


@dataclass
class Truth:
    """Executions by symbol: all of them, and those that came from a graph."""

    launches: Counter = field(default_factory=Counter)
    from_graphs: Counter = field(default_factory=Counter)


def environment(folder: Path) -> dict[str, str]:
    """The variables under which a program's kernels are recorded into a new folder."""
    client = machine.built("tests/gpu/libactivity.so")
    # The build may come from a machine whose toolkit lay elsewhere. Only CUPTI is put on the
    # path, since the whole toolkit would displace the libraries that the frameworks bring.
    links = folder / "lib"
    links.mkdir(parents=True)
    for place in machine.toolkit_libraries():
        for library in place.glob("libcupti.so.*"):
            if not (links / library.name).exists():
                (links / library.name).symlink_to(library)
    path = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(links)])
    return {
        "CUDA_INJECTION64_PATH": str(client),
        "ACTIVITY_OUT": str(folder),
        "LD_LIBRARY_PATH": ":".join(path),
    }


def read(folder: Path) -> Truth:
    """Refuses a record that may be incomplete."""
    truth = Truth()
    files = list(folder.glob("*.tsv"))
    assert files, "the driver did not load the CUPTI client"
    for file in files:
        rows = [line.split("\t") for line in file.read_text().splitlines()]
        assert rows and rows[-1][0] == "dropped", f"{file}: CUPTI was not flushed at exit"
        assert rows[-1][1] == "0", f"{file}: CUPTI dropped {rows[-1][1]} records"
        truth.launches.update(symbol for _, symbol in rows[:-1])
        truth.from_graphs.update(symbol for route, symbol in rows[:-1] if route == "graph")
    return truth
