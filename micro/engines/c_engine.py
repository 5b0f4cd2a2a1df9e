"""Runs a Program as its generated C, built with the host compiler and cached."""

import ctypes
import hashlib
import os
import platform
import shlex
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from ...arena import Block
from ...errors import InvokeError, ToolchainError
from ...kernels import Status
from ..codegen import emit_c
from ..program import Program
from .toolchain import run_tool


class CEngine:
    def __init__(self, program: Program, block: Block) -> None:
        library = ctypes.CDLL(str(_build(emit_c(program, "model"))))
        self._invoke, self._reset = library.model_invoke, library.model_reset
        self._block = block
        self._arena = ctypes.c_void_p(block.arena.ctypes.data)
        self._state = ctypes.c_void_p(block.state.ctypes.data)

    def invoke(self) -> None:
        raise_for_status(self._invoke(self._arena, self._state))

    def reset(self) -> None:
        self._reset(self._state)


def raise_for_status(status: int) -> None:
    if status:
        meanings = {each.value: each.meaning for each in Status}
        raise InvokeError(meanings.get(status, f"a custom operator returned {status}"))


def _command() -> tuple[str, ...]:
    # Without contraction, floats round as they do in TFLM on the host.
    flags = ["-O3", "-ffp-contract=off", "-fPIC"]
    if platform.machine().lower() in ("x86_64", "amd64"):
        flags.append("-march=native")
    compiler = shlex.split(os.environ.get("CC") or "cc")
    return (*compiler, *flags, *shlex.split(os.environ.get("CFLAGS", "")))


@cache
def _identity(command: tuple[str, ...]) -> str:
    """The predefined macros tell apart compilers, their versions and the processors they target."""
    return shlex.join(command) + run_tool([*command, "-dM", "-E", "-x", "c", os.devnull])


def _cache_folder() -> Path:
    folder = Path(os.environ.get("ARENITE_CACHE") or user_cache_path("arenite")).absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ToolchainError(f"cannot make {folder}: {error.strerror}; set ARENITE_CACHE") from None
    # What is found here gets loaded and run.
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        raise ToolchainError(
            f"others can write to the cache {folder}; `chmod 700` it, or set ARENITE_CACHE"
        )
    return folder


def _build(files: dict[str, str]) -> Path:
    command, folder = _command(), _cache_folder()
    key = hashlib.sha256("\0".join([_identity(command), *files.values()]).encode()).hexdigest()
    library = folder / f"{key}.so"
    if not (library.exists() and library.stat().st_size):  # a power cut can leave it empty
        with tempfile.TemporaryDirectory(dir=folder) as name:
            work = Path(name)
            for file_name, text in files.items():
                (work / file_name).write_text(text, encoding="utf-8")
            run_tool([*command, "-shared", "model.c", "-lm", "-o", "model.so"], work)
            (work / "model.so").replace(library)  # atomic, so a reader never sees half a file
    return library
