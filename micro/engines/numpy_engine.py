"""Runs a Program with each primitive's numpy body, on views of the block."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InvokeError
from ...kernels import Layer, Loop, Status, Step, View, Workspace
from ...kernels.primitive import Action
from ...schema import Tensor, limits
from ..graph import If, Statement, While
from .parts import is_large, parts_of

if TYPE_CHECKING:
    from ...arena import Block
    from ..program import Program

# Longer loops bind each turn as they reach it, which keeps loading quick and small.
_MAX_TURNS_BOUND_AHEAD = 512


class NumpyEngine:
    def __init__(self, program: Program, block: Block) -> None:
        self._program = program
        self._storage = program.storage(block)
        self.invoke = self._bind()

    def _bind(self, wrap: Wrap | None = None) -> Action:
        binder = Binder(self._storage, self._program.settings.max_while_turns, wrap)
        return binder.program(self._program.graph.body)

    def reset(self) -> None:
        for variable, byte in self._program.initial_bytes.items():
            self._storage[variable][:] = byte

    def seconds_by_layer(self) -> Mapping[Layer | None, float]:
        """Invoke once, with a clock around every step."""
        nanoseconds = Counter[Layer | None]()

        def timed(step: Step, action: Action) -> Action:
            def run() -> None:
                start = time.perf_counter_ns()
                action()
                nanoseconds[step.layer] += time.perf_counter_ns() - start

            return run

        self._bind(timed)()
        return {layer: amount / 1e9 for layer, amount in nanoseconds.items()}


Wrap = Callable[[Step, Action], Action]


class Binder:
    """Turns statements into closures, so that an invoke makes no views and takes no decisions."""

    def __init__(
        self,
        storage: Mapping[Tensor, np.ndarray],
        max_while_turns: int = limits.WHILE_TURNS,
        wrap: Wrap | None = None,
    ) -> None:
        self._storage = storage
        self._max_while_turns = max_while_turns
        self._wrap = wrap
        self._workspace = Workspace()
        self._workspace_of_parts = Workspace()
        self._while_turns = 0  # of all loops together, so that nesting cannot multiply the limit

    def program(self, body: Iterable[Statement]) -> Action:
        run = self._body(body)

        def invoke() -> None:
            self._while_turns = 0
            with np.errstate(all="ignore"):  # C overflows and makes NaN in silence too
                run()

        return invoke

    def _body(self, body: Iterable[Statement], turn: int = 0) -> Action:
        actions = [(self._statement(statement, turn), statement) for statement in body]

        def run() -> None:
            for action, statement in actions:
                try:
                    action()
                except InvokeError as error:
                    if isinstance(statement, Step) and statement.layer:
                        raise InvokeError(f"{statement.layer}: {error}") from None
                    raise

        return run

    def _statement(self, statement: Statement, turn: int) -> Action:
        if isinstance(statement, Step):
            return self._step(statement, turn)
        if isinstance(statement, Loop):
            return self._loop(statement)
        condition = self._array(statement.condition, turn).reshape(())
        body = self._body(statement.body)
        if isinstance(statement, If):
            otherwise = self._body(statement.otherwise)
            return lambda: body() if condition else otherwise()
        return self._while(statement, condition, body)

    def _loop(self, loop: Loop) -> Action:
        def bind_turns() -> Iterable[Action]:
            return (self._body(loop.body, turn) for turn in range(loop.count))

        bound = list(bind_turns()) if loop.count <= _MAX_TURNS_BOUND_AHEAD else None

        def run() -> None:
            for turn in bound or bind_turns():
                turn()

        return run

    def _while(self, statement: While, condition: np.ndarray, body: Action) -> Action:
        test = self._body(statement.test)

        def run() -> None:
            test()
            while condition:
                if self._while_turns == self._max_while_turns:
                    raise InvokeError(Status.LOOP_LIMIT.meaning)
                self._while_turns += 1
                body()
                test()

        return run

    def _array(self, view: View, turn: int) -> np.ndarray:
        data = view.tensor.data
        return view.array(self._storage[view.tensor] if data is None else data, turn)

    def _step(self, step: Step, turn: int) -> Action:
        self._workspace.start_step()
        inputs = [self._array(view, turn) for view in step.inputs]
        outputs = [self._array(view, turn) for view in step.outputs]
        first = outputs[0]
        # The plan's overlaps hold for the order in which the C reads, not for numpy's.
        is_staged = any(
            view.tensor is not step.outputs[0].tensor and np.may_share_memory(array, first)
            for view, array in zip(step.inputs, inputs, strict=True)
        )
        if is_staged:
            outputs[0] = self._workspace.array(first.shape, first.dtype)
        if is_large(step):
            compute = partial(self._run_in_parts, step, inputs + outputs)
        else:
            compute = step.primitive.bind(step, inputs + outputs, self._workspace)

        def compute_and_store() -> None:
            compute()
            np.copyto(first, outputs[0])

        action = compute_and_store if is_staged else compute
        return self._wrap(step, action) if self._wrap else action

    def _run_in_parts(self, step: Step, arrays: list[np.ndarray]) -> None:
        for part, shares in parts_of(step, arrays):
            self._workspace_of_parts.start_step()
            part.primitive.bind(part, shares, self._workspace_of_parts)()
