"""An ungrouped convolution as tiles of a few pixels by all channels.

The window of each pixel is gathered into a patch. A back end supplies the loop that sums the
products of some patches with some channels, and says in what order it wants both.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....factors import largest_factor
from ...template import Fragment, Template, label_of, unless_int8
from ...variant import Call, Memory, Work
from .base import ConvVariant
from .finish import Finish, ScaleAt, Scaling, filters_struct
from .gather import SHORT_RUN_BYTES, GatherWindow, Put, PutBytes, PutFew, PutUnrolled, PutWidened
from .geometry import Literals

TO_UNSIGNED = 128
_SUM_BYTES = 4
_MOST_UNROLLED_VALUES = 16


@dataclass(frozen=True)
class Patches:
    """How a tile's patches lie in the scratch."""

    dtype: np.dtype
    pixels: int
    depth: int  # with the zeros that fill its last block
    step: int  # from one pixel's first value to the next's

    @property
    def size_bytes(self) -> int:
        return self.pixels * self.depth * self.dtype.itemsize


@dataclass(frozen=True)
class Dot(Template):
    """f(patches, weights, sums, groups) sums `lanes` channels of each pixel, for each group.

    The sums of a pixel are `chunk` from those of the next.
    """

    patches: Patches
    lanes: int
    chunk: int

    @property
    def label(self) -> str:
        return f"dot_{self.patches.pixels}x{self.lanes}_depth{self.patches.depth}"


@dataclass(frozen=True)
class PatchTotal(Template):
    patch: np.dtype
    depth: int

    @property
    def unroll(self) -> int:
        return largest_factor(self.depth, _MOST_UNROLLED_VALUES)

    @property
    def label(self) -> str:
        return f"total_of_{self.depth}"

    @property
    def repeats(self) -> int:
        return self.unroll


@dataclass(frozen=True)
class FinishChunk(Template):
    """f(layer, sums, output, first, count) turns the sums of so many channels into outputs."""

    pixels: int
    chunk: int
    channels: int
    scale_at: ScaleAt
    finish: Finish
    has_starts: bool  # it also takes a number to add to each pixel's sums

    @property
    def label(self) -> str:
        return f"finish_{self.pixels}x{self.channels}"

    @property
    def repeats(self) -> int:
        return self.pixels


@dataclass(frozen=True)
class Tile(Template):
    """f(patches, layer, output) makes its pixels' outputs. With `sums_bytes` it takes sums too."""

    patches: Patches
    channels: int

    @property
    def takes_count(self) -> bool:
        """Whether it makes a given number of tiles, so that a group's weights serve them all."""
        return False

    @property
    def sums_bytes(self) -> int:
        return 0

    @property
    def label(self) -> str:
        return f"tile_{self.patches.depth}to{self.channels}"


@dataclass(frozen=True)
class ChunkedTile(Tile):
    dot: Dot
    weight: np.dtype
    group_step: int  # in the weights
    weight_offset: int  # by how much they are stored too high
    total: Template  # of a patch, with which that is made good
    finish_chunk: FinishChunk

    @property
    def sums_bytes(self) -> int:
        return _SUM_BYTES * self.patches.pixels * self.dot.chunk


@dataclass(frozen=True)
class Scratch:
    """The patches come first. These are the offsets of what follows, if it is there."""

    sums_at: int
    stage_at: int  # a patch on its way in
    spare_at: int  # the outputs of a last partial tile


@dataclass(frozen=True)
class RunTile(Fragment):
    tile: Tile
    sum: np.dtype
    sums_at: int
    patches: str = "patches"
    output: str = "output"
    count: str = "1"


@dataclass(frozen=True)
class Driver(Template):
    shape: Literals
    source: np.dtype
    output: np.dtype
    tile: Tile
    sum: np.dtype
    scratch: Scratch

    def run_tile(self, patches: str, output: str, count: object = 1) -> RunTile:
        return RunTile(self.tile, self.sum, self.scratch.sums_at, patches, output, str(count))

    @property
    def label(self) -> str:
        return label_of("conv", self.shape.label, unless_int8(self.source))


class ConvInPlace(Driver):
    """For a 1x1 window over whole tiles, when the input already has the form of patches."""


@dataclass(frozen=True)
class ConvByPatches(Driver):
    gather: GatherWindow
    unstage: Put | None  # from the stage to the patch
    is_pointwise: bool
    batch: int


