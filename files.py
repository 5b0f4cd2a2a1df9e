"""Output that is written whole or not at all."""

import os
import secrets
from pathlib import Path


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace `path` in one step, so that no reader or interruption sees part of `content`."""
    final = Path(path)
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}")
    try:
        partial.write_bytes(content)
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
