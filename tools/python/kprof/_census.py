"""Implements `kprof.census()`, which counts the launches, compiles and loads of a block."""

import os
import threading
import weakref
from typing import NamedTuple

from . import _preload

_KERNELS_SHOWN = 5
_SYMBOL_WIDTH = 60


class CensusError(RuntimeError):
    """Raised when the exact counts are not known."""


class _Counts(NamedTuple):
    pid: int
    pauses: int
    totals: _preload.Totals
    kernels: dict[str, int]


class _Reader:
    """Reads the preload's totals, and adds each new launch to the censuses that are open.

    So the work of a census does not depend on the kernels that ran before it.
    """

    def __init__(self) -> None:
        preload = _preload.find()
        if preload is None:
            raise CensusError(
                "kprof.census() needs the preload: start the program with "
                "`kprof run -- python ...` or with LD_PRELOAD=$(kprof path)"
            )
        read = preload.reader(self._add)
        if read is None:
            raise CensusError("the preload is older than this package: install both from one kprof")
        self._preload, self._read = preload, read
        self._lock, self._is_reading = threading.RLock(), False
        self._open: weakref.WeakKeyDictionary[Census, dict[str, int]] = weakref.WeakKeyDictionary()

    def _add(self, symbol: bytes, launches: int) -> None:
        name = symbol.decode("utf-8", "backslashreplace")
        for kernels in self._open.values():
            kernels[name] = kernels.get(name, 0) + launches

    def counts(self, census: "Census", with_kernels: bool) -> _Counts:
        """Returns the process's totals, and the kernels since the first call for `census`."""
        with self._lock:
            if self._is_reading:
                raise CensusError("a signal handler or finalizer interrupted another census")
            try:
                self._is_reading = True
                pauses, totals = self._preload.count("pauses"), self._read(bool(self._open))
                kernels = self._open.setdefault(census, {})
                kernels = dict(kernels) if with_kernels else {}
            finally:
                self._is_reading = False
        if totals is None:
            raise CensusError(
                "kprof is not recording: KPROF_DISABLE is set, or the trace cannot be written"
            )
        if self._preload.count("paused"):
            raise CensusError("recording is paused: call kprof.resume() before kprof.census()")
        if not totals.exact:
            raise CensusError("the counts are only a lower bound: `kprof report` says why")
        return _Counts(os.getpid(), pauses, totals, kernels)

    def forget(self, census: "Census") -> None:
        with self._lock:
            self._open.pop(census, None)


_readers: dict[int, _Reader] = {}


def _reader() -> _Reader:
    # A forked child needs its own, since another thread may have held the parent's lock.
    pid = os.getpid()
    return _readers.get(pid) or _readers.setdefault(pid, _Reader())


class Census:
    """The counts of all threads of the process during a `with` block.

    Inside the block they are the counts so far. Reading a count that may be too low raises
    `CensusError`.
    """

    def __init__(self) -> None:
        self._start: _Counts | None = None
        self._end: _Counts | CensusError | None = None

    def __enter__(self) -> "Census":
        if self._start is not None and self._end is None:
            raise CensusError("this census is already open: nest a new kprof.census()")
        _reader().forget(self)  # An earlier try may have failed.
        self._start, self._end = _reader().counts(self, with_kernels=False), None
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            self._end = self._change(with_kernels=True)
        except CensusError as error:
            self._end = error
            # The block's own exception matters more.
            if kind is None:
                raise
        finally:
            if reader := _readers.get(os.getpid()):
                reader.forget(self)

    @property
    def launches(self) -> int:
        """Kernel executions, graph replays included."""
        return self._change().totals.launches

    @property
    def compiles(self) -> int:
        """NVRTC compiles, failed ones too. Under --frameworks, also those of the frameworks."""
        return self._change().totals.compiles

    @property
    def loads(self) -> int:
        """Loads of modules and libraries."""
        return self._change().totals.loads

    @property
    def kernels(self) -> dict[str, int]:
        """Launches by symbol, the most launched first."""
        change = self._change(with_kernels=True)
        if sum(change.kernels.values()) < change.totals.launches:
            raise CensusError("the trace had no room to name some kernels: raise KPROF_MAX_MB")
        return dict(change.kernels)

    def _change(self, with_kernels: bool = False) -> _Counts:
        start = self._start
        if start is None:
            raise CensusError("this census has not begun: use `with kprof.census() as c:`")
        if isinstance(self._end, CensusError):
            raise CensusError(*self._end.args)
        if self._end is not None:
            return self._end
        now = _reader().counts(self, with_kernels)
        if now.pid != start.pid:
            raise CensusError("this census began before a fork, and counts only the parent")
        if now.pauses != start.pauses:
            raise CensusError("recording was paused inside the kprof.census() block")
        added = (new - old for new, old in zip(now.totals[:-1], start.totals[:-1], strict=True))
        launches, compiles, loads, kernelless = added
        ranked = sorted(now.kernels.items(), key=lambda item: (-item[1], item[0]))
        return now._replace(
            totals=_preload.Totals(launches, compiles, loads, kernelless), kernels=dict(ranked)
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
        totals = change.totals
        counts = f"launches={totals.launches} compiles={totals.compiles} loads={totals.loads}"
        return f"<Census {counts}{': ' if shown else ''}{', '.join(shown)}>"


def census() -> Census:
    """Counts a block: `with kprof.census() as c:`. Needs the preload."""
    return Census()
