"""Drops steps whose results nothing reads."""

from collections import Counter

from ...kernels import Step
from ..graph import Body, Graph, Statement, is_in_arena, reads_of, rewrite_bodies
from ..program import Planner


def remove_dead_steps(graph: Graph, planner: Planner) -> Graph:
    readers = Counter(view.tensor for view in (*reads_of(graph.body), *graph.outputs))

    def keep_live(body: Body) -> list[Statement]:
        live = []
        for statement in reversed(body):
            if isinstance(statement, Step) and not any(
                readers[view.tensor] or not is_in_arena(view.tensor) for view in statement.outputs
            ):
                readers.subtract(view.tensor for view in statement.reads)
            else:
                live.append(statement)
        return live[::-1]

    return graph.with_body(rewrite_bodies(graph.body, keep_live))
