"""A contextual bandit: a stall offers each visitor one thing, and sales depend on the weather.

The learner is the one that plays the slot machines, at other types. What it can learn depends on
the interface: whether that shows it the weather.

>>> sales(with_weather, seed=0) > 0.7 > 0.55 > sales(without_weather, seed=0)
True
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from catoptics.effects import (
    Choice,
    Do,
    EnvironmentOps,
    Observe,
    Program,
    Reward,
    environment_handler,
    hide,
    interact,
    learner_handler,
)
from catoptics.learning import BanditLearner

S = TypeVar("S")

GOODS = ("ice cream", "umbrella", "tea")
CHANCE_OF_SALE = {
    "sun": {"ice cream": 0.8, "umbrella": 0.1, "tea": 0.5},
    "rain": {"ice cream": 0.1, "umbrella": 0.8, "tea": 0.5},
}


class Stall(NamedTuple):
    """The weather for the next visitor, and whether the last one bought."""

    weather: str
    sold: bool


def vendor(visitors: int) -> Program[Choice[str] | Reward | EnvironmentOps[Stall, str], int]:
    """The main program. It returns the number of sales."""
    total = 0
    for _ in range(visitors):
        offer = yield from Choice[str]()
        yield from Do(offer)
        stall = yield from Observe[Stall]()
        yield from Reward(stall.sold)
        total += stall.sold
    return total


def with_weather(stall: Stall) -> tuple[str, Sequence[str]]:
    return stall.weather, GOODS


def without_weather(stall: Stall) -> tuple[None, Sequence[str]]:
    return None, GOODS


def sales(
    view: Callable[[Stall], tuple[S, Sequence[str]]], visitors: int = 2000, seed: int | None = None
) -> float:
    """The share of visitors who buy, when the learner sees the stall through `view`."""
    rng = Random(seed)

    def serve(stall: Stall, offer: str) -> Stall:
        sold = rng.random() < CHANCE_OF_SALE[stall.weather][offer]
        return Stall(rng.choice(("sun", "rain")), sold)

    def show(stall: Stall) -> Stall:
        return stall

    learner = hide(learner_handler(BanditLearner[S, str](epsilon=0.05, prior=1), rng))
    market = hide(environment_handler(Stall("sun", sold=False), serve, show))
    return interact(vendor(visitors), learner, view, market, strict=True) / visitors


if __name__ == "__main__":
    print(f"Seeing the weather: {sales(with_weather):.0%}. Blind: {sales(without_weather):.0%}.")
