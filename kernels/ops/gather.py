"""Operators that pick or place rows by a tensor of indices."""

import math

import numpy as np

from ...schema import Shape, Tensor
from ...schema.model import constant
from ..checks import checked_axis, describe, require, require_rank, require_type, shape_of, support
from ..kernel import Inferred, Kernel, Steps, Tensors, register
from ..primitive import Step
from ..primitives.arithmetic.rescale import DEQUANTIZE
from ..primitives.elementwise import Copy
from ..primitives.indexing import Gather, ScatterAdd
from ..view import View

_INDEX_TYPES = ("int16", "int32", "int64")


def _gather(
    table: Tensor, indices: Tensor, output: Tensor, axes: slice, batch_rank: int = 0
) -> Step:
    """Each index has a coordinate for every one of `axes`."""
    extents, width = table.shape[axes], math.prod(table.shape[axes.stop :])
    require(table.size, f"{describe(table)} has nothing to pick")
    batches = math.prod(table.shape[:batch_rank])
    rows = View.of(table).reshape(batches, -1, math.prod(extents), width)
    picks = View.of(indices).reshape(batches, -1, len(extents))
    if indices.data is not None:
        values = picks.array(indices.data)
        require(
            ((values >= 0) & (values < extents)).all(),
            f"a constant index is outside {describe(table)}",
        )
        if values.size == 1:
            row = View.of(table)[(*[slice(None)] * axes.start, values.item())]
            return Copy()(row, out=View.of(output).reshape(*row.shape))
    return Gather(extents)(rows, picks, out=View.of(output).reshape(*rows.shape[:2], -1, width))


@register("GATHER")
class GatherAlongAxis(Kernel):
    operands = ("input", "indices")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        table, indices = inputs
        require_type(indices, *_INDEX_TYPES)
        axis = self.axis = checked_axis(self.options["axis"], table.rank)
        shared = self.options["batch_dims"]
        shared = self.batch_rank = shared + indices.rank * (shared < 0)
        require(
            0 <= shared <= min(axis, indices.rank)
            and table.shape[:shared] == indices.shape[:shared],
            f"{describe(table)} and {describe(indices)} do not share {shared} batch axes",
        )
        shape = table.shape[:axis] + indices.shape[shared:] + table.shape[axis + 1 :]
        return [(shape, table.type)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        axes = slice(self.axis, self.axis + 1)
        return _gather(inputs[0], inputs[1], outputs[0], axes, self.batch_rank)


def _picked_shape(indices: Tensor, table: Shape) -> Shape:
    """The shape of what indices select, when their last axis holds coordinates."""
    require_type(indices, *_INDEX_TYPES)
    require(
        indices.rank and 0 < indices.shape[-1] <= len(table),
        f"{describe(indices)} cannot index the shape {list(table)}",
    )
    return indices.shape[:-1] + table[indices.shape[-1] :]


@register("GATHER_ND")
class GatherNd(Kernel):
    operands = ("input", "indices")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        return [(_picked_shape(inputs[1], inputs[0].shape), inputs[0].type)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        return _gather(inputs[0], inputs[1], outputs[0], slice(0, inputs[1].shape[-1]))


@register("SCATTER_ND")
class ScatterNd(Kernel):
    operands = ("indices", "input", "shape")
    constants = ("shape",)
    types = ("float32", "int8", "uint8", "int32", "int64")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        indices, updates, shape = inputs[0], inputs[1], shape_of(inputs[2])
        require(
            updates.shape == _picked_shape(indices, shape),
            f"{describe(updates)} does not match {describe(indices)} and the shape {list(shape)}",
        )
        return [(shape, updates.type)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        (indices, updates, _), (output,) = inputs, outputs
        extents = output.shape[: indices.shape[-1]]
        table = View.of(output).reshape(1, 1, math.prod(extents), -1)
        rows = View.of(updates).reshape(-1, table.shape[3])
        return ScatterAdd(extents)(rows, View.of(indices).reshape(1, -1, len(extents)), out=table)


@register("EMBEDDING_LOOKUP")
class EmbeddingLookup(Kernel):
    operands = ("indices", "input")
    weights = ("input",)

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        indices, table = inputs
        require_type(indices, *_INDEX_TYPES)
        require_rank(indices, 1)
        require(table.rank >= 2, f"{describe(table)} must have rows")
        is_hybrid = table.type in ("int8", "int4") and outputs[0].type == "float32"
        return [(indices.shape + table.shape[1:], "float32" if is_hybrid else table.type)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        (indices, table), (output,), rows = inputs, outputs, slice(0, 1)
        if table.type == output.type:
            return _gather(table, indices, output, rows)
        scaling = table.quantization
        support(
            scaling and not scaling.axis and not scaling.zero_points.any(),
            f"{describe(table)} must be symmetric, with one scale or one a row; quantise it so",
        )
        assert scaling
        picked = Tensor("picked", (indices.size, output.size // indices.size), "int8")
        steps, scales = [_gather(table, indices, picked, rows)], constant(scaling.scales)
        if scales.size > 1:
            row_scales, scales = scales, Tensor("scales", (indices.size, 1), "float32")
            steps.append(_gather(row_scales, indices, scales, rows))
        rows_out = View.of(output).reshape(*picked.shape)
        return [*steps, DEQUANTIZE(picked, scales, constant(np.int32(0)), out=rows_out)]
