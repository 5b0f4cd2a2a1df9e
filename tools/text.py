"""Text on its way in from a user's file, and on its way out to a reader."""

from pathlib import Path

from ..errors import UsageError
from ..schema import Tensor

# Tried in order, after a byte-order mark. The last takes any byte, so nothing is left to a guess.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]


def read_text(path: Path) -> str:
    from bs4 import UnicodeDammit  # slow to load, and most commands read no text

    text = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        raise UsageError(
            f"{path} is not text, or is UTF-16 with no byte-order mark; save it as UTF-8"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Control characters are spelled out, so that a name cannot steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def type_and_shape(tensor: Tensor) -> str:
    return f"{tensor.type}{list(tensor.shape)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
