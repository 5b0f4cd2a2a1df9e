"""32-bit RISC-V. Its 31 registers go to larger tiles."""

from ...target import Board, Target, Timing, Tuning

TARGETS = (
    Target(
        "rv32imc",
        frozenset({"rv32"}),
        Tuning(tile=(4, 4), pool_lanes=8, depthwise_outputs=6),
        Board(
            "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 --specs=picolibc.specs",
            "--target=riscv32-unknown-elf",
            "qemu-system-riscv32 -M virt -bios none -icount shift=0",
            "COUNTER_MINSTRET",
            ((0x80000000, "4M"), (0x80400000, "60M"), (0x84000000, "32M")),
        ),
        timing=Timing(cycles_per_instruction=(1.0, 2.0)),
    ),
)
