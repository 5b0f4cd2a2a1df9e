"""Rejections that kernels share. The caller adds the node and the operator to each message."""

import numpy as np

from ..errors import ModelError, UnsupportedError
from ..schema import ABSENT, Shape, Tensor, limits


def require(condition: object, fault: str) -> None:
    """For what no valid model does."""
    if not condition:
        raise ModelError(fault)


def support(condition: object, cause_and_remedy: str) -> None:
    """For what a valid model may do, but Arenite does not."""
    if not condition:
        raise UnsupportedError(cause_and_remedy)


def describe(tensor: Tensor) -> str:
    return f"{tensor.type}{list(tensor.shape)} {tensor.name[:80]!r}"


def require_rank(tensor: Tensor, *ranks: int) -> None:
    require(
        tensor.rank in ranks, f"{describe(tensor)} must have rank {' or '.join(map(str, ranks))}"
    )


def require_type(tensor: Tensor, *types: str) -> None:
    support(
        tensor is ABSENT or tensor.type in types,
        f"{describe(tensor)} must be {' or '.join(types)} here; "
        "convert the model as all float32 or with full integer quantisation",
    )


def require_quantized(*tensors: Tensor) -> None:
    for tensor in tensors:
        require(tensor.scale > 0, f"{describe(tensor)} needs a positive scale and a zero point")


def values_of(tensor: Tensor) -> np.ndarray:
    """The values of an operand that must be constant."""
    if not tensor.size:
        return np.empty(tensor.shape, tensor.dtype)
    if tensor.data is None:
        raise UnsupportedError(
            f"{describe(tensor)} is computed at run time but must be constant, or shapes would be "
            "dynamic; give the model fixed input shapes and constant arguments before converting"
        )
    return tensor.data


def integers_of(tensor: Tensor) -> list[int]:
    """The values of a constant shape, axis list or the like, flattened."""
    require_type(tensor, "int32", "int64")
    return values_of(tensor).reshape(-1).tolist()


def integer_of(tensor: Tensor) -> int:
    require(tensor.size == 1, f"{describe(tensor)} must be a single number")
    return integers_of(tensor)[0]


def shape_of(tensor: Tensor) -> Shape:
    """The shape that a constant operand spells out."""
    limits.check_limit("rank", tensor.size, limits.RANK)
    return tuple(integers_of(tensor))


def checked_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} does not exist at rank {rank}")
    return axis % rank


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ModelError(f"shapes {' and '.join(map(str, shapes))} do not broadcast") from None
