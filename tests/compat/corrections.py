"""Lists the results that differ from a release on purpose, because the release was wrong.

    Correction("0.1.0", "report train --by rank *", "output.groups.0.kernels", 12,
               "The release counted a kernel that was only captured.")

A failing test prints the command, the place and both values.
"""

from fnmatch import fnmatchcase
from typing import Any, NamedTuple


class Correction(NamedTuple):
    release: str
    commands: str  # a glob
    places: str  # a glob
    now: Any  # the right value, or a function that computes it from the release's value
    why: str

    def applies_to(self, release, command):
        return release == self.release and fnmatchcase(command, self.commands)

    def explains(self, difference):
        if not fnmatchcase(difference.place, self.places):
            return False
        return difference.new == (self.now(difference.old) if callable(self.now) else self.now)


def in_order_of(released, rows):
    """Puts rows of `kprof diff` in the released order, without new rows of equal launches."""

    def identity(row):
        return [row.get(key) or "" for key in ("kind", "symbol", "name", "key", "resource")]

    known = [identity(row) for row in released]
    kept = [row for row in rows if identity(row) in known or row["change"] not in (0, "0", "")]
    return sorted(kept, key=lambda row: [*known, identity(row)].index(identity(row)))


def undo_order_by_time(release, command, released, result):
    """0.1.0's diff listed and sorted rows by launches alone, and so missed changes of GPU time."""
    if release == "0.1.0" and command.startswith("diff "):
        for key in {"kernels", "groups", "rows"} & set(released["output"]):
            result["output"][key] = in_order_of(released["output"][key], result["output"][key])
    return result


CORRECTIONS: list[Correction] = [
    Correction(
        "0.1.0",
        "report [tp]*",
        "output.findings.(length)",
        {2: 1}.get,
        "The release reported one compile twice, as repeated and as late.",
    ),
    Correction(
        "0.1.0",
        "report train job *",
        "output.findings.(length)",
        0,
        "The release reported a compile that takes under 10 ms as a mean over processes.",
    ),
    Correction(
        "0.1.0",
        "report small*",
        "output.findings.(length)",
        0,
        "The release reported syncs and launches with under 10 ms at stake.",
    ),
    Correction(
        "0.1.0",
        "report train *--after 0s *",
        "output.findings.*.kind",
        {"repeated_compiles": "late_compiles", "late_compiles": "repeated_compiles"}.get,
        "The finding with the most time at stake comes first.",
    ),
]
