"""The .tflite format: a checked reader, the immutable model, and a writer."""

from .model import ABSENT, Model, Node, Options, Quantization, Shape, Signature, Subgraph, Tensor
from .reader import load
from .writer import serialize

__all__ = [
    "ABSENT",
    "Model",
    "Node",
    "Options",
    "Quantization",
    "Shape",
    "Signature",
    "Subgraph",
    "Tensor",
    "load",
    "serialize",
]
