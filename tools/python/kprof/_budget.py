"""Counts a test's launches and compiles, and compares them with the limits in its marker."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._census import CensusError, census

KINDS = ("launches", "compiles")
EXAMPLE = "as in @pytest.mark.kprof(launches=40, compiles=0)"


def limits_of(args: Sequence[object], kwargs: Mapping[str, object]) -> dict[str, int | None]:
    """Returns the limits of one marker, or raises ValueError.

    A limit of None removes the limit that the test's class or module has set.
    """
    if args or not kwargs:
        raise ValueError(f"the kprof marker takes limits by name, {EXAMPLE}")
    limits: dict[str, int | None] = {}
    for kind, limit in kwargs.items():
        if kind not in KINDS:
            raise ValueError(f"the kprof marker has no limit {kind!r}; write it {EXAMPLE}")
        if limit is not None and (type(limit) is not int or limit < 0):
            raise ValueError(f"kprof({kind}={limit!r}): expected a whole number of 0 or more")
        limits[kind] = limit
    return limits


@dataclass
class Usage:
    """A test's limits and counts. It holds only plain values, so that xdist can send it."""

    limits: dict[str, int]
    counts: dict[str, int] | None = None
    unknown_because: str = ""

    def excess(self) -> list[str]:
        """Returns a message for each limit that was exceeded."""
        counts = self.counts or {}
        return [
            f"{counts[kind]} {kind}{' or loads' if kind == 'compiles' else ''}, "
            f"over the budget of {limit}"
            for kind, limit in self.limits.items()
            if counts.get(kind, 0) > limit
        ]


class Meter:
    """Counts from its creation until `stop`."""

    def __init__(self, limits: dict[str, int]) -> None:
        self.usage = Usage(limits)
        self.is_running = True
        self.census = census()
        try:
            self.census.__enter__()
        except CensusError as error:
            self.usage.unknown_because = str(error)

    def stop(self) -> None:
        was_running, self.is_running = self.is_running, False
        if not was_running or self.usage.unknown_because:
            return
        try:
            self.census.__exit__(None)
        except CensusError as error:
            self.usage.unknown_because = str(error)
            return
        # The result must not depend on the compile cache. A cold cache compiles and then loads a
        # kernel that a warm one only loads, so the larger count is used and not the sum. CuPy also
        # compiles code with no kernel to make its cache keys, in both cases. Those are left out.
        kernelless = self.census._change().totals.kernelless_compiles
        compiles = max(self.census.compiles - kernelless, self.census.loads) or self.census.compiles
        self.usage.counts = {"launches": self.census.launches, "compiles": compiles}
