"""Quantised ADD and SUB."""

from dataclasses import dataclass

import numpy as np

from .formula import Formula
from .rescale import InputScaling, OutputScaling


@dataclass(frozen=True)
class QuantizedAdd(Formula):
    c_name = "quantized_add"
    a: InputScaling
    b: InputScaling
    b_sign: int
    output: OutputScaling

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        return self.output.apply(self.a.apply(inputs[0]) + self.b_sign * self.b.apply(inputs[1]))
