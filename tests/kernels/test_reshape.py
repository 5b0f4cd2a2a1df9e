import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenite import KernelRunner, ModelError
from support import check_kernel, random_operand


@given(seed=st.integers(0, 2**32), dtype=st.sampled_from(["float32", "int8", "int16", "bool"]))
def test_reshape_matches_tflm(engine, seed, dtype):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 5, rng.integers(1, 5))
    wanted = [-1, *rng.permutation(shape)[1:].tolist()]
    check_kernel("RESHAPE", [random_operand(rng, shape, dtype), wanted], engine=engine)


def test_reshape_to_another_size_is_refused():
    with pytest.raises(ModelError, match=r"\[2, 3\] cannot become \[4\]"):
        KernelRunner("RESHAPE", [np.zeros((2, 3), np.float32), [4]])
