"""Operators that normalise each row of the last axis."""

import math

import numpy as np

from ...schema import Tensor
from ..checks import describe, require, support
from ..fixed_point import Multiplier
from ..kernel import Inferred, Steps, Tensors, register
from ..pointwise import QUANTIZED, Unary, require_per_tensor
from ..primitives.arithmetic.softmax import FloatSoftmax, Softmax8, Softmax16


def _require_scaling(output: Tensor, scale: float, zero_point: int) -> None:
    require(
        math.isclose(output.scale, scale, rel_tol=1e-3) and output.zero_point == zero_point,
        f"{describe(output)} must have the scale 1/{1 / scale:g} and the zero point {zero_point}",
    )


class AlongRows(Unary):
    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        require(inputs[0].rank, f"{describe(inputs[0])} must have an axis")
        return super().infer(inputs, outputs)


@register("SOFTMAX")
class Softmax(AlongRows):
    types = ("float32", *QUANTIZED)

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        ((shape, type_name),) = super().infer(inputs, outputs)
        widens = type_name in QUANTIZED and outputs[0].type == "int16"
        return [(shape, "int16" if widens else type_name)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        (source,), (output,), beta = inputs, outputs, self.options["beta"]
        require(math.isfinite(beta), f"its beta is {beta}")
        if source.type == "float32":
            return FloatSoftmax(beta)(source, out=output)
        require_per_tensor(source)
        support(beta >= 0, f"its beta is {beta:g}; negate the input and make beta positive")
        if source.type == "int16":
            _require_scaling(output, 2**-15, 0)
            return Softmax16(Multiplier.of(source.scale * beta / (10 / 65535)))(source, out=output)
        if source.type == "int8":  # old uint8 models declare other scales, which LiteRT ignores
            _require_scaling(output, 256**-output.dtype.itemsize, np.iinfo(output.dtype).min)
        return Softmax8.of(source.scale * beta, output.dtype)(source, out=output)
