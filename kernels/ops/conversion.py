"""Operators that change the type or the scale of a tensor."""

from ...schema import Tensor
from ...schema.model import constant
from ..activation import activation_clamp
from ..checks import describe, require, require_quantized, require_type
from ..kernel import Inferred, Steps, Tensors, register
from ..pointwise import QUANTIZED, Unary, require_per_tensor
from ..primitives.arithmetic.rescale import (
    DEQUANTIZE,
    WIDEN_FLOAT16,
    OutputScaling,
    Quantize,
    Requantize,
)


def _scales_and_zero_points(tensor: Tensor) -> tuple[Tensor, Tensor]:
    """As constants that broadcast against the tensor."""
    require_quantized(tensor)
    scaling, shape = tensor.quantization, ()
    assert scaling
    if (channels := scaling.scales.size) > 1:
        axis = scaling.axis if tensor.rank > 1 else 0
        require(
            0 <= axis < tensor.rank and tensor.shape[axis] == channels,
            f"{describe(tensor)} has {channels} scales, which do not fit axis {axis}",
        )
        shape = (channels,) + (1,) * (tensor.rank - axis - 1)
    zero_points = scaling.zero_points.astype("int32")
    return constant(scaling.scales.reshape(shape)), constant(zero_points.reshape(shape))


@register("QUANTIZE")
class QuantizeKernel(Unary):
    types = ("float32", *QUANTIZED, "int32")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        return [(inputs[0].shape, "int8" if outputs[0].type == "float32" else outputs[0].type)]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        (source,), (output,) = inputs, outputs
        if source.type == "float32":
            require_type(output, *QUANTIZED)
            quantize = Quantize(activation_clamp("NONE", output))
            return quantize(source, *_scales_and_zero_points(output), out=output)
        require_type(output, *QUANTIZED, "int32")
        require_per_tensor(source, output)
        scaling = OutputScaling.of(source.scale / output.scale, output)
        return Requantize(source.zero_point, scaling)(source, out=output)


@register("DEQUANTIZE")
class Dequantize(Unary):
    types = (*QUANTIZED, "int4", "float16")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        return [(inputs[0].shape, "float32")]

    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        (source,) = inputs
        if source.type == "float16":
            return WIDEN_FLOAT16(source, out=outputs)
        return DEQUANTIZE(source, *_scales_and_zero_points(source), out=outputs)
