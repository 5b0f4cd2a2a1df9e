"""Replays reference cases. As a script it takes an engine and cases, for a sanitised process."""

import json
import sys
from pathlib import Path

import numpy as np

from arenite import Interpreter
from support import assert_same, run_steps


def replay(case, **settings):
    """Every step in order, and again after a reset."""
    with np.load(case.with_suffix(".npz")) as saved:
        inputs, expected = (
            [saved[f"{kind}_{i}"] for i in range(sum(name.startswith(kind) for name in saved))]
            for kind in ("input", "output")
        )
    index = case.with_name("index.json")
    entries = json.loads(index.read_text()) if index.exists() else []
    tolerances = next((e.get("tolerance") for e in entries if e["case"] == case.stem), None)
    interpreter = Interpreter.from_file(case, **settings)
    steps = [[values[step] for values in inputs] for step in range(len(expected[0]))]
    for _ in range(2):
        for step, outputs in enumerate(run_steps(interpreter, steps, len(expected))):
            for position, actual in enumerate(outputs):
                wanted = expected[position][step]
                if tolerances:
                    np.testing.assert_allclose(actual * 1.0, wanted, 0, tolerances[position])
                else:
                    assert_same(actual, wanted)
        interpreter.reset()
    return interpreter


if __name__ == "__main__":
    for path in sys.argv[2:]:
        print(path, flush=True)
        replay(Path(path), engine=sys.argv[1])
