"""States a lowered graph as the planner's problem: sizes, lifetimes and permitted overlaps."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..arena import Buffer, Overlap, Problem
from ..kernels import CCall, Loop, Step, View
from ..schema import Tensor
from .graph import Body, Graph, If, is_in_arena

Lower = Callable[[Step], CCall]


@dataclass(frozen=True)
class Lifetimes:
    problem: Problem
    owners: tuple[Tensor | Step, ...]  # of each buffer; a step owns its scratch
    times: dict[Step, int]


@dataclass
class _Span:
    first: int
    last: int


def find_lifetimes(
    graph: Graph, lower: Lower, kept: Iterable[Tensor] = (), may_overlap: bool = True
) -> Lifetimes:
    """`kept` tensors stay intact from before the first step until after the last."""
    clock, kept = _Clock(), list(kept)
    clock.touch([*graph.inputs, *map(View.of, kept)])
    clock.run(graph.body)
    clock.now += 1
    clock.touch([*graph.outputs, *map(View.of, kept)])

    owners: list[Tensor | Step] = [*clock.spans]
    buffers = [
        Buffer(tensor.size_bytes, span.first, span.last, max(4, tensor.dtype.itemsize))
        for tensor, span in clock.spans.items()
    ]
    indices = {tensor: index for index, tensor in enumerate(clock.spans)}
    overlaps = []
    for step, time in clock.times.items():
        call = lower(step)
        if call.scratch_bytes:
            owners.append(step)
            buffers.append(Buffer(call.scratch_bytes, time, time, 8))
        written = step.outputs[0].tensor
        if may_overlap and written in indices and clock.spans[written].first == time:
            overlaps += [
                Overlap(indices[written], indices[read], lead_bytes, call.has_exact_leads)
                for read, lead_bytes in _leads_by_tensor(step, call).items()
                if read in indices and read is not written and clock.spans[read].last == time
            ]
    return Lifetimes(Problem(tuple(buffers), tuple(overlaps)), tuple(owners), clock.times)


def _leads_by_tensor(step: Step, call: CCall) -> dict[Tensor, int]:
    """A call's leads are between views. A tensor that is read twice must satisfy both."""
    leads: dict[Tensor, int] = {}
    for index, lead_bytes in call.leads.items():
        view = step.inputs[index]
        between_tensors = lead_bytes + step.outputs[0].offset - view.offset
        leads[view.tensor] = max(between_tensors, leads.get(view.tensor, between_tensors))
    others = {view.tensor for index, view in enumerate(step.operands) if index not in call.leads}
    return {tensor: lead_bytes for tensor, lead_bytes in leads.items() if tensor not in others}


class _Clock:
    """Numbers the steps in order, and records when each tensor of the arena is in use."""

    def __init__(self) -> None:
        self.now = 0
        self.spans: dict[Tensor, _Span] = {}
        self.times: dict[Step, int] = {}
        self._open_loops: list[dict[Tensor, None]] = []
        self._carried: set[Tensor] = set()
        self._loop_start: dict[Tensor, int] = {}

    def touch(self, views: Iterable[View], is_write: bool = False) -> None:
        for view in views:
            tensor = view.tensor
            if not is_in_arena(tensor):
                continue
            if view.advance or not (is_write or tensor in self.spans):
                self._carried.add(tensor)
            span = self.spans.setdefault(tensor, _Span(self.now, self.now))
            span.last = self.now
            # Made in a loop that has ended and needed after it: it lived through that loop.
            span.first = self._loop_start.get(tensor, span.first)
            for touched in self._open_loops:
                touched[tensor] = None

    def run(self, body: Body) -> None:
        for statement in body:
            self.now += 1
            if isinstance(statement, Step):
                self.times[statement] = self.now
                self.touch(statement.reads)
                self.touch(statement.outputs, is_write=True)
            elif isinstance(statement, If):
                self.touch([statement.condition])
                self.run(statement.body + statement.otherwise)
            elif isinstance(statement, Loop):
                self._run_loop(statement.body, [], ())
            else:
                self._run_loop(statement.test, [statement.condition], statement.body)

    def _run_loop(self, head: Body, conditions: list[View], tail: Body) -> None:
        start = self.now
        self._open_loops.append({})
        self.run(head)
        self.now += 1
        self.touch(conditions)
        self.run(tail)
        self.now += 1
        for tensor in self._open_loops.pop():
            span = self.spans[tensor]
            if span.first < start or tensor in self._carried:
                span.first, span.last = min(span.first, start), self.now
            else:
                self._loop_start[tensor] = start
