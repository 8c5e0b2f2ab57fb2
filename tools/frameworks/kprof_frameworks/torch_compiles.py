"""Records the compiles of torch.compile, and the operators that Inductor fused into each kernel."""

import inspect
import re
import sys
from contextlib import suppress
from types import CodeType, FunctionType, MethodType
from typing import Any

from . import preload, torch_layers
from .callers import callers_locals

_GENERATED_MODULE = "torch._inductor.runtime.compile_tasks."
# Inductor writes such a comment above each kernel, and then only comments until its definition.
_KERNEL = re.compile(r"Original ATen: \[(.+)\]\n(?:(?:#.*)?\n)*(\w+) = async_compile\.")
_MOST_NAMES = 4096


def _guard(reason: str) -> str:
    """Shortens "0/1: x.size(0) == 4  # code  # /path/file.py:9 in f", which a stack may follow."""
    guard = re.sub(r"^\S*\d+/\d+: ", "", reason).partition("\n")[0]
    return " ".join(re.sub(r" # (?:.* # )?\S*?([^/\s]+:\d+) in .*", r" (\1)", guard).split())


def _code_of(value: object) -> CodeType | None:
    owner = value.__self__ if isinstance(value, MethodType) else value
    if isinstance(owner, sys.modules["torch"].nn.Module) and (
        owner is value or getattr(value, "__name__", "").endswith("_call_impl")
    ):
        value = type(owner).forward
    if not isinstance(value, FunctionType | MethodType):
        return None
    return getattr(inspect.unwrap(value), "__code__", None)


def _decorated(name: str) -> CodeType | None:
    """Dynamo names a decorated function after the decorator's own, such as `wrapper`.

    That one takes *args and **kwargs, and its closure holds the function that the user knows.
    """
    passes_on = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
    with suppress(LookupError, AttributeError, TypeError, ValueError):
        found = callers_locals("closure")
        if found["code"].co_name == name and found["code"].co_flags & passes_on == passes_on:
            (code,) = filter(None, (_code_of(cell.cell_contents) for cell in found["closure"]))
            return code
    return None


class _Compiles:
    def __init__(self, counters: Any) -> None:
        self._counters = counters
        self._cache_counts = (0, 0)
        self._functions: dict[str, tuple[str, str]] = {}
        self._modules_read: set[str] = set()

    def _cache_hit(self) -> bool | None:
        inductor = self._counters.get("inductor", {})
        counts = inductor.get("fxgraph_cache_hit", 0), inductor.get("fxgraph_cache_miss", 0)
        hits, misses = (
            now > before for now, before in zip(counts, self._cache_counts, strict=True)
        )
        self._cache_counts = counts
        return not misses if hits or misses else None

    def _function(self, metrics: Any) -> tuple[str, str | None]:
        """A backward pass, and a compile past the limit of recompiles, have only the frame's id."""
        key = str(metrics.compile_id).rpartition("/")[0]
        if not metrics.co_name:
            name, definition = self._functions.get(key, (f"graph {key}", None))
            return f"{name} (backward)" if metrics.is_forward is False else name, definition
        if len(self._functions) >= _MOST_NAMES:
            self._functions.clear()
        function = _decorated(metrics.co_name) or metrics
        place = f"{function.co_filename}:{function.co_firstlineno}"
        self._functions[key] = function.co_name, place
        return self._functions[key]

    def record(self, metrics: Any) -> None:
        # Autotuning, the capture of CUDA graphs and torch.export are reported here too.
        if metrics.is_runtime or (metrics.compile_id is None and not metrics.co_name):
            return
        name, definition = self._function(metrics)
        failure = (metrics.fail_reason or "").partition("\n")[0]
        reason = "; ".join(filter(None, [failure, _guard(metrics.recompile_reason or "")]))
        preload.compiled(
            preload.TORCH_COMPILE,
            name,
            1000 * metrics.duration_us,
            cache_hit=self._cache_hit(),
            reason=reason or None,
            definition=definition,
            failed=bool(metrics.fail_type),
        )
        self._read_generated_modules()

    def _read_generated_modules(self) -> None:
        """Inductor writes and imports a graph's code even if it came from a cache."""
        for name, module in sys.modules.copy().items():
            if not name.startswith(_GENERATED_MODULE) or name in self._modules_read:
                continue
            self._modules_read.add(name)
            try:
                with open(module.__file__ or "", encoding="utf-8") as file:  # noqa: PTH123
                    source = file.read()
            except OSError:
                continue
            for operators, kernel in _KERNEL.findall(source):
                preload.fused(kernel, ", ".join(sorted(operators.replace(".", "::").split(", "))))


def install(dynamo: Any) -> None:
    torch_layers.hide_from(dynamo)
    # Dynamo gives the metrics of each compile to this function. Its on_compile_end callbacks get
    # neither a name nor a reason, and torch.compiler.reset() removes them.
    log = dynamo.utils.log_compilation_event
    record = preload.guarded(_Compiles(dynamo.utils.counters).record)

    def log_and_record(metrics: Any) -> Any:
        record(metrics)
        return log(metrics)

    dynamo.utils.log_compilation_event = log_and_record
