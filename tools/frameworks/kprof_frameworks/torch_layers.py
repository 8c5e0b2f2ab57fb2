"""Tells the preload the name and the parent of each torch.nn.Module, as models are built.

No forward hook is needed: the preload finds the running layers on the Python stack.
"""

import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from . import preload


class _Layer:
    """What is known of one module. It lasts as long as the module, and does not keep it alive."""

    __slots__ = ("address", "children", "names", "own_name", "reference")

    def __init__(self, module: Any) -> None:
        self.address = id(module)
        self.own_name = type(module).__name__
        self.children: set[_Layer] = set()
        # Its name in each parent. The last one counts.
        self.names: dict[_Layer, str] = {}
        self.reference = weakref.ref(module, self._forget)

    def _parent_and_name(self) -> tuple["_Layer | None", str]:
        return next(reversed(self.names.copy().items()), (None, self.own_name))

    def publish(self) -> None:
        parent, name = self._parent_and_name()
        preload.layer(self.address, parent.address if parent else 0, name)

    def is_inside(self, other: "_Layer") -> bool:
        layer: _Layer | None = self
        for _ in range(_MOST_ANCESTORS):
            if layer is None or layer is other:
                break
            layer, _ = layer._parent_and_name()
        return layer is other

    @preload.guarded
    def _forget(self, _: object) -> None:
        _layers.pop(self.address, None)
        preload.layer(self.address, 0, None)
        for parent in self.names.copy():
            parent.children.discard(self)
        for child in self.children.copy():
            child.names.pop(self, None)
            if _layers.get(child.address) is child:
                child.publish()


_MOST_ANCESTORS = 32
_layers: dict[int, _Layer] = {}


def _layer_of(module: Any) -> _Layer:
    layer = _layers.get(id(module))
    if layer is None:
        layer = _layers[id(module)] = _Layer(module)
        layer.publish()
        # A copy of a module gets its children with no registration.
        for name, child in list(vars(module).get("_modules", {}).items()):
            _add(module, name, child)
    return layer


def _add(module: Any, name: str, submodule: Any) -> None:
    # A model keeps its name inside the wrappers of torch.compile and of data parallelism.
    is_wrapped = name == "_orig_mod" or (
        name == "module" and "DataParallel" in type(module).__name__
    )
    if submodule is None or is_wrapped:
        return
    parent, child = _layer_of(module), _layer_of(submodule)
    # Some layers keep a reference to the model that they are in.
    if not parent.is_inside(child):
        child.names.pop(parent, None)
        child.names[parent] = name
        parent.children.add(child)
        child.publish()


_add_safely = preload.guarded(_add)
_is_traced: Callable[[], bool]
_is_installed = False


def _is_slicing(frame: FrameType | None) -> bool:
    """A slice of a Sequential or a ModuleList is a new container, which numbers its items anew."""
    while frame and frame.f_globals.get("__name__", "").startswith("torch.nn.modules."):
        if frame.f_code.co_name == "__getitem__":
            return True
        frame = frame.f_back
    return False


def _on_registration(module: Any, name: str, submodule: Any) -> None:
    if not _is_traced() and not _is_slicing(sys._getframe(1)):
        _add_safely(module, name, submodule)


def name_model(model: Any, name: str) -> bool:
    """kprof.torch.annotate calls this. Returns False if the preload finds no layers."""
    if _is_installed:
        layer = _layer_of(model)
        layer.own_name = name
        layer.publish()
    return _is_installed


def hide_from(dynamo: Any) -> None:
    """A compiled function may build a layer. Dynamo would then try to compile the hook too."""
    global _add_safely
    dynamo.eval_frame.skip_code(_on_registration.__code__)
    _add_safely = dynamo.disable(_add_safely)


def install(torch: Any) -> None:
    global _is_traced, _is_installed
    _is_traced = torch.compiler.is_dynamo_compiling
    code = torch.nn.Module.__call__.__code__
    if not code.co_argcount or code.co_varnames[0] in code.co_cellvars:
        raise preload.UnavailableError(
            "This PyTorch calls its layers in a way that is new to kprof."
        )
    torch.nn.modules.module.register_module_module_registration_hook(_on_registration)
    preload.layer_code(code)
    _is_installed = True
