"""Provides ranges and marks that can be steps of a data pipeline, as in torchvision or MONAI."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

from . import _nvtx

Data = TypeVar("Data")
Transform = TypeVar("Transform", bound=Callable[..., Any])


class _OpenRanges(threading.local):
    def __init__(self) -> None:
        self.steps: list[RangePush] = []


_open = _OpenRanges()


class _Step:
    """A step that returns its input. Several arguments return as a tuple, for torchvision v2."""

    @overload
    def __call__(self, data: Data, /) -> Data: ...
    @overload
    def __call__(self, first: Any, second: Any, /, *rest: Any) -> tuple[Any, ...]: ...
    def __call__(self, *data: Any) -> Any:
        self._act()
        return data[0] if len(data) == 1 else data

    def _act(self) -> None:
        raise NotImplementedError


class _Named:
    def __init__(self, name: str) -> None:
        self._name = _nvtx.encode(name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._name.decode()!r})"


class RangePush(_Named, _Step):
    """Opens a range, which lasts until a `RangePop` step."""

    def _act(self) -> None:
        # Our range may still be open: a step raised before the pop, or MONAI calls this step once
        # for each item of a list.
        while self in _open.steps:
            _pop()
        _nvtx.push(self._name)
        _open.steps.append(self)


class RangePop(_Step):
    """Closes the range of the latest `RangePush` step, and never any other."""

    def _act(self) -> None:
        if _open.steps:
            _pop()

    def __repr__(self) -> str:
        return "RangePop()"


def _pop() -> None:
    _open.steps.pop()
    _nvtx.pop()


class Mark(_Named, _Step):
    """Marks an instant."""

    def _act(self) -> None:
        _nvtx.mark(self._name)


class Range:
    """`Range(name)(transform)` is `transform` inside a range, by default named for its class."""

    def __init__(self, name: str | None = None) -> None:
        self._name = None if name is None else _nvtx.encode(name)

    def __call__(self, transform: Transform) -> Transform:
        if not callable(transform):
            raise TypeError(f"kprof.Range wraps a callable, not {type(transform).__name__}")
        default = getattr(transform, "__name__", transform.__class__.__name__)
        name = _nvtx.encode(default) if self._name is None else self._name
        return cast(Transform, _Wrapped(transform, name))


class _Wrapped:
    """A proxy for a transform. MONAI uses `isinstance` to seed, cache and invert steps."""

    __slots__ = ("__weakref__", "__wrapped__", "_kprof_name")
    __wrapped__: Callable[..., Any]
    _kprof_name: bytes

    def __init__(self, transform: Callable[..., Any], name: bytes) -> None:
        object.__setattr__(self, "__wrapped__", transform)
        object.__setattr__(self, "_kprof_name", name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        _nvtx.push(self._kprof_name)
        try:
            return self.__wrapped__(*args, **kwargs)
        finally:
            _nvtx.pop()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # pickle and copy treat functions and classes specially, and would lose the range.
        kind = self.__wrapped__.__class__
        return _Wrapped if kind.__module__ == "builtins" else kind

    def __getattr__(self, name: str) -> Any:
        # The transform's own __deepcopy__ would return it unwrapped.
        if name == "__deepcopy__":
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self.__wrapped__, name)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _Wrapped, (self.__wrapped__, self._kprof_name)

    def __repr__(self) -> str:
        return f"Range({self._kprof_name.decode()!r})({self.__wrapped__!r})"
