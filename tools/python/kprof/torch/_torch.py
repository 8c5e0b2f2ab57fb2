"""Imports PyTorch untyped, so that mypy gives the same result with and without it installed."""

from importlib import import_module
from typing import Any

torch: Any = import_module("torch")

# Returns True only to torch.compile's tracer, which then leaves out the rest of a hook.
is_traced = torch.compiler.is_dynamo_compiling
# Autograd numbers the nodes that each thread creates. This returns the next number.
next_node_number = torch.autograd._get_sequence_nr
