"""A chain's schedule as steps: runs of equal turns become counted loops."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from ....kernels import Loop, Step, View
from ....kernels.primitives.elementwise import Copy
from ...graph import Statement
from .schedule import Event, Schedule


def runs_of(schedule: Schedule) -> list[list[list[Event]]]:
    by_work = groupby(schedule.turns, key=lambda turn: [event.work for event in turn])
    return [list(turns) for _, turns in by_work]


def chain_statements(schedule: Schedule) -> list[Statement]:
    sink, buffers = schedule.stages[-1], {}
    statements: list[Statement] = [*sink.before]
    for turns in runs_of(schedule):
        following = turns[min(1, len(turns) - 1)]
        steps = [
            step
            for event, next_time in zip(turns[0], following, strict=True)
            for step in _steps(schedule, buffers, event, next_time.start - event.start)
        ]
        statements += [Loop(len(turns), tuple(steps))] if len(turns) > 1 else steps
    return [*statements, *sink.after]


def _steps(
    schedule: Schedule, buffers: dict[int, View], event: Event, rows_per_turn: int
) -> Iterator[Step]:
    work, start = event
    stage = schedule.stages[work.stage]
    (whole,) = stage.step.outputs
    top, _ = stage.needs(start, start + work.rows)
    inputs = [
        _moving_rows(view, top, work.input_rows, rows_per_turn * stage.stride)
        if source is None
        else buffers[source]
        .along(1, place, place + work.input_rows)
        .reshape(1, work.input_rows, *view.shape[2:])
        for view, source, place in zip(
            stage.step.inputs, schedule.sources[work.stage], work.input_places, strict=True
        )
    ]
    if stage is schedule.stages[-1]:
        yield stage.band(start, inputs, _moving_rows(whole, start, work.rows, rows_per_turn))
        return

    # A band that is used up at once gets a tensor of its own, whose bytes the planner can reuse.
    is_carried = schedule.is_carried[work.stage]
    if not is_carried or work.stage not in buffers:
        rows = schedule.capacity[work.stage] if is_carried else work.rows
        tensor = replace(whole.tensor, type=whole.dtype.name, shape=(1, rows, *whole.shape[2:]))
        buffers[work.stage] = View.of(tensor)
    buffer, kept = buffers[work.stage], work.kept_rows
    if work.slide:
        slide = Copy()(buffer.along(1, work.slide, work.slide + kept), out=buffer.along(1, 0, kept))
        yield replace(slide, layer=stage.step.layer)
    yield stage.band(start, inputs, buffer.along(1, kept, kept + work.rows))


def _moving_rows(view: View, start: int, count: int, rows_per_turn: int) -> View:
    return view.along(1, start, start + count).moving(rows_per_turn * view.strides[1])
