"""Records XLA's compiles, through jax.monitoring."""

import sys
import threading
from contextlib import suppress
from typing import Any

from . import preload
from .reasons import Signature, Signatures

_TRACING = "/jax/core/compile/jaxpr_trace_duration"
_LOWERING = "/jax/core/compile/jaxpr_to_mlir_module_duration"
_COMPILING = "/jax/core/compile/backend_compile_duration"
_CACHE_ASKED = "/jax/compilation_cache/compile_requests_use_cache"
_CACHE_HIT = "/jax/compilation_cache/cache_hits"
_CALLERS_SEARCHED = 8
_LONGEST_VALUE = 60

_signatures = Signatures(
    if_same="the same shapes and dtypes; a new function object, a sharding or a setting"
)


class _Next(threading.local):
    """What this thread has done towards its next compile."""

    def __init__(self) -> None:
        self.traced = ""
        self.static: Signature = {}
        self.seconds = 0.0
        self.cache_hit: bool | None = None
        self.reason: str | None = None
        self.definition: str | None = None


_next = _Next()


def _callers_locals(name: str) -> dict[str, Any]:
    """Returns the variables of the nearest caller that has `name`.

    The events carry no arguments. jax_explain_cache_misses would give them, but it writes to the
    program's log, and runs code in which an error would end the program.
    """
    for depth in range(_CALLERS_SEARCHED):
        frame = sys._getframe(depth)
        if name in frame.f_code.co_varnames or name in frame.f_code.co_cellvars:
            return dict(frame.f_locals)
    raise LookupError(name)


def _static_value(value: object) -> str:
    # The program's own __repr__ may be slow, or have effects.
    if type(value) is tuple:
        return f"({', '.join(map(_static_value, value))})"[:_LONGEST_VALUE]
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)[:_LONGEST_VALUE]
    return f"a {type(value).__name__} with hash {hash(value)}"


def _static_arguments() -> Signature:
    found = _callers_locals("ji")
    jit, arguments, keywords = found["ji"], found["args"], found["kwargs"]
    names = list(jit.fun_signature.parameters) if jit.fun_signature else []
    given = {
        names[i] if 0 <= i < len(names) else f"argument {i}": arguments[i]
        for i in jit.static_argnums
        if i < len(arguments)
    } | {name: keywords[name] for name in jit.static_argnames if name in keywords}
    return {name: _static_value(value) for name, value in given.items()}


def _explain(name: str) -> None:
    found = _callers_locals("arg_names")
    signature = {
        argument or f"argument {position}": f"{aval.str_short()}{' weak' * aval.weak_type}"
        for position, (argument, aval) in enumerate(zip(found["arg_names"], found["in_avals"]))  # noqa: B905
    }
    _next.definition = found["jaxpr"].debug_info.func_src_info.partition(" at ")[2] or None
    # Outside jit, JAX compiles each of its own functions for each new shape, as a matter of course.
    if "/jax/_src/" not in (_next.definition or ""):
        _next.reason = _signatures.reason(f"{name} {_next.definition}", signature | _next.static)


def _function_name(module: str) -> str:
    return module.removeprefix("jit(").removesuffix(")") if module.startswith("jit(") else module


@preload.guarded
def _on_start(event: str, _: float, fun_name: str = "", **__: object) -> None:
    if event == _COMPILING:
        _next.cache_hit = None
        preload.xla_compiling(1)
    elif event == _LOWERING:
        if _next.traced != _function_name(fun_name):
            _next.seconds, _next.static = 0, {}
        _next.reason = _next.definition = None
        # Another version of JAX may have other variables. The compile then has no reason.
        with suppress(LookupError, AttributeError):
            _explain(fun_name)


@preload.guarded
def _on_end(event: str, seconds: float, fun_name: str = "", **_: object) -> None:
    if event == _TRACING:
        _next.traced, _next.seconds, _next.static = fun_name, seconds, {}
        with suppress(LookupError, AttributeError, TypeError):
            _next.static = _static_arguments()
    elif event == _LOWERING:
        _next.seconds += seconds
    elif event == _COMPILING:
        preload.xla_compiling(-1)
        preload.compiled(
            preload.XLA,
            _function_name(fun_name),
            round(seconds * 1e9),
            cache_hit=_next.cache_hit,
            reason=_next.reason,
            definition=_next.definition,
            tracing_ns=round(_next.seconds * 1e9),
        )
        _next.traced, _next.seconds, _next.reason, _next.definition = "", 0, None, None


def _on_event(event: str, **_: object) -> None:
    if event in (_CACHE_ASKED, _CACHE_HIT):
        _next.cache_hit = event == _CACHE_HIT


def install(jax: Any) -> None:
    jax.monitoring.register_scalar_listener(_on_start)
    jax.monitoring.register_event_duration_secs_listener(_on_end)
    jax.monitoring.register_event_listener(_on_event)
    preload.compiler_hooked(preload.XLA)
