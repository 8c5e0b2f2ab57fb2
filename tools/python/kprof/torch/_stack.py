"""The layers and autograd nodes that a thread is inside, mirrored as NVTX ranges."""

import threading

from .. import _nvtx
from ._layers import Layer

Path = tuple[Layer, ...]


class Entry:
    """A layer's forward, or a node's backward, while it runs."""

    __slots__ = ("base", "key", "path", "shown")

    def __init__(
        self, key: object, path: Path, base: tuple[bytes, ...] | None, shown: tuple[bytes, ...]
    ) -> None:
        self.key = key
        self.path = path
        # The ranges down to `backward`; None outside a backward pass.
        self.base = base
        self.shown = shown

    def abandoned(self) -> bool:
        """Whether it has ended with no word to us."""
        raise NotImplementedError


class Stack:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._shown: tuple[bytes, ...] = ()

    def top(self) -> Entry | None:
        """The innermost entry that still runs. Closes those that do not."""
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
        self._show(entry.shown)

    def leave(self, entry: Entry) -> None:
        entries = self.entries
        while entries.pop() is not entry:
            pass
        self._show(entries[-1].shown if entries else ())

    def _show(self, wanted: tuple[bytes, ...]) -> None:
        shown, self._shown = self._shown, wanted
        kept = min(len(shown), len(wanted))
        while shown[:kept] != wanted[:kept]:
            kept -= 1
        for _ in shown[kept:]:
            _nvtx.pop()
        for name in wanted[kept:]:
            _nvtx.push(name)


class _Local(threading.local):
    def __init__(self) -> None:
        self.stack = Stack()


local = _Local()
