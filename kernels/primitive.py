"""The terms in which a kernel says what to do: primitives, applied to views in steps."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from ..schema import Shape, Tensor
from .targets import Target
from .view import View

Operand = Tensor | View
Action = Callable[[], object]


class Status(IntEnum):
    """Why generated C stopped. The C files know these as AR_ERROR_INDEX and so on."""

    INDEX = 1
    LOOP_LIMIT = 2
    DOMAIN = 3

    @property
    def meaning(self) -> str:
        return {
            Status.INDEX: "an index is outside its tensor",
            Status.LOOP_LIMIT: "a WHILE loop reached its limit of turns",
            Status.DOMAIN: "a value is outside an operator's domain, such as a zero divisor",
        }[self]


def c_dtype(dtype: np.dtype) -> np.dtype:
    """C holds the bits of a type that it lacks in an unsigned integer."""
    is_lacking = dtype.name in ("bool", "float16", "complex64")
    return np.dtype(f"uint{8 * dtype.itemsize}") if is_lacking else dtype


def c_type(dtype: np.dtype) -> str:
    name = c_dtype(dtype).name
    return {"float32": "float", "float64": "double"}.get(name, f"{name}_t")


@dataclass(frozen=True)
class CCall:
    """A call of a function in kernels/c, and what it needs from the memory plan.

    Parameters are filled by name from `arguments`: a number, an array (which goes to flash), a
    View, None, or for a struct a mapping or an object with the struct's fields. A parameter named
    `scratch` gets the scratch; the rest take the step's inputs and then its outputs.

    `generics` gives values to the placeholders (T_type, F_function, N_number) in the C.
    `leads[i]` lets the first output overlap input i, if it starts that many bytes lower or more.
    With `has_exact_leads` it must start exactly that much lower.
    """

    function: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    generics: Mapping[str, str | int | np.dtype] = field(default_factory=dict)
    scratch_bytes: int = 0
    leads: Mapping[int, int] = field(default_factory=dict)
    has_exact_leads: bool = False
    source: str = ""  # the definition of a custom operator's function


class Workspace:
    """Host memory for the numpy bodies. It is allocated while binding and shared by all steps."""

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint8)
        self._used_bytes = 0

    def start_step(self) -> None:
        self._used_bytes = 0

    def array(self, shape: Shape, dtype: DTypeLike) -> np.ndarray:
        start = -(-self._used_bytes // 64) * 64
        self._used_bytes = start + math.prod(shape) * np.dtype(dtype).itemsize
        if self._used_bytes > self._memory.size:
            self._memory = np.empty(2 * self._used_bytes, np.uint8)
        return self._memory[start : self._used_bytes].view(dtype).reshape(shape)


class Primitive(ABC):
    """A computation with every constant worked out. Subclasses are frozen dataclasses.

    Sizes are taken from a step's views, so that a pass can apply it to part of a tensor.
    """

    accepts_strides: ClassVar[bool] = False  # otherwise every operand must be dense
    reads_outputs: ClassVar[bool] = False  # it updates its outputs, as with state

    def __call__(self, *inputs: Operand, out: Operand | Sequence[Operand]) -> Step:
        outputs = out if isinstance(out, Sequence) else (out,)
        return Step(self, tuple(map(View.of, inputs)), tuple(map(View.of, outputs)))

    def run(self, *arrays: Any, **_: Any) -> None:
        """The numpy body. It takes the inputs and then the outputs, and writes the outputs."""
        raise NotImplementedError

    def bind(self, step: Step, arrays: Sequence[np.ndarray], workspace: Workspace) -> Action:
        """Hot primitives override this instead of `run`, to set up their buffers once."""
        return partial(self.run, *arrays)

    @abstractmethod
    def lower(self, step: Step, target: Target) -> CCall:
        """Choose the C variant, pack its constants, and declare its scratch and overlap."""

    def independent_axes(self, step: Step) -> int:
        """Along how many leading axes the step may be cut into parts, all operands alike."""
        return 0

    def by_rows(self, step: Step, rows: int) -> Sequence[Step]:
        """For a step that sums a whole image of so many rows: the same as an `Accumulate`.

        The first step sets the totals, the second adds every row, and the rest conclude.
        """
        return ()

    def macs(self, step: Step) -> int:
        return 0


@dataclass(frozen=True, eq=False)
class Layer:
    """The node that a step came from."""

    subgraph: int
    node: int
    operator: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    def __str__(self) -> str:
        place = f"subgraph {self.subgraph}, " if self.subgraph else ""
        return f"{place}node {self.node} ({self.operator})"


@dataclass(frozen=True, eq=False)
class Step:
    primitive: Primitive
    inputs: tuple[View, ...]
    outputs: tuple[View, ...]
    layer: Layer | None = None

    @property
    def operands(self) -> tuple[View, ...]:
        return self.inputs + self.outputs

    @property
    def reads(self) -> tuple[View, ...]:
        return self.operands if self.primitive.reads_outputs else self.inputs


@dataclass(frozen=True, eq=False)
class Loop:
    """Runs its steps `count` times. Views move by their `advance` from one turn to the next."""

    count: int
    body: tuple[Step, ...]
