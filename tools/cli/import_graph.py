"""`arenite import`."""

import re
from pathlib import Path

import click

from ...schema import Shape
from ..graphdef import import_graphdef
from ..text import type_and_shape
from . import options
from .terminal import say


def _name_and_shape(text: str) -> tuple[str, Shape | None]:
    name, has_shape, extents = text.partition("=")
    if has_shape and not re.fullmatch(r"[1-9][0-9]{0,8}(,[1-9][0-9]{0,8})*", extents):
        raise click.BadParameter(
            f"{extents!r} is not a shape such as 1,224,224,3", param_hint="--input-node"
        )
    return name, tuple(map(int, extents.split(","))) if has_shape else None


@click.command("import")
@click.argument("graph", type=options.EXISTING_FILE)
@click.option("-o", "--output", type=options.NEW_FILE, required=True, help="The .tflite to write.")
@click.option(
    "--input-node",
    metavar="NODE[=SHAPE]",
    multiple=True,
    help="An input, such as images=1,96,96,3.  [default: the placeholders]",
)
@click.option(
    "--output-node",
    metavar="NODE",
    multiple=True,
    help="An output.  [default: the nodes that nothing reads]",
)
@click.option("--no-fold", is_flag=True, help="Keep bias, batch norm and activations as operators.")
def import_graph(
    graph: Path,
    output: Path,
    input_node: tuple[str, ...],
    output_node: tuple[str, ...],
    no_fold: bool,
) -> None:
    """Convert a frozen TensorFlow GraphDef to a float .tflite."""
    options.refuse_to_overwrite(output, graph)
    shapes = dict(map(_name_and_shape, input_node))
    builder = import_graphdef(graph, shapes, output_node, fold=not no_fold)
    builder.save(output)
    (signature,) = builder.build().signatures.values()
    for role, ports in (("input", signature.inputs), ("output", signature.outputs)):
        for name, tensor in ports.items():
            say(f"{role} {name}: {type_and_shape(tensor)}")
    say(f"wrote {output}")
