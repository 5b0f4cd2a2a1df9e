"""Arithmetic on two tensors, which are broadcast together."""

import numpy as np

from ...schema import Tensor
from ..activation import fused_clamp
from ..fixed_point import Multiplier
from ..kernel import Steps, Tensors, register
from ..pointwise import INTEGERS, QUANTIZED, Binary, is_quantized
from ..primitives.arithmetic.add import QuantizedAdd
from ..primitives.arithmetic.formula import ADD, MULTIPLY, SUBTRACT, Clamped, Formula, Function
from ..primitives.arithmetic.quantized import QuantizedMultiply
from ..primitives.arithmetic.rescale import InputScaling, OutputScaling


def common_scale(
    a: Tensor, b: Tensor, shift: int, precision: type[np.floating] = np.float64
) -> tuple[np.floating, InputScaling, InputScaling]:
    """Twice the larger scale, and what brings each input to that, `shift` bits up."""
    scale = precision(2 * max(a.scale, b.scale))
    first, second = (
        InputScaling(each.zero_point, shift, Multiplier.of(float(precision(each.scale) / scale)))
        for each in (a, b)
    )
    return scale, first, second


class FusedArithmetic(Binary):
    """An operator with a fused activation, in a plain form and a quantised one."""

    types = ("float32", *QUANTIZED, *INTEGERS)

    def plain(self, output: Tensor) -> Function:
        raise NotImplementedError

    def quantized(self, a: Tensor, b: Tensor, output: Tensor) -> Formula:
        raise NotImplementedError

    def rescaled(self, real: float | np.floating, output: Tensor) -> OutputScaling:
        return OutputScaling.of(float(real), output, self.options["fused_activation_function"])

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        (a, b), (output,) = inputs, outputs
        if is_quantized(a, b, output):
            return self.quantized(a, b, output)(a, b, out=output)
        return Clamped(self.plain(output), fused_clamp(self.options, output))(a, b, out=output)


@register("ADD", "SUB")
class AddOrSubtract(FusedArithmetic):
    def plain(self, output: Tensor) -> Function:
        return ADD if self.operator == "ADD" else SUBTRACT

    def quantized(self, a: Tensor, b: Tensor, output: Tensor) -> Formula:
        sign = 1 if self.operator == "ADD" else -1
        # TFLM's SUB works out its multipliers in float32. It has no uint8 form, and LiteRT's not.
        precision = np.float32 if sign < 0 and a.type != "uint8" else np.float64
        shift = 15 if a.type == "int16" else 20
        scale, first, second = common_scale(a, b, shift, precision)
        scaling = self.rescaled(scale / precision(2**shift * output.scale), output)
        return QuantizedAdd(first, second, sign, scaling)


@register("MUL")
class Multiply(FusedArithmetic):
    types = (*FusedArithmetic.types, "uint32")

    def plain(self, output: Tensor) -> Function:
        return MULTIPLY

    def quantized(self, a: Tensor, b: Tensor, output: Tensor) -> Formula:
        scaling = self.rescaled(a.scale * b.scale / output.scale, output)
        return QuantizedMultiply(a.zero_point, b.zero_point, scaling)
