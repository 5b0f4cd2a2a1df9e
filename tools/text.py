"""Text on its way in from a user's file, and on its way out to a reader."""

from pathlib import Path

from charset_normalizer import from_path

from ..errors import UsageError
from ..schema import Tensor

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_text(path: Path) -> str:
    match = from_path(path, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise UsageError(f"{path} is not text; save it as UTF-8")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Control characters are spelled out, so that a name cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def type_and_shape(tensor: Tensor) -> str:
    return f"{tensor.type}{list(tensor.shape)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
