"""The shape of the project: its imports, its public surface, and the generated table."""

import ast
import inspect
from dataclasses import is_dataclass
from importlib.util import resolve_name

import arenite
from arenite.tools.operator_table import operator_table
from support import ROOT

MAY_IMPORT = {
    "schema": set(),
    "arena": set(),
    "kernels": {"schema", "arena"},
    "micro": {"schema", "arena", "kernels"},
    "tools": {"schema", "arena", "kernels", "micro"},
}


def test_imports_point_down():
    for folder, allowed in MAY_IMPORT.items():
        for path in (ROOT / folder).rglob("*.py"):
            package = ".".join(("arenite", *path.relative_to(ROOT).parent.parts))
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom):
                    module = resolve_name("." * node.level + (node.module or ""), package)
                    names = [f"{module}.{alias.name}".split(".") for alias in node.names]
                    used = {
                        parts[1] for parts in names if parts[0] == "arenite"
                    } & MAY_IMPORT.keys()
                    assert used <= allowed | {folder}, path


def public_surface():
    for name in arenite.__all__:
        item = getattr(arenite, name)
        assert item.__doc__, name
        # Users receive a Model or a Tensor, and never make one.
        constructor = None if is_dataclass(item) else vars(item).get("__init__")
        yield name + parameters(item if inspect.isfunction(item) else constructor)
        for member, value in vars(item).items():
            if not member.startswith("_"):
                function = getattr(value, "__func__", value)
                assert not callable(function) or function.__doc__, f"{name}.{member}"
                yield f"{name}.{member}{parameters(function)}"


def parameters(function):
    if not inspect.isfunction(function):
        return ""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def test_the_public_surface_is_pinned():
    """Programs depend on every line of this file. Lines may be added, and never changed."""
    assert list(public_surface()) == (ROOT / "tests/public_surface.txt").read_text().splitlines()


def test_the_table_of_operators_is_current():
    assert operator_table() in (ROOT / "docs/operators.md").read_text(encoding="utf-8")
