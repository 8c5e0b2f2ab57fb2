"""Puts ranges around the autograd nodes that a layer's forward pass created.

Module backward hooks would add views of the tensors to the graph, and that forbids in-place
operations. Hooks on the nodes leave the graph unchanged.
"""

import dataclasses
import weakref
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any

from ._stack import Entry, Path, Stack, local
from ._torch import is_traced, next_node_number, torch

# The sequence number of every AccumulateGrad node, which adds to a leaf's `.grad`.
_ACCUMULATE_GRAD = 2**64 - 1


class NodeOwners:
    """Records which layer created which autograd node, during one call of an outermost layer."""

    def __init__(self) -> None:
        self._numbers: list[int] = []
        self._paths: list[Path] = []

    def switch_to(self, path: Path) -> None:
        self._numbers.append(next_node_number())
        self._paths.append(path)

    def hook_nodes(self, output: object) -> None:
        """Adds hooks to the nodes that lead to `output`, if this call created them."""
        first, end = self._numbers[0], next_node_number()
        if first == end:
            return
        pending: list[tuple[Any, Path]] = [(node, ()) for node in _nodes_of(output)]
        while pending:
            node, consumer = pending.pop()
            number = node._sequence_nr()
            if number == _ACCUMULATE_GRAD:
                # This node may be reused in later steps, as DistributedDataParallel does.
                if consumer:
                    (node.metadata.get("kprof") or _Hooks(node)).path = consumer
            elif first <= number < end and "kprof" not in node.metadata:
                path = _Hooks(node).path = self._paths[bisect_right(self._numbers, number) - 1]
                pending += [(each, path) for each, _ in node.next_functions if each is not None]


def _nodes_of(output: object) -> list[Any]:
    nodes, pending, seen = [], [output], {}
    while pending:
        value: Any = pending.pop()
        if isinstance(value, torch.Tensor):
            try:
                node = value.grad_fn
            except RuntimeError:
                # Autograd rejects this view. That is an error only if the program uses it.
                continue
            if node is not None:
                nodes.append(node)
        elif id(value) not in seen:
            seen[id(value)] = value
            if isinstance(value, list | tuple):
                pending += value
            elif isinstance(value, Mapping):
                pending += value.values()
            elif dataclasses.is_dataclass(value):
                pending += [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return nodes


class _Hooks:
    """The hooks of one node.

    They must not refer to the node, since the garbage collector cannot see a cycle through C++.
    """

    __slots__ = ("path",)

    def __init__(self, node: Any) -> None:
        self.path: Path = ()
        node.metadata["kprof"] = self
        node.register_prehook(self.before)
        node.register_hook(self.after)

    def before(self, gradients: object) -> None:
        if is_traced() or not self.path or self.path[-1].owner.removed:
            return
        stack = local.stack
        outer = stack.top()
        base = outer.base if outer else None
        if base is None:
            base = (*(outer.ranges if outer else ()), b"backward")
        ranges = (*base, *[layer.name for layer in self.path])
        stack.enter(_NodeRun(self, self.path, base, ranges, _current_task()))

    def after(self, inputs: object, outputs: object) -> None:
        if not is_traced() and (run := local.stack.find(self)):
            local.stack.leave(run)


@dataclasses.dataclass(slots=True, eq=False)
class _NodeRun(Entry):
    task: "weakref.ref[_Task]"

    def abandoned(self) -> bool:
        return self.task() is None


class _Task:
    """Detects the end of a backward pass, which keeps this object alive as its callback.

    If a node raises, neither its hook nor the callback runs. The only sign is that this object
    is freed.
    """

    def __call__(self) -> None:
        pass


_tasks: dict[int, "weakref.ref[_Task]"] = {}


def _current_task() -> "weakref.ref[_Task]":
    number = torch._C._current_graph_task_id()
    if known := _tasks.get(number):
        return known

    def ended(_: object) -> None:
        _tasks.pop(number, None)
        # A thread can pop only its own ranges. Other threads do so when they next run a node.
        if stack.entries and stack is local.stack:
            stack.top()

    stack: Stack = local.stack
    task = _Task()
    reference = _tasks[number] = weakref.ref(task, ended)
    # A node that the program calls directly belongs to no backward pass.
    if number >= 0:
        torch.autograd.Variable._execution_engine.queue_callback(task)
    return reference
