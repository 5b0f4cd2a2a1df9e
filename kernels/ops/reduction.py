"""Operators that fold a tensor over a list of axes."""

import math

import numpy as np

from ...schema import Shape, Tensor
from ..checks import checked_axis, describe, integers_of, require
from ..fixed_point import Multiplier, wrap_int32
from ..kernel import Inferred, Kernel, Steps, Tensors, register
from ..pointwise import INTEGERS, QUANTIZED, is_quantized
from ..primitive import Primitive
from ..primitives.arithmetic import reduce
from ..primitives.arithmetic.reduce import DivideBy, Reduce
from ..primitives.arithmetic.rescale import OutputScaling, Requantize
from ..view import View


class Reduction(Kernel):
    operands = ("input", "axes")
    constants = ("axes",)
    types = ("float32", *QUANTIZED, *INTEGERS)

    def primitive(self, source: Tensor, output: Tensor) -> Primitive:
        raise NotImplementedError

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        source, listed = inputs[0], integers_of(inputs[1])
        axes = {checked_axis(axis, source.rank) for axis in listed} if source.rank else ()
        self.axes = tuple(sorted(axes))
        self.count = math.prod(source.shape[axis] for axis in axes)
        self.shape: Shape = tuple(1 if axis in axes else n for axis, n in enumerate(source.shape))
        squeezed = tuple(n for axis, n in enumerate(source.shape) if axis not in axes)
        return [(self.shape if self.options["keep_dims"] else squeezed, source.type)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        primitive = self.primitive(inputs[0], outputs[0])
        return primitive(inputs[0], out=View.of(outputs[0]).reshape(*self.shape))


@register("MEAN", "SUM")
class MeanOrSum(Reduction):
    def primitive(self, source: Tensor, output: Tensor) -> Primitive:
        divisor = max(self.count, 1) if self.operator == "MEAN" else 1
        if is_quantized(source, output):
            multiplier = _divided(Multiplier.of(source.scale / output.scale), divisor)
            zero_sum = int(wrap_int32(source.zero_point * self.count))
            finish = Requantize(zero_sum, OutputScaling.of(multiplier, output))
            return Reduce(reduce.SUM, self.axes, np.dtype(np.int32), finish)
        if divisor == 1:
            return Reduce(reduce.SUM, self.axes, source.dtype)
        total_type = source.dtype if source.type == "float32" else np.dtype(np.int64)
        return Reduce(reduce.SUM, self.axes, total_type, DivideBy(divisor))


def _divided(multiplier: Multiplier, divisor: int) -> Multiplier:
    shift = min(divisor.bit_length() - 1, 31 + multiplier.exponent)
    return Multiplier((multiplier.mantissa << shift) // divisor, multiplier.exponent - shift)


@register("REDUCE_MAX", "REDUCE_MIN")
class Extreme(Reduction):
    def primitive(self, source: Tensor, output: Tensor) -> Primitive:
        if is_quantized(source, output):
            require(
                source.quantization == output.quantization,
                f"{describe(output)} must be quantised like the input",
            )
        fold = reduce.LARGEST if self.operator == "REDUCE_MAX" else reduce.SMALLEST
        return Reduce(fold, self.axes, source.dtype)


@register("REDUCE_ALL", "REDUCE_ANY")
class AllOrAny(Reduction):
    types = ("bool",)

    def primitive(self, source: Tensor, output: Tensor) -> Primitive:
        fold = reduce.ALL if self.operator == "REDUCE_ALL" else reduce.ANY
        return Reduce(fold, self.axes, source.dtype)
