"""Runs the other runtime. It may crash or hang, so this file is a program of its own.

It works in the current folder: job.json and inputs_N.npz in, tensors_N.npz out.
"""

import importlib
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

Invoke = Callable[[list[np.ndarray]], None]
ReadTensor = Callable[[int], np.ndarray]
_TFLM_SPARE_BYTES = 8 << 20


def _litert(job: dict[str, Any]) -> tuple[Invoke, ReadTensor]:
    module = importlib.import_module("ai_edge_litert.interpreter")
    interpreter = module.Interpreter(
        model_path="model.tflite",
        experimental_op_resolver_type=module.OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    if job["signature"]:
        runner = interpreter.get_signature_runner(job["signature"])
        return (
            lambda inputs: runner(**dict(zip(job["input_names"], inputs, strict=True))),
            lambda index: interpreter.get_tensor(index, job["subgraph"]),
        )
    indices = [details["index"] for details in interpreter.get_input_details()]
    for index, shape in zip(indices, job["input_shapes"], strict=True):
        interpreter.resize_tensor_input(index, shape)
    interpreter.allocate_tensors()

    def invoke(inputs: list[np.ndarray]) -> None:
        for index, values in zip(indices, inputs, strict=True):
            interpreter.set_tensor(index, values)
        interpreter.invoke()

    return invoke, interpreter.get_tensor


def _tflm(job: dict[str, Any]) -> tuple[Invoke, ReadTensor]:
    module = importlib.import_module("tflite_micro.python.tflite_micro.runtime")
    interpreter = module.Interpreter.from_file(
        "model.tflite",
        arena_size=4 * job["tensor_bytes"] + _TFLM_SPARE_BYTES,
        intrepreter_config=module.InterpreterConfig.kPreserveAllTensors,
    )

    def invoke(inputs: list[np.ndarray]) -> None:
        for index, values in enumerate(inputs):
            interpreter.set_input(values, index)
        interpreter.invoke()

    return invoke, lambda index: interpreter.GetTensor(index, 0)["tensor_data"]


def main() -> None:
    job = json.loads(Path("job.json").read_text())
    start = {"litert": _litert, "tflm": _tflm}[job["runtime"]]
    invoke, read_tensor = start(job)
    for number, starts_stream in enumerate(job["starts_stream"]):
        if starts_stream and number:  # neither runtime's reset reaches every kind of state
            invoke, read_tensor = start(job)
        with np.load(f"inputs_{number}.npz") as archive:
            invoke(list(archive.values()))
        tensors: dict[str, Any] = {}
        for index in job["tensors"]:
            with suppress(ValueError):  # LiteRT does not keep the unused results of a WHILE
                tensors[str(index)] = read_tensor(index)
        np.savez(f"tensors_{number}.npz", **tensors)


if __name__ == "__main__":
    try:
        main()
    except Exception as error:  # whatever the other runtime raises is reported as its message
        sys.exit(str(error))
