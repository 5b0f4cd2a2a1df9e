import numpy as np
import pytest

from arenite import Quantization
from forms import (
    against_oracles,
    awkward_operand,
    awkward_quantization,
    output_of,
    pick,
    random_shape,
    whole_domain,
)
from support import check_kernel, litert, random_values

EXTREMES = np.float32([np.inf, 3e38, 2**31, -(2**31) - 999, -np.inf, np.nan])


@against_oracles("QUANTIZE", "int8 int16", "uint8")
def test_quantize_floats(rng, operator, dtype):
    scaling = awkward_quantization(rng, dtype)
    ties = np.arange(-40, 40, dtype=np.float32) / 2 * scaling.scales
    values = np.concatenate([ties, np.nextafter(ties, 0), random_values(rng, 99, "float32")])
    return [values], {"dtype": dtype, "quantization": scaling}


@pytest.mark.parametrize(
    "types",
    [
        "int8>int8",
        "int8>uint8",
        "int8>int16",
        "int8>int32",
        "uint8>int8",
        "int16>int8",
        "int16>int16",
        "int16>int32",
        "int32>int8",
        "int32>int16",
    ],
)
def test_requantize(engine, types):
    rng, (source, output) = np.random.default_rng(list(types.encode())), types.split(">")
    scalings = [awkward_quantization(rng, t) or Quantization(1e-4, 5) for t in (source, output)]
    inputs = [(whole_domain(rng, source), scalings[0])]
    check_kernel("QUANTIZE", inputs, dtype=output, quantization=scalings[1], engine=engine)


def test_quantize_saturates_and_takes_nan_as_zero(engine):
    arguments = {"dtype": "int8", "quantization": Quantization(0.1, -5), "engine": engine}
    assert output_of("QUANTIZE", [EXTREMES], **arguments).tolist() == [
        127,
        127,
        127,
        -128,
        -128,
        -5,
    ]


@against_oracles("DEQUANTIZE", "int8 uint8 int16")
def test_dequantize(rng, operator, dtype):
    return [awkward_operand(rng, random_shape(rng), dtype)], {}


def test_dequantize_every_float16(engine):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(output_of("DEQUANTIZE", [halves], engine=engine), halves)


@against_oracles("QUANTIZE DEQUANTIZE", in_litert="int8")
def test_by_channel(rng, operator, dtype):
    shape, axis = (2, 3, 4), pick(rng, 0, 1, 2)
    scales, zero_points = rng.uniform(0.01, 0.1, shape[axis]), rng.integers(-9, 9, shape[axis])
    scaling = Quantization(scales, zero_points, axis)
    if operator == "DEQUANTIZE":
        return [(random_values(rng, shape, dtype), scaling)], {}
    return [random_values(rng, shape, "float32")], {"dtype": dtype, "quantization": scaling}


@against_oracles("CAST", in_litert="float32 int8 uint8 int16 int32 uint32 int64 bool")
def test_cast(rng, operator, dtype):
    output = pick(rng, "float32", "int8", "uint8", "int16", "int32", "int64", "bool")
    return [whole_domain(rng, dtype)], {"dtype": output}


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_cast_saturates(engine, dtype):
    check_kernel("CAST", [EXTREMES[:-1]], litert, dtype=dtype, engine=engine)


@against_oracles("FAKE_QUANT", in_litert="float32")
def test_fake_quant(rng, operator, dtype):
    grid = {"min": -rng.uniform(0, 3), "max": rng.uniform(0.1, 3), "num_bits": pick(rng, 4, 8, 16)}
    return [whole_domain(rng, dtype)], grid
