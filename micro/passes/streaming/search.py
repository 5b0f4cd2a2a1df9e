"""Chooses which chains to stream, by dynamic programming over estimates of memory and time.

The planner has the last word: a choice that it cannot fit is made again with a tighter bound.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ....arena.problem import round_up
from ....errors import ArenaError
from ....schema import Tensor
from ...graph import Graph, is_in_arena, steps_of
from ...program import Planner, Program
from ..dataflow import Dataflow
from .loops import chain_statements, runs_of
from .schedule import Schedule
from .stages import Stage, as_sink, as_stage

_BAND_ROWS = (1, 2, 3, 4, 6, 8, 16)
_MAX_STAGES = 24
_MAX_CALLS = 600  # in the code of one chain, each of which takes flash
_MAX_ROWS = 4096
_MAX_ATTEMPTS = 12


@dataclass(frozen=True)
class _Choice:
    """Statements from `start` up to `stop`, streamed by `schedule` or else left as they are."""

    start: int
    stop: int
    peak_bytes: int
    cost: int = 0
    schedule: Schedule | None = None


def stream_rows(default: Program, planner: Planner, budget_bytes: int | None) -> Program:
    """The cheapest program within the budget, or with no budget the smallest."""
    search = _Search(default, planner)
    leanest = planner.program(search.graph_of(search.cheapest(search.least_peak())))
    smallest = min(default, leanest, key=lambda program: program.total_bytes)
    if budget_bytes is None:
        return smallest
    if smallest.total_bytes > budget_bytes:
        layers = ", ".join(map(str, smallest.layers_at_peak()[:8])) or "the inputs and outputs"
        raise ArenaError(
            f"the model does not fit {budget_bytes} bytes on {planner.settings.target}; the smallest "
            f"size that works is {smallest.total_bytes}, with the peak at {layers}",
            smallest.total_bytes,
        )
    bound = budget_bytes - (default.total_bytes - default.arena_bytes)
    for _ in range(_MAX_ATTEMPTS):
        if not (choices := search.cheapest(bound)):
            break
        program = planner.program(search.graph_of(choices))
        if program.total_bytes <= budget_bytes:
            return program
        excess = program.total_bytes - budget_bytes
        bound = min(bound - excess, max(choice.peak_bytes for choice in choices) - 1)
    return smallest


class _Search:
    def __init__(self, default: Program, planner: Planner) -> None:
        self.graph, self.planner = default.graph, planner
        self.flow, lifetimes = Dataflow(self.graph), default.lifetimes
        self.stages = [as_stage(statement) for statement in self.graph.body]
        self.times = [
            [lifetimes.times[step] for step in steps_of([each])] for each in self.graph.body
        ]
        live_bytes = lifetimes.problem.live_bytes
        self.peaks = [max((live_bytes[time] for time in times), default=0) for times in self.times]
        # Tensor bytes that are born by each time, and that have died before it.
        self.born, self.dead = [0] * (len(live_bytes) + 1), [0] * (len(live_bytes) + 1)
        for owner, buffer in zip(lifetimes.owners, lifetimes.problem.buffers, strict=True):
            if isinstance(owner, Tensor):
                self.born[buffer.first] += buffer.size_bytes
                self.dead[buffer.last + 1] += buffer.size_bytes
        for time in range(1, len(self.born)):
            self.born[time] += self.born[time - 1]
            self.dead[time] += self.dead[time - 1]
        self.chains = [list(self._chains_from(start)) for start in range(len(self.stages))]
        self.estimate = cache(self._estimate)
        self.scratch_bytes = cache(self._scratch_bytes)

    def least_peak(self) -> int:
        least = [0] + [max(self.peaks, default=0)] * len(self.peaks)
        for start, peak_bytes in enumerate(self.peaks):
            least[start + 1] = min(least[start + 1], max(least[start], peak_bytes))
            for stages, resident_bytes in self.chains[start]:
                stop = start + len(stages)
                is_hopeful = max(least[start], resident_bytes) < min(
                    least[stop], max(self.peaks[start:stop])
                )
                if is_hopeful and (choice := self.estimate(start, stages, resident_bytes, 1)):
                    least[stop] = min(least[stop], max(least[start], choice.peak_bytes))
        return least[-1]

    def cheapest(self, bound: int) -> list[_Choice]:
        """Choices that cover the graph within `bound`, or none if that cannot be done."""
        best: dict[int, tuple[int, _Choice | None]] = {0: (0, None)}
        for start in range(len(self.peaks)):
            for choice in self._fitting(start, bound) if start in best else ():
                cost = best[start][0] + choice.cost
                if choice.stop not in best or cost < best[choice.stop][0]:
                    best[choice.stop] = cost, choice
        choices, stop = [], len(self.peaks)
        while stop in best and (choice := best[stop][1]):
            choices.append(choice)
            stop = choice.start
        return choices[::-1]

    def graph_of(self, choices: list[_Choice]) -> Graph:
        return self.graph.with_body(
            statement
            for choice in choices
            for statement in (
                chain_statements(choice.schedule)
                if choice.schedule
                else [self.graph.body[choice.start]]
            )
        )

    def _fitting(self, start: int, bound: int) -> Iterator[_Choice]:
        if self.peaks[start] <= bound:
            yield _Choice(start, start + 1, self.peaks[start])
        for stages, resident_bytes in self.chains[start]:
            if resident_bytes < bound < max(self.peaks[start : start + len(stages)]):
                for band_rows in _BAND_ROWS:
                    choice = self.estimate(start, stages, resident_bytes, band_rows)
                    if not choice or choice.peak_bytes > bound:
                        break
                    yield choice

    def _chains_from(self, start: int) -> Iterator[tuple[tuple[Stage, ...], int]]:
        """Each run of stages whose inner tensors nothing else uses, and the bytes alive around it."""
        stages: list[Stage] = []
        rows_of: dict[Tensor, int] = {}
        unread = 0
        for place in range(start, min(start + _MAX_STAGES, len(self.stages))):
            statement, stage = self.graph.body[place], self.stages[place]
            if stages and not stage:
                stage = as_sink(statement, stages[-1].rows)
            if not stage or stage.step.inputs[0].shape[1] > _MAX_ROWS:
                return
            inner = [view for view in stage.step.inputs if view.tensor in rows_of]
            if not all(view.is_whole and view.shape[1] == rows_of[view.tensor] for view in inner):
                return
            stages.append(stage)
            unread -= len(inner)
            output = stage.step.outputs[0]
            is_read_here = any(
                v.tensor is output.tensor for each in stages for v in each.step.inputs
            )
            if rows_of and not unread and not is_read_here:
                alive = self.born[self.times[place][0]] - self.dead[self.times[start][0]]
                sums = sum(round_up(step.outputs[0].size_bytes, 4) for step in stage.before)
                yield tuple(stages), alive + sums - sum(tensor.size_bytes for tensor in rows_of)
            readers = self.flow.readers[output.tensor]
            if stage.before or not (
                readers and is_in_arena(output.tensor) and self.flow.is_settled(output)
            ):
                return
            rows_of[output.tensor] = stage.rows
            unread += len(readers)

    def _scratch_bytes(self, stage: Stage, rows: int) -> int:
        top, bottom = stage.needs(0, rows)
        inputs = [view.along(1, top, bottom) for view in stage.step.inputs]
        return self.planner.lower(
            stage.band(0, inputs, stage.step.outputs[0].along(1, 0, rows))
        ).scratch_bytes

    def _estimate(
        self, start: int, stages: tuple[Stage, ...], resident_bytes: int, band_rows: int
    ) -> _Choice | None:
        schedule = Schedule(stages, band_rows)
        runs = runs_of(schedule)
        if sum(len(turns[0]) for turns in runs) > _MAX_CALLS:
            return None
        row_bytes = [stage.step.outputs[0].size_bytes // stage.rows for stage in stages]
        sizes = [
            rows * each for rows, each in zip(schedule.capacity[:-1], row_bytes, strict=False)
        ] + [0]
        passing = [
            0 if is_carried else size
            for size, is_carried in zip(sizes, schedule.is_carried, strict=True)
        ]
        working_bytes = max(
            passing[index]
            + sum(passing[source] for source in set(schedule.sources[index]) if source is not None)
            + self.scratch_bytes(stage, min(band_rows, stage.rows))
            for index, stage in enumerate(stages)
        )
        peak_bytes = resident_bytes + sum(sizes) - sum(passing) + working_bytes

        # Roughly in instructions: what a call sets up, and the rows that are moved or read again.
        overheads = [_overhead(stage) for stage in stages]
        cost = sum(
            len(turns)
            * (overheads[work.stage] + bool(work.slide) * work.kept_rows * row_bytes[work.stage])
            for turns in runs
            for work, _ in turns[0]
        )
        return _Choice(start, start + len(stages), peak_bytes, cost, schedule)


def _overhead(stage: Stage) -> int:
    source, output = stage.step.inputs[0], stage.step.outputs[0]
    shared_bytes = max(stage.reach - stage.stride, 0) * source.size_bytes // source.shape[1]
    one_pixel = stage.step.primitive.macs(stage.step) * output.shape[-1] // output.size
    return 100 + 20 * output.shape[-1] + 2 * shared_bytes + one_pixel
