"""Output that is written whole or not at all."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from .errors import UsageError


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace `path` in one step, so that no reader or interruption sees part of `content`."""
    write_together({Path(path): content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace no file until all of them are on the disk."""
    finals: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            if path.exists() and not path.is_file():
                raise UsageError(f"cannot write {path}: it is not a regular file")
            final = path.resolve()
            partial = final.with_name(f".arenite-{secrets.token_hex(4)}")
            try:
                final.parent.mkdir(parents=True, exist_ok=True)
                finals[partial] = final
                partial.write_bytes(content)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(path)) from None
        for partial, final in finals.items():
            partial.replace(final)
    finally:
        for partial in finals:
            partial.unlink(missing_ok=True)
