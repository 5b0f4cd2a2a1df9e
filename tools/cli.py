"""The `arenite` command."""

from pathlib import Path

import click

from ..schema import load
from .generate import generate_c


@click.group()
def main() -> None:
    """Run .tflite models as a microcontroller does, and compile them to C."""


@main.command()
@click.argument("model", type=Path)
@click.option("-o", "--output", type=Path, required=True)
@click.option("--name", default="model")
@click.option("--target", default="portable")
@click.option("--arena-size")
def generate(model: Path, output: Path, name: str, target: str, arena_size: str | None) -> None:
    """Write NAME.h and NAME.c."""
    generate_c(load(model), output, name, target=target, arena_size=arena_size)
