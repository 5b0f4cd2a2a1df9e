"""A graph as text, one statement to a line, to show what each pass did."""

from collections.abc import Iterable, Iterator

from ...kernels import Loop, Step, View
from ...micro.graph import Body, Graph, If
from ...schema import Tensor


class Listing:
    """A tensor keeps its short name from one graph to the next."""

    def __init__(self) -> None:
        self._names: dict[Tensor, str] = {}

    def lines(self, graph: Graph) -> list[str]:
        return [
            f"  inputs {self._views(graph.inputs)}",
            *self._body(graph.body),
            f"  outputs {self._views(graph.outputs)}",
        ]

    def _body(self, body: Body) -> Iterator[str]:
        for statement in body:
            if isinstance(statement, Step):
                call = f"{type(statement.primitive).__name__}({self._views(statement.inputs)})"
                origin = f"  # {statement.layer}" if statement.layer else ""
                lines = [f"{self._views(statement.outputs)} = {call}{origin}"]
            elif isinstance(statement, Loop):
                lines = [f"for turn in range({statement.count}):", *self._body(statement.body)]
            elif isinstance(statement, If):
                lines = [f"if {self._view(statement.condition)}:", *self._body(statement.body)]
                lines += ["else:", *self._body(statement.otherwise)] if statement.otherwise else []
            else:
                lines = ["loop:", *self._body(statement.test)]
                lines += [f"  break unless {self._view(statement.condition)}"]
                lines += self._body(statement.body)
            yield from (f"  {line}" for line in lines)

    def _views(self, views: Iterable[View]) -> str:
        return ", ".join(map(self._view, views))

    def _view(self, view: View) -> str:
        tensor = view.tensor
        kind = "state" if tensor.is_variable else "t" if tensor.data is None else "const"
        name = self._names.setdefault(tensor, f"{kind}{len(self._names)}")
        offset = f"+{view.offset}" * bool(view.offset) + f"{view.advance:+}*turn" * bool(
            view.advance
        )
        return f"{name}{offset}:{view.dtype}[{','.join(map(str, view.shape))}]"
