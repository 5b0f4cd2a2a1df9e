"""Bases for operators whose output has the shape of their inputs, broadcast together."""

from ..schema import Quantization, Tensor
from .checks import broadcast_shape, describe, require
from .kernel import Inferred, Kernel, Tensors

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
        scaling: Quantization | None = tensor.quantization
        require(
            tensor.scale > 0 and scaling and scaling.scales.size == 1,
            f"{describe(tensor)} needs one positive scale and a zero point",
        )


def require_same_type(first: Tensor, *others: Tensor) -> None:
    for other in others:
        require(other.type == first.type, f"{describe(other)} must be {first.type} like the rest")


class Unary(Kernel):
    operands = ("input",)

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        return [(inputs[0].shape, inputs[0].type)]


class Binary(Kernel):
    operands = ("a", "b")

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        require_same_type(*inputs)
        return [(broadcast_shape(*(tensor.shape for tensor in inputs)), inputs[0].type)]
