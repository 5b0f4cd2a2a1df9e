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


def assemble(*subgraphs):
    return serialize(Model(subgraphs))
