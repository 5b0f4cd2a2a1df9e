"""Depthwise convolution, a few channels at a time.

A band of those channels is copied to a plane in the scratch that has the padding around it, so the
loops over taps have no border to test. A channel's outputs land only on inputs of its own that are
already in the plane, which lets the output take the input's place.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....factors import largest_factor
from ....primitives.conv import Conv
from ...c_types import FLOAT, INT16, number_type
from ...template import Fragment, Template, label_of, unless_int8
from ...variant import Call, Memory, Work, variant_of
from .base import ConvVariant
from .examples import depthwise
from .finish import Finish, ScaleAt, Scaling, filters_struct
from .geometry import Literals

MAX_UNROLLED_TAPS = 49
_MAX_HELD_TAPS = 25
_FEW_TAPS = 9  # with more, a compiler runs out of registers for what it would keep
_MOST_UNROLLED_CELLS = 16


@dataclass(frozen=True)
class Cells:
    """The image that a filter reads: a plane, or the input itself."""

    shape: Literals
    dtype: np.dtype
    row: int  # values from one row to the next
    step: int  # and from one column to the next

    @property
    def at_tap(self) -> "TapOffset":
        shape = self.shape
        return TapOffset(shape.filter_x, shape.dilation_y * self.row, shape.dilation_x * self.step)

    @property
    def unrolled_taps(self) -> int:
        return self.shape.taps if self.shape.taps <= MAX_UNROLLED_TAPS else 1


@dataclass(frozen=True)
class TapOffset(Fragment):
    """Where number `tap` lies from the window's corner."""

    columns: int
    down: int
    across: int


@dataclass(frozen=True)
class Filter(Template):
    """f(cells, layer, filter, output, rows) makes rows of outputs, from that filter on."""

    cells: Cells
    finish: Finish

    @property
    def shape(self) -> Literals:
        return self.cells.shape

    @property
    def label(self) -> str:
        return label_of("filter", self.shape.label, unless_int8(self.finish.output))


@dataclass(frozen=True)
class PlainFilter(Filter):
    scale_at: ScaleAt
    weight: np.dtype
    lanes: int
    holds_taps: bool
    across: int

    @property
    def number(self) -> np.dtype:
        return number_type(self.cells.dtype)

    @property
    def repeats(self) -> int:
        return self.cells.unrolled_taps * self.across


@dataclass(frozen=True)
class CopyRow(Template):
    """f(cells, values) copies `lanes` channels of an input row into a plane."""

    source: np.dtype
    cell: np.dtype
    columns: int
    channels: int
    lanes: int
    offset: int  # added to each value
    load_run: int

    @property
    def number(self) -> np.dtype:
        return number_type(self.source)

    def run_of(self, count: int) -> int:
        """How many of so many values are loaded before any is stored."""
        return largest_factor(max(count, 1), self.load_run)

    @property
    def unroll(self) -> int:
        return min(max(self.columns, 1), _MOST_UNROLLED_CELLS)

    @property
    def label(self) -> str:
        return f"copy_row_w{self.columns}_c{self.channels}"

    @property
    def repeats(self) -> int:
        return self.unroll + self.columns % self.unroll


@dataclass(frozen=True)
class DepthwiseDriver(Template):
    source: np.dtype
    filter: Filter
    lanes: int

    @property
    def label(self) -> str:
        return self.filter.label.replace("filter", "depthwise")


@dataclass(frozen=True)
class FilterPlanes(DepthwiseDriver):
    copy_row: CopyRow
    band_rows: int
    is_one_band: bool


@dataclass(frozen=True)
class FilterInPlace(DepthwiseDriver):
    is_one_row: bool


