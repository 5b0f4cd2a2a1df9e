"""The chips that C can be generated for, as far as lowering needs to know them."""

from dataclasses import dataclass
from typing import Literal

# host: whatever the compiler vectorises. scalar: about 14 registers. wide: about 28.
KernelFamily = Literal["host", "thumb1", "scalar", "wide", "dsp", "helium"]


@dataclass(frozen=True)
class Target:
    name: str
    family: KernelFamily


TARGETS = {
    target.name: target
    for target in (
        Target("portable", "host"),
        Target("cortex-m0plus", "thumb1"),
        Target("cortex-m3", "scalar"),
        Target("cortex-m4", "dsp"),
        Target("cortex-m7", "dsp"),
        Target("cortex-m33", "dsp"),
        Target("cortex-m55", "helium"),
        Target("rv32imc", "wide"),
    )
}
