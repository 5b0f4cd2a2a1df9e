"""The names of a classifier's classes, and which class each sample should have."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import UsageError
from ...schema import Tensor
from ..text import counted, read_text, type_and_shape
from .fitting import real_values
from .samples import Sample, load_arrays


def class_scores(stored: np.ndarray, output: Tensor) -> np.ndarray:
    """One real score for each class. A lone value is the probability of the second of two."""
    scores = real_values(stored, output).reshape(-1).astype(np.float64)
    return np.array([1 - scores[0], scores[0]]) if scores.size == 1 else scores


def read_labels(path: Path | None, output: Tensor) -> list[str]:
    """Without a file, the classes go by their numbers."""
    count = 2 if output.size == 1 else output.size
    if path is None:
        return [str(number) for number in range(count)]
    labels = _lines(path)
    numbered = [re.fullmatch(rf"{n}[\s:,;]+(.+)", label) for n, label in enumerate(labels)]
    if all(numbered):
        labels = [match[1] for match in numbered if match]
    if len(labels) != count:
        raise UsageError(
            f"{path} has {counted(len(labels), 'label')}, but the output "
            f"{type_and_shape(output)} has {count} classes; give one name on each line"
        )
    return labels


def read_truth(path: Path, labels: Sequence[str], sample_count: int) -> list[int]:
    if path.suffix.lower() == ".npy":
        values = next(iter(load_arrays(path).values()))
        if values.shape == (sample_count, len(labels)):  # one-hot
            values = values.argmax(axis=1)
        entries = [str(value).removesuffix(".0") for value in values.reshape(-1).tolist()]
    else:
        entries = _lines(path)
    numbers = _class_numbers(labels)
    if len(entries) == sample_count + 1 and entries[0].casefold() not in numbers:
        del entries[0]  # a header
    if len(entries) != sample_count:
        raise UsageError(
            f"{path} has {counted(len(entries), 'answer')} for {counted(sample_count, 'sample')}"
        )
    for position, entry in enumerate(entries, 1):
        if entry.casefold() not in numbers:
            raise UsageError(
                f"{path}: answer {position} is {entry[:40]!r}, which is neither a name "
                f"from --labels nor a class from 0 to {len(labels) - 1}"
            )
    return [numbers[entry.casefold()] for entry in entries]


def truth_from_folders(samples: Sequence[Sample], labels: Sequence[str]) -> list[int] | None:
    """None unless every sample lies in a sub-folder that is named after a class."""
    numbers = _class_numbers(labels)
    folders = [sample.folder.casefold() for sample in samples]
    return [numbers[name] for name in folders] if numbers.keys() >= set(folders) else None


def _class_numbers(labels: Sequence[str]) -> dict[str, int]:
    by_number = {str(number): number for number in range(len(labels))}
    return by_number | {label.casefold(): number for number, label in enumerate(labels)}


def _lines(path: Path) -> list[str]:
    return [text for line in read_text(path).splitlines() if (text := line.strip().strip('"'))]
