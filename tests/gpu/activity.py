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


def read_rows(folder: Path) -> list[list[str]]:
    """Refuses a record that may be incomplete."""
    files = list(folder.glob("*.tsv"))
    assert files, "the driver did not load the CUPTI client"
    kernels = []
    for file in files:
        rows = [line.split("\t") for line in file.read_text().splitlines()]
        assert rows and rows[-1][0] == "dropped", f"{file}: CUPTI was not flushed at exit"
        assert rows[-1][1] == "0", f"{file}: CUPTI dropped {rows[-1][1]} records"
        kernels += rows[:-1]
    return kernels


def read(folder: Path) -> Truth:
    rows = read_rows(folder)
    from_graphs = Counter(symbol for route, symbol, *_ in rows if route == "graph")
    return Truth(Counter(symbol for _, symbol, *_ in rows), from_graphs)


def read_spans(folder: Path) -> list[tuple[int, int, str]]:
    """The start, end and symbol of each kernel, in order."""
    return sorted((int(start), int(end), symbol) for _, symbol, start, end in read_rows(folder))
