"""Runs compilers and emulators, and says how to get one that is missing."""

import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ...errors import ToolchainError

_TIMEOUT_SECONDS = 900
_ARM_GCC = ("gcc-arm-none-eabi libnewlib-arm-none-eabi", "the Arm GNU Toolchain")
_RISCV_GCC = ("gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf", "RISC-V GCC with picolibc")
# Each program's Debian packages, and what to look for on other systems.
_SOURCES = {
    "cc": ("gcc libc6-dev", "GCC or Clang, or set CC"),
    "arm-none-eabi-gcc": _ARM_GCC,
    "arm-none-eabi-size": _ARM_GCC,
    "riscv64-unknown-elf-gcc": _RISCV_GCC,
    "riscv64-unknown-elf-size": _RISCV_GCC,
    "qemu-system-arm": ("qemu-system-arm", "QEMU"),
    "qemu-system-riscv32": ("qemu-system-misc", "QEMU"),
}


def require_program(program: str) -> str:
    if path := shutil.which(program):
        return path
    remedy = ""
    if program in _SOURCES:
        packages, product = _SOURCES[program]
        remedy = f"; on Debian or Ubuntu run `sudo apt-get install {packages}`"
        remedy += f", elsewhere install {product}"
    raise ToolchainError(f"{program} is not on the PATH{remedy}")


def run_tool(
    command: Sequence[str], folder: Path | None = None, seconds: float = _TIMEOUT_SECONDS
) -> str:
    """Everything that the command prints."""
    require_program(command[0])
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise ToolchainError(f"{command[0]} did not finish in {seconds:g} s") from None
    if done.returncode:
        code = done.returncode
        ending = f"exited with {code}" if code > 0 else f"crashed ({signal.strsignal(-code)})"
        raise ToolchainError(f"{command[0]} {ending}:\n{done.stdout[-3000:]}")
    return done.stdout
