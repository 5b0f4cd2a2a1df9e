"""Armv6-M, which has eight full registers and no long multiply."""

from ...target import Target, Timing, Tuning
from ..cortex_m import MPS2, arm_board

TARGETS = (
    Target(
        "cortex-m0plus",
        frozenset({"thumb1"}),
        Tuning(tile=(1, 2), pool_lanes=2, load_run=1),
        # QEMU has no MPS2 image with an M0+. An M3 that traps unaligned accesses stands in.
        arm_board("-mcpu=cortex-m0plus -mfloat-abi=soft", "mps2-an385", *MPS2),
        timing=Timing(cycle_model="m0plus"),
    ),
)
