"""The C variant that takes every convolution, with weights as they are stored."""

from typing import Any

import numpy as np

from ....schema.int4 import pack_int4
from ...primitive import CCall, Step
from ...window import Window
from .filters import Arithmetic, Filters


def lower_constant(window: Window, filters: Filters, step: Step) -> CCall:
    weights = filters.derived("plain", lambda: np.ascontiguousarray(filters.weights))
    stored = pack_int4(weights) if filters.is_int4 else weights
    bias = filters.bias
    if bias.dtype.kind == "i" and not filters.arithmetic.is_wide:
        bias = bias.astype(np.int32)
    steps = [stride // weights.itemsize for stride in weights.strides]
    fields, generics = _describe(window, filters.arithmetic, step, weights.shape[3], steps)
    generics |= {"T_WEIGHT": stored.dtype, "T_BIAS": bias.dtype}
    generics["F_WEIGHT"] = weight_reader(stored.dtype, filters.is_int4)
    arguments = {"p": fields, "weights": stored, "bias": bias if bias.any() else None}
    return CCall("ar_conv_plain", arguments, generics, leads={0: window.lead_bytes(step)})


def lower_dynamic(window: Window, arithmetic: Arithmetic, step: Step) -> CCall:
    _, weights, bias = step.inputs
    steps = [stride // weights.dtype.itemsize for stride in weights.strides]
    fields, generics = _describe(window, arithmetic, step, weights.shape[3], steps)
    generics |= {"T_WEIGHT": weights.dtype, "T_BIAS": bias.dtype}
    generics["F_WEIGHT"] = weight_reader(weights.dtype)
    return CCall("ar_conv_plain", {"p": fields}, generics, leads={0: window.lead_bytes(step)})


def weight_reader(dtype: np.dtype, is_int4: bool = False) -> str:
    if is_int4:
        return "ar_int4_at"
    return "ar_float16_at" if dtype == np.float16 else "ar_element_at"


def _describe(
    window: Window, arithmetic: Arithmetic, step: Step, group_depth: int, weight_steps: list[int]
) -> tuple[dict[str, Any], dict[str, Any]]:
    source, output = step.inputs[0], step.outputs[0]
    multiplier, scales = arithmetic.multiplier, arithmetic.weight_scales
    if multiplier is None:
        sum_type, finish, rescalers = "float", "ar_finish_plain_float", scales
        per_channel = scales is not None and scales.size > 1
    else:
        sum_type = "uint64_t" if arithmetic.is_wide else "uint32_t"
        finish = "ar_finish_plain_wide" if arithmetic.is_wide else "ar_finish_plain"
        rescalers = np.stack([np.reshape(part, -1) for part in multiplier], 1).astype(np.int32)
        per_channel = len(rescalers) > 1
    fields = {
        "window": window.geometry(source.shape, output.shape),
        "group_depth": group_depth,
        "weight_steps": weight_steps,
        "input_zero_point": arithmetic.input_zero_point,
        "weight_zero_point": arithmetic.weight_zero_point,
        "output_zero_point": arithmetic.output_zero_point,
        "rescalers": rescalers,
        "per_channel": per_channel,
        "low": arithmetic.clamp.low,
        "high": arithmetic.clamp.high,
    }
    number_type = "float" if multiplier is None else "int32_t"
    generics = {"T_INPUT": source.dtype, "T_OUTPUT": output.dtype, "T_NUMBER": number_type}
    return fields, generics | {"T_SUM": sum_type, "F_FINISH": finish}
