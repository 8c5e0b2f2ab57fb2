"""Turns the annotation of a model on and off."""

import os
import sys
from typing import Any

from .. import _nvtx, _preload
from . import _forward, _layers
from ._stack import local
from ._torch import torch

_hooks: list[Any] = []


def _tell_preload() -> None:
    if preload := _preload.find():
        preload.set_annotated(_layers.any_left())


def _leave_to_frameworks(model: Any, name: str) -> bool:
    """--frameworks finds the layers with no hooks. Only another NVTX tool still needs them."""
    layers = sys.modules.get("kprof_frameworks.torch_layers")
    has_other_tool = "libkprof" not in os.environ.get("NVTX_INJECTION64_PATH", "libkprof")
    return bool(layers and not has_other_tool and layers.name_model(model, name))


class Annotation:
    """The ranges of one model. They stay until `remove`, or the end of the `with` block.

    Deleting this object does not remove them.
    """

    def __init__(self) -> None:
        self._owner = _layers.Owner()

    def remove(self) -> None:
        """Removes the ranges, even from a backward pass whose forward pass has already run."""
        local.stack.top()  # closes the ranges that an exception left open
        with _nvtx.lock:
            self._owner.removed = True
            _layers.remove(self._owner)
            _tell_preload()
            # A layer that is running still needs its hook to close its range.
            if not _layers.any_left() and not _forward.running:
                while _hooks:
                    _hooks.pop().remove()

    def __enter__(self) -> "Annotation":
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def annotate(model: Any, name: str | None = None) -> Annotation:
    """Gives each layer of a `torch.nn.Module` a range under its instance name.

    The model's own range is called `name`, or by default its class name. In the backward pass the
    same ranges are nested in one called `backward`.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"annotate needs a torch.nn.Module, not {type(model).__name__}")
    name = model.__class__.__name__ if name is None else name
    root_name = _nvtx.encode(name)
    annotation = Annotation()
    if _leave_to_frameworks(model, name) or not _nvtx.listening():
        return annotation
    with _nvtx.lock:
        _layers.add(model, root_name, annotation._owner)
        _tell_preload()
        # The hooks are global, not on each module. A module's own hooks are pickled with it, and
        # must compile under TorchScript. They also turn off the fused path of
        # nn.TransformerEncoderLayer, so different kernels would run.
        if not _hooks:
            modules = torch.nn.modules.module
            _hooks.append(modules.register_module_forward_hook(_forward.after, always_call=True))
            _hooks.append(modules.register_module_forward_pre_hook(_forward.before))
    return annotation
