"""A custom operator, in numpy and in C: each value is pulled towards zero by a threshold.

Running this file tests the operator and writes shrink.tflite, a model that uses it:

    python examples/custom_operator.py
    arenite generate shrink.tflite -o shrink --kernels examples/custom_operator.py
"""

from collections.abc import Sequence

import numpy as np

from arenite import Kernel, KernelRunner, ModelBuilder, OpResolver, Tensor


class Shrink(Kernel):
    operands = ("input",)
    types = ("float32",)
    c_function = "shrink"
    c_source = """
static int shrink(const float *input, float *output, int32_t count, float threshold) {
  for (int32_t i = 0; i < count; i++) {
    output[i] = input[i] - fminf(fmaxf(input[i], -threshold), threshold);
  }
  return 0;
}"""

    def invoke(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        threshold = self.options["threshold"]
        outputs[0][...] = inputs[0] - np.clip(inputs[0], -threshold, threshold)

    def c_arguments(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> dict[str, float]:
        return {"count": inputs[0].size, "threshold": self.options["threshold"]}


# The command line's --kernels looks for this name.
resolver = OpResolver().add("Shrink", Shrink)


def main() -> None:
    for engine in ("numpy", "c"):
        values = [-2.0, 0.25, 3.0]
        runner = KernelRunner("Shrink", [values], threshold=0.5, resolver=resolver, engine=engine)
        runner.init_and_prepare()
        runner.invoke()
        assert runner.output().tolist() == [-1.5, 0, 2.5]
        print(f"{engine}: {values} -> {runner.output().tolist()}")

    builder = ModelBuilder(resolver)
    builder.output(builder.add("Shrink", [builder.input([1, 3])], threshold=0.5))
    builder.save("shrink.tflite")


if __name__ == "__main__":
    main()
