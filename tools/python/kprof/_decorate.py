"""Wraps a function so that an NVTX range is open exactly while the function runs.

Each thread has one stack of ranges. So a generator or coroutine must close its range while it is
suspended, or the range would include whatever else the thread does in that time.
"""

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from . import _nvtx


def decorate(function: Any, given_name: bytes | None) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__, given_name))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"kprof.range decorates functions, not {function!r}")
    name = _nvtx.encode(_default_name(function)) if given_name is None else given_name

    def call(*args: Any, **kwargs: Any) -> Any:
        _nvtx.push(name)
        try:
            return function(*args, **kwargs)
        finally:
            _nvtx.pop()

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _run_in_range(function(*args, **kwargs), name))

    async def wait(*args: Any, **kwargs: Any) -> Any:
        return await _await(function(*args, **kwargs), name)

    async def stream(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*args, **kwargs)
        step = _first_step(inner)
        while True:
            try:
                item = await _await(step, name)
            except StopAsyncIteration:
                return
            try:
                step = inner.asend((yield item))
            except GeneratorExit:
                await _await(inner.aclose(), name)
                raise
            except BaseException as error:
                step = inner.athrow(error)

    # Frameworks test whether a function is a generator or coroutine, so the wrapper must match.
    wrapper: Callable[..., Any] = call
    if inspect.isgeneratorfunction(function):
        wrapper = generate
    elif inspect.iscoroutinefunction(function):
        wrapper = wait
    elif inspect.isasyncgenfunction(function):
        wrapper = stream
    return functools.wraps(function)(wrapper)


def _default_name(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{getattr(named, '__module__', None) or 'builtins'}.{named.__qualname__}"


def _first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Starts the generator without telling the event loop.

    Otherwise the loop would close it and its wrapper at the same time.
    """
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda generator: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _run_in_range(inner: Any, name: bytes) -> Generator[Any, Any, Any]:
    """`yield from inner`, with the range open only while `inner` runs."""
    resume = inner.send
    value: list[Any] = [None]
    while True:
        _nvtx.push(name)
        try:
            # Values pass through a list, so that no local variable keeps a large one alive.
            value.append(resume(value.pop()))
        except StopIteration as stop:
            return stop.value
        finally:
            _nvtx.pop()
        try:
            value.append((yield value.pop()))
            resume = inner.send
        except GeneratorExit:
            _nvtx.push(name)
            try:
                inner.close()
            finally:
                _nvtx.pop()
            raise
        except BaseException as error:
            resume, value = inner.throw, [error]


@types.coroutine
def _await(inner: Any, name: bytes) -> Any:
    return (yield from _run_in_range(inner, name))
