"""Operators that change a shape and keep the bytes. A pass turns their copy into an alias."""

import math

from ...schema import ABSENT, Shape
from ..checks import integers_of, require
from ..kernel import Inferred, Kernel, Steps, Tensors, register
from ..primitives.elementwise import Copy
from ..view import View


class SameBytes(Kernel):
    def prepare(self, inputs: Tensors, outputs: Tensors) -> Steps:
        return Copy()(View.of(inputs[0]).reshape(*outputs[0].shape), out=outputs[0])


@register("RESHAPE")
class Reshape(SameBytes):
    operands = ("input", "shape")
    optional = weights = ("shape",)

    def infer(self, inputs: Tensors, outputs: Tensors) -> Inferred:
        source = inputs[0]
        wanted = self._wanted_shape(inputs, outputs)
        known = math.prod(extent for extent in wanted if extent != -1)
        shape = tuple(source.size // max(known, 1) if n == -1 else n for n in wanted)
        require(
            wanted.count(-1) <= 1
            and min(shape, default=0) >= 0
            and math.prod(shape) == source.size,
            f"shape {list(source.shape)} cannot become {list(wanted)}",
        )
        return [(shape, source.type)]

    def _wanted_shape(self, inputs: Tensors, outputs: Tensors) -> Shape:
        shape, declared = inputs[1], outputs[0].declared_shape
        if shape is not ABSENT and shape.rank == 1 and (shape.data is not None or declared is None):
            return tuple(integers_of(shape))
        # Old converters put the shape in the options, and wrote a scalar's as [0].
        if (in_options := tuple(self.options["new_shape"])) not in ((), (0,)):
            return in_options
        return declared or ()
