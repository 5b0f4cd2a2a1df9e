"""Slices and gathers, with indices that are constant or arrive at run time."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from arenite import InvokeError, KernelRunner, ModelError, Quantization, UnsupportedError
from support import check_kernel, litert, random_values, tflm

seeds = st.integers(0, 2**32)


def draw(seed, types=("float32", "int8", "int16", "int32"), lowest_rank=1):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 6, rng.integers(lowest_rank, 5))
    return rng, shape, random_values(rng, shape, rng.choice(types))


def mask(flags):
    return sum(1 << position for position, flag in enumerate(flags) if flag)


@given(seed=seeds, is_constant=st.booleans())
def test_slice(engine, seed, is_constant):
    rng, shape, source = draw(seed)
    begin = rng.integers(0, shape).astype(rng.choice(["int32", "int64"]))
    size = rng.integers(1, shape - begin + 1).astype(begin.dtype)
    size[(rng.random(len(shape)) < 0.3) & is_constant] = -1
    constants = [1, 2] if is_constant else [2]
    check_kernel("SLICE", [source, begin, size], litert, constants=constants, engine=engine)


@pytest.mark.parametrize("oracle", [tflm, litert])
@given(seed=seeds)
def test_strided_slice(engine, oracle, seed):
    rng, shape, source = draw(seed)
    # Each index is a range, one item, or (in LiteRT only) a new axis or an ellipsis.
    kinds, extents = rng.choice(["range", "range", "item"], len(shape)).tolist(), shape.tolist()
    if oracle is litert:
        # LiteRT misreads an ellipsis that stands for no axis.
        first, last = np.sort(rng.choice(len(shape) + 1, 2, replace=False))
        kinds[first:last], extents[first:last] = ["ellipsis"], [1]
        place = rng.integers(0, len(kinds) + 1)
        kinds.insert(place, "new")
        extents.insert(place, 1)
    kinds, extents = np.array(kinds), np.array(extents)
    is_range = kinds == "range"
    strides = np.where(is_range, rng.choice([-3, -2, -1, 1, 1, 2], len(kinds)), 1)
    low, high = np.sort(rng.integers(-1, extents + 1, (2, len(kinds))), axis=0)
    begin, end = np.where(strides > 0, [low.clip(0), high + 1], [high, low - 1 - extents])
    begin = np.where(is_range, begin, rng.integers(-extents, extents))
    options = {
        "begin_mask": mask(is_range & (rng.random(len(kinds)) < 0.4)),
        "end_mask": mask(is_range & (rng.random(len(kinds)) < 0.4)),
        "shrink_axis_mask": mask(kinds == "item"),
        "ellipsis_mask": mask(kinds == "ellipsis"),
        "new_axis_mask": mask(kinds == "new"),
    }
    inputs = [source, begin.tolist(), end.tolist(), strides.tolist()]
    assume(KernelRunner("STRIDED_SLICE", inputs, **options)._builder._nodes[0].outputs[0].size)
    check_kernel("STRIDED_SLICE", inputs, oracle, engine=engine, **options)


CUBE = np.arange(60, dtype=np.float32).reshape(3, 5, 4)
ONE_TIME_STEP = {"begin_mask": 5, "end_mask": 5, "shrink_axis_mask": 2, "constants": [3]}


@pytest.mark.parametrize("time", [0, 4, -2])
def test_strided_slice_picks_a_time_step_at_run_time(engine, time):
    inputs = [CUBE, [0, time, 0], [0, time + 1, 0], [1, 1, 1]]
    check_kernel("STRIDED_SLICE", inputs, litert, engine=engine, **ONE_TIME_STEP)


def test_strided_slice_with_a_relative_end(engine):
    inputs = [CUBE, [1, 4, 1], [2, -3, 3], [1, -2, 2]]
    for constants in ([1, 2, 3], [2, 3]):
        check_kernel(
            "STRIDED_SLICE", inputs, litert, offset=True, constants=constants, engine=engine
        )


@given(seed=seeds)
def test_dynamic_update_slice_clamps(engine, seed):
    rng, shape, source = draw(seed)
    update = random_values(rng, rng.integers(1, shape + 1), source.dtype)
    starts = rng.integers(-2, shape + 2).astype(rng.choice(["int32", "int64"]))
    check_kernel("DYNAMIC_UPDATE_SLICE", [source, update, starts], engine=engine)


@given(seed=seeds, constants=st.sampled_from([[], [0], [1]]))
def test_gather(engine, seed, constants):
    rng, shape, source = draw(seed, ("float32", "int8"))
    axis = int(rng.integers(len(shape)))
    shared = int(rng.integers(axis + 1))
    index_shape = (*shape[:shared], *rng.integers(1, 4, rng.integers(0, 3)))
    indices = np.asarray(rng.integers(0, shape[axis], index_shape), np.int32)
    options = {"axis": axis - len(shape) * int(rng.integers(2)), "batch_dims": shared}
    check_kernel("GATHER", [source, indices], constants=constants, engine=engine, **options)


@given(seed=seeds)
def test_gather_nd_and_scatter_nd(engine, seed):
    rng, shape, source = draw(seed, ("float32", "int8", "int32", "int64"))
    depth = rng.integers(1, len(shape) + 1)
    indices = rng.integers(0, shape[:depth], (*rng.integers(1, 4, 2), depth), np.int32)
    oracle = tflm if source.dtype.name in ("float32", "int8") else litert
    picked = check_kernel("GATHER_ND", [source, indices], oracle, engine=engine).output()
    check_kernel("SCATTER_ND", [indices, picked, shape.tolist()], litert, engine=engine)


@pytest.mark.parametrize("form", ["plain", "one scale", "a scale for each row"])
def test_embedding_lookup(engine, form):
    rng = np.random.default_rng(0)
    scales = rng.uniform(0.01, 1, 7 if form == "a scale for each row" else 1)
    table = (random_values(rng, (7, 2, 3), "int8"), Quantization(scales))
    dtype, oracle = "int8" if form == "plain" else "float32", litert if len(scales) > 1 else tflm
    check_kernel("EMBEDDING_LOOKUP", [[6, 0, 3, 3], table], oracle, dtype=dtype, engine=engine)


@pytest.mark.parametrize(
    ("operator", "inputs", "options"),
    [
        ("GATHER", [CUBE, [0, 3]], {}),
        ("GATHER", [CUBE, np.array([2**32])], {}),
        ("GATHER_ND", [CUBE, [[1, -1]]], {}),
        ("SCATTER_ND", [[[3]], CUBE[:1], [3, 5, 4]], {}),
        ("EMBEDDING_LOOKUP", [[-1], CUBE], {}),
        ("SLICE", [CUBE, [0, 4, 0], [1, 2, 4]], {"constants": [2]}),
        ("STRIDED_SLICE", [CUBE, [0, -6, 0], [0, 0, 0], [1, 1, 1]], ONE_TIME_STEP),
    ],
)
def test_an_index_outside_its_tensor_stops_the_invoke(engine, operator, inputs, options):
    runner = KernelRunner(operator, inputs, engine=engine, **options)
    runner.init_and_prepare()
    with pytest.raises(InvokeError, match="index is outside"):
        runner.invoke()


def test_a_constant_index_outside_its_tensor_is_refused():
    with pytest.raises(ModelError, match="constant index is outside"):
        KernelRunner("GATHER", [CUBE, [3]], constants=[1]).init_and_prepare()


def test_a_size_that_depends_on_the_start_is_refused():
    with pytest.raises(UnsupportedError, match="dynamic shape"):
        KernelRunner("SLICE", [CUBE, [1, 0, 0], [-1, 5, 4]], constants=[2])


@given(seed=seeds, is_constant=st.booleans())
def test_reverse_sequence(engine, seed, is_constant):
    rng, shape, source = draw(seed, ("float32", "int16", "uint8", "int64"), lowest_rank=2)
    batch, time = rng.permutation(len(shape))[:2].tolist()
    lengths = rng.integers(0, shape[time] + 1, shape[batch]).astype(rng.choice(["int32", "int64"]))
    options = {"batch_dim": batch, "seq_dim": time, "constants": [1] * is_constant}
    check_kernel("REVERSE_SEQUENCE", [source, lengths], litert, engine=engine, **options)


@given(seed=seeds)
def test_unsorted_segment_sum(engine, seed):
    rng, shape, source = draw(seed, ("float32", "int32"))
    ids = rng.integers(-2, 3, shape[: rng.integers(len(shape)) + 1], np.int32)
    check_kernel("UNSORTED_SEGMENT_SUM", [source, ids, 4], litert, engine=engine)


@pytest.mark.parametrize(
    ("operator", "extra", "options"),
    [("REVERSE_SEQUENCE", [], {"seq_dim": 1}), ("UNSORTED_SEGMENT_SUM", [3], {})],
)
def test_a_length_or_a_segment_past_the_end_stops_the_invoke(engine, operator, extra, options):
    runner = KernelRunner(operator, [[[1.0, 2.0]], [3], *extra], engine=engine, **options)
    runner.init_and_prepare()
    with pytest.raises(InvokeError, match="outside"):
        runner.invoke()
