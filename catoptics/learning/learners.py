"""The learners. They differ in what a state is worth, and in how many samples a target composes.

>>> from random import Random
>>> learner = QLearning[str, str](discount=0.5, step_size=1, prior=4)
>>> table, action = learner.choice(learner.initial(Random(0)), "here", ["go"])
>>> learner.estimates(learner.reward(table, 1, "there", ["go"]), "here", ["go"])
[3.0]
"""

import math
from dataclasses import dataclass
from operator import mul

from catoptics.core.scalars import require_count
from catoptics.learning.errors import LearningError
from catoptics.learning.exploration import EpsilonGreedy, checked_chances
from catoptics.learning.schedules import Power
from catoptics.learning.table import Row
from catoptics.learning.tabular import A, S, TabularLearner


class QLearning(TabularLearner[S, A]):
    """A state is worth its best action."""

    def future(self, row: Row[A]) -> float:
        return max(row.values())

    def keeps_trace(self, row: Row[A], action: A) -> bool:
        """Watkins's rule: what follows an exploring action says nothing of the greedy policy."""
        return row.q[action] == max(row.values())


class Sarsa(TabularLearner[S, A]):
    """A state is worth the action that will be taken there."""

    def future(self, row: Row[A]) -> float:
        action = self.exploration.pick(row)
        row.table.promised = row, action
        return row.q[action]


class ExpectedSarsa(TabularLearner[S, A]):
    """A state is worth its actions, weighted by their chances."""

    def future(self, row: Row[A]) -> float:
        return sum(map(mul, checked_chances(self.exploration, row), row.values()), 0.0)


@dataclass(frozen=True, kw_only=True, repr=False)
class NStepSarsa(Sarsa[S, A]):
    """SARSA on the composite of `n` samples."""

    n: int

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count(self.n, "n", 1, LearningError)

    @property
    def lookahead(self) -> float:
        return self.n


class MonteCarlo(ExpectedSarsa[S, A]):
    """Composes a whole episode, for every visit. It bootstraps only where one is cut short."""

    @property
    def lookahead(self) -> float:
        return math.inf


class BanditLearner(TabularLearner[S, A]):
    """The paper's learner: ε-greedy on the average immediate reward, with ties to the first action.

    The prior counts as one observation, and an estimate changes only at its reward (erratum 28).
    """

    def __init__(self, epsilon: float = 0.05, prior: float = 10.0) -> None:
        explore, average = EpsilonGreedy(epsilon, ties="first"), Power(1, offset=1)
        super().__init__(discount=0, exploration=explore, step_size=average, prior=prior)

    def future(self, row: Row[A]) -> float:
        return 0
