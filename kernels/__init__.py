"""Operators, the primitives they share, and the C of those primitives."""

from . import ops as ops  # importing an operator's module registers it
from .kernel import BUILTINS, Kernel
from .primitive import CCall, Layer, Loop, Primitive, Status, Step, Workspace
from .targets import TARGETS, Target
from .view import View

__all__ = [
    "BUILTINS",
    "TARGETS",
    "CCall",
    "Kernel",
    "Layer",
    "Loop",
    "Primitive",
    "Status",
    "Step",
    "Target",
    "View",
    "Workspace",
]
