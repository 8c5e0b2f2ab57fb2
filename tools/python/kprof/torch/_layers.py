"""Keeps track of which modules are annotated, and under what names."""

import weakref
from typing import Any, NamedTuple

from .. import _nvtx


class Owner:
    """One call of `annotate`."""

    removed = False


class Layer(NamedTuple):
    name: bytes
    # The instance name and a dot, or "" for the root. The prefixes of its sublayers start with it.
    prefix: str
    owner: Owner

    def contains(self, other: "Layer") -> bool:
        """Whether `other` is a sublayer of this one. Between two models it is assumed to be."""
        if self.owner is not other.owner:
            return True
        return other.prefix != self.prefix and other.prefix.startswith(self.prefix)


# Nothing is stored on a module, so its copies and pickles are unchanged. The key is the id of the
# module's hook table, which its DataParallel replicas share. If a module was annotated more than
# once, the first layer in its list is used.
_known: dict[int, tuple[object, list[Layer]]] = {}


def add(model: Any, root_name: bytes, owner: Owner) -> None:
    for path, module in model.named_modules():
        layer = (
            Layer(_nvtx.encode(path), path + ".", owner) if path else Layer(root_name, "", owner)
        )
        _layers_of(module._forward_hooks).append(layer)


def _layers_of(table: object) -> list[Layer]:
    key, forget = id(table), _known.pop
    reference = weakref.ref(table, lambda _: forget(key, None))
    return _known.setdefault(key, (reference, []))[1]


def remove(owner: Owner) -> None:
    for key, (_, layers) in _known.copy().items():
        if kept := [layer for layer in layers if layer.owner is not owner]:
            layers[:] = kept
        else:
            _known.pop(key, None)


def find(module: Any) -> Layer | None:
    _, layers = _known.get(id(module._forward_hooks), (None, None))
    return layers[0] if layers else None


def any_left() -> bool:
    return bool(_known)
