"""Coverage-guided fuzzing of the two parsers, with atheris. Anything but Error is a fault.

From tests/: python -m robustness.guided loader|c_array CORPUS_FOLDER [libFuzzer's options]
"""

import sys
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["arenite", "flatbuffers"]):
    from arenite import Error, load
    from arenite.tools.c_array import bytes_of_c_array

from robustness.capped import MEMORY_BYTES, SECONDS
from robustness.seeds import built_models


def as_c_array(data):
    items = ", ".join(f"{byte:#04x}" for byte in data)
    return f'#include "m.h"\n/* a */ const char m[] = {{{items}, -1, 017, 9u}}; // b\n'.encode()


def read_c_array(data):
    bytes_of_c_array(data.decode(errors="replace"))


def main(parser, corpus, *options):
    parse = {"loader": load, "c_array": read_c_array}[parser]
    Path(corpus).mkdir(parents=True, exist_ok=True)
    for name, data in built_models().items():
        Path(corpus, name).write_bytes(data if parse is load else as_c_array(data[:40]))

    def try_one(data):
        with suppress(Error):
            parse(data)

    warnings.simplefilter("error")
    limits = f"-timeout={SECONDS}", f"-rss_limit_mb={MEMORY_BYTES >> 20}"
    atheris.Setup([sys.argv[0], corpus, f"-artifact_prefix={corpus}/", *limits, *options], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