class TiledConv(ConvVariant):
    @property
    @abstractmethod
    def patches(self) -> Patches: ...

    @property
    @abstractmethod
    def lanes(self) -> int:
        """The channels in a group, whose sums are made together."""

    @abstractmethod
    def dot(self) -> Dot: ...

    @abstractmethod
    def packed_weights(self) -> np.ndarray:
        """A row for each group. With no bias among them, layers can share them."""

    @abstractmethod
    def summing(self, groups: int) -> Work:
        """What so many groups take, counting those of every tile."""

    @property
    def weight_offset(self) -> int:
        return self.filters.arithmetic.weight_zero_point

    @property
    def chunk(self) -> int:
        chunk = min(self.channels + -self.channels % 4, self.target.tuning.chunk_channels)
        return chunk + -chunk % self.lanes

    @property
    def sums_bytes(self) -> int:
        return _SUM_BYTES * self.patches.pixels * self.chunk

    @property
    def tiles(self) -> int:
        return -(-self.geometry.pixels // self.patches.pixels)

    @cached_property
    def batch(self) -> int:
        """The tiles that are gathered before any is run."""
        return 1

    @property
    def patch_bytes(self) -> int:
        return 0 if self.reads_in_place else self.batch * self.patches.size_bytes

    @cached_property
    def scaling(self) -> Scaling:
        by_field = self.target.has("vectors")
        key = "scaling", id(self.finishing), by_field
        return self.filters.derived(key, lambda: Scaling.of(self.finishing, self.output, by_field))

    @property
    def stage_bytes(self) -> int:
        """Of a plain copy of the patch, if runs cannot be put into its own form one by one."""
        return 0

    @property
    def reads_in_place(self) -> bool:
        patches, geometry = self.patches, self.geometry
        is_as_patches = (patches.dtype, patches.step) == (self.source, geometry.source[3])
        is_whole = geometry.pixels % patches.pixels == 0 and patches.depth == patches.step
        return geometry.is_pointwise and is_as_patches and is_whole

    def applies(self) -> bool:
        return self.mixes_channels and super().applies()

    def puts(self, run: int) -> tuple[Put, Put]:
        """For a whole run of so many values, and for part of one."""
        source, gathered = self.source, self.source if self.stage_bytes else self.patches.dtype
        if gathered != source:
            return PutWidened(source, gathered), PutWidened(source, gathered)
        if not self.target.has("unaligned"):  # its library copies odd addresses a byte at a time
            return PutUnrolled(source, largest_factor(run, _MOST_UNROLLED_VALUES)), PutFew(source)
        is_short = run * source.itemsize <= SHORT_RUN_BYTES
        return PutBytes(source), PutFew(source) if is_short else PutBytes(source)

    def unstage(self) -> Put | None:
        return None

    def patch_total(self) -> Template:
        return PatchTotal(self.patches.dtype, self.depth)

    def finish_chunk(self) -> FinishChunk:
        sizes = self.patches.pixels, self.chunk, self.channels
        return FinishChunk(
            *sizes, self.scaling.scale_at, self.scaling.finish, self.weight_offset != 0
        )

    def tile(self) -> Tile:
        return self.chunked_tile()

    def chunked_tile(self) -> ChunkedTile:
        weights = self.packed_weights()
        return ChunkedTile(
            self.patches,
            self.channels,
            self.dot(),
            weights.dtype,
            weights.shape[1],
            self.weight_offset,
            self.patch_total(),
            self.finish_chunk(),
        )

    def constants(self) -> dict[str, Any]:
        """The fields of ar_filters, but for the weights and the padding."""
        return {"bias": self.finishing.bias_as_stored(), **self.scaling.fields()}

    @cached_property
    def gather(self) -> GatherWindow:
        shape = self.geometry.literals
        gathered = self.source if self.stage_bytes else self.patches.dtype
        return GatherWindow(shape, gathered, *self.puts(shape.run_taps * shape.input_channels))

    def gathering(self) -> Work:
        if self.reads_in_place:
            return {}
        gather, pixels = self.gather, self.geometry.pixels
        per_run, per_value = gather.put.instructions
        is_inline = gather.run * self.source.itemsize <= SHORT_RUN_BYTES
        kind, unstage = f"{'short ' * is_inline}{type(gather.put).__name__}", self.unstage()
        values, at_border = pixels * self.depth, pixels - self.geometry.inside_pixels
        return {
            "next patch": 10 * pixels,
            f"{kind} run": pixels * gather.runs * (1 if is_inline else per_run),
            f"{kind} of {self.source}": values * per_value * self.source.itemsize,
            "border run": 30 * at_border * gather.runs,
            f"border value for {type(gather.put_some).__name__}": at_border * self.depth,
            f"unstage {self.source}": values * (unstage.instructions[1] if unstage else 0),
        }

    def finishing_work(self) -> Work:
        pixels, chunks = self.tiles * self.patches.pixels, -(-self.channels // self.chunk)
        return {
            "next chunk": 35 * self.tiles * chunks,
            "next channel": 6 * self.tiles * self.channels,
            "patch total": 2 * pixels * self.depth * (self.weight_offset != 0),
            **self.scaling.finish.work(pixels * self.channels),
        }

    def passes(self) -> int:
        return -(-self.tiles // self.batch)

    def work(self) -> Work:
        groups = self.tiles * -(-self.channels // self.lanes)
        driving = {"call": 30, "next tile": 20 * self.tiles}
        return driving | self.gathering() | self.summing(groups) | self.finishing_work()

    @property
    def scratch(self) -> Scratch:
        sums_at = self.patch_bytes + -self.patch_bytes % _SUM_BYTES
        stage_at = sums_at + self.sums_bytes
        return Scratch(sums_at, stage_at, stage_at + self.stage_bytes)

    def memory(self) -> Memory:
        pixels, window = self.patches.pixels, self.primitive.window
        has_spare = self.geometry.pixels % pixels > 0
        partial_bytes = has_spare * pixels * self.channels * self.output.itemsize
        # A pixel that has been gathered is needed no more.
        lead_bytes = window.lead_bytes(self.step, pixels if self.reads_in_place else 0)
        return Memory(self.scratch.spare_at + partial_bytes, {0: lead_bytes})

    def pack(self) -> Call:
        geometry, shape = self.geometry, self.geometry.literals
        zero_point = self.filters.arithmetic.input_zero_point
        padding = np.full(self.gather.run, zero_point, self.source) if shape.is_padded else None
        layer = filters_struct(weights=self.packed_weights(), padding=padding, **self.constants())
        fields = shape, self.source, self.output, self.tile(), self.scaling.finish.sum, self.scratch
        if self.reads_in_place:
            return Call(ConvInPlace(*fields), {"layer": layer, "tiles": self.tiles})
        gathering = self.gather, self.unstage(), geometry.is_pointwise, self.batch
        driver = ConvByPatches(*fields, *gathering)
        return Call(driver, {"layer": layer, "rows": geometry.rows, "pixels": geometry.pixels})


class ByteWeights(TiledConv):
    """For loops that take whole bytes as weights, and integers as inputs."""

    def applies(self) -> bool:
        return not (self.is_float or self.filters.is_int4) and super().applies()

    @property
    def weight_offset(self) -> int:
        return super().weight_offset - TO_UNSIGNED * (self.filters.weights.dtype == np.uint8)

    def in_blocks(self, block: int) -> np.ndarray:
        """The weights as int8."""
        rows = self.filters.weights.reshape(self.channels, -1)
        signed = (rows ^ 0x80).view(np.int8) if rows.dtype == np.uint8 else rows
        return in_blocks(signed, self.lanes, block)

    def unsigned_by_place(self, block: int) -> np.ndarray:
        """For each group, the channels' weights of one place after another, raised by 128."""
        blocks = self.in_blocks(block).view(np.uint8) ^ TO_UNSIGNED
        places = blocks.swapaxes(2, 3).reshape(len(blocks), -1, self.lanes)
        places[:, self.depth :] = 0  # what lies past a patch's end must count for nothing
        return by_group(places)


def in_blocks(matrix: np.ndarray, lanes: int, block: int) -> np.ndarray:
    """Zero-padded, as [group of channels, block of depth, lane, place in the block]."""
    padded = np.pad(matrix, [(0, -len(matrix) % lanes), (0, -matrix.shape[1] % block)])
    return padded.reshape(len(padded) // lanes, lanes, -1, block).swapaxes(1, 2)


def by_group(groups: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(groups).reshape(len(groups), -1)


@dataclass(frozen=True)
class Unrolling:
    """A loop as some blocks in a straight line, and then `rounds` of `round_blocks` each."""

    lead_blocks: int
    rounds: int = 0
    round_blocks: int = 0

    @property
    def blocks(self) -> int:
        """In the code, with the one that starts the sums."""
        return 1 + self.lead_blocks + self.round_blocks

    @staticmethod
    def of(blocks: int, most: int) -> "Unrolling":
        """With about `most` blocks of code in all."""
        if blocks <= most:
            return Unrolling(blocks)
        size = max(size for size in range(1, most + 1) if size + blocks % size <= most)
        return Unrolling(blocks % size, blocks // size, size)
