"""A range for each layer of a PyTorch model, forward and backward."""

from ._annotate import Annotation, annotate

__all__ = ["Annotation", "annotate"]
