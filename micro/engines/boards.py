"""The emulated board and cross compiler of each target."""

from dataclasses import dataclass

from ...errors import UsageError


@dataclass(frozen=True)
class Board:
    compiler: str  # with the flags that select the processor
    clang_flags: str  # what Clang needs besides, to make objects that GCC can link
    emulator: str
    counter: str  # the macro that selects how board/board.c counts instructions
    # Start and length of the memories for code, constants and RAM.
    regions: tuple[tuple[int, str], ...]

    @property
    def has_fpu(self) -> bool:
        return "-mfloat-abi=hard" in self.compiler


def _arm(flags: str, machine: str, counter: str, *regions: tuple[int, str]) -> Board:
    emulator = f"qemu-system-arm -M {machine} -icount shift=7"
    return Board(
        f"arm-none-eabi-gcc -mthumb {flags}",
        "--target=arm-none-eabi -fshort-enums",
        emulator,
        counter,
        regions,
    )


_MPS2 = ("COUNTER_TIMER_25MHZ", (0, "4M"), (0x21000000, "16M"), (0x20000000, "4M"))
BOARDS = {
    # QEMU has no MPS2 image with an M0+. An M3 that traps unaligned accesses stands in.
    "cortex-m0plus": _arm("-mcpu=cortex-m0plus -mfloat-abi=soft", "mps2-an385", *_MPS2),
    "cortex-m3": _arm("-mcpu=cortex-m3 -mfloat-abi=soft", "mps2-an385", *_MPS2),
    "cortex-m4": _arm("-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard", "mps2-an386", *_MPS2),
    "cortex-m7": _arm(
        "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard",
        "mps2-an500",
        "COUNTER_TIMER_25MHZ",
        *((0, "4M"), (0x60000000, "16M"), (0x20000000, "4M")),
    ),
    "cortex-m33": _arm(
        "-mcpu=cortex-m33 -mfpu=fpv5-sp-d16 -mfloat-abi=hard",
        "mps2-an505",
        "COUNTER_TIMER_20MHZ",
        *((0x10000000, "4M"), (0x80000000, "16M"), (0x38000000, "4M")),
    ),
    "cortex-m55": _arm(
        "-mcpu=cortex-m55 -mfloat-abi=hard",
        "mps3-an547",
        "COUNTER_SYSTEM_32MHZ",
        *((0, "512K"), (0x60000000, "64M"), (0x21000000, "4M")),
    ),
    "rv32imc": Board(
        "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32 --specs=picolibc.specs",
        "--target=riscv32-unknown-elf",
        "qemu-system-riscv32 -M virt -bios none -icount shift=0",
        "COUNTER_MINSTRET",
        ((0x80000000, "4M"), (0x80400000, "60M"), (0x84000000, "32M")),
    ),
}


def board_for(target: str) -> Board:
    if target not in BOARDS:
        raise UsageError(
            f"the target {target!r} has no emulated board; choose from {', '.join(BOARDS)}"
        )
    return BOARDS[target]
