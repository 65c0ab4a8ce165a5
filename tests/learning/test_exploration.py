import math
from collections import Counter
from random import Random

import pytest

from catoptics import learning as rl


def row_of(*values, picks=(), step=1):
    table = rl.QTable(0, Random(0))
    table.step, row = step, table.row("x", range(len(values)))
    row.q.update(enumerate(values))
    row.picks.update(enumerate(picks))
    return row


CASES = [
    (rl.EpsilonGreedy(0.4), row_of(1, 3, 2, 3), [0.1, 0.4, 0.1, 0.4]),
    (rl.EpsilonGreedy(0.4, ties="first"), row_of(1, 3, 2, 3), [0.1, 0.7, 0.1, 0.1]),
    (rl.EpsilonGreedy(0), row_of(3, 3, 0, 3), [1 / 3, 1 / 3, 0, 1 / 3]),
    (rl.EpsilonGreedy(rl.Power(1)), row_of(0, 1, step=5), [0.1, 0.9]),
    (rl.EpsilonGreedy(0.4), row_of(7), [1]),
    (rl.Softmax(2), row_of(0, 2 * math.log(3)), [0.25, 0.75]),
    (rl.Softmax(1e-3), row_of(1e6, -1e6, 1e6), [0.5, 0, 0.5]),
    (rl.Softmax(rl.Linear(1, 0, over=3)), row_of(1, 2, step=9), [0, 1]),
    (rl.UCB(), row_of(9, 0, 0, picks=[4, 0, 0]), [0, 0.5, 0.5]),
    # With 10 visits, the bonuses are sqrt(2 log 10 / 8) = 0.759 and sqrt(2 log 10 / 2) = 1.517.
    (rl.UCB(), row_of(0.75, 0, picks=[8, 2]), [0, 1]),
    (rl.UCB(), row_of(0.77, 0, picks=[8, 2]), [1, 0]),
]


@pytest.mark.parametrize(("exploration", "row", "chances"), CASES)
def test_actions_are_picked_with_the_stated_chances(exploration, row, chances):
    assert exploration.chances(row) == pytest.approx(chances)
    counts = Counter(exploration.pick(row) for _ in range(3000))
    assert [counts[action] / 3000 for action in row.actions] == pytest.approx(chances, abs=0.03)


def test_ucb_moves_on_although_no_update_has_come():
    learner = rl.MonteCarlo(discount=1, exploration=rl.UCB())
    table, tried = learner.initial(Random(0)), []
    for _ in range(6):
        table, action = learner.choice(table, "x", range(6))
        table = learner.reward(table, 0, "x", range(6))
        tried.append(action)
    assert sorted(tried) == list(range(6))


def test_schedules_start_at_count_one():
    counts = 1, 2, 3, 100
    assert list(map(rl.Power(1, scale=6, offset=0), counts)) == pytest.approx([6, 3, 2, 0.06])
    assert list(map(rl.Linear(1, 0.2, over=2), counts)) == pytest.approx([1, 0.6, 0.2, 0.2])
    assert list(map(rl.Exponential(8, 0.5, floor=1), counts)) == [8, 4, 2, 1]
