"""Writes a model as C."""

import os
from pathlib import Path
from typing import Any

from ..files import write_whole
from ..micro.codegen import emit_c
from ..micro.compiler import compile_model
from ..micro.settings import Settings
from ..schema import Model


def generate_c(
    model: Model, directory: str | os.PathLike[str], name: str = "model", **settings: Any
) -> list[Path]:
    """Write `name`.h and `name`.c into `directory`, and return their paths."""
    files = emit_c(compile_model(model, Settings(**settings)), name)
    folder = Path(directory)
    folder.mkdir(parents=True, exist_ok=True)
    for file_name, text in files.items():
        write_whole(folder / file_name, text.encode())
    return [folder / file_name for file_name in files]
