"""The constants of a convolution, and how its sums become outputs."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ...activation import Clamp
from ...fixed_point import Multiplier, wrap_int32

_Derived = TypeVar("_Derived")


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """output = clamp(multiplier * (bias + sum of (x - x0) * (w - w0)) + output_zero_point)

    A float output has no multiplier or zero points. With int8 or int4 weights it has
    `weight_scales` instead. Arrays hold one value, or one for each output channel.
    """

    clamp: Clamp
    multiplier: Multiplier | None = None
    input_zero_point: int = 0
    weight_zero_point: int = 0
    output_zero_point: int = 0
    is_wide: bool = False  # sums have 64 bits and are rounded once
    weight_scales: np.ndarray | None = None

    def finish(self, sums: np.ndarray) -> np.ndarray:
        """Integer outputs from sums that include the bias. Channels are the last axis."""
        assert self.multiplier is not None
        if self.is_wide:
            scaled = self.multiplier.apply_wide(sums)
        else:
            scaled = self.multiplier.apply(wrap_int32(sums))
        return np.clip(wrap_int32(scaled + self.output_zero_point), *self.clamp)


@dataclass(frozen=True, eq=False)
class Filters:
    """Constant weights as [output channel, row, column, input channel of the group]."""

    weights: np.ndarray
    bias: np.ndarray  # float32 or int64, one for each output channel
    arithmetic: Arithmetic
    is_int4: bool = False
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def channels(self) -> int:
        return len(self.weights)

    @cached_property
    def matrix(self) -> np.ndarray:
        """One row for each output channel, less the weights' zero point."""
        rows = self.weights.reshape(self.channels, -1)
        zero_point = self.arithmetic.weight_zero_point
        return rows.astype(np.int32) - zero_point if zero_point else rows

    @cached_property
    def folded_bias(self) -> np.ndarray:
        """The bias for sums over raw inputs, in which padding holds the input's zero point."""
        return self.bias - self.arithmetic.input_zero_point * self.matrix.sum(1, np.int64)

    @cached_property
    def gains(self) -> np.ndarray:
        """For each channel, the most that its sum can change if every input changes by 1."""
        return np.abs(self.matrix, dtype=np.int32).sum(1, np.int64)

    def derived(self, key: Hashable, make: Callable[[], _Derived]) -> _Derived:
        """Packed forms are made once, however many steps share these filters."""
        if key not in self._derived:
            self._derived[key] = make()
        return self._derived[key]
