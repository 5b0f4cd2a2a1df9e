"""Sound models for the fuzzers to damage."""

import numpy as np

from arenite import ModelBuilder, Quantization
from arenite.schema.model import constant
from assembly import assemble, binary, branch, loop, node, subgraph, tensor
from layers import Network
from sparse import Encoding, SparseWriter
from support import ROOT, random_values


def built_models():
    rng = np.random.default_rng(0)
    return {
        "digits": (ROOT / "examples/digits/digits.tflite").read_bytes(),
        **{dtype: _convolutions(rng, dtype) for dtype in ("int8", "uint8", "int16", "float32")},
        "movement": _movement(),
        "stateful": _stateful(rng),
        "control_flow": _control_flow(),
        "sparse_spectrum": _sparse_spectrum(),
    }


def models_under(folder, most_bytes=64 << 10):
    paths = [path for path in sorted(folder.rglob("*.tflite")) if path.stat().st_size <= most_bytes]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def _convolutions(rng, dtype):
    network = Network(rng, dtype)
    first = network.conv(network.input(1, 12, 10, 3), 4, (3, 3), stride_h=2)
    joined = network.add(first, network.depthwise(first, (3, 3)))
    padded = network.builder.add("PAD", [joined, [[0, 0], [1, 1], [0, 2], [0, 0]]])
    narrowed = network.conv(padded, 6, (1, 1))
    pooled = network.pool(network.pool(narrowed, "MAX_POOL_2D", (2, 2)), "AVERAGE_POOL_2D", (3, 3))
    return network.finish(network.dense(pooled, 5))[0]


def _movement():
    builder = ModelBuilder()
    image = builder.input((1, 4, 6, 2), "int8", Quantization(0.1, 3))
    larger = builder.add("RESIZE_BILINEAR", [image, [8, 8]])
    turned = builder.add("TRANSPOSE", [larger, [0, 2, 1, 3]])
    part = builder.add("STRIDED_SLICE", [turned, [0, 1, 0, 0], [1, 7, 8, 2], [1, 2, 1, 1]])
    joined = builder.add("CONCATENATION", [part, builder.add("MUL", [part, part])], axis=1)
    picked = builder.add("GATHER", [joined, builder.input([3], "int32")], axis=2)
    rows = builder.add("RESHAPE", [builder.add("MEAN", [picked, [2]]), [-1, 4]])
    builder.output(builder.add("SOFTMAX", [rows], quantization=Quantization(1 / 256, -128)))
    return builder.to_bytes()


def _stateful(rng):
    def weights(count, *shape):
        return [random_values(rng, shape, "float32") / 4 for _ in range(count)]

    builder = ModelBuilder()
    gates = [*weights(4, 4, 3), *weights(4, 4, 4), *[None] * 3, *weights(4, 4), None, None]
    state = [builder.variable((1, 4)) for _ in range(2)]
    sequence = builder.add(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [builder.input((1, 2, 3)), *gates, *state, *[None] * 4],
        fused_activation_function="TANH",
    )
    flat = builder.add("RESHAPE", [sequence, [1, 8]])
    filters = [*weights(1, 4, 8), *weights(1, 4, 3), *weights(1, 2), builder.variable((1, 12))]
    builder.output(builder.add("SVDF", [flat, *filters], rank=2))
    return builder.to_bytes()


def _sparse_spectrum():
    signal, spectrum, sizes = tensor([1, 12]), tensor([1, 9], "complex64"), tensor([1, 9])
    weights, output = constant(np.eye(4, 9, dtype=np.float32)), tensor([1, 4])
    nodes = [
        node("RFFT2D", [signal, constant(np.int32([1, 16]))], [spectrum]),
        node("COMPLEX_ABS", [spectrum], [sizes]),
        node("FULLY_CONNECTED", [sizes, weights], [output]),
    ]
    encoding = Encoding((0, 1, 2), (False, True, False), {1: 3}, "uint8")
    return SparseWriter(weights, encoding).write(subgraph([signal], nodes, [output]))


def _control_flow():
    """A variable, to which a loop adds or from which it subtracts the input three times."""

    def carried():
        return [tensor([], "int32"), tensor([3]), tensor([3])]

    def is_above(count, bound, verdict):
        return node("LESS", [constant(np.int32(bound)), count], [verdict])

    handle, (_, total, source), after = tensor([], "resource"), carried(), carried()
    opening = node("VAR_HANDLE", [], [handle], shared_name="total")
    start = [constant(np.int32(3)), total, source]
    main = [
        node("CALL_ONCE", [], [], init_subgraph_index=1),
        opening,
        node("READ_VARIABLE", [handle], [total]),
        loop(start, after, test=2, body=3),
        node("ASSIGN_VARIABLE", [handle, after[1]], []),
    ]
    initial = node("ASSIGN_VARIABLE", [handle, constant(np.float32([1, 2, 3]))], [])
    old, new, flag = carried(), carried(), tensor([], "bool")
    turn = [
        node("ADD", [old[0], constant(np.int32(-1))], new[:1]),
        is_above(old[0], 1, flag),
        branch(flag, old[1:], new[1:2], then=4, otherwise=5),
    ]
    return assemble(
        subgraph([source], main, after[1:2]),
        subgraph([], [opening, initial], []),
        subgraph(old, [is_above(old[0], 0, flag)], [flag]),
        subgraph(old, turn, [*new[:2], old[2]]),
        binary("ADD"),
        binary("SUB"),
    )
