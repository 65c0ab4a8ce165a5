"""Two optics side by side, whose payoffs add: `adding >> (one @ two) >> sharing`.

The future is handed to the first alone, which is sound if both discount it alike. Then K needs no
tensor of payoffs, and applies each factor's kernels in turn.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.exact import is_zero
from catoptics.categories.mark import Mark
from catoptics.core import limits, terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.finite import I
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Real, floats, in_common, is_float, numbers
from catoptics.optics.representatives import Representative

A = TypeVar("A")
B = TypeVar("B")
O = TypeVar("O")

ADD = Conv.wire(I @ (R @ R), R @ R, lambda w: w[1]) >> Conv.add
"""The backward pass that adds two payoffs."""

SHARE = Conv.from_matrix(I @ R, R @ R, [[1, 0, 0, 0], [0, 0, 1, 0]], "(r, 0)")
"""The backward pass `r -> (r, 0)`."""


class Move(NamedTuple):
    """A kernel, with a reward and a discount that depend on its input."""

    kernel: SomeArrow
    payoff: Affine


def summands(optic: Arrow[O, A, B]) -> tuple[SomeArrow, SomeArrow] | None:
    """The two optics that this one is the sum of, if it is built as one."""
    match [step.content for step in terms.steps(optic)]:
        case [Representative() as first, terms.Tensor(one, two), Representative() as last]:
            passes: list[tuple[SomeArrow, SomeArrow]] = [
                (first.backward, ADD),
                (last.backward, SHARE),
            ]
            if all(f.category == Conv and Conv.is_built_alike(f, g) for f, g in passes):
                return one, two
    return None


def discount_of(moves: list[Move]) -> Real | None:
    """The one number by which these moves discount the future, if there is one."""
    so_far = numbers([1])
    for _, payoff in moves:
        each = np.ravel(payoff.discount)
        extremes = [each.min(), each.max()] if is_float(each) else set(each.tolist())
        can_end = payoff.ends is not None and payoff.ends.any()
        if can_end or not all(is_same(each.item(0), discount) for discount in extremes):
            return None
        so_far = np.multiply(*in_common(so_far, numbers(each[:1])))
    found: Real = so_far.item()
    return found


def is_same(one: Real, two: Real) -> bool:
    """In floats, 0.9 * 0.9 must pass for 0.81."""
    if is_float(one) or is_float(two):
        return math.isclose(*floats([one, two]), rel_tol=1e-15)
    return is_zero(one - two)


def in_turn(one: list[Move], two: list[Move]) -> list[Move] | None:
    """All of the first and then all of the second, with the discount moved to the end.

    Their opening rewards come at once. It is `None` unless they discount alike.
    """
    ours, theirs = discount_of(one), discount_of(two)
    if ours is None or theirs is None or not is_same(ours, theirs):
        return None
    moved, waiting = one[-1].kernel.cod, two[0].kernel.dom
    kernels: list[SomeArrow] = [kernel @ Mark.id(waiting) for kernel, _ in one]
    kernels += [Mark.id(moved) @ kernel for kernel, _ in two]
    rewards = [
        np.ravel(np.add.outer(*in_common(one[0].payoff.rewards, two[0].payoff.rewards))),
        *(_spread(1, reward, len(waiting)) for reward in _later_rewards(one)),
        None,
        *(_spread(len(moved), reward, 1) for reward in _later_rewards(two)),
    ]
    discounts = [1] * (len(kernels) - 1) + [float(ours) if is_float(theirs) else ours]
    payoffs = map(Affine, (kernel.dom for kernel in kernels), rewards, discounts)
    return list(map(Move, kernels, payoffs))


def _later_rewards(moves: list[Move]) -> list[Numbers | None]:
    """The reward before each kernel but the first, times the discounts before it."""
    return [
        None if paid is None else np.multiply(*in_common(paid, numbers([discount_of(moves[:k])])))
        for k, paid in enumerate(move.payoff.reward for move in moves)
        if k
    ]


def _spread(left: int, reward: Numbers | None, right: int) -> Numbers | None:
    """A reward on the middle one of three wires, whose neighbours have these sizes."""
    if reward is None:
        return None
    limits.ELEMENTS.check(left * len(reward) * right, "Listing the rewards of this product")
    return np.tile(np.repeat(reward, right), left)
