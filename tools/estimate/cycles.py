"""The time of an invoke on a chip: the variants' own costs, and the waits for its flash."""

from collections import Counter
from collections.abc import Iterator, Mapping

from ...kernels.backends.prices import priced, prices_for
from ...kernels.ir import Body, Layer, Step, steps_of
from ...micro.duration import Basis, Duration, Times
from ...micro.lower.program import Program
from .code import CodeSize
from .runs import possible_runs

_SOFT_FLOAT_TARGET = "cortex-m3"  # whose prices stand in for those of a part that lacks its FPU
_ENTRY_CYCLES = 30  # to call an invoke, and for it to save and restore its registers
# These three are from traces of the fit's random layers.
_SHARE_OF_CODE_RUN = 0.9  # of a call's functions, which also have paths that it does not take
_SHARE_OF_CODE_IN_LOOPS = 0.75
_DOUBT_OF_LOOP_BYTES = 0.3  # the share by which a loop may be larger or smaller than foretold
_SHARE_OF_LINES_JUMPED_TO = 0.25  # which no prefetch hides
_INNER_LOOP_BYTES = 128  # a smaller cache holds none, so all code comes from the flash
_BYTES_FETCHED_PER_CYCLE = 1.6


class TimeEstimate:
    def __init__(self, program: Program, code: CodeSize) -> None:
        self._program, self._code, self._settings = program, code, program.settings
        self._chip = program.settings.device

    def times(self, instructions: Mapping[Layer, int] | None = None) -> Times:
        """Of the slowest invoke. For a rough time, counted instructions replace the estimated."""
        stalls = dict(self._stall_cycles(self._program.graph.body))
        candidates = (self._by_layer(runs, stalls) for runs in possible_runs(self._program))
        costs, waits = max(candidates, key=lambda pair: pair[0].total() + pair[1].total())
        costs = Counter[Layer | None]({**instructions}) if instructions else costs
        layers = self._program.prepared.layers
        by_layer = [self._duration(costs[layer], waits[layer]) for layer in layers]
        return Times(self._duration(costs.total() + _ENTRY_CYCLES, waits.total()), by_layer)

    def _by_layer(
        self, runs: Counter[Step], stalls: dict[Step, tuple[float, float]]
    ) -> tuple[Counter[Layer | None], Counter[Layer | None]]:
        costs, waits = Counter[Layer | None](), Counter[Layer | None]()
        for step, count in runs.items():
            first, later = stalls.get(step, (0, 0))
            costs[step.layer] += round(count * self._cost(step))
            waits[step.layer] += round(first + (count - 1) * later)
        return costs, waits

    def _cost(self, step: Step) -> float:
        variant, has_floats = (
            self._program.variants[step],
            any(v.dtype.kind == "f" for v in step.operands),
        )
        if has_floats and variant.target.has("fpu") and not self._settings.has_fpu:
            return priced(variant.work(), prices_for(_SOFT_FLOAT_TARGET).work)
        return variant.cycles()

    def _duration(self, cost: float, stall_cycles: float) -> Duration:
        timing, clock_hz = self._settings.processor.timing, self._settings.clock_hz
        assert timing
        if not timing.cycles_per_instruction:
            return Duration.of(Basis.ESTIMATED, cost + stall_cycles, clock_hz)
        least, most = (cost * each for each in timing.cycles_per_instruction)
        return Duration(Basis.ROUGH, least, most + stall_cycles, clock_hz)

    def _stall_cycles(self, body: Body) -> Iterator[tuple[Step, tuple[float, float]]]:
        """For a step's first call, and for each later one, which may find the caches filled."""
        for statement in body if self._chip else ():
            steps = list(steps_of([statement]))
            code_bytes = self._code.code_bytes(steps) * _SHARE_OF_CODE_RUN
            constant_bytes = sum(map(self._code.constant_bytes_of, steps))
            lost_code, lost_constants = self._chances_of_loss(code_bytes, constant_bytes)
            for step in steps:
                code, constants = self._call_stalls(step)
                yield step, (code + constants, code * lost_code + constants * lost_constants)

    def _chances_of_loss(self, code_bytes: float, constant_bytes: float) -> tuple[float, float]:
        """That a loop's code, and its constants, have left the caches by its next turn.

        A loop over more than a cache holds finds nothing there, since the oldest line goes.
        """
        chip = self._chip
        assert chip
        excess = code_bytes / max(chip.code_cache_bytes, 1) - 1
        lost_code = min(max(0.5 + excess / (2 * _DOUBT_OF_LOOP_BYTES), 0), 1)
        if chip.shares_cache:
            return lost_code, code_bytes + constant_bytes > chip.code_cache_bytes
        return lost_code, constant_bytes > chip.data_cache_bytes

    def _call_stalls(self, step: Step) -> tuple[float, float]:
        """For its code and for its constants, starting with empty caches."""
        chip = self._chip
        assert chip
        variant, code_bytes = self._program.variants[step], self._code.code_bytes([step])
        constant_bytes, later_passes = self._code.constant_bytes_of(step), variant.passes() - 1
        loop_bytes = code_bytes * _SHARE_OF_CODE_IN_LOOPS
        lost_code, lost_constants = self._chances_of_loss(loop_bytes, constant_bytes)
        fetched_bytes = code_bytes * _SHARE_OF_CODE_RUN + loop_bytes * lost_code * later_passes
        if chip.code_cache_bytes < _INNER_LOOP_BYTES:
            fetched_bytes = self._cost(step) * _BYTES_FETCHED_PER_CYCLE
        read_bytes = constant_bytes * (1 + lost_constants * later_passes)
        jumps = _SHARE_OF_LINES_JUMPED_TO
        code_waits = jumps * chip.wait_states + (1 - jumps) * chip.next_line_wait_states
        return (
            fetched_bytes / chip.line_bytes * code_waits,
            read_bytes / chip.line_bytes * chip.wait_states,
        )
