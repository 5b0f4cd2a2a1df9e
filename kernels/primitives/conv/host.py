"""The numpy body of a convolution: BLAS on a fixed workspace, in a type proved to be exact."""

from functools import partial

import numpy as np

from ...primitive import Action, Workspace
from ...window import Window
from .filters import Filters


def bind_conv(
    window: Window, filters: Filters, source: np.ndarray, output: np.ndarray, workspace: Workspace
) -> Action:
    dtype = _exact_type(filters, source.dtype)
    actions: list[Action] = []
    padded = workspace.array(
        (len(source), *window.padded_extents(output.shape), source.shape[3]), dtype
    )
    if window.has_padding(source.shape, output.shape):
        actions.append(partial(padded.fill, filters.arithmetic.input_zero_point))
    actions.append(partial(np.copyto, *window.interior(source, padded)))
    sums = workspace.array(output.shape, dtype)
    is_depthwise = filters.weights.shape[3] == 1 and filters.channels == source.shape[3] > 1
    sum_products = _sum_depthwise if is_depthwise else _sum_groups
    actions += sum_products(window.taps(padded), filters, sums, workspace)
    actions += _finish(filters, sums, output, workspace)

    def convolve() -> None:
        for action in actions:
            action()

    return convolve


def _exact_type(filters: Filters, input_type: np.dtype) -> np.dtype:
    """Integers add exactly in a float type while the sum of their magnitudes fits its mantissa."""
    if input_type.kind == "f":
        return np.dtype(np.float32)
    bounds = np.iinfo(input_type)
    largest = int(filters.gains.max()) * max(-bounds.min, bounds.max)
    return np.dtype(
        np.float32 if largest <= 2**24 else np.float64 if largest <= 2**53 else np.int64
    )


def _weights_as(filters: Filters, dtype: np.dtype) -> np.ndarray:
    def convert() -> np.ndarray:
        matrix, scales = filters.matrix.astype(dtype), filters.arithmetic.weight_scales
        return np.ascontiguousarray((matrix if scales is None else matrix * scales[:, None]).T)

    return filters.derived(dtype, convert)


def _sum_groups(
    taps: np.ndarray, filters: Filters, sums: np.ndarray, workspace: Workspace
) -> list[Action]:
    weights = _weights_as(filters, sums.dtype)
    depth, group_depth = len(weights), filters.weights.shape[3]
    groups = taps.shape[5] // group_depth
    actions: list[Action] = []
    by_group = np.moveaxis(taps.reshape(*taps.shape[:5], groups, group_depth), 5, 0)
    patches = by_group
    if not patches.flags.c_contiguous:
        patches = workspace.array(by_group.shape, sums.dtype)
        actions.append(partial(np.copyto, patches, by_group))
    left = patches.reshape(groups, -1, depth)
    right = weights.reshape(depth, groups, -1).swapaxes(0, 1)
    products = sums.reshape(left.shape[1], groups, -1).swapaxes(0, 1)
    if groups == 1:
        return [*actions, partial(np.dot, left[0], right[0], products[0])]
    return [*actions, partial(np.matmul, left, right, out=products)]


def _sum_depthwise(
    taps: np.ndarray, filters: Filters, sums: np.ndarray, workspace: Workspace
) -> list[Action]:
    weights = _weights_as(filters, sums.dtype).reshape(taps.shape[3:])
    # With a copy of the weights for each column, numpy's inner loop can run along a whole row.
    by_column = np.repeat(weights[:, :, None], taps.shape[2], axis=2)
    return [partial(np.einsum, "nyxijc,ijxc->nyxc", taps, by_column, out=sums)]


def _finish(
    filters: Filters, sums: np.ndarray, output: np.ndarray, workspace: Workspace
) -> list[Action]:
    arithmetic = filters.arithmetic
    if arithmetic.multiplier is None:
        return [
            partial(np.add, sums, filters.bias, sums),
            partial(sums.clip, *arithmetic.clamp, output),
        ]

    def finish() -> None:
        output[...] = arithmetic.finish(sums.astype(np.int64) + filters.folded_bias)

    return [finish]
