"""Puts a range around the forward pass of each layer."""

import sys
import weakref
from dataclasses import dataclass
from types import FrameType
from typing import Any

from . import _layers
from ._backward import NodeOwners
from ._stack import Entry, Path, local
from ._torch import is_traced, torch

# One for each outermost layer that is running, on any thread.
running: "weakref.WeakSet[NodeOwners]" = weakref.WeakSet()


@dataclass(slots=True, eq=False)
class _Call(Entry):
    frame: FrameType
    owners: NodeOwners

    def abandoned(self) -> bool:
        # PyTorch runs no hook for a KeyboardInterrupt.
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame is not self.frame:
            frame = frame.f_back
        return frame is None


def before(module: Any, inputs: object) -> None:
    if not is_traced():
        _enter(module, sys._getframe(1))


def after(module: Any, inputs: object, output: object) -> None:
    if not is_traced():
        _leave(module, output)


def _open(module: Any, frame: FrameType) -> None:
    layer = _layers.find(module)
    if layer is None:
        return
    stack = local.stack
    outer = stack.top()
    base = outer.base if outer else None
    if isinstance(outer, _Call):
        path, ranges, owners = (*outer.path, layer), (*outer.ranges, layer.name), outer.owners
    else:
        # If this runs inside an autograd node, a checkpoint is being recomputed. The range then
        # goes under the layer's own parents.
        path = (*_ancestors(layer, outer.path), layer) if outer else (layer,)
        ranges, owners = (*(base or ()), *(part.name for part in path)), NodeOwners()
        running.add(owners)
    owners.switch_to(path)
    stack.enter(_Call(module, path, base, ranges, frame, owners))


def _ancestors(layer: _layers.Layer, path: Path) -> Path:
    while path and not path[-1].contains(layer):
        path = path[:-1]
    return path


def _close(module: Any, output: object) -> None:
    stack = local.stack
    call = stack.find(module)
    if isinstance(call, _Call):
        stack.leave(call)
        call.owners.hook_nodes(output)
        call.owners.switch_to(call.path[:-1])


# After a graph break, torch.compile would otherwise try to compile these and all that they call.
_enter = torch.compiler.disable(_open)
_leave = torch.compiler.disable(_close)
