"""The backward pass of every stage: `(m, r) -> reward(m) + discount(m) * r`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import Ob, SomeOb
from catoptics.core.scalars import (
    Numbers,
    Positions,
    Real,
    brief,
    floats,
    in_common,
    is_float,
    is_symbolic,
    substituted,
    symbols,
)
from catoptics.core.tables import Payoff, constant, is_constant, places, require_finite, tabulate
from catoptics.numerics.sparse import Sparse

M = TypeVar("M")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Affine:
    """Coefficients over a finite residual."""

    residual: SomeOb
    reward: Numbers | None = None
    """`None` if there is none."""
    discount: Any = 1
    """One number, or an array."""
    ends: Positions | None = None
    """Where the discount is zero because the process ends, whatever `discount` is."""

    @staticmethod
    def of(residual: Ob[M], reward: Payoff[M] | None, discount: Payoff[M]) -> "Affine":
        """Read a user's coefficients, and check them."""
        rewards = None if reward is None else tabulate(residual, reward, "the reward")
        if is_constant(discount):
            return Affine(residual, rewards, constant(discount, "the discount")).checked()
        return Affine(residual, rewards, tabulate(residual, discount, "the discount")).checked()

    def checked(self) -> "Affine":
        place = places(self.residual)
        if self.reward is not None:
            require_finite(self.reward, "reward", place)
        check_discount(self.discount, place)
        if self.symbols and (is_float(self.reward) or is_float(self.discount)):
            self.map(floats)  # Raises, naming the symbol.
        return self

    @property
    def symbols(self) -> frozenset[Any]:
        return symbols(self.reward) | symbols(self.discount)

    @property
    def rewards(self) -> Numbers:
        return np.zeros(len(self.residual), object) if self.reward is None else self.reward

    @property
    def is_uniform(self) -> bool:
        """Whether one number is the discount everywhere."""
        return self.ends is None and not isinstance(self.discount, np.ndarray)

    @property
    def discounts(self) -> Numbers:
        given = np.asarray(self.discount, dtype=float if is_float(self.discount) else object)
        each = np.array(np.broadcast_to(given, len(self.residual)))
        if self.ends is not None:
            each[self.ends] = 0
        return each

    @property
    def endings(self) -> Positions | None:
        """A zero among several discounts is an ending too. One discount of 0 is only myopia."""
        if not isinstance(self.discount, np.ndarray):
            return self.ends
        ends: Positions = self.discounts == 0
        return ends if ends.any() else None

    def map(self, convert: Callable[[Numbers], Numbers]) -> "Affine":
        """The same coefficients in another arithmetic."""
        reward = None if self.reward is None else convert(self.reward)
        if isinstance(self.discount, np.ndarray):
            return replace(self, reward=reward, discount=convert(self.discount))
        return replace(
            self, reward=reward, discount=convert(np.array([self.discount], object)).item()
        )

    def subs(self, bindings: Mapping[Any, Any]) -> "Affine":
        return self.map(lambda values: substituted(values, bindings)).checked()

    def at(self, residual: SomeOb, positions: Positions) -> "Affine":
        """The coefficients at some positions, which `residual` now stands for."""
        parts = self.reward, self.discount, self.ends
        return Affine(residual, *(x[positions] if isinstance(x, np.ndarray) else x for x in parts))

    def __call__(self, element: tuple[object, Any]) -> Any:
        m, future = self.residual.index(element[0]), element[1]
        one = self.at(self.residual, np.array([m]))
        discount = 0 if one.ends is not None and one.ends[0] else np.asarray(one.discount).item()
        return (0 if one.reward is None else one.reward.item()) + discount * future

    def matrix(self) -> Sparse:
        """In homogeneous coordinates: each element's rows are `[1, reward]` and `[0, discount]`."""
        rewards, discounts = in_common(self.rewards, self.discounts)
        weights = np.column_stack([np.ones_like(rewards), rewards, discounts]).ravel()
        size = len(self.residual)
        return Sparse.of_rows(2, np.tile([2, 1], size), np.tile([0, 1, 1], size), weights)


def check_discount(
    discount: Real | Numbers, place: Callable[[int], str] = str, most: int = 2
) -> None:
    """Refuse a discount, or an array of them, that is known to leave `[0, most]`."""
    if not isinstance(discount, np.ndarray) and may_lie_within(discount, most):
        return
    each = np.asarray(discount).reshape(-1)
    if is_float(each):
        is_valid = (each >= 0) & (each <= most)
    else:
        is_valid = np.array([may_lie_within(x, most) for x in each.tolist()])
    if not is_valid.all():
        k = int(is_valid.argmin())
        where = f" at {place(k)}" if isinstance(discount, np.ndarray) else ""
        raise ModelError(f"the discount {brief(each[k])}{where} is outside [0, {most}]")


def may_lie_within(value: Any, most: int) -> bool:
    """Whether a number is in `[0, most]`, or an expression is not known to be outside."""
    if is_symbolic(value):
        return not (value.is_negative or (most - value).is_negative)
    return bool(0 <= value <= most)


def payoff_and_sense(reward: T, cost: T | None) -> tuple[T | None, Sense | None]:
    """Whichever of `reward=` and `cost=` was given. A reward of plain 0 is none."""
    has_reward = reward is not None and not (type(reward) is int and reward == 0)
    if has_reward and cost is not None:
        raise WiringError("give a reward or a cost, not both")
    if cost is not None:
        return cost, Sense.COST
    return (reward, Sense.REWARD) if has_reward else (None, None)
