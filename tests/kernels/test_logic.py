import numpy as np

from arenite import Quantization
from forms import (
    against_oracles,
    awkward_quantization,
    broadcast_shapes,
    operand,
    output_of,
    pick,
    random_shape,
)
from support import random_values

RELATIONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"


@against_oracles(RELATIONS, "float32 int8 int32 int64", "uint8")
def test_comparisons(rng, operator, dtype):
    shared = awkward_quantization(rng, dtype)
    scalings = shared, pick(rng, shared, awkward_quantization(rng, dtype))
    few_values = random_values(rng, 9, dtype)
    pairs = zip(broadcast_shapes(rng, 2), scalings, strict=True)
    return [operand(np.array(rng.choice(few_values, s)), scaling) for s, scaling in pairs], {}


def test_int16_comparisons_are_of_real_values(engine):
    a, b = (np.int16([10, 11, 9, -32768]), Quantization(0.5)), (np.int16([5]), Quantization(1))
    output = output_of("GREATER", [a, b], engine=engine)
    assert output.tolist() == [False, True, False, False]


@against_oracles("LOGICAL_AND LOGICAL_OR LOGICAL_NOT EQUAL NOT_EQUAL", "bool")
def test_of_booleans(rng, operator, dtype):
    shapes = broadcast_shapes(rng, 1 if operator == "LOGICAL_NOT" else 2)
    return [random_values(rng, shape, dtype) for shape in shapes], {}


@against_oracles("SELECT_V2", "float32 int8 int16", "int32 int64 bool")
def test_select_with_broadcasting(rng, operator, dtype):
    first, *others = broadcast_shapes(rng, 3, 5)
    scaling = awkward_quantization(rng, dtype)
    choices = [operand(random_values(rng, shape, dtype), scaling) for shape in others]
    return [random_values(rng, first, "bool"), *choices], {}


@against_oracles("SELECT", in_litert="float32 int8 int32")
def test_select_by_element_or_row(rng, operator, dtype):
    shape = random_shape(rng)
    condition = random_values(rng, pick(rng, shape, shape[:1], ()), "bool")
    return [condition, *random_values(rng, (2, *shape), dtype)], {}


@against_oracles("ONE_HOT", in_litert="float32 int8 int32 bool")
def test_one_hot(rng, operator, dtype):
    indices = np.array(rng.integers(-1, 7, random_shape(rng, 0, 3)), pick(rng, "int32", "int64"))
    values = np.array(1, dtype), np.array(0, dtype)
    return [indices, 6, *values], {"axis": int(rng.integers(-1, indices.ndim + 1))}


@against_oracles("BUCKETIZE", in_litert="float32 int32 int64")
def test_bucketize(rng, operator, dtype):
    values = random_values(rng, random_shape(rng), dtype)
    boundaries = np.sort(rng.choice(values.ravel(), rng.integers(1, 12))).astype(np.float32)
    return [values], {"boundaries": boundaries.tolist()}
