"""Runs a Program as cross-compiled C under QEMU, and measures it.

Each invoke boots the board, which loads the block from a file, invokes, and writes it back.
"""

import shutil
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ...arena import Block
from ...errors import InvokeError
from ...kernels import Layer
from ..codegen import emit_c
from ..program import Program
from .c_engine import raise_for_status
from .firmware import BOARD_FILES, Workbench

_MAIN = str(BOARD_FILES / "replay.c")
_PROFILE_HOOKS = ("-include", "replay.h", "-DPROFILE")


@dataclass(frozen=True)
class Measurement:
    instructions: int
    stack_bytes: int


class EmulatorEngine:
    """`compiler` (a command with its flags) and `flags` apply to the model's C alone."""

    def __init__(
        self,
        program: Program,
        block: Block,
        flags: Sequence[str] = (),
        compiler: Sequence[str] = (),
    ) -> None:
        folder = Path(tempfile.mkdtemp(prefix="arenite-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._bench = Workbench(program.settings.target, folder)
        self._program, self._block = program, block
        self._flags, self._compiler = flags, compiler
        self._needs_reset = False
        self.last = Measurement(0, 0)
        for name, text in emit_c(program, "model").items():
            (folder / name).write_text(text, encoding="utf-8")
        self._build("model.elf")

    def _build(self, firmware: str, *hooks: str) -> str:
        model = self._bench.compile("model.c", [*self._flags, *hooks], self._compiler)
        self._bench.link(firmware, _MAIN, model, self._layer_count, *hooks[-1:])
        return firmware

    @property
    def _layer_count(self) -> str:
        return f"-DLAYER_COUNT={len(self._program.prepared.layers)}"

    def reset(self) -> None:
        self._needs_reset = True

    def invoke(self) -> None:
        self._run("model.elf")

    @cached_property
    def footprint(self) -> tuple[int, int]:
        """The flash and static RAM that the model adds to a firmware, library routines included."""
        self._bench.link("empty.elf", _MAIN, self._layer_count, "-DWITHOUT_MODEL")
        with_model, without = self._bench.sizes("model.elf"), self._bench.sizes("empty.elf")
        return with_model[0] - without[0], with_model[1] - without[1]

    def instructions_by_layer(self) -> dict[Layer, int]:
        """Invoke once with a counter around each layer. The counter's own cost is taken off."""
        measured = self.last
        counts = self._run(self._build("profile.elf", *_PROFILE_HOOKS))
        self.last = measured
        return dict(zip(self._program.prepared.layers, counts, strict=False))

    def _run(self, firmware: str) -> list[int]:
        folder, regions = (
            self._bench.folder,
            {"arena": self._block.arena, "state": self._block.state},
        )
        np.uint32(self._needs_reset).tofile(folder / "reset")
        self._needs_reset = False
        for name, region in regions.items():
            region.tofile(folder / name)
        self._bench.run(firmware)
        for name, region in regions.items():
            region[:] = np.fromfile(folder / name, np.uint8)
        report = np.fromfile(folder / "report", np.uint32)
        status, guards_intact, instructions, stack_bytes, *by_layer = report.tolist()
        if not guards_intact:
            raise InvokeError("a kernel wrote outside the arena")
        self.last = Measurement(instructions, stack_bytes)
        raise_for_status(status)
        return by_layer
