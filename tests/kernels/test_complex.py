"""RFFT2D, and the operators that take its result."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenite import Interpreter, ModelBuilder, UnsupportedError
from support import check_model, litert, random_values


@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from([(1, 400), (3, 1, 64), (2, 2, 3, 70), (5, 1, 9)]),
    length=st.sampled_from([4, 64, 512]),
)
def test_frames_are_cropped_or_padded(engine, seed, shape, length):
    builder = ModelBuilder()
    spectra = builder.add("RFFT2D", [builder.input(shape), [1, length]])
    flat = builder.add("RESHAPE", [spectra, [-1, length // 2 + 1]])
    for operator in ("COMPLEX_ABS", "REAL", "IMAG"):
        builder.output(builder.add(operator, [flat]))
    steps = [[random_values(np.random.default_rng(seed), shape, "float32")]]
    check_model(builder.to_bytes(), steps, litert, 3, engine=engine)


def test_a_complex_constant(engine):
    builder = ModelBuilder()
    values = builder.constant(np.complex64([3 + 4j, -1e30j, 0.5]))
    chosen = builder.add("GATHER_ND", [values, builder.input([2, 1], "int32")])
    builder.output(builder.add("COMPLEX_ABS", [chosen]))
    steps, expected = [[np.int32([[0], [2]])]], [[np.float32([5, 0.5])]]
    check_model(builder.to_bytes(), steps, lambda *_: expected, engine=engine)


def test_a_complex_output_gets_a_remedy():
    builder = ModelBuilder()
    builder.output(builder.add("RFFT2D", [builder.input((1, 8)), [1, 8]]))
    with pytest.raises(UnsupportedError, match="is complex; use its magnitude"):
        Interpreter(builder.build())
