"""BATCH_MATMUL and TRANSPOSE_CONV."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenite import Interpreter, KernelRunner, ModelBuilder, Quantization, UnsupportedError
from arenite.schema.model import constant
from assembly import assemble, node, subgraph, tensor
from support import (
    assert_same,
    check_kernel,
    check_model,
    litert,
    random_operand,
    random_quantization,
    random_values,
    tflm,
)

seeds = st.integers(0, 2**32)


def product_quantization(rng, dtype, scale, weight_bits=8):
    """Near enough to the size of the sums that few outputs saturate."""
    return random_quantization(rng, dtype, scale * 2 ** (weight_bits + rng.uniform(-1, 2)))


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
@given(seed=seeds, adj_x=st.booleans(), adj_y=st.booleans())
def test_batch_matmul(engine, dtype, seed, adj_x, adj_y):
    rng = np.random.default_rng(seed)
    (rows, depth, columns), batch = rng.integers(1, 12, 3), rng.integers(1, 4, rng.integers(0, 4))
    left, right = (
        random_operand(
            rng, (*[rng.choice([1, n, n]) for n in batch[rng.integers(2) :]], *matrix), dtype
        )
        for matrix in (
            (depth, rows)[:: 1 if adj_x else -1],
            (columns, depth)[:: 1 if adj_y else -1],
        )
    )
    options = {"adj_x": adj_x, "adj_y": adj_y, "constants": [1] * rng.integers(2)}
    if dtype != "float32":
        scale, bits = left[1].scales[0] * right[1].scales[0], 8 * left[0].itemsize
        options["quantization"] = product_quantization(rng, dtype, scale, bits)
    check_kernel("BATCH_MATMUL", [left, right], engine=engine, **options)


def test_hybrid_batch_matmul_is_as_if_dequantised(engine):
    rng = np.random.default_rng(0)
    left, right = random_values(rng, (2, 3, 7), "float32"), random_values(rng, (7, 4), "int8")
    scaling = Quantization(rng.uniform(0.01, 0.1, 4), axis=1)
    runner = KernelRunner("BATCH_MATMUL", [left, (right, scaling)], constants=[1], engine=engine)
    runner.init_and_prepare()
    runner.invoke()
    assert_same(
        runner.output(), check_kernel("BATCH_MATMUL", [left, right * scaling.scales]).output()
    )


@pytest.mark.parametrize(
    ("dtype", "bias_type"),
    [("float32", "float32"), ("int8", "int32"), ("uint8", "int32"), ("int16", "int64")],
)
@given(seed=seeds, padding=st.sampled_from(["SAME", "VALID"]))
def test_transpose_conv(engine, dtype, bias_type, seed, padding):
    rng = np.random.default_rng(seed)
    (batches, depth, channels), (extents, size, stride) = (
        rng.integers(1, [3, 7, 7]),
        rng.integers(1, 5, (3, 2)),
    )
    reach = size if padding == "VALID" else 1
    output = [batches, *((extents - 1) * stride + reach + rng.integers(0, stride)), channels]
    source = random_operand(rng, (batches, *extents, depth), dtype)
    weights = random_operand(rng, (channels, *size, depth), "int8" if dtype == "int16" else dtype)
    bias = random_values(rng, [channels], bias_type)
    options = {"stride_h": int(stride[0]), "stride_w": int(stride[1]), "padding": padding}
    options["fused_activation_function"] = str(rng.choice(["NONE", "RELU", "RELU6"]))
    if dtype != "float32":
        if dtype != "uint8":
            weights = weights[0], Quantization(rng.uniform(0.005, 0.02, channels))
        scales = source[1].scales * weights[1].scales
        bias = bias // 8, Quantization(scales)
        options["quantization"] = product_quantization(rng, dtype, scales.max())
    inputs = [np.array(output, np.int32), weights, source, bias][: rng.choice([3, 4, 4])]
    constants = [0, 1, 3] if rng.random() < 0.7 else [0]
    oracle = litert if dtype == "uint8" else tflm
    check_kernel("TRANSPOSE_CONV", inputs, oracle, constants=constants, engine=engine, **options)


def test_transpose_conv_takes_the_declared_shape_if_its_operand_is_not_constant(engine):
    rng = np.random.default_rng(0)
    wanted, source = tensor([4], "int32"), tensor([1, 3, 3, 2])
    weights = constant(random_values(rng, (2, 3, 3, 2), "float32"))

    def model(output):
        layer = node("TRANSPOSE_CONV", [wanted, weights, source], [output], stride_h=2, stride_w=2)
        return assemble(subgraph([wanted, source], [layer], [output]))

    steps = [[np.int32([1, 6, 5, 2]), random_values(rng, source.shape, "float32")]]
    check_model(model(tensor([1, 6, 5, 2])), steps, engine=engine)
    with pytest.raises(UnsupportedError, match="dynamic"):
        Interpreter(model(tensor([1, 1, 1, 2], declared_shape=(1, -1, -1, 2))))


@pytest.mark.parametrize(
    ("operator", "dtype"), [("BATCH_MATMUL", "int16"), ("FULLY_CONNECTED", "int8")]
)
def test_scales_are_multiplied_in_double(operator, dtype):
    """In float32 their product rounds up to a tie of the 16-bit multiplier."""
    rng = np.random.default_rng(0)
    left = random_values(rng, (50, 4), "int16"), Quantization(0.11)
    right = rng.integers(-127, 127, (4, 4), dtype), Quantization(np.float32(20041.5 / 2**24 / 0.11))
    product = left[1].scales * right[1].scales
    assert float(left[1].scales[0]) * float(right[1].scales[0]) < product.item() == 20041.5 / 2**24
    check_kernel(operator, [left, right], quantization=Quantization(2**-5))


@pytest.mark.parametrize("operator", ["BATCH_MATMUL", "TRANSPOSE_CONV"])
@pytest.mark.parametrize(("dtype", "axis"), [("float16", 0), ("int8", 0), ("int8", 3)])
def test_weights_behind_a_dequantize(engine, operator, dtype, axis):
    rng, builder, shape = np.random.default_rng(0), ModelBuilder(), (3, 3, 3, 3)
    scaling = Quantization(rng.uniform(0.01, 0.1, 3), axis=axis) if dtype == "int8" else None
    stored = builder.constant(random_values(rng, shape, dtype), quantization=scaling)
    source, weights = builder.input(shape), builder.add("DEQUANTIZE", [stored])
    if operator == "BATCH_MATMUL":
        builder.output(builder.add(operator, [source, weights]))
    else:
        inputs = [[3, 6, 6, 3], weights, source]
        builder.output(builder.add(operator, inputs, stride_h=2, stride_w=2))
    check_model(builder.to_bytes(), [[random_values(rng, shape, "float32")]], litert, engine=engine)
