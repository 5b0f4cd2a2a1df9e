"""A processor, as data. Each back end lists its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Board:
    """How to build for a processor, and the emulated board that runs the result."""

    compiler: str  # with the flags that select the processor
    clang_flags: str  # what Clang needs besides, to make objects that GCC can link
    emulator: str
    counter: str  # the macro that selects how board.c counts instructions
    # Start and length of the memories for code, constants and RAM.
    regions: tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class Tuning:
    """The sizes by which plain C is fitted to a processor. The defaults suit 14 registers."""

    tile: tuple[int, int] = (2, 3)  # pixels by channels, whose sums fit the registers
    pool_lanes: int = 4  # channels that a pool takes at once
    load_run: int = 6  # values that a copy loads before it stores any, so that the loads overlap
    depthwise_outputs: int = 1  # of a row, whose sums fit the registers beside the filter
    chunk_channels: int = 16  # whose sums wait in the scratch, to be rescaled together
    plane_bytes: int = 768  # of scratch for a depthwise layer, if a band of one row fits
    channel_multiple: int = 4  # to which pruning rounds up, so that no loop has a remainder


@dataclass(frozen=True)
class Timing:
    """How instructions become cycles: by a model of the core, or else roughly, by a range.

    docs/timing.md gives the source of each range.
    """

    cycle_model: str | None = None  # the table that prices each instruction
    cycles_per_instruction: tuple[float, float] | None = None  # the least and the most


@dataclass(frozen=True)
class Target:
    """`features` has the back ends whose variants it may use, and any of these:

    fpu: floats have instructions and registers of their own.
    unaligned: a word can be read from any address, so the library copies by words.
    vectors: it has a vector unit.
    vectoriser: the compiler is left to unroll plain loops and to turn them into vector code.
    """

    name: str
    features: frozenset[str]
    tuning: Tuning = Tuning()
    board: Board | None = None
    timing: Timing | None = None
    is_frugal: bool = False  # the arena is tight, so no variant may trade scratch for speed

    def has(self, feature: str) -> bool:
        return feature in self.features
