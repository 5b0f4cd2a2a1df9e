"""Fixed-point exponential, reciprocal and the like, rounded at each step as TFLM's are.

Values are int64 arrays that hold 32 bits; Qn has n integer bits and 31 - n fractional ones.
c/transcendental.c is the twin of those that cannot be turned into tables.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from .fixed_point import INT32_MAX, INT32_MIN, rounding_shift_right
from .fixed_point import doubling_high_multiply as _times


def _fixed(real: float, integer_bits: int = 0) -> int:
    return round(real * 2 ** (31 - integer_bits))


def _saturating_shift_left(values: ArrayLike, shift: ArrayLike) -> np.ndarray:
    return np.clip(np.left_shift(values, shift), INT32_MIN, INT32_MAX)


def leading_zeros(values: ArrayLike) -> np.ndarray:
    """Of unsigned 32-bit values."""
    return 32 - np.frexp(values)[1].astype(np.int64)


def exp_of_negative(values: np.ndarray, integer_bits: int) -> np.ndarray:
    """e^x in Q0, for x <= 0 with up to 5 integer bits."""
    quarter = 1 << (29 - integer_bits)
    remainder = (values & (quarter - 1)) - quarter
    # Taylor's series around -1/8 covers the last quarter.
    x = (remainder << integer_bits) + _fixed(1 / 8)
    square = _times(x, x)
    high_terms = rounding_shift_right(_times(square, square), 2) + _times(square, x)
    series = x + rounding_shift_right(_times(high_terms, _fixed(1 / 3)) + square, 1)
    centre = _fixed(math.exp(-1 / 8))
    result = centre + _times(centre, series)
    for bit in range(integer_bits + 2):
        factor = _fixed(math.exp(-(2**bit) / 4))
        result = np.where((remainder - values) & (quarter << bit), _times(result, factor), result)
    return np.where(values == 0, INT32_MAX, result)


def _two_over_one_plus(x: np.ndarray | int) -> np.ndarray | int:
    """In Q2, by Newton's method. No step saturates, so plain integers work too, and faster."""
    half = (x + 2**31) >> 1
    estimate = _fixed(48 / 17, 2) + ((half * _fixed(-32 / 17, 2) + 2**30) >> 31)
    for _ in range(3):
        error = 2**29 - ((half * estimate + 2**30) >> 31)
        estimate = estimate + 4 * ((estimate * error + 2**30) >> 31)
    return estimate


def one_over_one_plus(x: np.ndarray | int) -> np.ndarray:
    """1 / (1 + x), from Q0 to Q0."""
    return np.minimum(2 * _two_over_one_plus(x), INT32_MAX)


def reciprocal(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of positive integers: Q0 mantissas, and the bits by which to shift them right."""
    zeros = leading_zeros(values)
    return one_over_one_plus((values << zeros) - 2**31), 31 - zeros


def logistic(values: np.ndarray) -> np.ndarray:
    """From Q4 to Q0."""
    upper = one_over_one_plus(exp_of_negative(-np.abs(values), 4))
    return np.select([values > 0, values < 0], [upper, INT32_MAX - upper], _fixed(1 / 2))


def tanh(values: np.ndarray) -> np.ndarray:
    """From Q4 to Q0."""
    doubled_logistic = _two_over_one_plus(exp_of_negative(-np.abs(values), 5))
    return np.sign(values) * _saturating_shift_left(doubled_logistic - _fixed(1, 2), 2)
