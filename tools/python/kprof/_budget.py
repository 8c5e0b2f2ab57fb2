"""A test's budget, and what the test spent of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import _preload
from ._census import CensusError, census

KINDS = ("launches", "compiles")
USAGE = "as in @pytest.mark.kprof(launches=40, compiles=0)"


def limits_of(args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, int | None]:
    """One marker's limits; None lifts that of a class or module. Raises ValueError."""
    if args or not kwargs:
        raise ValueError(f"the kprof marker takes limits by name, {USAGE}")
    limits: dict[str, int | None] = {}
    for kind, limit in kwargs.items():
        if kind not in KINDS:
            raise ValueError(f"the kprof marker has no limit {kind!r}; write it {USAGE}")
        if limit is not None and (type(limit) is not int or limit < 0):
            raise ValueError(f"kprof({kind}={limit!r}): expected a whole number of 0 or more")
        limits[kind] = limit
    return limits


@dataclass
class Spending:
    """Plain values, which xdist can send from a worker."""

    limits: dict[str, int]
    counts: dict[str, int] | None = None
    unknown_because: str = ""

    def excess(self) -> list[str]:
        """A sentence for each limit that was passed."""
        counts = self.counts or {}
        return [
            f"{counts[kind]} {kind}{' or loads' if kind == 'compiles' else ''}, "
            f"over the budget of {limit}"
            for kind, limit in self.limits.items()
            if counts.get(kind, 0) > limit
        ]


def _kernelless_compiles() -> int:
    preload = _preload.find()
    return preload.count("kernelless compiles") if preload else 0


class Meter:
    """Counts from its creation until `stop`."""

    def __init__(self, limits: dict[str, int]) -> None:
        self.spending = Spending(limits)
        self.is_running = True
        self.census = census()
        self._kernelless_before = _kernelless_compiles()
        try:
            self.census.__enter__()
        except CensusError as error:
            self.spending.unknown_because = str(error)

    def stop(self) -> None:
        was_running, self.is_running = self.is_running, False
        if not was_running or self.spending.unknown_because:
            return
        try:
            self.census.__exit__(None)
        except CensusError as error:
            self.spending.unknown_because = str(error)
            return
        # A cold cache compiles and then loads what a warm one only loads: one either way.
        # CuPy makes its cache's keys by compiles with no kernel, which both have.
        kernelless = _kernelless_compiles() - self._kernelless_before
        compiles = max(self.census.compiles - kernelless, self.census.loads) or self.census.compiles
        self.spending.counts = {"launches": self.census.launches, "compiles": compiles}
