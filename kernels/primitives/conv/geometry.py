"""A window over particular images, in the form that suits the fast C variants."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....schema import Shape
from ...window import Window


@dataclass(frozen=True)
class Geometry:
    window: Window
    source: Shape
    output: Shape

    @staticmethod
    def of(window: Window, source: Shape, output: Shape) -> Geometry:
        geometry = Geometry(window, source, output)
        if geometry.is_pointwise:  # one column of pixels, so that one function serves every size
            pixels = source[0] * source[1] * source[2]
            return Geometry(Window(), (1, pixels, 1, source[3]), (1, pixels, 1, output[3]))
        if source[2] == output[2] == window.size[1] == 1 and not window.padding[1]:
            # A single column is the same bytes as a single row, along which the loops are fast.
            turned = Window(*(pair[::-1] for pair in vars(window).values()))
            return Geometry(
                turned, *((n, 1, rows, channels) for n, rows, _, channels in (source, output))
            )
        return geometry

    @property
    def is_pointwise(self) -> bool:
        is_same_size = self.source[1:3] == self.output[1:3]
        return (
            is_same_size and self.window.size == self.window.stride == (1, 1) and not self.is_padded
        )

    @property
    def is_padded(self) -> bool:
        return self.window.has_padding(self.source, self.output)

    @property
    def run_taps(self) -> int:
        """How many taps of a filter row lie side by side in the input."""
        return self.window.size[1] if self.window.dilation[1] == 1 else 1

    @property
    def rows(self) -> dict[str, int]:
        """The fields of ar_rows."""
        return {
            "batches": self.source[0],
            "input": self.source[1],
            "output": self.output[1],
            "padding": self.window.padding[0],
        }

    def padding_run(self, zero_point: int, dtype: np.dtype) -> np.ndarray | None:
        return (
            np.full(self.run_taps * self.source[3], zero_point, dtype) if self.is_padded else None
        )

    def generics(self) -> dict[str, int]:
        window = self.window
        pairs = {"FILTER": window.size, "STRIDE": window.stride, "DILATION": window.dilation}
        return {
            **{
                f"N_{name}_{axis}": pair[i]
                for name, pair in pairs.items()
                for i, axis in enumerate("YX")
            },
            "N_PADDING_X": window.padding[1],
            "N_INPUT_X": self.source[2],
            "N_INPUT_CHANNELS": self.source[3],
            "N_OUTPUT_X": self.output[2],
            "N_CHANNELS": self.output[3],
            "N_IS_PADDED": int(self.is_padded),
        }


def largest_factor(count: int, most: int) -> int:
    """Unrolling by a factor of the count needs no code for a remainder."""
    return max(factor for factor in range(1, most + 1) if count % factor == 0)
