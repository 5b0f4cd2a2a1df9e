"""Constant folding: steps that read only constants run once, when the model is prepared."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InvokeError, ModelError
from ..kernels.primitives.custom import Custom
from ..schema import Tensor, limits
from .effort import operation_count, step_count
from .engines.numpy_engine import Binder
from .graph import Statement, reads_of, steps_of, writes_of

# A fold may grow the constants by this much. Beyond it, flash is dearer than the time saved.
_GROWTH_BYTES = 1024
# Folding stops when it has done this much for one model, so that loading stays quick.
_MAX_OPERATIONS = 200_000_000
_OPERATIONS_PER_STEP = 5_000  # what it costs to set one up


class Folder:
    def __init__(self) -> None:
        self._folded_bytes = 0
        self._operations = 0

    def fold(
        self, body: Sequence[Statement], outputs: Sequence[Tensor], at_any_size: bool = False
    ) -> list[Tensor] | None:
        """The outputs as constants, or None if they have to be computed at run time."""
        written = {view.tensor for view in writes_of(body)} | set(outputs)
        sources = {view.tensor for view in reads_of(body)} - written
        if any(t.data is None for t in sources) or any(t.is_variable for t in written):
            return None
        if any(isinstance(step.primitive, Custom) for step in steps_of(body)):
            return None  # it may have effects that we cannot see
        growth = sum(t.size_bytes for t in outputs) - sum(t.size_bytes for t in sources)
        needed_bytes = self._folded_bytes + sum(tensor.size_bytes for tensor in written)
        operations = operation_count(body) + step_count(body) * _OPERATIONS_PER_STEP
        if growth > _GROWTH_BYTES and not at_any_size:
            return None
        if needed_bytes > limits.FOLDED_BYTES or self._operations + operations > _MAX_OPERATIONS:
            return None
        self._folded_bytes = needed_bytes
        self._operations += operations
        storage = {tensor: np.zeros(tensor.shape, tensor.dtype) for tensor in written}
        try:
            Binder(storage).program(body)()
        except InvokeError as error:
            raise ModelError(f"its constant inputs are wrong: {error}") from None
        for tensor in outputs:
            storage[tensor].flags.writeable = False
        return [replace(tensor, data=storage[tensor]) for tensor in outputs]
