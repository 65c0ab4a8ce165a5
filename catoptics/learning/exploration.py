"""How a learner picks among the actions that it has estimates for.

>>> from random import Random
>>> from catoptics.learning import QTable
>>> row = QTable(prior=0, random=Random()).row("here", ["left", "right"])
>>> row.q["left"] = 1
>>> EpsilonGreedy(0.5).chances(row)
[0.75, 0.25]
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from catoptics.learning.errors import LearningError
from catoptics.learning.schedules import Rate, Schedule
from catoptics.learning.table import Row

A = TypeVar("A")

_EPSILON = Rate("epsilon", 1)
_TEMPERATURE = Rate("the temperature")
_BONUS = Rate("the bonus")


class Exploration(ABC):
    """A stochastic policy, given a row of estimates."""

    @abstractmethod
    def chances(self, row: Row[A]) -> Sequence[float]:
        """The probability of each legal action."""

    def pick(self, row: Row[A]) -> A:
        """One action, drawn with those chances."""
        return row.table.random.choices(row.actions, checked_chances(self, row))[0]


def checked_chances(exploration: Exploration, row: Row[A]) -> Sequence[float]:
    chances = exploration.chances(row)
    if len(chances) != len(row.actions) or not (min(chances) >= 0 and abs(sum(chances) - 1) < 1e-6):
        raise LearningError(
            f"{type(exploration).__name__}.chances gave {chances} for the actions {row.actions}. "
            "It must give each a probability, and they must sum to 1"
        )
    return chances


@dataclass(frozen=True)
class EpsilonGreedy(Exploration):
    """Any legal action with chance `epsilon`, and otherwise a best one."""

    epsilon: Schedule = 0.1
    ties: Literal["random", "first"] = "random"

    def __post_init__(self) -> None:
        _EPSILON.first(self.epsilon)
        if self.ties not in ("random", "first"):
            raise LearningError(f"ties must be 'random' or 'first', not {self.ties!r}")

    def chances(self, row: Row[A]) -> list[float]:
        epsilon, values = _EPSILON.at(self.epsilon, row.table.step), row.values()
        greedy = _among_best(values)
        if self.ties == "first":
            first = values.index(max(values))
            greedy = [k == first for k in range(len(values))]
        return [epsilon / len(values) + (1 - epsilon) * chance for chance in greedy]

    def pick(self, row: Row[A]) -> A:
        actions, draw, epsilon = row.actions, row.table.random.random, self.epsilon
        if draw() < (_EPSILON.at(epsilon, row.table.step) if callable(epsilon) else epsilon):
            return actions[int(draw() * len(actions))]
        values = row.values()
        best = max(values)
        found, tied = values.index(best), values.count(best)
        if tied > 1 and self.ties == "random":
            for _ in range(int(draw() * tied)):
                found = values.index(best, found + 1)
        return actions[found]


@dataclass(frozen=True)
class Softmax(Exploration):
    """Chances in proportion to `exp(q / temperature)`. At temperature 0 it is greedy."""

    temperature: Schedule = 1.0

    def __post_init__(self) -> None:
        _TEMPERATURE.first(self.temperature)

    def chances(self, row: Row[A]) -> list[float]:
        temperature, values = _TEMPERATURE.at(self.temperature, row.table.step), row.values()
        return softmax(values, temperature) if temperature else _among_best(values)


def softmax(values: Sequence[float], temperature: float = 1) -> list[float]:
    best = max(values)
    weights = [math.exp((value - best) / temperature) for value in values]
    total = sum(weights)
    return [weight / total for weight in weights]


@dataclass(frozen=True)
class UCB(Exploration):
    """Each action once, then the largest `q + bonus * sqrt(log(visits to the state) / picks)`."""

    bonus: Schedule = 2**0.5

    def __post_init__(self) -> None:
        _BONUS.first(self.bonus)

    def chances(self, row: Row[A]) -> list[float]:
        picks = [row.picks[action] for action in row.actions]
        if 0 in picks:
            return _among_best([count == 0 for count in picks])
        width = _BONUS.at(self.bonus, row.table.step) * math.sqrt(math.log(sum(row.picks.values())))
        estimates = zip(row.values(), picks, strict=True)
        return _among_best([value + width / math.sqrt(count) for value, count in estimates])


def _among_best(values: Sequence[float]) -> list[float]:
    best = max(values)
    share = 1 / values.count(best)
    return [share if value == best else 0.0 for value in values]
