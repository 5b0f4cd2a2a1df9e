"""Models given as the C arrays that firmware projects keep."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenite import ModelError
from arenite.tools.c_array import bytes_of_c_array

MARKED = "0, 0, 0, 0, 0x54, 0x46, 0x4c, 0x33"


@pytest.mark.parametrize(
    "spell",
    ["0x{:02x}".format, "0X{:X}u".format, "0{:o}".format, lambda b: str(b - 256 * (b > 127))],
)
def test_an_array_is_the_same_model(arenite, spell):
    body = ", // {next}\r".join(map(spell, Path("digits.tflite").read_bytes()))
    Path("model.cc").write_text(
        f'#include "a/*.h"\n/* old: {{{MARKED}}} */\nnamespace ml {{\nint shape[] = {{8, 8}};\n'
        f"alignas(16) const unsigned char model[] = {{\n{body},\n}};\n}}\n"
    )
    assert (
        arenite("inspect model.cc --json").stdout == arenite("inspect digits.tflite --json").stdout
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("extern const unsigned char model[];", "no array here holds"),
        (f"char a[] = {{{MARKED}, 0x1", "cut off"),
        (f"char a[] = {{{MARKED}, 256}};", "element 8 is '256', not a byte"),
        (f"char a[] = {{{MARKED}}}, b[] = {{{MARKED}}};", "2 arrays"),
    ],
)
def test_mistakes_are_named(arenite, source, message):
    Path("model.h").write_text(source)
    error = arenite("inspect model.h", status=1).stderr
    assert error.startswith("Error: model.h: ")
    assert message in error


@settings(max_examples=300)
@given(st.lists(st.sampled_from([MARKED, *'{},"\n-1\\', "/*", "*/", "//", "0x", "09"])))
def test_any_text_is_read_or_refused(pieces):
    try:
        assert bytes_of_c_array("".join(pieces))[4:8] == b"TFL3"
    except ModelError:
        return
