"""Records Triton's compiles, through its compilation listener."""

import sys
from typing import Any

from . import preload
from .reasons import Signature, Signatures

_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_signatures = Signatures(if_same="the same arguments; the kernel's source or an option changed")


def _constant(value: object) -> str:
    value = getattr(value, "value", value)
    return str(getattr(value, "__name__", value))


def _argument(source: Any, path: tuple[int, ...], kind: object) -> str:
    """Triton specialises on each argument's type, on constants, and on being divisible by 16."""
    if path in source.constants:
        return _constant(source.constants[path])
    if isinstance(kind, tuple):
        return f"({', '.join(_argument(source, (*path, i), each) for i, each in enumerate(kind))})"
    is_aligned = any("divisibility" in str(each) for each in source.attrs.get(path, ()))
    return f"{kind}{' divisible by 16' * is_aligned}"


def _signature(source: Any, metadata: dict[str, Any]) -> Signature:
    signature = {
        name: _argument(source, (position,), source.signature.get(name))
        for position, name in enumerate(source.fn.arg_names)
    }
    return signature | {option: str(metadata.get(option)) for option in _OPTIONS}


@preload.guarded
def _record(
    *,
    src: Any,
    metadata: dict[str, Any],
    metadata_group: dict[str, str],
    times: Any,
    cache_hit: bool,
    **_: object,
) -> None:
    definition = reason = image = None
    # A compile from an IR file has no Python function.
    if hasattr(src, "fn"):
        code = src.fn.fn.__code__
        definition = f"{code.co_filename}:{code.co_firstlineno}"
        reason = _signatures.reason(f"{definition} {src.name}", _signature(src, metadata))
    for name, path in metadata_group.items():
        if name.endswith(".cubin"):
            with open(path, "rb") as file:  # noqa: PTH123
                image = file.read()
    preload.compiled(
        preload.TRITON,
        src.name,
        1000 * times.total,
        cache_hit=cache_hit,
        reason=reason,
        definition=definition,
        image=image,
    )


def install(triton: Any) -> None:
    # The time of Inductor's compile workers is part of their parent's torch.compile.
    if any("_inductor/compile_worker" in word for word in sys.orig_argv):
        return
    if not hasattr(triton, "knobs"):
        raise preload.UnavailableError("They need Triton 3.4 or later.")
    settings = triton.knobs.compilation
    earlier = settings.listener

    def listener(**compile: Any) -> None:
        _record(**compile)
        if earlier:
            earlier(**compile)

    settings.listener = listener
