"""Hooks into PyTorch, Triton and JAX once the program has imported them.

This runs at the start of every Python process, so it imports nothing.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# For each module of a framework, our modules that hook into it. Each has a function `install`.
HOOKS = {
    "torch": ("torch_operators", "torch_layers"),
    "torch._dynamo": ("torch_compiles",),
    "triton": ("triton_compiles",),
    "jax": ("jax_compiles", "jax_annotations"),
}


def _install(name: str) -> None:
    try:
        from . import preload
    except Exception:
        return  # The process has lost the preload, or this Python has no ctypes.
    hooks = HOOKS.pop(name, ())
    for hook in hooks if preload.start() else ():
        preload.install(hook, sys.modules.get(name))


class _Loader:
    """Stands in for a framework's loader until the module starts to run."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._real: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "_real"), name)

    def exec_module(self, module: "ModuleType") -> None:
        self._spec.loader = module.__loader__ = self._real
        self._real.exec_module(module)
        _install(self._spec.name)


class _Finder:
    """Lets the other finders find a framework, and learns when it has been imported."""

    def __init__(self) -> None:
        # Another finder may ask all the others too, and so come back here.
        self._asking: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in HOOKS or name in self._asking:
            return None
        self._asking.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(
                filter(None, (each.find_spec(name, path, target) for each in finders)), None
            )
        finally:
            self._asking.discard(name)
        if spec and hasattr(spec.loader, "exec_module"):
            loader: Any = _Loader(spec)
            spec.loader = loader
        return spec


def watch_imports() -> None:
    sys.meta_path.insert(0, _Finder())
    # A .pth file runs before sitecustomize, and may have imported a framework.
    for name in [name for name in HOOKS if name in sys.modules]:
        _install(name)
