"""Quantised arithmetic on two inputs."""

from dataclasses import dataclass

import numpy as np

from .formula import Formula, widened
from .rescale import OutputScaling


@dataclass(frozen=True)
class QuantizedMultiply(Formula):
    c_name = "quantized_multiply"
    a_zero_point: int
    b_zero_point: int
    output: OutputScaling

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        a, b = map(widened, inputs)
        return self.output.apply((a - self.a_zero_point) * (b - self.b_zero_point))
