"""The tile in plain C, whose sums stay in registers."""

from dataclasses import dataclass

import numpy as np

from .....schema.packing import pack_int4
from ....factors import largest_factor
from ....primitives.conv import Conv
from ...c_types import FLOAT, INT16, UINT8, number_type
from ...template import Fragment
from ...variant import Work, variant_of
from .examples import conv, dense
from .tiled import Dot, Patches, TiledConv, by_group, in_blocks

# Floats have registers of their own, or else library calls that dwarf everything.
_FLOAT_TILE = 4, 4
_UNROLLED_VALUES = 16
_UNROLLED_FLOAT_INSTRUCTIONS = 160  # of four bytes each, so that the loop stays in a cache of 1 KiB


@dataclass(frozen=True)
class WeightAt(Fragment):
    """The number that is `weights[index]`, however it is stored."""

    type_name: str

    @staticmethod
    def of(dtype: np.dtype, is_int4: bool) -> "WeightAt":
        return WeightAt("int4" if is_int4 else dtype.name)

    @property
    def stored(self) -> np.dtype:
        return UINT8 if self.type_name == "int4" else np.dtype(self.type_name)

    @property
    def instructions(self) -> int:
        return {"int4": 6, "float16": 2}.get(self.type_name, 1)


@dataclass(frozen=True)
class PlainDot(Dot):
    weight_at: WeightAt
    group_step: int
    is_along_depth: bool  # a channel's weights lie side by side, and not a place's
    unroll: int
    linkage: str = "AR_KERNEL"

    @property
    def number(self) -> np.dtype:
        return number_type(self.patches.dtype)

    @property
    def repeats(self) -> int:
        return self.unroll * self.lanes * (self.patches.pixels + self.weight_at.instructions)


@variant_of(Conv)
class PlainTile(TiledConv):
    examples = (
        conv((1, 5, 6, 8), 7, (3, 3)),
        conv((2, 7, 6, 3), 20, (2, 3), ending="linear", dilation_w_factor=2, padding="VALID"),
        conv((1, 7, 6, 2), 6, (2, 2), ending="relu6", dilation_w_factor=2, per_channel=False),
        conv((1, 4, 6, 9), 5, dtype="uint8"),
        conv((1, 25, 1, 16), 12, (3, 1), dtype="int16"),
        conv((1, 3, 3, 6), 5, ending="amplifying"),
        conv((1, 3, 3, 6), 5, ending="amplifying", dtype="int16"),
        conv((1, 6, 5, 7), 5, (3, 3), weight_type="int4"),
        conv((1, 5, 5, 3), 6, (3, 3), dtype="float32"),
        dense(40, 16, rows=4, dtype="float32", weight_type="float16"),
        dense(40, 16, rows=4, dtype="float32", weight_type="int8"),
    )

    @property
    def is_along_depth(self) -> bool:
        """The order in which a vector unit reads."""
        return self.target.has("vectoriser") and not self.is_float

    @property
    def largest_tile(self) -> tuple[int, int]:
        return _FLOAT_TILE if self.is_float else self.target.tuning.tile

    @property
    def lanes(self) -> int:
        return min(self.largest_tile[1], self.channels)

    @property
    def patches(self) -> Patches:
        def instructions(pixels: int) -> int:
            """Loads and products, with those that a last partial tile wastes."""
            return -(-self.geometry.pixels // pixels) * (
                pixels + self.lanes + 2 * pixels * self.lanes
            )

        pixels = min(range(self.largest_tile[0], 0, -1), key=instructions)
        return Patches(
            INT16 if self.is_along_depth else self.source, pixels, self.depth, self.depth
        )

    @property
    def weight_at(self) -> WeightAt:
        return WeightAt.of(self.filters.weights.dtype, self.filters.is_int4)

    @property
    def unroll(self) -> int:
        if self.target.has("vectoriser") or (self.is_float and not self.target.has("fpu")):
            return 1
        pixels = self.patches.pixels
        most = _UNROLLED_VALUES // pixels
        if self.is_float:
            per_weight = 1 if self.weight_at.stored == FLOAT else 3  # with its move and conversion
            per_place = pixels + self.lanes * (per_weight + 2 * pixels)
            most = min(most, _UNROLLED_FLOAT_INSTRUCTIONS // per_place)
        return largest_factor(self.depth, most)

    def dot(self) -> Dot:
        storage = self.weight_at, self.packed_weights().shape[1], self.is_along_depth
        return PlainDot(self.patches, self.lanes, self.chunk, *storage, self.unroll)

    def packed_weights(self) -> np.ndarray:
        def pack() -> np.ndarray:
            matrix = self.filters.weights.reshape(self.channels, -1)
            groups = in_blocks(matrix, self.lanes, self.depth)[:, 0]
            rows = by_group(groups if self.is_along_depth else groups.swapaxes(1, 2))
            return np.stack([pack_int4(row) for row in rows]) if self.filters.is_int4 else rows

        return self.filters.derived((PlainTile, self.lanes, self.is_along_depth), pack)

    def summing(self, groups: int) -> Work:
        pixels, places, weight_at = self.patches.pixels, groups * self.depth, self.weight_at
        kind = "float" if self.is_float else "integer"
        return {
            "next group": groups * (6 + 2 * pixels * self.lanes),
            "next round": 4 * places / self.unroll,
            f"{kind} input": places * pixels,
            f"{weight_at.type_name} weight for {kind}s": places
            * self.lanes
            * weight_at.instructions,
            f"{kind} product": places * pixels * self.lanes,
        }
