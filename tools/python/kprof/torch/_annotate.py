"""Turns the annotation of a model on and off."""

import os
import threading
from typing import Any

from .. import _nvtx
from . import _forward, _layers
from ._stack import local
from ._torch import torch

_lock = threading.RLock()
_hooks: list[Any] = []


class Annotation:
    """Lasts until `remove`, or the end of its `with` block. Dropping it removes nothing."""

    def __init__(self) -> None:
        self._owner = _layers.Owner()

    def remove(self) -> None:
        """Takes the ranges off, also from the backward of a forward that has already run."""
        local.stack.top()
        with _lock:
            self._owner.removed = True
            _layers.remove(self._owner)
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

    The model's own range is called `name`, by default after its class. In the backward pass the
    same ranges lie beneath one called `backward`.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"annotate needs a torch.nn.Module, not {type(model).__name__}")
    root_name = _nvtx.encode(model.__class__.__name__ if name is None else name)
    annotation = Annotation()
    if not _nvtx.listening():
        return annotation
    with _lock:
        _layers.add(model, root_name, annotation._owner)
        # Global hooks, since a module's own are pickled with it, must compile under TorchScript,
        # and turn off the fused path of nn.TransformerEncoderLayer: other kernels would run.
        if not _hooks:
            modules = torch.nn.modules.module
            _hooks.append(modules.register_module_forward_hook(_forward.after, always_call=True))
            _hooks.append(modules.register_module_forward_pre_hook(_forward.before))
    return annotation


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
