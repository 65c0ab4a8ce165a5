from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics.examples.selection import (
    bind,
    choice,
    plan,
    pulls_by_handlers,
    pulls_by_selection,
    unit,
)


@pytest.mark.parametrize("rounds", [1, 2, 3])
@pytest.mark.parametrize("arms", [2, 6])
def test_selection_plays_out_every_sequence_and_handlers_pull_once_a_round(rounds, arms):
    # Each round plans the rest once for each arm and once more for the winner.
    judged = (arms + 1) ** rounds - 1
    assert pulls_by_selection(rounds, arms) == rounds * judged >= arms**rounds
    assert pulls_by_handlers(rounds, arms) == rounds


@given(st.permutations(range(9)))
def test_a_plan_is_the_best_sequence(ranks):
    worth = dict(zip(product([1, 2, 3], repeat=2), ranks, strict=True))
    assert worth[plan(2, 3)(worth.get)] == 8


@given(st.permutations(range(6)), st.integers(0, 5))
def test_the_monad_laws(ranks, x):
    def near(n):
        return choice([unit(n), unit((n + 1) % 6)])

    def far(n):
        return choice([unit(n), unit((n + 3) % 6)])

    worth = ranks.__getitem__
    assert bind(unit(x), near)(worth) == near(x)(worth) == bind(near(x), unit)(worth)
    left, right = bind(bind(near(x), far), near), bind(near(x), lambda n: bind(far(n), near))
    assert left(worth) == right(worth)
