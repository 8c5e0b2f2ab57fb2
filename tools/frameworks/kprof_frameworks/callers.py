"""Reads the variables of a framework's function that called one of our hooks."""

import sys
from typing import Any

_CALLERS_SEARCHED = 10


def callers_locals(name: str) -> dict[str, Any]:
    """Returns the variables of the nearest caller that has `name`, or raises LookupError."""
    frame = sys._getframe().f_back
    for _ in range(_CALLERS_SEARCHED):
        if not frame:
            break
        if name in frame.f_code.co_varnames or name in frame.f_code.co_cellvars:
            return dict(frame.f_locals)
        frame = frame.f_back
    raise LookupError(name)
