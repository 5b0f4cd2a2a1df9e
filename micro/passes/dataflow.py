"""Who writes and reads each tensor, and which statements must precede which."""

from collections import defaultdict
from collections.abc import Mapping

from ...kernels import Step, View
from ...schema import Tensor
from ..graph import Body, Graph, Statement, reads_of, rewrite_bodies, walk, writes_of


class Dataflow:
    def __init__(self, graph: Graph) -> None:
        self.writers: dict[Tensor, list[Step]] = defaultdict(list)
        # None stands for a reader that is not a step: the caller, or a condition.
        self.readers: dict[Tensor, list[Step | None]] = defaultdict(list)
        for statement in walk(graph.body):
            if isinstance(statement, Step):
                for view in statement.reads:
                    self.readers[view.tensor].append(statement)
                for view in statement.outputs:
                    self.writers[view.tensor].append(statement)
            elif condition := getattr(statement, "condition", None):
                self.readers[condition.tensor].append(None)
        for view in graph.outputs:
            self.readers[view.tensor].append(None)

    def is_settled(self, view: View) -> bool:
        """Whether it is a whole tensor that never changes once made, and so may be read later."""
        tensor = view.tensor
        is_fixed = view.is_whole and not view.advance
        return is_fixed and not tensor.is_variable and len(self.writers[tensor]) <= 1

    def sole_reader(self, view: View) -> Step | None:
        readers = self.readers[view.tensor]
        return readers[0] if len(readers) == 1 and self.is_settled(view) else None


def with_steps(graph: Graph, replacements: Mapping[Step, Step]) -> Graph:
    def replace_in(body: Body) -> list[Statement]:
        return [replacements.get(each, each) if isinstance(each, Step) else each for each in body]

    return graph.with_body(rewrite_bodies(graph.body, replace_in)) if replacements else graph


def predecessors(body: Body) -> list[set[int]]:
    """For each statement, the earlier ones that it must stay behind."""
    last_write: dict[Tensor, int] = {}
    reads_since: dict[Tensor, list[int]] = defaultdict(list)
    found = []
    for place, statement in enumerate(body):
        read = {view.tensor for view in reads_of([statement]) if view.tensor.data is None}
        written = {view.tensor for view in writes_of([statement])}
        before = {last_write[tensor] for tensor in read | written if tensor in last_write}
        for tensor in written:
            before.update(reads_since.pop(tensor, ()))
            last_write[tensor] = place
        for tensor in read - written:
            reads_since[tensor].append(place)
        found.append(before)
    return found
