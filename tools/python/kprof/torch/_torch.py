"""PyTorch, untyped, so that the package checks the same with and without it installed."""

from importlib import import_module
from typing import Any

torch: Any = import_module("torch")

# True only as seen by torch.compile's tracer, which then drops the rest of a hook.
is_traced = torch.compiler.is_dynamo_compiling
# Autograd numbers the nodes that a thread makes. This is the number of the next.
next_node_number = torch.autograd._get_sequence_nr
