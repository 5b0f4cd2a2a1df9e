"""Convolutions for Thumb-1, in which only unsigned loads have an immediate offset."""

from dataclasses import dataclass

import numpy as np

from ...primitives.conv import Conv
from ..c_types import UINT8
from ..generic.conv.depthwise import DepthwiseByPlanes
from ..generic.conv.examples import conv, dense, depthwise
from ..generic.conv.strips import Strips
from ..generic.conv.tiled import TO_UNSIGNED, ByteWeights, Dot, Patches
from ..generic.conv.twinned import Twinned
from ..template import Template
from ..variant import Work, variant_of

_BLOCK_WEIGHTS = 32  # as far as the offset of a load reaches


class SumInHighRegisters(Dot):
    pass


@variant_of(Conv)
class OnePixelByEight(ByteWeights):
    """Or by four, where eight channels would waste half of a group."""

    examples = (conv((1, 5, 6, 3), 24, (3, 3)), dense(70, 12, ending="linear"))

    def applies(self) -> bool:
        return self.source == np.int8 and super().applies()

    @property
    def lanes(self) -> int:
        return 8 if -self.channels % 8 < 4 else 4

    @property
    def patches(self) -> Patches:
        depth = self.depth + -self.depth % (_BLOCK_WEIGHTS // self.lanes)
        return Patches(self.source, 1, depth, depth)

    @property
    def weight_offset(self) -> int:
        return super().weight_offset + TO_UNSIGNED

    def dot(self) -> Dot:
        return SumInHighRegisters(self.patches, self.lanes, self.chunk)

    def packed_weights(self) -> np.ndarray:
        block = _BLOCK_WEIGHTS // self.lanes
        return self.filters.derived(OnePixelByEight, lambda: self.unsigned_by_place(block))

    def summing(self, groups: int) -> Work:
        places = groups * self.patches.depth
        return {"thumb1 group": 28 * groups, "thumb1 product": places * (2 + 3.125 * self.lanes)}


@variant_of(Conv)
class OnePixelOfStrip(Strips, OnePixelByEight):
    examples = (
        conv((1, 12, 21, 1), 8, (10, 8), stride_h=2, stride_w=2),
        conv((1, 8, 20, 3), 8, (5, 5)),
    )


@dataclass(frozen=True)
class SumTwinsUpTo(Template):
    chunk: int

    @property
    def label(self) -> str:
        return f"sum_twins_by_{self.chunk}"


class SumUnsignedTwins(Dot):
    @property
    def up_to(self) -> SumTwinsUpTo:
        return SumTwinsUpTo(self.chunk)

    @property
    def label(self) -> str:
        return f"twin_{super().label}"


@variant_of(Conv)
class TwoPixelsTwinned(Twinned):
    """Without signs, a product fits a half-word and borrows nothing from the next."""

    pixels, block, is_unsigned = 2, 4, True
    examples = (conv((1, 9, 9, 16), 30), conv((1, 14, 13, 3), 8, (3, 3), ending="linear"))

    def dot(self) -> Dot:
        return SumUnsignedTwins(self.twins, self.lanes, self.chunk)

    def summing(self, groups: int) -> Work:
        return {"twinned group": 60 * groups, "twinned place": 27 * groups * self.twins.depth}


@variant_of(Conv)
class TwoPixelsOfStrip(Strips, TwoPixelsTwinned):
    examples = (conv((1, 30, 41, 1), 16, (10, 8), stride_h=2, stride_w=2),)


@variant_of(Conv)
class UnsignedPlanes(DepthwiseByPlanes):
    examples = (depthwise((1, 9, 20, 3)),)

    def applies(self) -> bool:
        return self.source == np.int8 and super().applies()

    @property
    def cell(self) -> np.dtype:
        return UINT8

    @property
    def cell_offset(self) -> int:
        return TO_UNSIGNED

    def filtering(self) -> Work:
        outputs = self.geometry.pixels * self.channels
        return {
            "unsigned tap": 2 * outputs * self.depth,
            "next output": 4 * outputs,
            **self.finishing_work(),
        }
