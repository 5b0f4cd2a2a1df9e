"""Ways to damage a model: blindly in its bytes, or one field at a time."""

import math
from dataclasses import replace

import numpy as np

from arenite import Quantization, load
from arenite.kernels import BUILTINS
from arenite.schema import ABSENT, Model, serialize
from arenite.schema.model import DTYPES
from arenite.schema.options import ENUM_FIELDS, OPERATOR_CODES, TYPE_CODES, complete_options

SMALL = [0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 17, 31, 32, 64]
INTEGERS = [*SMALL, -1, -1, -2, -5, 127, 255, 1000, 32767, 65536, 2**20, 2**31 - 1, -(2**31)]
REALS = [0, -0.0, -1, 1, 0.5, 3, 1e-45, 1e-30, 1e-9, 1e-4, 300, 1e9, 3e38, math.inf, math.nan]
_MOST_CONSTANT_VALUES = 1 << 17


def damage_bytes(rng, data):
    damaged, kind = bytearray(data), rng.randrange(10)
    if kind == 0:
        return data[: rng.randrange(len(data))]
    # Weights are most of a file and no fault lies in them, so aim at words that look like fields.
    words = np.frombuffer(data, "<u4", len(data) // 4)
    fields = np.flatnonzero(((words & 0xFF00FF00) == 0) | (words < 1 << 16))
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        word = 4 * int(rng.choice(fields) if rng.random() < 0.7 else rng.randrange(len(words)))
        if kind < 4:
            damaged[word + rng.randrange(4)] ^= 1 << rng.randrange(8)
        elif kind < 7:
            damaged[word + rng.randrange(4)] = rng.randrange(256)
        else:
            damaged[word : word + 4] = rng.choice(INTEGERS).to_bytes(4, "little", signed=True)
    return bytes(damaged)


def edit_fields(rng, data):
    """A well-formed file, which says something else."""
    subgraphs = list(load(data).subgraphs)
    if rng.random() < 0.7:
        subgraphs = [_with_open_shapes(graph) for graph in subgraphs]
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        (index,) = rng.choices(range(len(subgraphs)), [len(g.nodes) + 0.1 for g in subgraphs])
        if subgraphs[index].nodes and subgraphs[index].tensors:
            subgraphs[index] = rng.choice(_EDITS)(rng, subgraphs[index])
    return serialize(Model(tuple(subgraphs)))


def _with_tensors(graph, change):
    new = {tensor: change(tensor) for tensor in graph.tensors} | {ABSENT: ABSENT}

    def swap(holder, *names):
        return replace(holder, **{n: tuple(map(new.get, getattr(holder, n))) for n in names})

    nodes = tuple(swap(node, "inputs", "outputs") for node in graph.nodes)
    return replace(swap(graph, "tensors", "inputs", "outputs"), nodes=nodes)


def _with_open_shapes(graph):
    """Without this, nearly every edit ends at the first output whose declared shape is stale."""
    return _with_tensors(graph, lambda t: replace(t, declared_shape=(-1,) * t.rank))


def _one_tensor(edit):
    def apply(rng, graph):
        chosen = rng.choice(graph.tensors)
        return _with_tensors(graph, lambda t: edit(rng, t) if t is chosen else t)

    return apply


def _one_node(edit):
    def apply(rng, graph):
        chosen = rng.choice(graph.nodes)
        nodes = (edit(rng, n, graph) if n is chosen else n for n in graph.nodes)
        return replace(graph, nodes=tuple(nodes))

    return apply


def _reshaped(tensor, shape):
    data, scaling = tensor.data, tensor.quantization
    if min(shape, default=0) >= 0 and math.prod(n or 1 for n in shape) <= _MOST_CONSTANT_VALUES:
        data = None if data is None else np.resize(data, shape)
        if scaling and scaling.scales.size > 1 and scaling.axis < len(shape):
            pair = (
                np.resize(v, shape[scaling.axis]) for v in (scaling.scales, scaling.zero_points)
            )
            scaling = Quantization(*pair, scaling.axis)
    is_open = -1 in (tensor.declared_shape or ())
    declared = (-1,) * len(shape) if is_open else None
    return replace(tensor, shape=shape, data=data, quantization=scaling, declared_shape=declared)


def _edited(rng, items, choices):
    """One item changed, dropped or added."""
    place, new = rng.randrange(len(items) or 1), rng.choice(choices)
    middle = rng.choice([(new,)] * 4 + [(), (new, *items[place : place + 1])])
    return (*items[:place], *middle, *items[place + 1 :])


@_one_tensor
def _extent(rng, tensor):
    return _reshaped(tensor, _edited(rng, tensor.shape, INTEGERS))


def _every_equal_extent(rng, graph):
    old, new = rng.choice(rng.choice(graph.tensors).shape or [1]), rng.choice(INTEGERS)
    return _with_tensors(
        graph, lambda t: _reshaped(t, tuple(new if n == old else n for n in t.shape))
    )


def _retyped(tensor, name):
    with np.errstate(all="ignore"):
        data = None if tensor.data is None else tensor.data.real.astype(DTYPES.get(name, "uint8"))
    return replace(tensor, type=name, data=data)


@_one_tensor
def _type(rng, tensor):
    return _retyped(tensor, rng.choice([*DTYPES, *TYPE_CODES]))


def _every_equal_type(rng, graph):
    old, new = rng.choice(graph.tensors).type, rng.choice(list(DTYPES))
    return _with_tensors(graph, lambda t: _retyped(t, new) if t.type == old else t)


@_one_tensor
def _scaling(rng, tensor):
    old, kind = tensor.quantization or Quantization(1), rng.randrange(7)
    scales, zero_points = old.scales.copy(), old.zero_points.copy()
    if kind == 0 or not scales.size:
        return replace(tensor, quantization=None)
    if kind == 1 and tensor.shape:
        axis = rng.randrange(tensor.rank)
        count = min(max(tensor.shape[axis], 1), 1000)
        return replace(tensor, quantization=Quantization(np.resize(scales, count), 0, axis))
    if kind == 2:
        zero_points[rng.randrange(scales.size)] = rng.choice([*INTEGERS, -128, -32768])
    else:
        scales[rng.randrange(scales.size)] = rng.choice([*REALS, 2 ** rng.uniform(-40, 20)])
    return replace(tensor, quantization=Quantization(scales, zero_points, old.axis))


@_one_tensor
def _storage(rng, tensor):
    if rng.random() < 0.3:
        return replace(tensor, is_variable=not tensor.is_variable)
    can_be_constant = tensor.data is None and tensor.type in DTYPES
    if can_be_constant and all(0 < n < 1000 for n in tensor.shape) and tensor.size < 10_000:
        return replace(tensor, data=np.ones(tensor.shape, tensor.dtype))
    return replace(tensor, data=None)


def _constant(rng, graph):
    constants = [t for t in graph.tensors if t.data is not None and t.data.size]
    if not constants:
        return _option(rng, graph)
    (chosen,) = rng.choices(constants, [t.data.size**-0.5 for t in constants])
    data = chosen.data.copy()
    value = np.array(rng.choice(REALS if data.dtype.kind == "f" else [*INTEGERS, 2**62]))
    with np.errstate(all="ignore"):
        data.flat[rng.choice([slice(None), *[rng.randrange(data.size)] * 3])] = value.astype(
            data.dtype
        )
    return _with_tensors(graph, lambda t: replace(t, data=data) if t is chosen else t)


def _constant_as_input(rng, graph):
    chosen = rng.choice(graph.tensors)
    graph = replace(graph, inputs=(*graph.inputs, chosen))
    return _with_tensors(graph, lambda t: replace(t, data=None) if t is chosen else t)


@_one_node
def _option(rng, node, graph):
    if not node.options:
        return node
    name, old = rng.choice(list(node.options.items()))
    if name == "custom_options":
        new = rng.randbytes(len(old))
    elif node.is_custom and rng.random() < 0.2:
        new = rng.choice([None, "text", [1, 2], [1, "x", 2.5, 1], {"a": 1}, 2**40, *REALS])
    elif name in ENUM_FIELDS and not node.is_custom:
        new = rng.choice(list(ENUM_FIELDS[name].values()))
    elif isinstance(old, bool):
        new = not old
    elif isinstance(old, tuple | list):
        new = _edited(rng, old, INTEGERS)
    elif isinstance(old, int):
        new = rng.choice([n for n in INTEGERS if n < 128] if name == "kernel_type" else INTEGERS)
    else:
        new = rng.choice(REALS if isinstance(old, float) else ["", "other"])
    return replace(node, options={**node.options, name: new})


@_one_node
def _operand(rng, node, graph):
    if rng.random() < 0.6:
        return replace(node, inputs=_edited(rng, node.inputs, [*graph.tensors, ABSENT]))
    return replace(node, outputs=_edited(rng, node.outputs, graph.tensors))


@_one_node
def _operator(rng, node, graph):
    arity = len(node.inputs)
    alike = [name for name, kernel in BUILTINS.items() if len(kernel.operands) == arity]
    operator = rng.choice(alike if alike and rng.random() < 0.8 else list(BUILTINS))
    is_custom = operator not in OPERATOR_CODES
    options = {} if is_custom else complete_options(operator, {})
    return replace(node, operator=operator, options=options, is_custom=is_custom)


def _graph(rng, graph):
    name = rng.choice(["inputs", "outputs", "nodes"])
    choices = graph.nodes if name == "nodes" else graph.tensors
    return replace(graph, **{name: _edited(rng, getattr(graph, name), choices)})


_EDITS = [
    *[_extent, _every_equal_extent, _scaling, _constant, _option] * 3,
    *[_type, _every_equal_type, _storage, _constant_as_input, _operand, _operator, _graph],
]
