"""Implements `kprof.census()`, which counts the launches, compiles and loads of a block."""

import os
from typing import NamedTuple

from . import _preload

_KERNELS_SHOWN = 5
_SYMBOL_WIDTH = 60


class CensusError(RuntimeError):
    """Raised when the exact counts are not known."""


class _Totals(NamedTuple):
    pid: int
    pauses: int
    launches: int
    compiles: int
    loads: int
    kernels: dict[str, int]
    all_named: bool


def _totals(with_kernels: bool) -> _Totals:
    preload = _preload.find()
    if preload is None:
        raise CensusError(
            "kprof.census() needs the preload: start the program with `kprof run -- python ...` "
            "or with LD_PRELOAD=$(kprof path)"
        )
    counts = [preload.count(what) for what in ("pauses", "launches", "compiles", "loads")]
    # Read after the totals, so that other threads' launches cannot make the sum too low.
    kernels = preload.kernels() if with_kernels else {}
    if min(counts) < 0:
        raise CensusError(
            "kprof is not recording: KPROF_DISABLE is set, or the trace cannot be written"
        )
    if preload.count("paused"):
        raise CensusError("recording is paused: call kprof.resume() before kprof.census()")
    if preload.count("exact") != 1:
        raise CensusError("the counts are only a lower bound: `kprof report` says why")
    if kernels is None:
        raise CensusError("the preload could not list the kernels")
    pauses, launches, compiles, loads = counts
    return _Totals(
        os.getpid(), pauses, launches, compiles, loads, kernels, sum(kernels.values()) >= launches
    )


class Census:
    """The counts of all threads of the process during a `with` block.

    Inside the block they are the counts so far. Reading a count that may be too low raises
    `CensusError`.
    """

    def __init__(self) -> None:
        self._start: _Totals | None = None
        self._end: _Totals | CensusError | None = None

    def __enter__(self) -> "Census":
        if self._start is not None and self._end is None:
            raise CensusError("this census is already open: nest a new kprof.census()")
        self._start, self._end = _totals(with_kernels=True), None
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self._end = self._change(with_kernels=True)
        except CensusError as error:
            self._end = error
            # The block's own exception matters more.
            if kind is None:
                raise

    @property
    def launches(self) -> int:
        """Kernel executions, graph replays included."""
        return self._change().launches

    @property
    def compiles(self) -> int:
        """NVRTC compiles, failed ones too."""
        return self._change().compiles

    @property
    def loads(self) -> int:
        """Loads of modules and libraries."""
        return self._change().loads

    @property
    def kernels(self) -> dict[str, int]:
        """Launches by symbol, the most launched first."""
        change = self._change(with_kernels=True)
        if not change.all_named and sum(change.kernels.values()) < change.launches:
            raise CensusError("the trace had no room to name some kernels: raise KPROF_MAX_MB")
        return dict(change.kernels)

    def _change(self, with_kernels: bool = False) -> _Totals:
        start = self._start
        if start is None:
            raise CensusError("this census has not begun: use `with kprof.census() as c:`")
        if isinstance(self._end, CensusError):
            raise CensusError(*self._end.args)
        if self._end is not None:
            return self._end
        now = _totals(with_kernels)
        if now.pid != start.pid:
            raise CensusError("this census began before a fork, and counts only the parent")
        if now.pauses != start.pauses:
            raise CensusError("recording was paused inside the kprof.census() block")
        added = {name: count - start.kernels.get(name, 0) for name, count in now.kernels.items()}
        ranked = sorted(added.items(), key=lambda item: (-item[1], item[0]))
        return now._replace(
            launches=now.launches - start.launches,
            compiles=now.compiles - start.compiles,
            loads=now.loads - start.loads,
            kernels={name: count for name, count in ranked if count},
        )

    def __repr__(self) -> str:
        # pytest prints this beside a failed assertion, so it names the most launched kernels.
        try:
            change = self._change(with_kernels=True)
        except CensusError as error:
            return f"<Census: {error}>"
        shown = [
            f"{count} x {name if len(name) <= _SYMBOL_WIDTH else name[:_SYMBOL_WIDTH] + '...'}"
            for name, count in list(change.kernels.items())[:_KERNELS_SHOWN]
        ]
        if len(change.kernels) > _KERNELS_SHOWN:
            shown.append(f"and {len(change.kernels) - _KERNELS_SHOWN} more")
        counts = f"launches={change.launches} compiles={change.compiles} loads={change.loads}"
        return f"<Census {counts}{': ' if shown else ''}{', '.join(shown)}>"


def census() -> Census:
    """Counts a block: `with kprof.census() as c:`. Needs the preload."""
    return Census()
