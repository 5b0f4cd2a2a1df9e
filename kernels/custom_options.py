"""Checked reading of a custom operator's options, which a file may fill with anything."""

import math

from ..schema import Options
from .checks import require


def integer_option(
    options: Options, name: str, low: int = 0, high: int = 2**31 - 1, default: int | None = None
) -> int:
    value = options.get(name, default)
    require(
        isinstance(value, int | float) and low <= value <= high and value == int(value),
        f"option {name} must be a whole number from {low} to {high}, not {value!r:.40}",
    )
    return int(options.get(name, default))


def flag_option(options: Options, name: str) -> bool:
    return bool(integer_option(options, name, 0, 1, default=0))


def real_option(options: Options, name: str, above: float = -math.inf, high: float = 3e38) -> float:
    value = options.get(name)
    require(
        isinstance(value, int | float) and max(above, -3e38) < value <= high,
        f"option {name} must be above {above:g} and at most {high:g}, not {value!r:.40}",
    )
    return float(options[name])
