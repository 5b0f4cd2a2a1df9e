"""One library with the code of every family, and what its header says of the model."""

import hashlib
import json
import re
from pathlib import Path

import pytest

from arenite import generate_c
from arenite.errors import UsageError
from arenite.kernels.backends import BOARDS
from arenite.micro.engines.toolchain import run_tool
from support import STRICT, need_board, need_programs

BUILDS = {target: board.compiler for target, board in BOARDS.items()} | {"portable": "cc"}


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, "ARENA"),
        ({"memory": "fast=256,slow=4K", "external_io": True, "feed_rows": True}, "FAST"),
        ({"slide": 2}, "ARENA"),
    ],
)
def test_each_compiler_sees_exactly_the_code_and_sizes_of_its_family(arenite, options, size):
    generate_c("digits.tflite", "lib", "digits", project="arduino", **options)
    for target, compiler in BUILDS.items():
        need_board(target) if target in BOARDS else need_programs("cc")
        family = "cortex-m4" if target in ("cortex-m7", "cortex-m33") else target
        generate_c("digits.tflite", target, "digits", target=family, **options)
        seen = []
        for folder in ("lib/src", target):
            sizes = f"sizes DIGITS_{size}_BYTES DIGITS_STATE_BYTES"
            Path("unit.c").write_text(f'#include "{folder}/digits.c"\n{sizes}\n')
            seen.append(run_tool([*compiler.split(), "-Wundef", "-E", "-P", "unit.c"]).split())
        assert seen[0] == seen[1], target


def test_a_stated_target_gets_only_its_own_code(arenite):
    generate_c("digits.tflite", "any", project="zephyr")
    generate_c("digits.tflite", "python", project="zephyr", target="portable")
    arenite("generate digits.tflite --project zephyr --name model --target portable -o command")
    arenite("generate digits.tflite --project zephyr --name model --chip stm32l4r5 -o chip")
    headers = Path().glob("*/src/model.h")
    assert [path.parts[0] for path in headers if "MODEL_FOR_" in path.read_text()] == ["any"]


def test_a_family_that_misses_the_budget_is_left_out(arenite):
    least = {
        target: json.loads(arenite(f"inspect digits.tflite --target {target} --json").stdout)[
            "smallest_total_bytes"
        ]
        for target in ("portable", "cortex-m55")
    }
    result = arenite(
        f"generate digits.tflite --project esp-idf -o lib --arena-size {least['portable']}"
    )
    header, is_left_out = (
        Path("lib/src/digits.h").read_text(),
        least["cortex-m55"] > least["portable"],
    )
    assert ("cortex-m55 is left out" in result.stderr) == is_left_out
    assert ("DIGITS_FOR_CORTEX_M55" in header) != is_left_out
    assert max(map(int, re.findall(r"ARENA_BYTES (\d+)", header))) <= least["portable"]


def test_the_header_has_the_hash_and_any_labels_unharmed(arenite):
    need_programs("cc")
    labels = ['a"b', "back\\", "??/", "*/ x", "%s", "ünï", "猫7", "#", "it's", "nine"]
    Path("odd.txt").write_text("\n".join(labels), encoding="utf-8")
    arenite("generate digits.tflite --labels odd.txt -o .")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "digits.h"\nconst char *const labels[] = DIGITS_LABELS;\n'
        "int main(void) { for (int i = 0; i < DIGITS_LABEL_COUNT; i++) puts(labels[i]);"
        "puts(DIGITS_SHA256); }"
    )
    run_tool(["cc", *STRICT, "main.c"])
    sha256 = hashlib.sha256(Path("digits.tflite").read_bytes()).hexdigest()
    assert run_tool(["./a.out"]).splitlines() == [*labels, sha256]
    generate_c("digits.tflite", "listed", "digits", labels=labels)
    assert Path("listed/digits.h").read_text() == Path("digits.h").read_text()
    with pytest.raises(UsageError, match="10 classes, not 2"):
        generate_c("digits.tflite", "short", labels=["no", "yes"])
