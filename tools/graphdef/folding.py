"""Merges a bias, a scale, a batch norm or an activation into the layer before it."""

from collections.abc import Sequence

import numpy as np

from .reader import GraphNode
from .translations import batch_norm_terms
from .values import Value, apply

_ACTIVATION = "fused_activation_function"
_CHANNEL_AXES = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0}  # of the weights
_TAKE_ACTIVATIONS = {*_CHANNEL_AXES, "ADD", "SUB", "MUL", "DIV", "MAX_POOL_2D", "AVERAGE_POOL_2D"}


def folded(node: GraphNode, inputs: Sequence[Value], position: int) -> Value | None:
    """The layer at `position` with the node merged into it, or None if it cannot be."""
    layer = inputs[position]
    if layer.operator not in _TAKE_ACTIVATIONS or _ACTIVATION in layer.options:
        return None
    if node.op in ("Relu", "Relu6"):
        options = {**layer.options, _ACTIVATION: node.op.upper()}
        return apply(layer.operator, *layer.inputs, **options)
    if layer.operator not in _CHANNEL_AXES or not (terms := _terms(node, inputs, position)):
        return None
    (source, weights, bias), (factor, addend) = layer.inputs, terms
    by_channel = np.reshape(
        factor, [-1] + [1] * (len(weights.shape) - _CHANNEL_AXES[layer.operator] - 1)
    )
    scaled = np.asarray(weights.data) * by_channel
    return apply(layer.operator, source, scaled, bias.data * factor + addend, **layer.options)


def _terms(
    node: GraphNode, inputs: Sequence[Value], position: int
) -> tuple[np.ndarray, ...] | None:
    """A factor and an addend by channel, if that is all that the node does to the layer."""
    if node.op.startswith("FusedBatchNorm"):
        return batch_norm_terms(node, *inputs) if position == 0 else None
    if node.op not in ("BiasAdd", "Add", "AddV2", "Sub", "Mul"):
        return None
    layer, other = inputs[position], inputs[1 - position]
    is_by_channel = {*other.shape[:-1]} <= {1} and other.shape[-1:] in ((), (1,), layer.shape[-1:])
    if (
        other.data is None
        or other.type != layer.type
        or len(other.shape) > len(layer.shape)
        or not is_by_channel
    ):
        return None
    values, one = other.data.reshape(-1), np.ones(1, np.float32)
    if node.op == "Sub":
        return (one, -values) if position == 0 else (-one, values)
    return (values, 0 * one) if node.op == "Mul" else (one, values)
