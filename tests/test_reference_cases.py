"""Whole models, and the tensors of TFLite Micro's own kernel tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import cases
from arenite.micro.engines.toolchain import run_tool
from support import need_programs, shared_cases

FOLDER = Path(os.environ.get("ARENITE_CASES", "no such folder"))
MODELS = [
    pytest.param(path, id=f"{path.parent.name}/{path.stem}")
    for folder in ("models", "wild", "converted", "unusual")
    for path in sorted((FOLDER / folder).glob("*.tflite"))
]
SHARDS = 6
STRICT = "-O1 -std=c99 -Wall -Wextra -pedantic -Werror"
SANITISED = f"{STRICT} -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"


def operator_cases(shard):
    found = sorted((shared_cases() / "operators").rglob("*.tflite"))[shard::SHARDS]
    assert found
    return found


@pytest.mark.parametrize("model", MODELS)
def test_model_in_numpy(model):
    cases.replay(model)


@pytest.mark.parametrize("model", MODELS)
def test_model_in_c_with_the_smallest_arena(model, monkeypatch):
    need_programs("cc")
    monkeypatch.setenv("CFLAGS", STRICT)
    cases.replay(model, engine="c", target="cortex-m4", arena_size="min")


@pytest.mark.parametrize("shard", range(SHARDS))
def test_operators_in_numpy(shard):
    for case in operator_cases(shard):
        print(case)
        cases.replay(case)


@pytest.mark.skipif(sys.platform != "linux", reason="preloads GCC's sanitizer library")
@pytest.mark.parametrize("shard", range(SHARDS))
def test_operators_in_c_under_sanitizers(shard):
    need_programs("gcc")
    environment = os.environ | {
        "CC": "gcc",
        "CFLAGS": SANITISED,
        "LD_PRELOAD": run_tool(["gcc", "-print-file-name=libasan.so"]).strip(),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    command = [sys.executable, cases.__file__, "c", *operator_cases(shard)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr[-3000:]


def test_a_batch_of_four_takes_less_than_half_of_what_tflm_does():
    interpreter = cases.replay(shared_cases() / "converted/cnn_batch4_int8.tflite")
    assert interpreter.arena_used_bytes <= 4096
