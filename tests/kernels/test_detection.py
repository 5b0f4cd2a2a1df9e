"""TFLite_Detection_PostProcess and MaxPoolWithArgmax."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenite import KernelRunner, Quantization
from support import assert_same, check_kernel, litert, random_operand, tflm

seeds = st.integers(0, 2**32)


def zero_after_count(oracle, slots):
    """The oracles leave unused detections unwritten."""

    def run(*arguments):
        results = oracle(*arguments)
        for *lists, count in results:
            for values in lists:
                values[:, int(count[0]) * slots :] = 0
        return results

    return run


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("by_class", [False, True])
@given(seed=seeds)
def test_detection_postprocess(engine, dtype, by_class, seed):
    rng = np.random.default_rng(seed)
    count, classes, background = rng.integers([5, 2, 0], [60, 6, 2]).tolist()
    # The wheel writes outside its outputs if a box has several classes.
    slots = 1 if by_class or dtype == "float32" else int(rng.integers(1, 3))
    # Scores tie only for the wheel, since LiteRT's order is then unspecified.
    size = count * (classes + background)
    scores = (
        rng.integers(0, 16, size) * 16
        if dtype == "float32"
        else rng.permutation(max(size, 256))[:size]
    )
    scores = np.where(scores < 256, scores, 0).reshape(1, count, -1)
    inputs = [
        (rng.integers(0, 256, (1, count, 4)), Quantization(0.02, 120)),
        (scores, Quantization(1 / 256)),
        (rng.integers(60, 200, (count, 4)), Quantization(0.005)),
    ]
    inputs = [
        (values.astype(dtype), q)
        if dtype == "uint8"
        else ((values - q.zero_points) * q.scales).astype(dtype)
        for values, q in inputs
    ]
    options = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0} | {
        "num_classes": classes,
        "max_detections": int(rng.integers(1, 12)),
        "max_classes_per_detection": slots,
        "detections_per_class": int(rng.integers(1, 6)),
        "use_regular_nms": by_class,
        "nms_score_threshold": rng.uniform(0.1, 0.95),
        "nms_iou_threshold": rng.uniform(0.1, 0.7),
    }
    oracle = zero_after_count(tflm if dtype == "float32" else litert, slots)
    check_kernel("TFLite_Detection_PostProcess", inputs, oracle, engine=engine, **options)


def max_pool_with_argmax(source, size, stride, **arguments):
    geometry = {"ksize": [1, *size, 1], "strides": [1, *stride, 1]}
    runner = KernelRunner("MaxPoolWithArgmax", [source], **geometry, **arguments)
    runner.init_and_prepare()
    runner.invoke()
    return runner.output(0), runner.output(1)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
@pytest.mark.parametrize(
    ("image", "maxima", "indices"),
    [
        ([[1, 2, 3], [4, 5, 6], [7, 8, 9]], [[5, 6], [8, 9]], [[3, 2], [1, 0]]),
        (
            [[1, 2, 3, 3], [4, 5, 6, 6], [7, 8, 9, 9], [10, 11, 12, 12]],
            [[5, 6], [11, 12]],
            [[3, 2], [3, 2]],
        ),
    ],
)
def test_argmax_inside_the_window(engine, dtype, image, maxima, indices):
    source = np.array(image, dtype)[None, :, :, None]
    outputs = max_pool_with_argmax(source, (2, 2), (2, 2), indices_in_window=True, engine=engine)
    assert_same(outputs[0][0, :, :, 0], np.array(maxima, dtype))
    assert_same(outputs[1][0, :, :, 0], np.array(indices, np.uint8))


@given(seed=seeds, padding=st.sampled_from(["SAME", "VALID"]), with_batch=st.booleans())
def test_flat_argmax_points_at_what_max_pool_finds(engine, seed, padding, with_batch):
    rng = np.random.default_rng(seed)
    shape, (size, stride) = (
        rng.integers([1, 4, 4, 1], [3, 9, 9, 4]),
        rng.integers(1, 5, (2, 2)).tolist(),
    )
    source = random_operand(rng, shape, rng.choice(["float32", "int8"]))
    maxima, indices = max_pool_with_argmax(
        source, size, stride, padding=padding, include_batch_in_index=with_batch, engine=engine
    )
    names = ("filter_height", "filter_width", "stride_h", "stride_w")
    options = dict(zip(names, size + stride, strict=True))
    assert_same(maxima, check_kernel("MAX_POOL_2D", [source], padding=padding, **options).output())
    rows = (source[0] if isinstance(source, tuple) else source).reshape(
        1 if with_batch else shape[0], -1
    )
    picked = np.take_along_axis(rows, indices.reshape(len(rows), -1), axis=1)
    assert_same(picked.reshape(maxima.shape), maxima)
