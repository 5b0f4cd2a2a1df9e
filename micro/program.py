"""A graph with its C calls chosen and its memory planned: what both engines and the emitter run."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..arena import Block, Plan, check_plan, plan_offsets
from ..arena.problem import round_up
from ..kernels import CCall, Layer, Step
from ..schema import Model, Tensor, limits
from .graph import Graph, reads_of, steps_of, steps_with_turns, writes_of
from .lifetimes import Lifetimes, find_lifetimes
from .prepare import Prepared
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Program:
    model: Model
    settings: Settings
    prepared: Prepared
    graph: Graph
    calls: Mapping[Step, CCall]
    lifetimes: Lifetimes
    plan: Plan
    offsets: Mapping[Tensor | Step, int]  # in the arena; a step's is that of its scratch
    state_offsets: Mapping[Tensor, int]
    state_bytes: int

    @property
    def arena_bytes(self) -> int:
        return self.plan.size_bytes

    @property
    def total_bytes(self) -> int:
        return Block.size_for(self.arena_bytes, self.state_bytes)

    @property
    def initial_bytes(self) -> dict[Tensor, int]:
        """What fills each variable at reset: as in TFLM, the zero point if int8, or else zero."""
        return {t: t.zero_point % 256 if t.type == "int8" else 0 for t in self.state_offsets}

    def layers_at_peak(self) -> list[Layer]:
        live_bytes = self.lifetimes.problem.live_bytes
        peak_bytes, times = max(live_bytes), self.lifetimes.times
        at_peak = (step.layer for step, time in times.items() if live_bytes[time] == peak_bytes)
        return [layer for layer in dict.fromkeys(at_peak) if layer]

    def storage(self, block: Block) -> dict[Tensor, np.ndarray]:
        """The bytes of every tensor that is not a constant."""
        return {
            tensor: region[offset : offset + tensor.size_bytes]
            for region, offsets in ((block.arena, self.offsets), (block.state, self.state_offsets))
            for tensor, offset in offsets.items()
            if isinstance(tensor, Tensor)
        }


class Planner:
    """Lowers and plans graphs of one model. Passes ask it what a change would do to the memory."""

    def __init__(self, model: Model, settings: Settings, prepared: Prepared) -> None:
        self.model = model
        self.settings = settings
        self.prepared = prepared
        self._calls: dict[Step, CCall] = {}

    def lower(self, step: Step) -> CCall:
        if step not in self._calls:
            self._calls[step] = step.primitive.lower(step, self.settings.chip)
        return self._calls[step]

    def lifetimes(self, graph: Graph, may_overlap: bool = True) -> Lifetimes:
        kept = []
        if self.settings.keep_inputs or self.settings.preserve_tensors:
            kept += [view.tensor for view in graph.inputs]
        if self.settings.preserve_tensors:
            kept += [view.tensor for view in writes_of(graph.body)]
        return find_lifetimes(graph, self.lower, kept, may_overlap)

    def peak_bytes(self, graph: Graph) -> int:
        """A lower bound on the arena, which is much quicker to find than a plan."""
        return self.lifetimes(graph).problem.lower_bound

    def program(self, graph: Graph) -> Program:
        _check_views(graph)
        lifetimes = self.lifetimes(graph)
        state_offsets, state_bytes = {}, 0
        for view in (*reads_of(graph.body), *writes_of(graph.body)):
            if view.tensor.is_variable and view.tensor not in state_offsets:
                state_offsets[view.tensor] = round_up(
                    state_bytes, max(4, view.tensor.dtype.itemsize)
                )
                state_bytes = state_offsets[view.tensor] + view.tensor.size_bytes
        plan = plan_offsets(lifetimes.problem)
        limits.check_limit("arena size in bytes", plan.size_bytes + state_bytes, limits.ARENA_BYTES)
        check_plan(lifetimes.problem, plan)
        return Program(
            self.model,
            self.settings,
            self.prepared,
            graph,
            {step: self.lower(step) for step in steps_of(graph.body)},
            lifetimes,
            plan,
            dict(zip(lifetimes.owners, plan.offsets, strict=True)),
            state_offsets,
            state_bytes,
        )


def _check_views(graph: Graph) -> None:
    """The checker after the last pass. A failure here is our fault, not the model's."""
    for step, turns in steps_with_turns(graph.body):
        for view in step.operands:
            (low, high), travel = view.span, (turns - 1) * view.advance
            if (
                view.size
                and not 0 <= low + min(travel, 0) <= high + max(travel, 0) <= view.tensor.size_bytes
            ):
                raise AssertionError(f"{step.layer} reaches outside {view.tensor.name!r}")
            if view.size and not (view.is_dense or step.primitive.accepts_strides):
                raise AssertionError(f"{step.layer} is given a strided operand")
        if any(view.tensor.data is not None and view.size for view in step.outputs):
            raise AssertionError(f"{step.layer} writes to a constant")
