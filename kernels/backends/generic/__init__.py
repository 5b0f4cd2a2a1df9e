"""Plain C for every primitive. Any target may use it, and the other back ends build on it."""

from ...target import Target, Timing, Tuning
from ..cortex_m import MPS2, arm_board

TARGETS = (
    Target(
        "portable",
        frozenset({"fpu", "unaligned", "vectors", "vectoriser"}),
        Tuning(tile=(4, 4), pool_lanes=16, chunk_channels=64, plane_bytes=2048),
    ),
    Target(
        "cortex-m3",
        frozenset({"unaligned"}),
        board=arm_board("-mcpu=cortex-m3 -mfloat-abi=soft", "mps2-an385", *MPS2),
        timing=Timing(cycle_model="m3"),
    ),
)
