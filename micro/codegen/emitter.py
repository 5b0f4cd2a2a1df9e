"""Puts a Program's header and source together."""

import re
from itertools import groupby

import jinja2

from ...arena import ALIGNMENT
from ...errors import UsageError
from ...kernels import Status
from ...kernels.primitive import c_type
from ...version import VERSION
from ..graph import While, walk
from ..program import Program
from ..settings import Settings
from .constants import comment_text, float_literal
from .statements import StatementWriter

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__.rpartition(".")[0]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"comment": comment_text, "c_type": c_type, "c_float": float_literal}


def emit_c(program: Program, name: str) -> dict[str, str]:
    """The text of `name`.h and `name`.c, by file name."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or name.lower().partition("_")[0] == "ar":
        raise UsageError(
            f"the name {name!r} must be a C identifier that starts with a letter, and not with ar_"
        )
    writer = StatementWriter(program)
    body = list(writer.body(program.graph.body))
    graph, prepared = program.graph, program.prepared
    context = {
        "name": name,
        "NAME": name.upper(),
        "version": VERSION,
        "program": program,
        "options": _options_text(program.settings),
        "alignment": ALIGNMENT,
        "statuses": list(Status),
        "has_while": any(isinstance(statement, While) for statement in walk(graph.body)),
        "ports": [
            {
                "kind": kind,
                "id": f"{kind}{index}",
                "name": port.name,
                "tensor": port.tensor,
                "offset": program.offsets[view.tensor] + view.offset,
            }
            for kind, ports, views in (
                ("input", prepared.inputs, graph.inputs),
                ("output", prepared.outputs, graph.outputs),
            )
            for index, (port, view) in enumerate(zip(ports, views, strict=True))
        ],
        "definitions": [*writer.library.texts, *writer.custom_sources],
        "constants": writer.constants.texts,
        "fills": _state_fills(program),
        "body": body,
    }
    return {
        f"{name}.{suffix}": _TEMPLATES.get_template(f"model.{suffix}.jinja").render(context)
        for suffix in "hc"
    }


def _options_text(settings: Settings) -> str:
    defaults = vars(Settings()) | {"target": None}
    chosen = {key: value for key, value in vars(settings).items() if value != defaults[key]}
    chosen.pop("resolver", None)
    return ", ".join(comment_text(f"{key}={value}") for key, value in chosen.items())


def _state_fills(program: Program) -> list[tuple[int, int, int]]:
    """The offset, byte and length of each run of variables that start out alike."""
    fills = []
    for byte, group in groupby(program.initial_bytes, key=program.initial_bytes.__getitem__):
        variables = list(group)
        start, last = program.state_offsets[variables[0]], variables[-1]
        fills.append((start, byte, program.state_offsets[last] + last.size_bytes - start))
    return fills
