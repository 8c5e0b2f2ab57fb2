"""Says why a function was compiled again, from what differs between its compiles."""

from collections import deque

# The value of each argument or option that a compile was made for, by its name.
Signature = dict[str, str]

_MOST_FUNCTIONS = 4096
_MOST_SIGNATURES = 16
_CHANGES_SHOWN = 3


def _changes(old: Signature, new: Signature) -> list[str]:
    return [
        f"{name}: {old.get(name, 'absent')} -> {new.get(name, 'absent')}"
        for name in new | old
        if old.get(name) != new.get(name)
    ]


class Signatures:
    """Remembers the recent signatures of each function."""

    def __init__(self, if_same: str) -> None:
        self._if_same = if_same
        self._earlier: dict[str, deque[Signature]] = {}

    def reason(self, function: str, signature: Signature) -> str | None:
        """Returns the changes from the nearest earlier signature, or None for a first compile."""
        if function not in self._earlier and len(self._earlier) >= _MOST_FUNCTIONS:
            self._earlier.clear()
        earlier = self._earlier.setdefault(function, deque(maxlen=_MOST_SIGNATURES))
        changes = min((_changes(old, signature) for old in list(earlier)), key=len, default=None)
        earlier.appendleft(signature)
        if changes is None:
            return None
        more = len(changes) - _CHANGES_SHOWN
        shown = "; ".join(changes[:_CHANGES_SHOWN]) or self._if_same
        return f"{shown}; and {more} more" if more > 0 else shown
