"""Every variant, and every branch of its C, on its own board and against the oracles."""

import pytest

from arenite.kernels.backends import TARGETS
from arenite.kernels.backends.generic.custom import UsersOwn
from arenite.kernels.backends.variant import choose_variant
from arenite.micro.emit import emit_c
from arenite.tools.examples import ExampleModel, every_variant, examples_for, in_models
from support import STRICT
from variants import BOARDS_RUN, check_examples, own_target, untaken_branches


@pytest.mark.parametrize("variant", [each for each in every_variant() if each is not UsersOwn])
def test_a_variant_runs_its_examples_and_is_the_cheapest_for_one(variant):
    assert "examples" in vars(variant) and own_target(variant) in BOARDS_RUN
    choices = set()
    for example in variant.examples:
        program = ExampleModel([example]).program(own_target(variant))
        own = [each for each in program.variants.values() if type(each) is variant]
        assert own, example
        choices.add(type(choose_variant(own[0].step, own[0].target)))
    assert variant in choices


def test_the_examples_take_every_branch():
    with untaken_branches() as untaken:
        for target in ("portable", *BOARDS_RUN):
            for group in in_models(examples_for(target), most=20):
                emit_c(ExampleModel(group).program(target), "model")
    assert not untaken, "\n".join(sorted(untaken))


@pytest.mark.parametrize("target", BOARDS_RUN)
def test_examples_on_the_board(target):
    engine = check_examples(examples_for(target), target, flags=STRICT)
    _, static_ram_bytes = engine.footprint
    assert static_ram_bytes == 0  # as it would not be with newlib's errno


@pytest.mark.parametrize("target", ["portable", "cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_examples_in_plain_c_on_the_host(target, monkeypatch):
    monkeypatch.setenv("CFLAGS", " ".join([*STRICT, "-O1"]))
    examples = examples_for(target, with_generic=not TARGETS[target].board)
    check_examples(examples, target, on_board=False)
