"""Patches that overlap, for windows over few channels.

A strip holds the input under a run of output pixels, column after column, with its padding. A
pixel's patch is then just a part of the strip, a stride on from its neighbour's, so each value is
copied once for a row of outputs and not once for each window that covers it.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ....factors import largest_factor
from ....primitives.conv import Conv, Filters
from ...template import Template, label_of
from ...variant import Call, Memory, Work, variant_of
from .dot import PlainTile
from .examples import conv
from .finish import filters_struct
from .geometry import Literals
from .tiled import Driver, Patches, TiledConv

_MOST_COLUMN_VALUES = 24  # a column is copied in a straight line


@dataclass(frozen=True)
class CopyColumns(Template):
    """f(strip, pixel, count) copies columns that meet no padding."""

    value: np.dtype
    column: int  # values in one
    channels: int
    down: int  # in the input, from one row of the window to the next
    run: int  # values that are loaded before any is stored

    @property
    def label(self) -> str:
        return f"copy_columns_of_{self.column}"

    @property
    def repeats(self) -> int:
        return self.column


@dataclass(frozen=True)
class FillStrip(Template):
    shape: Literals
    copy: CopyColumns

    @property
    def label(self) -> str:
        return label_of("fill_strip", self.shape.window_label, f"c{self.shape.input_channels}")


@dataclass(frozen=True)
class ConvByStrips(Driver):
    fill: FillStrip
    span: int


class Strips(TiledConv):
    """Goes before a tile whose patches hold values in plain order, and may be any step apart."""

    @cached_property
    def filters(self) -> Filters:
        """With the weights of a window column after column."""
        filters, size = self.primitive.filters, self.geometry.window.size

        def turn() -> Filters:
            windows = filters.weights.reshape(filters.channels, *size, -1)
            return replace(filters, weights=np.ascontiguousarray(windows.swapaxes(1, 2)))

        return filters.derived((Strips, size), turn)

    @property
    def column(self) -> int:
        return self.geometry.window.size[0] * self.geometry.source[3]

    @property
    def step_values(self) -> int:
        return self.geometry.window.stride[1] * self.column

    @property
    def patches(self) -> Patches:
        return replace(super().patches, step=self.step_values)

    @property
    def reads_in_place(self) -> bool:
        return False

    @property
    def stage_bytes(self) -> int:
        return 0

    def applies(self) -> bool:
        window = self.geometry.window
        return (
            self.source == np.int8
            and window.size[0] > 1
            and window.size[1] > window.stride[1]
            and window.dilation[1] == 1
            and self.column <= _MOST_COLUMN_VALUES
            and super().applies()
            and self.geometry.output[2] >= self.patches.pixels
        )

    @property
    def row_tiles(self) -> int:
        return -(-self.geometry.output[2] // self.patches.pixels)

    @property
    def tiles(self) -> int:
        return self.geometry.output[0] * self.geometry.output[1] * self.row_tiles

    @cached_property
    def batch(self) -> int:
        """As many as fit, and then as few as take no more strips for a row."""
        patches = self.patches
        spare_bytes = min(self.spare_bytes, self.target.tuning.plane_bytes)
        room = max(patches.size_bytes, spare_bytes) // patches.dtype.itemsize
        span = min((room - patches.depth) // patches.step + 1, self.geometry.output[2])
        strips = -(-self.row_tiles // max(span // patches.pixels, 1))
        return -(-self.row_tiles // strips)

    @property
    def strips(self) -> int:
        return self.tiles // self.row_tiles * -(-self.row_tiles // self.batch)

    @property
    def patch_bytes(self) -> int:
        patches = self.patches
        last_patch = (self.batch * patches.pixels - 1) * patches.step
        return (last_patch + patches.depth) * patches.dtype.itemsize

    def gathering(self) -> Work:
        geometry, window = self.geometry, self.geometry.window
        columns = self.tiles * self.patches.pixels * window.stride[1]
        columns += self.strips * (window.size[1] - window.stride[1])
        inside = geometry.inside_along(0) / geometry.output[1]
        padding = geometry.output[0] * geometry.output[1] * 2 * window.padding[1]
        return {
            "next strip": 80 * self.strips,
            "strip column": 5 * columns * inside,
            "strip value": 2.3 * columns * inside * self.column,
            "border strip row": 15 * self.strips * (1 - inside) * self.column,
            "border strip value": 5 * columns * (1 - inside) * self.column,
            "strip padding": 2 * padding * self.column,
        }

    def passes(self) -> int:
        return self.strips if self.tile().takes_count else self.tiles

    def memory(self) -> Memory:
        # The last tile of a row goes back over pixels that are already written.
        lead_bytes = self.primitive.window.lead_bytes(self.step, self.patches.pixels - 1)
        return Memory(self.scratch.spare_at, {0: lead_bytes})

    def pack(self) -> Call:
        shape, patches = self.geometry.literals, self.patches
        padding = np.array([self.filters.arithmetic.input_zero_point], self.source)
        layer = filters_struct(
            weights=self.packed_weights(),
            padding=padding if shape.is_padded else None,
            **self.constants(),
        )
        fields = shape, self.source, self.output, self.tile(), self.scaling.finish.sum, self.scratch
        run = largest_factor(self.column, self.target.tuning.load_run)
        down = shape.dilation_y * shape.input_row
        copy = CopyColumns(patches.dtype, self.column, shape.input_channels, down, run)
        driver = ConvByStrips(*fields, FillStrip(shape, copy), self.batch * patches.pixels)
        return Call(driver, {"layer": layer, "rows": self.geometry.rows})


@variant_of(Conv)
class PlainStrips(Strips, PlainTile):
    examples = (
        conv((2, 12, 41, 1), 8, (10, 8), stride_h=2, stride_w=2),
        conv((1, 7, 9, 3), 5, (2, 3), padding="VALID", dilation_h_factor=2, ending="linear"),
    )