class Depthwise(ConvVariant):
    """In plain C, unless a back end replaces `filter`, `constants` and `filtering`."""

    @property
    def lanes(self) -> int:
        return 1

    @property
    def across(self) -> int:
        """The outputs of a row that are made together, and so share their loads."""
        if self.is_float or self.lanes > 1 or self.depth > _MAX_HELD_TAPS:
            return 1
        return largest_factor(self.geometry.output[2], self.target.tuning.depthwise_outputs)

    @property
    def cell_offset(self) -> int:
        """What is added to each input on its way into the plane."""
        return 0

    @property
    def cells(self) -> Cells:
        shape = self.geometry.literals
        return Cells(shape, self.source, shape.input_row, shape.input_channels)

    @property
    def is_int8(self) -> bool:
        return self.source == self.output == self.filters.matrix.dtype == np.int8

    @property
    def has_multiplier(self) -> bool:
        return self.channels != self.geometry.source[3]

    @property
    def order(self) -> np.ndarray:
        """The channels, group by group. A last group that would be short repeats some instead."""
        starts = np.minimum(np.arange(0, self.channels, self.lanes), self.channels - self.lanes)
        return (starts[:, None] + np.arange(self.lanes)).reshape(-1)

    @property
    def groups(self) -> int:
        return -(-self.channels // self.lanes)

    @property
    def finish(self) -> Finish:
        """As it is for scales that lie among the weights."""
        return Finish(self.finishing.form, self.output, self.filters.arithmetic.clamp)

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling.of(self.finishing.of_channels(self.order), self.output, self.lanes > 1)

    @property
    def weight_type(self) -> np.dtype:
        stored = self.filters.matrix.dtype
        if stored == np.float16 or self.filters.arithmetic.weight_zero_point:
            return FLOAT if self.is_float else INT16
        return stored

    def applies(self) -> bool:
        is_depthwise = self.filters.weights.shape[3] == 1 and not self.mixes_channels
        return is_depthwise and not self.filters.is_int4 and super().applies()

    def holds_taps(self) -> bool:
        return False

    def filter(self) -> Filter:
        scaling, form = self.scaling, (self.weight_type, self.lanes, self.holds_taps())
        return PlainFilter(self.cells, scaling.finish, scaling.scale_at, *form, self.across)

    def weights(self) -> np.ndarray:
        matrix = self.filters.matrix.astype(self.weight_type)[self.order]
        return matrix.reshape(-1, self.lanes, self.depth).swapaxes(1, 2)

    def constants(self) -> dict[str, Any]:
        bias = self.finishing.bias_as_stored(self.cell_offset)[self.order]
        return {"weights": self.weights(), "bias": bias, **self.scaling.fields()}

    def filtering(self) -> Work:
        outputs = self.geometry.pixels * self.channels
        held = "held" if self.holds_taps() else "loaded"
        held += " in a large window" * (self.depth > _FEW_TAPS)
        return {
            f"{self.source} tap, {held}": outputs * self.depth * (2.2 if self.holds_taps() else 3),
            "next output": 4 * outputs / self.lanes / self.across,
            **self.finishing_work(),
        }

    def finishing_work(self) -> Work:
        """It has prices of its own, since one scale serves a whole plane."""
        work = self.finish.work(self.geometry.pixels * self.channels)
        return {f"depthwise {kind}": amount for kind, amount in work.items()}

    def leads(self) -> dict[int, int]:
        geometry = self.geometry
        is_in_place = (
            self.source == self.output
            and geometry.source[3] == self.channels == self.groups * self.lanes
            and all(geometry.output[1 + i] <= geometry.source[1 + i] for i in (0, 1))
            and geometry.window.padding[0] < geometry.window.reach[0]
        )
        return {0: 0} if is_in_place else {}

    def call_of(self, driver: DepthwiseDriver) -> Call:
        constants = self.filters.derived(type(self), self.constants)
        padding = np.array([self.filters.arithmetic.input_zero_point], self.source)
        layer = filters_struct(**constants, padding=padding)
        return Call(driver, {"layer": layer, "rows": self.geometry.rows})


@variant_of(Conv)
class DepthwiseInPlace(Depthwise):
    """Without padding, if each input is used about once, a plane would not repay its copy."""

    examples = (
        depthwise((1, 5, 1, 6), (5, 1), padding="VALID", ending="linear"),
        depthwise((2, 6, 9, 3), (2, 3), 2, padding="VALID", stride_h=2, stride_w=3),
    )

    def applies(self) -> bool:
        return not (self.geometry.is_padded or self.target.has("vectors")) and super().applies()

    def work(self) -> Work:
        return {
            "call": 30,
            "next filter": 12 * self.geometry.source[0] * self.groups,
        } | self.filtering()

    def memory(self) -> Memory:
        return Memory(0, self.leads(), has_exact_leads=True)

    def pack(self) -> Call:
        is_one_row = self.geometry.output[1] == 1
        return self.call_of(FilterInPlace(self.source, self.filter(), self.lanes, is_one_row))


@variant_of(Conv)
class DepthwiseByPlanes(Depthwise):
    examples = (
        depthwise((2, 40, 21, 3)),
        depthwise((1, 40, 32, 2), (5, 5), padding="VALID"),
        depthwise((1, 12, 11, 2), (5, 6), 2, dtype="int16"),
        depthwise((1, 12, 11, 2), (5, 5), padding="VALID"),
        depthwise((1, 60, 35, 2), (2, 2), stride_h=3, stride_w=2, dtype="uint8"),
        depthwise((1, 5, 5, 22), dtype="float32"),
    )

    @property
    def lanes(self) -> int:
        if self.has_multiplier or not self.target.has("vectoriser"):
            return 1
        return next(n for n in (16, 8, 4, 1) if self.channels % n == 0 or self.channels > 4 * n)

    @property
    def cell(self) -> np.dtype:
        return self.source

    @property
    def columns(self) -> int:
        """Of the plane: an even number, so that every row of half-words starts on a word."""
        columns = self.geometry.window.padded_extents(self.geometry.output)[1]
        return columns + columns % 2

    @property
    def used_columns(self) -> int:
        """Of the input."""
        geometry, window = self.geometry, self.geometry.window
        covered = window.padded_extents(geometry.output)[1] - window.padding[1]
        return max(0, min(geometry.source[2], covered))

    @property
    def cells(self) -> Cells:
        return Cells(self.geometry.literals, self.cell, self.columns * self.lanes, self.lanes)

    @property
    def row_bytes(self) -> int:
        return self.columns * self.lanes * self.cell.itemsize

    @cached_property
    def band_rows(self) -> int:
        """The rows of output that one filling of the plane gives."""
        reach, stride = self.geometry.window.reach[0], self.geometry.window.stride[0]
        fitting = (self.target.tuning.plane_bytes // self.row_bytes - reach) // stride + 1
        # A band must be as tall as the rows that it hands on to the next.
        return max(fitting, 1, -(-(reach - stride) // stride))

    def holds_taps(self) -> bool:
        return self.lanes == 1 and self.depth <= _MAX_HELD_TAPS

    def copy_row(self) -> CopyRow:
        sizes = self.used_columns, self.geometry.source[3], self.lanes
        return CopyRow(
            self.source, self.cell, *sizes, self.cell_offset, self.target.tuning.load_run
        )

    def copying(self, cells: int) -> Work:
        return {f"copy {self.source} cell": 2 * cells * self.lanes}

    def work(self) -> Work:
        batches, rows, _, _ = self.geometry.source
        planes, bands = batches * self.groups, -(-self.geometry.output[1] // self.band_rows)
        return {
            "call": 40,
            "next plane": planes * (35 + self.depth * self.holds_taps()),
            "next band": 70 * planes * (bands - 1),
            "next plane row": 6 * planes * (rows + self.geometry.output[1]),
            **self.copying(planes * rows * self.used_columns),
            **self.filtering(),
        }

    def memory(self) -> Memory:
        window, rows = self.geometry.window, min(self.band_rows, self.geometry.output[1])
        plane_rows = (rows - 1) * window.stride[0] + window.reach[0]
        # Loops that make several outputs at once read, and ignore, cells past a row's end.
        overrun_bytes = INT16.itemsize * (max(self.across - 1, 1) * window.stride[1] + 1)
        return Memory(
            plane_rows * self.row_bytes + overrun_bytes, self.leads(), has_exact_leads=True
        )

    def pack(self) -> Call:
        banding = self.copy_row(), self.band_rows, self.geometry.output[1] <= self.band_rows
        return self.call_of(FilterPlanes(self.source, self.filter(), self.lanes, *banding))
