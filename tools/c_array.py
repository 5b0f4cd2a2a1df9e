"""Reads a model out of the C array that firmware projects keep, as `xxd -i` writes it."""

import re
from pathlib import Path

from ..errors import Error, ModelError
from ..schema import Model, limits, load
from .text import read_text

_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino"}
_NOT_CODE = re.compile(r'/\*.*?(?:\*/|\Z)|//[^\n]*|"[^"\n]*"|\\\n', re.DOTALL)
_INITIALISER = re.compile(r"\{([^{}]*)(\}?)")
_INTEGER = re.compile(r"(-?)(0x[0-9a-f]{1,8}|0[0-7]{0,8}|[1-9][0-9]{0,8})u?", re.I | re.ASCII)


def load_model_or_array(path: Path) -> Model:
    if path.suffix.lower() not in _SUFFIXES:
        return load(path)
    try:
        limits.check_limit("file size in bytes", path.stat().st_size, limits.FILE_BYTES)
        return load(model_bytes(path))
    except Error as error:
        raise type(error)(f"{path}: {error}") from None


def model_bytes(path: Path) -> bytes:
    is_source = path.suffix.lower() in _SUFFIXES
    return bytes_of_c_array(read_text(path)) if is_source else path.read_bytes()


def bytes_of_c_array(source: str) -> bytes:
    """The one array in `source` whose bytes 4 to 7 mark it as a model."""
    models = []
    for body, closing in _INITIALISER.findall(_NOT_CODE.sub(" ", source)):
        if [_byte(item) for item in body.split(",", 8)[4:8]] == list(b"TFL3"):
            if not closing:
                raise ModelError("the array has no closing brace; the file is cut off")
            models.append(body)
    if not models:
        raise ModelError(
            "no array here holds a .tflite model; give the file with the bytes, "
            "which look like {0x1c, 0x00, 0x00, 0x00, 0x54, 0x46, 0x4c, 0x33, ...}"
        )
    if len(models) > 1:
        raise ModelError(f"{len(models)} arrays here hold a model; put one in a file of its own")
    items = models[0].rstrip().removesuffix(",").split(",")
    values = {}
    for item in dict.fromkeys(items):
        values[item] = _byte(item)
        if values[item] is None:
            raise ModelError(f"element {items.index(item)} is {item.strip()[:40]!r}, not a byte")
    return bytes(map(values.__getitem__, items))


def _byte(item: str) -> int | None:
    if not (match := _INTEGER.fullmatch(item.strip())):
        return None
    sign, digits = match[1], match[2].lower()
    value = int(sign + digits, 16 if digits.startswith("0x") else 8 if digits[0] == "0" else 10)
    return value % 256 if -128 <= value <= 255 else None
