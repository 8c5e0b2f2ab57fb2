"""Puts a range around each layer of a PyTorch model, in the forward and backward passes."""

from ._annotate import Annotation, annotate

__all__ = ["Annotation", "annotate"]
