"""Implements `kprof.range`, `start_range`, `end_range` and `mark`."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

from . import _nvtx

Function = TypeVar("Function", bound=Callable[..., Any])


class Scope:
    """The result of `range`. It keeps no state, so it can be nested and shared between threads."""

    __slots__ = ("_is_named", "_name")

    def __init__(self, name: bytes, is_named: bool) -> None:
        self._name = name
        self._is_named = is_named

    def __enter__(self) -> None:
        _nvtx.push(self._name)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _nvtx.pop()

    def __call__(self, function: Function) -> Function:
        from ._decorate import decorate

        return cast(Function, decorate(function, self._name if self._is_named else None))


# Scopes are cached, since creating one takes longer than using it. The cache has a size limit,
# since some programs put a counter in their range names.
_recent: dict[str, Scope] = {}
_RECENT_MAX = 1024


@overload
def range(name: str | None = None) -> Scope: ...
@overload
def range(name: Function) -> Function: ...
def range(name: Any = None) -> Any:
    """A range on this thread, as a context manager or a decorator.

    With no name it is called `module.function`. A decorated generator or coroutine is inside its
    range while it runs, and outside while it is suspended.
    """
    if isinstance(name, str):
        return _recent.get(name) or _remember(name)
    if name is None:
        caller = sys._getframe(1)
        module = caller.f_globals.get("__name__", "?")
        # Python 3.10 has no co_qualname, so there the name lacks its class.
        function = getattr(caller.f_code, "co_qualname", caller.f_code.co_name)
        return Scope(_nvtx.encode(f"{module}.{function}"), False)
    if not callable(name) and not isinstance(name, classmethod):
        raise TypeError(f"a name must be a str, not {type(name).__name__}")
    return Scope(b"", False)(name)


def _remember(name: str) -> Scope:
    if len(_recent) >= _RECENT_MAX:
        _recent.clear()
    scope = _recent[name] = Scope(_nvtx.encode(name), True)
    return scope


class RangeHandle:
    """A range that is open until `end`, which any thread may call."""

    __slots__ = ("_open",)

    def __init__(self, name: str) -> None:
        self._open = [_nvtx.start(_nvtx.encode(name))]

    def end(self) -> None:
        """Ends the range. Further calls do nothing."""
        try:
            # Atomic, so of two racing threads only one gets the id.
            range_id = self._open.pop()
        except IndexError:
            return
        _nvtx.end(range_id)


def start_range(name: str) -> RangeHandle:
    """Starts a range that need not nest, and may end on another thread."""
    return RangeHandle(name)


def end_range(handle: RangeHandle) -> None:
    """The same as `handle.end()`."""
    handle.end()


def mark(name: str) -> None:
    """Marks an instant."""
    _nvtx.mark(_nvtx.encode(name))
