"""The selection monad `S(X) = (X -> R) -> X`, and why it is no model of learning.

A selection is told what every outcome is worth, and picks one. To choose among the arms of a
bandit it must pull them all, and to choose for several rounds it must play out every sequence.
A learner behind handlers pulls one arm a round.

>>> [(pulls_by_selection(rounds), pulls_by_handlers(rounds)) for rounds in (1, 2, 3)]
[(6, 1), (96, 2), (1026, 3)]
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import TypeAlias, TypeVar

from catoptics.effects import hide, interact, learner_handler
from catoptics.examples.bandit import gambler, slot_machines
from catoptics.learning import BanditLearner

X = TypeVar("X")
Y = TypeVar("Y")

Selection: TypeAlias = Callable[[Callable[[X], float]], X]


def unit(x: X) -> Selection[X]:
    return lambda worth: x


def bind(first: Selection[X], then: Callable[[X], Selection[Y]]) -> Selection[Y]:
    """Judge each `x` by the `y` that would be selected after it."""
    return lambda worth: then(first(lambda x: worth(then(x)(worth))))(worth)


def choice(options: Sequence[Selection[X]]) -> Selection[X]:
    """Run every option, and keep the best result."""
    return lambda worth: max((option(worth) for option in options), key=worth)


def plan(rounds: int, arms: int, so_far: tuple[int, ...] = ()) -> Selection[tuple[int, ...]]:
    """Choose a machine for each round."""
    if len(so_far) >= rounds:
        return unit(so_far)
    machines = choice([unit(machine) for machine in range(1, arms + 1)])
    return bind(machines, lambda machine: plan(rounds, arms, (*so_far, machine)))


class Luck:
    """The randomness of the machines, drawn once for each pull."""

    def __init__(self) -> None:
        self.pulls = 0
        self._random = Random(0).random

    def __call__(self) -> float:
        self.pulls += 1
        return self._random()


def pulls_by_selection(rounds: int, arms: int = 6) -> int:
    luck = Luck()
    plan(rounds, arms)(lambda machines: sum(machine + 10 * luck() for machine in machines))
    return luck.pulls


def pulls_by_handlers(rounds: int, arms: int = 6) -> int:
    def view(gain: float) -> tuple[None, Sequence[int]]:
        return None, range(1, arms + 1)

    luck = Luck()
    learner = hide(learner_handler(BanditLearner[None, int]()))
    interact(gambler(rounds), learner, view, slot_machines(arms, luck))
    return luck.pulls


if __name__ == "__main__":
    for n in range(1, 6):
        print(
            f"{n} rounds: selection pulls {pulls_by_selection(n)}, handlers {pulls_by_handlers(n)}"
        )
