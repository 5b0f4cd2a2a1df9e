"""Depthwise convolutions with the DSP instructions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...factors import largest_factor
from ...primitives.conv import Conv
from ..c_types import INT16, INT32
from ..generic.conv.depthwise import MAX_UNROLLED_TAPS, DepthwiseByPlanes, DepthwiseInPlace, Filter
from ..generic.conv.examples import depthwise
from ..generic.conv.finish import Finish, ScaleAt
from ..template import Template
from ..variant import Work, variant_of

_MOST_ACROSS = 4
_MOST_UNROLLED_PAIRS = 6
_MAX_ROW_CELLS = 1000  # two rows and a round must fit the offset of a load
_MAX_CHANNELS = 2047  # twice as many must fit an ADDW


@dataclass(frozen=True)
class FilterPairs(Filter):
    scale_at: ScaleAt
    pairs_per_word: int
    across: int
    holds_taps: bool  # they are widened once for a plane, and not for each block

    @property
    def starts_from_bias(self) -> bool:
        return self.finish.bias == INT32

    @property
    def unrolled_steps(self) -> int:
        return 2 * self.cells.unrolled_taps if self.cells.unrolled_taps > 1 else 1

    @property
    def repeats(self) -> int:
        return self.cells.unrolled_taps * self.across // 2


@dataclass(frozen=True)
class FilterNineInC(Template):
    """The same in plain C, for a build without the DSP instructions."""

    finish: Finish

    @property
    def label(self) -> str:
        return f"plain_3x3_{self.finish.form}"


class FilterNine(Filter):
    @property
    def unroll(self) -> int:
        """Pairs of outputs in a round."""
        pairs = self.shape.output_x // 2
        return pairs and largest_factor(pairs, _MOST_UNROLLED_PAIRS)

    @property
    def rounds(self) -> int:
        return self.shape.output_x // 2 // max(self.unroll, 1)

    @property
    def repeats(self) -> int:
        return self.unroll + self.shape.output_x % 2

    @property
    def plain(self) -> FilterNineInC:
        return FilterNineInC(self.finish)


class FilterFourChannels(Filter):
    @property
    def repeats(self) -> int:
        return self.cells.unrolled_taps


@variant_of(Conv)
class TapsInPairs(DepthwiseByPlanes):
    """One channel on a plane of half-words, a few outputs at a time."""

    examples = (
        depthwise((1, 7, 9, 3), (5, 5), ending="linear"),
        depthwise((1, 6, 6, 2), (2, 3), dtype="uint8"),
        depthwise((1, 24, 1, 5), (10, 1), padding="VALID"),
        depthwise((1, 9, 23, 2), (8, 7), stride_w=3),
        depthwise((1, 7, 2, 2), (3, 3), dtype="int16", stride_w=2),
        depthwise((1, 5, 6, 2), dtype="int16", ending="amplifying"),
    )

    def applies(self) -> bool:
        return not self.is_float and self.geometry.window.dilation[1] == 1 and super().applies()

    @property
    def cell(self) -> np.dtype:
        return INT16

    @property
    def has_byte_weights(self) -> bool:
        """Those of uint8, less their zero point, need nine bits."""
        return self.filters.matrix.itemsize == 1

    def holds_taps(self) -> bool:
        _, rows, columns, _ = self.geometry.output
        return self.depth <= MAX_UNROLLED_TAPS and rows * columns > 2 * self.across

    @property
    def across(self) -> int:
        """Even, if the row has more, so that every block starts on a word."""
        columns = self.geometry.output[2]
        is_little_waste = -columns % _MOST_ACROSS <= max(columns // 8, columns % 2)
        return _MOST_ACROSS if is_little_waste and columns > 2 else min(columns, 2)

    def filter(self) -> Filter:
        scaling, pairs_per_word = self.scaling, 1 + self.has_byte_weights
        form = pairs_per_word, self.across, self.holds_taps()
        return FilterPairs(self.cells, scaling.finish, scaling.scale_at, *form)

    def weights(self) -> np.ndarray:
        """Each row of a filter fills whole words, with its bytes in the order (0, 2), (1, 3)."""
        columns = self.geometry.window.size[1]
        rows = self.filters.matrix.reshape(-1, columns)
        if self.has_byte_weights:
            taps = np.pad(rows, [(0, 0), (0, -columns % 4)]).reshape(-1, 4)[:, [0, 2, 1, 3]]
        else:
            taps = np.pad(rows, [(0, 0), (0, columns % 2)]).astype("<i2")
        return np.ascontiguousarray(taps).view("<u4")

    def filtering(self) -> Work:
        (rows, columns), outputs = self.geometry.window.size, self.geometry.pixels * self.channels
        width = self.geometry.output[2]
        blocks = outputs / width * -(-width // self.across)  # a row's last may be partly wasted
        pairs = blocks * self.across * rows * (columns + 1) / 2
        held = "held" if self.holds_taps() else "widened"
        return {
            "pair of taps": pairs,
            "next row of taps": 8 * blocks * rows * (self.cells.unrolled_taps == 1),
            "next block": 6 * blocks,
            f"{held} pair of taps for a block": 4 * pairs / self.across,
            "next output": 3 * outputs,
            **self.finishing_work(),
        }


@variant_of(Conv)
class NineTapsInRegisters(TapsInPairs):
    examples = (
        depthwise((1, 9, 17, 3)),
        depthwise((1, 4, 7, 2), ending="linear"),
        depthwise((1, 6, 8, 130), ending="linear", stride_h=2, stride_w=2),
        depthwise((1, 5, 2, 4)),
        depthwise((1, 5, 1, 4), stride_w=2),
    )

    def applies(self) -> bool:
        window = self.geometry.window
        return (
            window.size == (3, 3)
            and window.stride[1] <= 2
            and max(window.dilation[0], window.stride[0]) * self.columns <= _MAX_ROW_CELLS
            and self.channels <= _MAX_CHANNELS
            and self.is_int8
            and super().applies()
            and self.finish.has_assembly
        )

    @property
    def across(self) -> int:
        return 2

    def filter(self) -> Filter:
        return FilterNine(self.cells, self.finish)

    def constants(self) -> dict[str, Any]:
        """For each filter: factor, addend, bias, shift, and each row as the taps 0, 1, 1, 2."""
        rows = self.filters.matrix.reshape(-1, 3, 3)
        words = np.ascontiguousarray(rows[..., [0, 1, 1, 2]]).reshape(-1, 12).view("<i4")
        factor, shift, addend = self.finishing.scales.T
        fields = factor, addend, self.finishing.bias_as_stored(), shift, words
        return {"weights": np.column_stack(fields).view(np.uint32)}

    def filtering(self) -> Work:
        batches, rows, columns, channels = self.geometry.output
        pairs, singles = divmod(columns, 2)
        extra = 3 * (self.geometry.window.stride[1] - 1) + 6 * (self.finish.form == "ties_away")
        row = pairs * (28 + extra) + singles * 16
        return {"nine taps": batches * rows * channels * row}


@variant_of(Conv)
class FourChannelsInPlace(DepthwiseInPlace):
    """For few outputs and many taps, as in a streaming model."""

    examples = (
        depthwise((1, 23, 1, 8), (23, 1), padding="VALID"),
        depthwise((2, 6, 9, 4), (2, 3), padding="VALID", stride_h=2, stride_w=3, ending="linear"),
    )

    @property
    def lanes(self) -> int:
        return 4

    def applies(self) -> bool:
        is_in_fours = not self.has_multiplier and self.channels % self.lanes == 0
        return is_in_fours and self.is_int8 and super().applies() and self.finish.has_assembly

    def filter(self) -> Filter:
        return FilterFourChannels(self.cells, self.finish)

    def constants(self) -> dict[str, Any]:
        """For each group: four biases, a word of weights for each tap, and four scales."""
        by_tap = np.ascontiguousarray(self.weights()).view("<i4")
        parts = self.finishing.bias_as_stored(), by_tap, self.finishing.scales
        return {
            "weights": np.hstack([part.reshape(self.groups, -1) for part in parts]).view(np.uint32)
        }

    def filtering(self) -> Work:
        groups = self.geometry.pixels * self.groups
        return {"tap of four": 10 * groups * self.depth, "output of four": 45 * groups}
