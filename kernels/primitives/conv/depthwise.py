"""Lowers a depthwise convolution to c/conv/depthwise.c."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...primitive import CCall, Step
from ...targets import KernelFamily, Target
from ...window import Window
from .filters import Filters
from .finishing import Finishing, choose_finishing
from .geometry import Geometry, largest_factor

_PLANE_BYTES = {"host": 2048, "helium": 2048}  # if a band of one row fits; otherwise 768
_MAX_UNROLLED_TAPS = 49
_MAX_HELD_TAPS = 25


@dataclass(frozen=True)
class _Variant:
    function: str
    plane_type: np.dtype
    weights: np.ndarray
    finishing: Finishing
    lanes: int = 1
    plane_offset: int = 0  # added to each input
    has_records: bool = False  # the bias and scales lie among the weights


def lower_depthwise(window: Window, filters: Filters, step: Step, target: Target) -> CCall:
    source, output = step.inputs[0], step.outputs[0]
    geometry = Geometry.of(window, source.shape, output.shape)
    window, channels = geometry.window, filters.channels
    variant = _choose_variant(geometry, filters, source.dtype, output.dtype, target.family)
    finishing, lanes, taps = variant.finishing, variant.lanes, filters.matrix.shape[1]

    plane_x = _plane_columns(geometry)
    row_bytes = plane_x * lanes * variant.plane_type.itemsize
    reach, stride = window.reach[0], window.stride[0]
    fitting_rows = (_PLANE_BYTES.get(target.family, 768) // row_bytes - reach) // stride + 1
    # A band must be as tall as the rows that it hands on to the next.
    band_rows = max(fitting_rows, 1, -(-(reach - stride) // stride))
    plane_rows = (min(band_rows, geometry.output[1]) - 1) * stride + reach
    used_x = min(geometry.source[2], window.padded_extents(geometry.output)[1] - window.padding[1])

    order = _channel_order(channels, lanes)
    scales, steps = finishing.table(by_field=lanes > 1, order=order)
    generics = {
        **finishing.generics(source.dtype, output.dtype),
        **geometry.generics(),
        **steps,
        "T_WEIGHT": variant.weights.dtype,
        "T_PLANE": variant.plane_type,
        "F_FILTER_PLANE": variant.function,
        "F_COPY_ROW": "ar_copy_row_helium" if "helium" in variant.function else "ar_copy_row",
        "N_LANES": lanes,
        "N_PLANE_X": plane_x,
        "N_PLANE_OFFSET": variant.plane_offset,
        "N_USED_X": max(used_x, 0),
        "N_BAND_ROWS": band_rows,
        "N_IS_ONE_BAND": int(geometry.output[1] <= band_rows),
        "N_UNROLL_ROW": 1
        if lanes > 1
        else used_x
        if 0 < used_x <= 16
        else max(4, largest_factor(used_x, 12)),
        "N_UNROLL_TAPS": taps if taps <= _MAX_UNROLLED_TAPS else 1,
        "N_HELD_TAPS": taps if lanes == 1 and taps <= _MAX_HELD_TAPS else 0,
    }
    layer: dict[str, Any] = {
        "weights": variant.weights,
        "bias": None
        if variant.has_records
        else finishing.bias_as_stored(variant.plane_offset)[order],
        "scales": None if variant.has_records else scales,
        "padding": np.array([filters.arithmetic.input_zero_point], source.dtype),
        **filters.arithmetic.clamp._asdict(),
    }
    is_in_place = (
        source.dtype == output.dtype
        and source.shape[3] == channels == len(order)
        and all(geometry.output[1 + i] <= geometry.source[1 + i] for i in (0, 1))
        and window.padding[0] < reach
    )
    # The DSP loops read, and then ignore, the cells of one output beyond an odd row's end.
    scratch_bytes = plane_rows * row_bytes + 2 * (window.stride[1] + 1)
    arguments = {"layer": layer, "rows": geometry.rows}
    leads = {0: 0} if is_in_place else {}
    return CCall("ar_depthwise", arguments, generics, scratch_bytes, leads, has_exact_leads=True)


def _plane_columns(geometry: Geometry) -> int:
    """An even number, so that every row of half-words starts on a word."""
    columns = geometry.window.padded_extents(geometry.output)[1]
    return columns + columns % 2


def _channel_order(channels: int, lanes: int) -> np.ndarray:
    starts = np.minimum(np.arange(0, channels, lanes), channels - lanes)
    return (starts[:, None] + np.arange(lanes)).reshape(-1)


def _choose_variant(
    geometry: Geometry, filters: Filters, source: np.dtype, output: np.dtype, family: KernelFamily
) -> _Variant:
    window, channels, half_words = geometry.window, filters.channels, np.dtype(np.int16)
    has_multiplier = channels != geometry.source[3]
    is_signed = source.kind == "i" and not filters.arithmetic.weight_zero_point
    is_int8 = is_signed and source == output == np.int8
    taps, row_cells = filters.matrix.shape[1], _plane_columns(geometry)

    # The bounds are those of the immediate offsets in the assembly.
    fits_helium = 8 <= channels < 4096 and window.dilation[1] <= 15 and window.stride[1] < 256
    has_real_pixels = window.padding[1] < window.padded_extents(geometry.output)[1]
    if family == "helium" and is_int8 and fits_helium and not has_multiplier:
        if taps <= _MAX_UNROLLED_TAPS and row_cells < 2**16 and has_real_pixels:
            general = choose_finishing(filters, source, may_shorten=False)
            records = filters.derived("helium records", lambda: _helium_records(general))
            return _Variant(
                "ar_filter_plane_helium", half_words, records, general, 8, has_records=True
            )

    finishing = choose_finishing(filters, source)
    if family in ("dsp", "helium") and is_signed and window.dilation[1] == 1:
        fits_offsets = (
            max(window.dilation[0], window.stride[0]) * row_cells <= 252 and channels < 2048
        )
        if (
            is_int8
            and finishing.has_assembly
            and window.size == (3, 3)
            and window.stride[1] <= 2
            and fits_offsets
        ):
            records = filters.derived("dsp records", lambda: _dsp_records(finishing))
            return _Variant(
                "ar_filter_plane_three", half_words, records, finishing, has_records=True
            )
        rows = filters.matrix.reshape(channels, *window.size)
        quads = np.pad(rows, [(0, 0), (0, 0), (0, -window.size[1] % 4)]).reshape(-1, 4)
        words = np.ascontiguousarray(quads[:, [0, 2, 1, 3]]).view("<u4")
        return _Variant("ar_filter_plane_dsp", half_words, words, finishing)

    lanes = 1
    if family == "host" and not has_multiplier:
        lanes = next(n for n in (16, 8, 4, 1) if channels % n == 0 or channels > 4 * n)
    matrix = filters.matrix
    if matrix.dtype == np.float16 or filters.arithmetic.weight_zero_point:
        matrix = matrix.astype(np.float32 if source.kind == "f" else np.int16)
    weights = matrix[_channel_order(channels, lanes)].reshape(-1, lanes, taps).swapaxes(1, 2)
    if family == "thumb1" and source == np.int8:  # only its unsigned loads have an immediate offset
        return _Variant("ar_filter_plane", np.dtype(np.uint8), weights, finishing, plane_offset=128)
    return _Variant("ar_filter_plane", source, weights, finishing, lanes)


def _dsp_records(finishing: Finishing) -> np.ndarray:
    rows = finishing.filters.matrix.reshape(-1, 3, 3)
    words = np.ascontiguousarray(rows[..., [0, 1, 1, 2]]).reshape(-1, 12).view("<i4")
    return np.hstack([finishing.scales, finishing.bias_as_stored()[:, None], words]).view(np.uint32)


def _helium_records(finishing: Finishing) -> np.ndarray:
    groups = _channel_order(finishing.filters.channels, 8).reshape(-1, 8)
    by_parity = groups[:, [0, 2, 4, 6, 1, 3, 5, 7]]
    fields = finishing.bias_as_stored(), finishing.scales[:, 0], finishing.scales[:, 1]
    by_tap = np.ascontiguousarray(finishing.filters.matrix[groups].swapaxes(1, 2))
    words = by_tap.reshape(len(groups), -1).view("<i4")
    return np.hstack([*(field[by_parity] for field in fields), words]).view(np.uint32)
