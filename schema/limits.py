"""Bounds on a model, far above real use, so that a bad file cannot exhaust time or memory."""

from ..errors import UnsupportedError

FILE_BYTES = 256 << 20
OPERATORS = 20_000  # counting a subgraph once for each place that calls it
TENSORS = 60_000
OPERANDS = 200_000
RANK = 16
NESTING = 16
TENSOR_BYTES = 64 << 20
ARENA_BYTES = 512 << 20
FOLDED_BYTES = 64 << 20  # all the constants that folding may compute for one model
WHILE_TURNS = 100_000  # the default of `max_while_turns`

# A small file can refer to one large thing many times, so these count every use.
CONSTANT_BYTES = 256 << 20
DESCRIPTION_BYTES = 64 << 20  # names, scales and options

# Of one invoke, with one turn of each WHILE.
STEPS = 1_000_000
OPERATIONS = 50_000_000_000


class OverBudget(UnsupportedError):
    """The model as a whole is too large, so there is no point in looking at more of it."""


def check_limit(
    what: str, amount: int, limit: int, error: type[UnsupportedError] = UnsupportedError
) -> None:
    if amount > limit:
        raise error(
            f"{what}: {amount:,} is over the limit of {limit:,}; "
            "the file is damaged, or the model must be made smaller"
        )


class Budget:
    """A limit on a total. Spend before doing the work that it stands for."""

    def __init__(self, what: str, limit: int) -> None:
        self._what, self._limit, self._spent = what, limit, 0

    def spend(self, amount: int) -> None:
        self._spent += amount
        check_limit(self._what, self._spent, self._limit, OverBudget)
