"""Calls the functions of hooks/frameworks.c, and turns any failure of a hook into a note."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from importlib import import_module
from typing import Any, ParamSpec

Parameters = ParamSpec("Parameters")

# These are numbers of enum trace_compiler.
TORCH_COMPILE, TRITON, XLA = 3, 4, 5
_LONGEST_TEXT = 2000

# What the report lacks if a hook fails.
_SUBJECTS = {
    "torch_operators": "PyTorch's operators and the forward lines of its backward passes",
    "torch_layers": "PyTorch's layers",
    "torch_compiles": "the compiles of torch.compile",
    "triton_compiles": "Triton's compiles",
    "jax_compiles": "XLA's compiles",
    "jax_annotations": "JAX's TraceAnnotations",
}

# PyDLL keeps the GIL, which another thread could otherwise take for a whole switch interval.
_library = ctypes.PyDLL(None)
start: Callable[[], int] = _library.kprof_frameworks_start


class UnavailableError(Exception):
    """A hook cannot work here. The message says why, in a whole sentence."""


class _Compile(ctypes.Structure):
    """This is struct framework_compile."""

    _fields_ = (
        ("compiler", c_uint32),
        ("cache", c_uint32),
        ("failed", c_uint32),
        ("ns", c_uint64),
        ("tracing_ns", c_uint64),
        ("name", c_char_p),
        ("reason", c_char_p),
        ("definition", c_char_p),
        ("image", c_char_p),
        ("image_size", c_size_t),
    )


def _encode(text: str | None) -> bytes | None:
    return None if text is None else text[:_LONGEST_TEXT].encode("utf-8", "backslashreplace")


def _note_failure(hook: str, error: Exception) -> None:
    package = sys.modules.get(hook.partition("_")[0])
    cause = (
        str(error)
        if isinstance(error, UnavailableError)
        else f"kprof does not know version {getattr(package, '__version__', '?')} of this "
        f"framework ({type(error).__name__}: {error})."
    )
    _library.kprof_frameworks_note(_encode(f"--frameworks misses {_SUBJECTS[hook]}. {cause}"))


def install(hook: str, framework: object) -> None:
    try:
        import_module(f"{__package__}.{hook}").install(framework)
    except Exception as error:
        _note_failure(hook, error)


def guarded(function: Callable[Parameters, object]) -> Callable[Parameters, None]:
    """Keeps the errors of a callback out of the program."""
    hook = function.__module__.rpartition(".")[2]

    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> None:
        try:
            function(*arguments, **keywords)
        except RecursionError:
            pass  # The program is near its limit, which says nothing about the framework.
        except Exception as error:
            _note_failure(hook, error)

    return call


def compiled(
    compiler: int,
    name: str,
    ns: int,
    *,
    cache_hit: bool | None,
    reason: str | None,
    definition: str | None,
    failed: bool = False,
    tracing_ns: int = 0,
    image: bytes | None = None,
) -> None:
    """Records a compile that has ended just now."""
    cache = 0 if cache_hit is None else 1 + cache_hit
    texts = map(_encode, (name, reason, definition))
    times = max(ns, 0), max(tracing_ns, 0)
    record = _Compile(compiler, cache, failed, *times, *texts, image, len(image or b""))
    _library.kprof_frameworks_compiled(ctypes.byref(record))


def xla_compiling(change: int) -> None:
    _library.kprof_frameworks_xla_compiling(change)


def fused(kernel: str, operators: str) -> None:
    _library.kprof_frameworks_fused(_encode(kernel), _encode(operators))


def operator_functions() -> tuple[Any, Any]:
    return _library.kprof_frameworks_operator_begin, _library.kprof_frameworks_operator_end


def layer_code(code: object) -> None:
    _library.kprof_frameworks_layer_code(c_void_p(id(code)))


def layer(address: int, parent: int, name: str | None) -> None:
    _library.kprof_frameworks_layer(c_void_p(address), c_void_p(parent), _encode(name))


def range_push(name: str) -> None:
    _library.kprof_frameworks_range_push(_encode(name))


def range_pop() -> None:
    _library.kprof_frameworks_range_pop()
