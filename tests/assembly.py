"""Models put together from the schema's parts, for what ModelBuilder cannot express."""

from arenite.schema import ABSENT, Model, Node, Subgraph, Tensor, serialize
from arenite.schema.options import OPERATOR_CODES, complete_options


def tensor(shape=(), type_name="float32", **fields):
    return Tensor("tensor", tuple(shape), type_name, **fields)


def node(operator, inputs, outputs, **options):
    is_custom = operator not in OPERATOR_CODES
    options = options if is_custom else complete_options(operator, options)
    return Node(operator, tuple(inputs), tuple(outputs), options, is_custom)


def subgraph(inputs, nodes, outputs):
    used = [*inputs, *(t for each in nodes for t in each.inputs + each.outputs), *outputs]
    tensors = tuple(t for t in dict.fromkeys(used) if t is not ABSENT)
    return Subgraph("graph", tensors, tuple(nodes), tuple(inputs), tuple(outputs))


def binary(operator):
    a, b, result = (tensor([3]) for _ in range(3))
    return subgraph([a, b], [node(operator, [a, b], [result])], [result])


def branch(condition, inputs, outputs, then=1, otherwise=2):
    indices = {"then_subgraph_index": then, "else_subgraph_index": otherwise}
    return node("IF", [condition, *inputs], outputs, **indices)


def loop(inputs, outputs, test=1, body=2):
    return node("WHILE", inputs, outputs, cond_subgraph_index=test, body_subgraph_index=body)


def assemble(*subgraphs):
    return serialize(Model(subgraphs))
