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

    __slots__ = ("address", "aliases", "children", "model", "names", "own_name", "reference")

    def __init__(self, module: Any) -> None:
        self.address = id(module)
        self.own_name = type(module).__name__
        self.children: set[_Layer] = set()
        # Its name in each parent. The last one counts.
        self.names: dict[_Layer, str] = {}
        # A wrapper of torch.compile goes by the name of its model, whose own call it may inline.
        self.model = self
        self.aliases = {self}
        self.reference = weakref.ref(module, self._forget)

    def _parent_and_name(self) -> tuple["_Layer | None", str]:
        return next(reversed(self.names.copy().items()), (None, self.own_name))

    def publish(self) -> None:
        parent, name = self._parent_and_name()
        for alias in self.aliases.copy():
            preload.layer(alias.address, parent.address if parent else 0, name)

    def become_alias_of(self, model: "_Layer") -> None:
        self.model.aliases.discard(self)
        self.model = model
        model.aliases.add(self)
        model.publish()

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
        self.model.aliases.discard(self)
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
        _add_children(module)
    return layer


def _add_children(module: Any) -> None:
    for name, child in list(vars(module).get("_modules", {}).items()):
        _add(module, name, child)


def _add(module: Any, name: str, submodule: Any) -> None:
    # A model keeps its name inside the wrappers of data parallelism.
    if submodule is None or (name == "module" and "DataParallel" in type(module).__name__):
        return
    parent, child = _layer_of(module), _layer_of(submodule).model
    if name == "_orig_mod":
        parent.become_alias_of(child)
    # Some layers keep a reference to the model that they are in.
    elif not parent.is_inside(child):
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
        # A list of layers renumbers them with no registration, in `insert`, `pop` and `del`.
        for module in model.modules():
            _add_children(module)
        layer = _layer_of(model).model
        # By default the name is the class's, and a wrapper's class would hide that of its model.
        if layer.address == id(model) or name != type(model).__name__:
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
