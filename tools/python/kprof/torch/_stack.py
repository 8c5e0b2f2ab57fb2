"""Tracks the layers and autograd nodes that a thread is inside, and opens their NVTX ranges."""

import threading
from dataclasses import dataclass

from .. import _nvtx
from ._layers import Layer

Path = tuple[Layer, ...]


@dataclass(slots=True, eq=False)
class Entry:
    """A running forward pass of a layer, or a running autograd node."""

    key: object
    path: Path
    # The names of the outer ranges, up to and including `backward`; None in a forward pass.
    base: tuple[bytes, ...] | None
    ranges: tuple[bytes, ...]

    def abandoned(self) -> bool:
        """Whether it has ended without running our hook, as after an exception."""
        raise NotImplementedError


class Stack:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._ranges: tuple[bytes, ...] = ()

    def top(self) -> Entry | None:
        """Returns the innermost entry that still runs, after closing the abandoned ones."""
        entries = self.entries
        while entries and entries[-1].abandoned():
            self.leave(entries[-1])
        return entries[-1] if entries else None

    def find(self, key: object) -> Entry | None:
        for entry in reversed(self.entries):
            if entry.key is key:
                return entry
        return None

    def enter(self, entry: Entry) -> None:
        self.entries.append(entry)
        self._set_ranges(entry.ranges)

    def leave(self, entry: Entry) -> None:
        entries = self.entries
        while entries.pop() is not entry:
            pass
        self._set_ranges(entries[-1].ranges if entries else ())

    def _set_ranges(self, wanted: tuple[bytes, ...]) -> None:
        ranges, self._ranges = self._ranges, wanted
        kept = min(len(ranges), len(wanted))
        while ranges[:kept] != wanted[:kept]:
            kept -= 1
        for _ in ranges[kept:]:
            _nvtx.pop()
        for name in wanted[kept:]:
            _nvtx.push(name)


class _Local(threading.local):
    def __init__(self) -> None:
        self.stack = Stack()


local = _Local()
