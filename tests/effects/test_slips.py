"""A slip in putting handlers together gets an error that names it."""

from random import Random

import numpy as np
import pytest
import sympy

import catoptics.effects as fx
from catoptics import CatopticsError
from catoptics.learning import BanditLearner

LEARNER = fx.learner_handler(BanditLearner())
HIDDEN, WORLD = fx.hide(LEARNER), fx.hide(fx.environment_handler(0, max, abs))


def one_round(reward=1):
    yield from fx.Do((yield from fx.Choice()))
    yield from fx.Reward(reward)


def view(observation):
    return None, [0]


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: fx.Choice.answer(3), "a function of the operation, not 3"),
        (lambda: fx.Choice.after(fx.Observe(), view), "the operation and the answer"),
        (lambda: fx.Choice.clause(lambda: 0), "a clause for Choice must be"),
        (lambda: fx.run(fx.Choice.clause(lambda op: 3)(one_round())), "gave 3, not a program"),
        (lambda: HIDDEN | LEARNER, "needs a Handler"),
        (lambda: fx.hide(BanditLearner()), "hide needs a StateHandler"),
        (lambda: fx.learner_handler(BanditLearner(), [1]), "a seed is a whole number"),
        (lambda: fx.interact(one_round(), LEARNER, view, WORLD), "hide makes a Handler"),
        (lambda: fx.interact(one_round(), HIDDEN, abs, WORLD), "the view gave 0"),
        (lambda: fx.interact(one_round(sympy.Symbol("r")), HIDDEN, view, WORLD), "r, not a finite"),
    ],
)
def test_a_slip_names_its_cause(slip, cause):
    with pytest.raises(CatopticsError, match=cause):
        slip()


def test_a_seed_may_be_one_of_numpys_integers():
    memory = fx.learner_handler(BanditLearner(), np.int64(3)).initial()
    assert memory.random.random() == Random(3).random()
