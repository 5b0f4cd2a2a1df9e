"""Tiles of three pixels or one, by two channels, with SMLAD.

Each four inputs become the half-word pairs (0, 2) and (1, 3), and the pixels' pairs take turns, so
that one LDM fetches a pair for each. A word of weights serves one pair, and each of its halves
holds a weight of both channels.

Where they are *nested*, a half is the number 256 * second + first. SMLAD on the word as it is then
sums 256 * second + first, and one SXTB16 gives first alone; the second channel's sum follows from
the difference. That saves an SXTB16 a word, but needs that sum to fit 24 bits.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...factors import largest_factor
from ...primitives.conv import Conv
from ..c_types import INT8, INT16
from ..generic.conv.examples import conv, dense
from ..generic.conv.gather import Put
from ..generic.conv.tiled import ByteWeights, Dot, Patches, Unrolling, by_group
from ..template import Fragment, Template, label_of, unless_int8
from ..variant import Work, variant_of

_QUAD = 4
_MOST_UNROLLED_BLOCKS = 8
_MAX_WIDENED_BYTES = 1024  # for a single pixel; beyond this, RAM is dearer than the time saved
_NOT_NESTED: dict[str, Any] = {"between": (-128, -120)}


@dataclass(frozen=True)
class PutPairs(Put):
    """`start` is a multiple of 4, and `count` of `unroll` times that."""

    instructions = 3, 1.3
    pixels: int
    unroll: int

    @property
    def label(self) -> str:
        return label_of(
            "put_pairs", unless_int8(self.source), f"of_{self.pixels}", f"by_{4 * self.unroll}"
        )

    @property
    def repeats(self) -> int:
        return self.unroll


@dataclass(frozen=True)
class PairsTotal(Template):
    pixels: int
    depth: int


@dataclass(frozen=True)
class Quads:
    """The loop over the depth."""

    patches: Patches
    is_nested: bool

    @property
    def count(self) -> int:
        return self.patches.depth // _QUAD

    @property
    def is_raw(self) -> bool:
        """Whether the inputs are bytes, which are widened again for each group."""
        return self.patches.dtype == INT8

    @property
    def unrolling(self) -> Unrolling:
        """Of what follows the first quad: single quads of three pixels, or two at a time of one."""
        blocks = self.count - 1 if self.patches.pixels > 1 else (self.count - 1) // 2
        return Unrolling.of(blocks, _MOST_UNROLLED_BLOCKS)

    @property
    def plain(self) -> "SumPairsInC":
        return SumPairsInC(self.patches.dtype, self.patches.pixels, self.is_nested)


@dataclass(frozen=True)
class SumPairsInC(Template):
    """The same tile in plain C, for a build without the DSP instructions."""

    patch: np.dtype
    pixels: int
    is_nested: bool

    @property
    def label(self) -> str:
        form = "nested" if self.is_nested else "split"
        return label_of("plain", form, self.patch == INT8 and "raw", f"{self.pixels}x2")


@dataclass(frozen=True)
class RepeatBlock(Fragment):
    """Assembly. The address at which the patches end is `end_at` bytes up the stack."""

    block: str
    unrolling: Unrolling
    end_at: int


@dataclass(frozen=True)
class SumPairs(Dot):
    quads: Quads

    def repeat(self, block: str, end_at: int) -> RepeatBlock:
        return RepeatBlock(block, self.quads.unrolling, end_at)

    @property
    def repeats(self) -> int:
        return self.quads.unrolling.blocks


class SumThreePixels(SumPairs):
    pass


class SumOnePixel(SumPairs):
    pass


class PairedTile(ByteWeights):
    pixels: ClassVar[int]
    order: ClassVar[tuple[int, ...]] = 0, 2, 1, 3  # in which a block of inputs makes pairs

    @property
    def lanes(self) -> int:
        return 2

    @property
    def patches(self) -> Patches:
        return Patches(INT16, self.pixels, self.depth + -self.depth % _QUAD, step=2)

    @property
    def reads_in_place(self) -> bool:
        return False

    @property
    def stage_bytes(self) -> int:
        has_whole_quads = self.geometry.source[3] % _QUAD == 0
        return 0 if has_whole_quads else self.patches.depth * self.source.itemsize

    @property
    def quads(self) -> Quads:
        return Quads(self.patches, self.is_nested)

    @property
    def is_nested(self) -> bool:
        return self.filters.derived("is nested", self._may_nest)

    def _may_nest(self) -> bool:
        blocks = self.in_blocks(_QUAD).astype(np.int32)
        first, second = blocks[:, :, ::2], blocks[:, :, 1::2]
        largest_input = max(-np.iinfo(self.source).min, np.iinfo(self.source).max)
        has_room = np.abs(second).sum((1, 3)).max() * largest_input < 2**23
        return bool(has_room and (256 * second + first).min() >= np.iinfo(np.int16).min)

    def packed_weights(self) -> np.ndarray:
        """For each pair of inputs, a word for each two channels."""

        def pack() -> np.ndarray:
            blocks = self.in_blocks(len(self.order))[..., self.order].astype(np.int32)
            pairs = blocks.reshape(*blocks.shape[:3], -1, 2).swapaxes(2, 3)
            first, second = pairs[..., ::2, :], pairs[..., 1::2, :]
            halves = 256 * second + (first if self.is_nested else first % 256)
            return by_group(halves.astype("<i2")).view("<u4")

        return self.filters.derived((PairedTile, self.lanes, self.order), pack)

    def _put_pairs(self, count: int) -> PutPairs:
        return PutPairs(
            self.source, self.pixels, largest_factor(count // _QUAD, _MOST_UNROLLED_BLOCKS)
        )

    def puts(self, run: int) -> tuple[Put, Put]:
        return (
            super().puts(run)
            if self.stage_bytes
            else (self._put_pairs(run), self._put_pairs(_QUAD))
        )

    def unstage(self) -> Put | None:
        return self._put_pairs(self.patches.depth) if self.stage_bytes else None

    def patch_total(self) -> Template:
        return super().patch_total() if self.reads_in_place else PairsTotal(self.pixels, self.depth)


@variant_of(Conv)
class ThreePixels(PairedTile):
    pixels = 3
    examples = (
        conv((1, 4, 5, 4), 5, (3, 3)),
        conv((1, 4, 6, 48), 21, ending="relu6", **_NOT_NESTED),
        conv((1, 6, 6, 3), 6, (3, 3), dtype="uint8", padding="VALID"),
        conv((1, 3, 4, 8), 6, dtype="int16"),
    )

    def applies(self) -> bool:
        return self.geometry.pixels >= self.pixels and super().applies()

    def dot(self) -> Dot:
        return SumThreePixels(self.patches, self.lanes, self.chunk, self.quads)

    def summing(self, groups: int) -> Work:
        quads = self.quads
        kind, each = ("nested", 17) if quads.is_nested else ("split", 20)
        return {
            f"{kind} quad of three": groups * quads.count * each,
            "group of three": 10 * groups,
            "round of quads": 4 * groups * quads.unrolling.rounds,
        }


@variant_of(Conv)
class OnePixel(PairedTile):
    pixels = 1
    examples = (
        dense(8, 5),
        dense(150, 20, ending="linear", **_NOT_NESTED),
        dense(13, 6, rows=2, dtype="int16"),
        dense(4, 3, per_channel=False),
        dense(520, 4, rows=2, between=(-90, 90)),
        dense(516, 3, **_NOT_NESTED),
    )

    def applies(self) -> bool:
        return self.geometry.pixels < ThreePixels.pixels and super().applies()

    def dot(self) -> Dot:
        return SumOnePixel(self.patches, self.lanes, self.chunk, self.quads)

    def summing(self, groups: int) -> Work:
        quads = self.quads
        kind = label_of("nested" if quads.is_nested else "split", quads.is_raw and "raw")
        each = 7 + 2 * (not quads.is_nested) + 2.5 * quads.is_raw
        return {
            f"{kind} quad of one": groups * quads.count * each,
            "group of one": groups * (8 + 3 * quads.unrolling.rounds),
        }

    @property
    def reads_in_place(self) -> bool:
        """Where a widened copy would be large. The loads need rows that start on a word."""
        is_aligned = not any(n % _QUAD for n in (self.depth, *self.step.inputs[0].starts))
        is_large = INT16.itemsize * self.depth > _MAX_WIDENED_BYTES
        return self.geometry.is_pointwise and self.source == INT8 and is_aligned and is_large

    @property
    def patches(self) -> Patches:
        return Patches(INT8, 1, self.depth, self.depth) if self.reads_in_place else super().patches
