"""Records XLA's compiles, through jax.monitoring.

Its events carry no arguments, so those are read from its callers. jax_explain_cache_misses would
give them, but it writes to the program's log, and an error in its code would end the program.
"""

import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from . import preload
from .callers import callers_locals
from .reasons import Signature, Signatures

_TRACING = "/jax/core/compile/jaxpr_trace_duration"
_LOWERING = "/jax/core/compile/jaxpr_to_mlir_module_duration"
_COMPILING = "/jax/core/compile/backend_compile_duration"
_CACHE_ASKED = "/jax/compilation_cache/compile_requests_use_cache"
_CACHE_HIT = "/jax/compilation_cache/cache_hits"
_LONGEST_VALUE = 60
_MOST_LOWERED = 256

_signatures = Signatures(
    if_same="the same shapes and dtypes; a new function object, a pytree, a sharding or a setting"
)


@dataclass
class _Lowered:
    """A function that is ready for XLA. Ahead of time, others may be lowered before its compile."""

    seconds: float = 0
    definition: str | None = None
    static: Signature = field(default_factory=dict)
    arrays: Signature | None = None


class _Thread(threading.local):
    def __init__(self) -> None:
        self.traced: tuple[str, float, Signature] = "", 0, {}
        self.cache_hit: bool | None = None


_thread = _Thread()
_lowered: dict[str, _Lowered] = {}


def _static_value(value: object) -> str:
    # The program's own __repr__ may be slow, or have effects.
    if type(value) is tuple:
        return f"({', '.join(map(_static_value, value))})"[:_LONGEST_VALUE]
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)[:_LONGEST_VALUE]
    return f"a {type(value).__name__} with hash {hash(value)}"


def _static_arguments() -> Signature:
    found = callers_locals("ji")
    jit, arguments, keywords = found["ji"], found["args"], found["kwargs"]
    names = list(jit.fun_signature.parameters) if jit.fun_signature else []
    places = {names[i] if 0 <= i < len(names) else f"argument {i}": i for i in jit.static_argnums}
    given = {name: arguments[i] for name, i in places.items() if i < len(arguments)} | keywords
    return {
        name: _static_value(given[name]) if name in given else "absent"
        for name in (*places, *jit.static_argnames)
    }


def _array_arguments() -> Signature | None:
    # JAX lowers only the arguments that are used, but it compiles again when any of them changes.
    arguments = callers_locals("all_args_info")["all_args_info"]
    names = arguments.debug_info.arg_names
    # The parts of a gradient have the function's name, and other parameters with no names.
    if names is None:
        return None
    return {
        name or f"argument {i}": f"{aval.str_short()}{' weak' * getattr(aval, 'weak_type', False)}"
        for i, (name, aval) in enumerate(zip(names, arguments.in_avals, strict=False))
    }


def _lower(name: str, seconds: float) -> None:
    traced, tracing_seconds, static = _thread.traced
    _thread.traced = "", 0, {}
    if traced != name:
        tracing_seconds, static = 0, {}
    lowered = _Lowered(tracing_seconds + seconds, static=static)
    # Another version of JAX may have other variables. The compile then has no reason.
    with suppress(LookupError, AttributeError, TypeError):
        source = callers_locals("arg_names")["jaxpr"].debug_info.func_src_info
        lowered.definition = source.partition(" at ")[2] or None
        lowered.arrays = _array_arguments()
    if len(_lowered) >= _MOST_LOWERED:
        _lowered.clear()
    # With two of one name, we cannot tell which of them a compile is for.
    _lowered[name] = _Lowered() if name in _lowered else lowered


def _reason(name: str, lowered: _Lowered) -> str | None:
    # Outside jit, JAX compiles each of its own functions for each new shape, as a matter of course.
    if lowered.arrays is None or "/jax/_src/" in (lowered.definition or ""):
        return None
    # Static arguments are unknown if JAX reported no tracing. They must not then seem to be absent.
    function = f"{name} {lowered.definition} {sorted(lowered.static)}"
    return _signatures.reason(function, lowered.static | lowered.arrays)


def _record(name: str, seconds: float) -> None:
    lowered = _lowered.pop(name, None) or _Lowered()
    failed = False
    with suppress(LookupError):
        failed = callers_locals("exc_type")["exc_type"] is not None
    has_cache = sys.modules["jax"].config.jax_compilation_cache_dir
    preload.compiled(
        preload.XLA,
        name,
        round(seconds * 1e9),
        cache_hit=_thread.cache_hit if has_cache else None,
        reason=None if failed else _reason(name, lowered),
        definition=lowered.definition,
        failed=failed,
        tracing_ns=round(lowered.seconds * 1e9),
    )


def _function_name(module: str) -> str:
    return module.removeprefix("jit(").removesuffix(")") if module.startswith("jit(") else module


@preload.guarded
def _on_start(event: str, _: float, **__: object) -> None:
    if event == _COMPILING:
        _thread.cache_hit = None
        preload.xla_compiling(1)


@preload.guarded
def _on_end(event: str, seconds: float, fun_name: str = "", **_: object) -> None:
    if event == _TRACING:
        static: Signature = {}
        with suppress(LookupError, AttributeError, TypeError):
            static = _static_arguments()
        _thread.traced = fun_name, seconds, static
    elif event == _LOWERING:
        _lower(_function_name(fun_name), seconds)
    elif event == _COMPILING:
        preload.xla_compiling(-1)
        _record(_function_name(fun_name), seconds)


def _on_event(event: str, **_: object) -> None:
    if event in (_CACHE_ASKED, _CACHE_HIT):
        _thread.cache_hit = event == _CACHE_HIT


def install(jax: Any) -> None:
    jax.monitoring.register_scalar_listener(_on_start)
    jax.monitoring.register_event_duration_secs_listener(_on_end)
    jax.monitoring.register_event_listener(_on_event)
