"""The whole pipeline: Model -> prepare -> passes -> lower -> plan -> Program."""

from collections.abc import Callable

from ..errors import ArenaError
from ..schema import Model
from .graph import Graph
from .passes import PASSES
from .passes.streaming import stream_rows
from .prepare import prepare_model
from .program import Planner, Program
from .settings import Settings, parse_arena_size

# Told the name of each stage, and shown the graph after it.
Observer = Callable[[str, Graph, Planner], None]


def compile_model(model: Model, settings: Settings, observe: Observer | None = None) -> Program:
    prepared = prepare_model(model, settings)
    planner, graph = Planner(model, settings, prepared), prepared.graph
    if observe:
        observe("prepare", graph, planner)
    for run_pass in () if settings.preserve_tensors else PASSES:
        graph = run_pass(graph, planner)
        if observe:
            observe(run_pass.__name__, graph, planner)
    program = planner.program(graph)
    budget = parse_arena_size(settings.arena_size)
    if budget is None or (budget != "min" and program.total_bytes <= budget):
        return program
    if settings.preserve_tensors:
        if budget == "min":
            return program
        raise ArenaError(
            f"preserving all tensors takes {program.total_bytes} bytes", program.total_bytes
        )
    program = stream_rows(program, planner, None if budget == "min" else budget)
    if observe:
        observe(stream_rows.__name__, program.graph, planner)
    return program
