"""TFLite Micro's own example models, on its own photographs and recordings."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from arenite import Interpreter, generate_c
from arenite.micro.engines.firmware import Workbench
from support import need_board, need_module, shared_cases

WORDS = ["silence", "unknown", "yes", "no"]
WINDOW, HOP, FRAMES = 480, 320, 49
FIRMWARE = r"""
#include <string.h>
#include "board.h"
#include "front.h"
#include "words.h"

static union {
  uint64_t alignment;
  uint8_t front[FRONT_ARENA_BYTES], words[WORDS_ARENA_BYTES];
} arena;
static uint64_t state[FRONT_STATE_BYTES / 8 + 1];
static int16_t sound[16000];
static int8_t features[WORDS_INPUT0_COUNT];

int main(void) {
  board_read("sound", sound, sizeof sound);
  front_reset(state);
  for (int frame = 0; frame < WORDS_INPUT0_COUNT / FRONT_OUTPUT0_COUNT; frame++) {
    memcpy(front_input0(&arena), sound + 320 * frame, FRONT_INPUT0_BYTES);
    if (front_invoke(&arena, state)) return 1;
    memcpy(features + frame * FRONT_OUTPUT0_COUNT, front_output0(&arena), FRONT_OUTPUT0_BYTES);
  }
  memcpy(words_input0(&arena), features, sizeof features);
  if (words_invoke(&arena, NULL)) return 1;
  board_write("scores", words_output0(&arena), WORDS_OUTPUT0_BYTES);
  return 0;
}
"""


@pytest.fixture(autouse=True)
def cases(workspace):
    for name in ("person_detect", "audio_preprocessor_int8", "micro_speech"):
        shutil.copy(shared_cases() / f"models/{name}.tflite", ".")
    for sample in (shared_cases() / "samples").iterdir():
        shutil.copy(sample, ".")


def sound_of(word):
    return need_module("soundfile").read(f"{word}_1000ms.wav", dtype="int16")[0]


def scores_in_python(runtime, word):
    front = runtime.from_file("audio_preprocessor_int8.tflite")
    words = runtime.from_file("micro_speech.tflite")
    sound, features = sound_of(word), []
    for start in range(0, FRAMES * HOP, HOP):
        front.set_input(sound[None, start : start + WINDOW], 0)
        front.invoke()
        features.append(front.get_output(0))
    words.set_input(np.reshape(features, (1, -1)), 0)
    words.invoke()
    return words.get_output(0)[0].tolist()


@pytest.mark.parametrize(("image", "scores"), [("person", [-113, 113]), ("no_person", [57, -57])])
def test_person_detection(arenite, image, scores):
    need_module("PIL")
    assert str(scores) in arenite(f"run person_detect.tflite {image}.bmp --raw").stdout


@pytest.mark.parametrize("word", ["yes", "no"])
def test_speech_on_the_command_line(arenite, word):
    need_module("soundfile")
    Path("words.txt").write_text("\n".join(WORDS))
    arenite(f"run audio_preprocessor_int8.tflite {word}_1000ms.wav --hop {HOP} --raw -o frames.npz")
    result = arenite("run micro_speech.tflite frames.npz --labels words.txt")
    assert result.stdout.startswith(f"frames.npz: {word} 0.")
    assert "front end" in arenite(f"run micro_speech.tflite {word}_1000ms.wav", status=2).stderr


@pytest.mark.parametrize("word", ["yes", "no"])
def test_speech_in_python_is_as_in_the_wheel(word):
    scores = scores_in_python(Interpreter, word)
    assert WORDS[np.argmax(scores)] == word
    wheel = need_module("tflite_micro.python.tflite_micro.runtime")
    assert scores == scores_in_python(wheel.Interpreter, word)


def test_speech_as_one_firmware_over_one_arena():
    need_board("cortex-m4")
    generate_c("audio_preprocessor_int8.tflite", ".", "front", target="cortex-m4")
    generate_c("micro_speech.tflite", ".", "words", target="cortex-m4")
    Path("main.c").write_text(FIRMWARE)
    bench = Workbench("cortex-m4", Path.cwd())
    bench.link("main.elf", "main.c", "front.c", "words.c")
    for word in ("yes", "no"):
        sound_of(word).tofile("sound")
        bench.run("main.elf")
        scores = np.fromfile("scores", np.int8).tolist()
        assert WORDS[np.argmax(scores)] == word
        assert scores == scores_in_python(Interpreter, word)
