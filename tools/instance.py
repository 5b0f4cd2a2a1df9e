"""A compiled Program, ready to run on whole samples, and the rule for when two results agree."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

import numpy as np

from ..arena import Block
from ..kernels import Layer, View
from ..micro.program import Program
from ..schema import Tensor


class Engine(Protocol):
    @property
    def invoke(self) -> Callable[[], object]: ...

    def reset(self) -> None: ...


_Engine = TypeVar("_Engine", bound=Engine, covariant=True)


class Instance(Generic[_Engine]):
    """Unlike an Interpreter it takes a Program, so that several engines share one compilation."""

    def __init__(self, program: Program, make_engine: Callable[[Program, Block], _Engine]) -> None:
        self._graph = program.graph
        block = Block(program.arena_bytes, program.state_bytes)
        self._storage = program.storage(block)
        self.engine = make_engine(program, block)
        self.engine.reset()

    def set_inputs(self, inputs: Sequence[np.ndarray]) -> None:
        for view, values in zip(self._graph.inputs, inputs, strict=True):
            view.array(self._storage[view.tensor])[...] = values

    def run(self, inputs: Sequence[np.ndarray], from_reset: bool = False) -> list[np.ndarray]:
        if from_reset:
            self.engine.reset()
        self.set_inputs(inputs)
        self.engine.invoke()
        return [view.array(self._storage[view.tensor]).copy() for view in self._graph.outputs]

    def value(self, tensor: Tensor) -> np.ndarray | None:
        """What a tensor holds now, or None if it is never computed."""
        storage = self._storage.get(tensor, tensor.data)
        return None if storage is None else View.of(tensor).array(storage)


def float_layers(program: Program) -> list[Layer]:
    """Those that compute in floating point, and do not merely convert."""
    return [
        layer
        for layer in program.prepared.layers
        if layer.operator not in ("QUANTIZE", "DEQUANTIZE")
        and any(tensor.type.startswith("float") for tensor in layer.outputs)
    ]


def tolerance(tensor: Tensor, expected: np.ndarray, follows_floats: bool) -> float:
    """Floats depend on the order of sums, and that can tip a later rounding by one."""
    if expected.dtype.kind == "f":
        return 1e-5 + 1e-4 * float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    return float(follows_floats and tensor.scale > 0)


def differences(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How far apart each pair of values is. A NaN is infinitely far from all but a NaN."""
    actual, expected = actual.reshape(-1), expected.reshape(-1)
    with np.errstate(invalid="ignore"):
        distance = np.nan_to_num(np.abs(actual.astype(float) - expected), nan=np.inf, posinf=np.inf)
    if expected.dtype.kind != "f":
        distance = np.maximum(distance, 1)  # 64-bit integers can differ by less than a double shows
    return np.where((actual == expected) | (np.isnan(actual) & np.isnan(expected)), 0, distance)
