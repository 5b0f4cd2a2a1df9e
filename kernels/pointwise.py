"""Bases for operators whose output has the shape of their inputs, broadcast together."""

from ..schema import Tensor
from .checks import broadcast_shape, describe, require
from .kernel import Inferred, Kernel, Tensors
from .primitives.arithmetic.rescale import OutputScaling, Requantize

QUANTIZED = ("int8", "uint8", "int16")
INTEGERS = ("int32", "int64")


def is_quantized(*tensors: Tensor) -> bool:
    """Whether these hold scaled values. If one has a scale, each must have exactly one."""
    if tensors[0].type not in QUANTIZED or not any(tensor.scale for tensor in tensors):
        return False
    require_per_tensor(*tensors)
    return True


def require_per_tensor(*tensors: Tensor) -> None:
    for tensor in tensors:
        scaling = tensor.quantization
        require(
            tensor.scale > 0 and scaling and scaling.scales.size == 1,
            f"{describe(tensor)} needs one positive scale and a zero point",
        )


def require_same_type(first: Tensor, *others: Tensor) -> None:
    for other in others:
        require(other.type == first.type, f"{describe(other)} must be {first.type} like the rest")


def total_scaling(source: Tensor, output: Tensor, zero_total: int) -> Requantize:
    """How ADD_N and CUMSUM turn a sum into an output: halved and 20 bits up, as in ADD."""
    return Requantize(zero_total, OutputScaling.of(source.scale / output.scale / 2**19, output), 19)


class Unary(Kernel):
    operands = ("input",)

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        return [(inputs[0].shape, inputs[0].type)]


class Binary(Kernel):
    operands = ("a", "b")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        require_same_type(*inputs)
        return [(broadcast_shape(*(tensor.shape for tensor in inputs)), inputs[0].type)]
