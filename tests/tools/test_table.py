"""CSV, as people and programs really save it."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenite.errors import UsageError
from arenite.tools.data.fitting import Recipe
from arenite.tools.data.table import parse_table
from arenite.tools.text import read_text

EXPECTED = [[0.5, -1.25, 3], [1.5, 2, 1000]]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1.25,3\n1.5,2,1000",
        "x,y,z\r\n0.5, -1.25, 3,\r\n\r\n,,\r\n+1.5, 2., 1e3,\r\n",
        "x;y;z\r0,5;-1,25;3\r1,5;2;1000\r",
        'sep=,\n"x","y","z"\n"0,5","-1,25","3"\n"1,5","2","1000"\n',
        "0.5\t\N{MINUS SIGN}1.25\t3\n1.5\t2\t1000\n",
        "# x y z\n  0.5  -1.25     3\n  1.5   2.00  1000\n",
        "Run 7\nRate,100\n\nx,y,z\ng,g,g\n0.5,-1.25,3\nx,y,z\n1.5,2,1000\n",
        "Time (ms),x,y,z,label\n10,0.5,-1.25,3,1\n20,1.5,2,1000,0\n",
        "2024-03-15 10:00:00,0.5,-1.25,3,walk\n2024-03-15 10:00:01,1.5,2,1000,run\n",
        "15.03.2024;0,5;-1,25;3\n16.03.2024;1,5;2;1000\n",
        "a,0.5,-1.25,3\nb,1.5,2,1000\nTotal,2,0.75,1003\n",
        ",0,1,2\n0,0.5,-1.25,3\n1,1.5,2,1000\n",
        "0,1,2\n0.5,-1.25,3.0\n1.5,2.0,1000.0\n",
    ],
)
def test_dialects(text):
    assert parse_table(text, Recipe()).tolist() == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    Path("a.csv").write_text("x,°C,µT\n0.5,-1.25,3\n1.5,2,1000\n", encoding=encoding)
    assert parse_table(read_text(Path("a.csv")), Recipe(columns="x,°c,3")).tolist() == EXPECTED


def test_columns_are_chosen_by_name_or_number():
    assert parse_table("a,b,c,d\n1,2,3,4\n", Recipe(columns="d,1-2")).tolist() == [[4, 1, 2]]
    with pytest.raises(UsageError, match="no column 'e'"):
        parse_table("a,b\n1,2\n", Recipe(columns="e"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,,6\n7,8,9\n", "line 2, column 2: a value is missing"),
        ("NaN,2\n4,5\n7,8\n", "line 1, column 1: 'NaN' is not a number"),
        ("1,2,3\n4,5,6\n7,8", "line 3, column 3: a value is missing"),
        ("1,2\n3,4\nabout 5,6\n", "line 3, column 1: 'about 5'"),
        ("1,234;2\n5,678;3\n", "'1,234' is ambiguous"),
        ('"1,234.5",2\n', "thousands separator"),
        ("a,b\n", "no rows of numbers"),
    ],
)
def test_nothing_is_guessed(text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse_table(text, Recipe())


@settings(max_examples=300)
@given(st.text('0123,;. \t\n"e-#x'))
def test_any_text_is_read_or_refused(text):
    try:
        values = parse_table(text, Recipe())
    except UsageError:
        return
    assert values.ndim == 2
    assert values.size
