"""Bounds on a model, far above real use, so that a bad file cannot exhaust time or memory."""

from ..errors import UnsupportedError

FILE_BYTES = 512 << 20
OPERATORS = 50_000  # counting a subgraph once for each place that calls it
TENSORS = 200_000
RANK = 16
NESTING = 16
TENSOR_BYTES = 256 << 20
ARENA_BYTES = 512 << 20
FOLDED_BYTES = 64 << 20  # all the constants that folding may compute for one model
WHILE_TURNS = 100_000  # the default of `max_while_turns`


def check_limit(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise UnsupportedError(
            f"{what}: {amount:,} is over the limit of {limit:,}; "
            "the file is damaged, or the model must be made smaller"
        )
