"""Two models side by side, whose rewards add. At one discount, V(x, y) = V₁(x) + V₂(y).

The tensor `s1 @ s2` carries two payoffs back. This carries their sum, which is possible only if
both factors discount it alike. Each factor's kernels stay apart, and K applies them in turn.

>>> from fractions import Fraction
>>> from catoptics import solve
>>> from catoptics.models.finite import from_transitions
>>> job = from_transitions([(0, "work", 0, 1, 2), (0, "rest", 0, 1, 1)], Fraction(1, 2))
>>> best = solve(product(job, job))
>>> best.value((0, 0)), best.policy((0, 0))
(Fraction(8, 1), ('work', 'work'))
"""

import math
from functools import reduce
from operator import rshift
from typing import Any, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.exact import is_zero
from catoptics.categories.mark import Mark
from catoptics.categories.sets import Set
from catoptics.core import limits
from catoptics.core.arrows import Sense, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Sub, restricted
from catoptics.core.scalars import Numbers, Positions, brief, floats, in_common, is_float, numbers
from catoptics.dp.finite.arithmetic import summands
from catoptics.dp.finite.lenses import as_stages
from catoptics.models.pairs import check_model, states_and_actions
from catoptics.models.stages import Model, forward_pass
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.blocks import pays_reals
from catoptics.optics.construction import optic, optics_of
from catoptics.optics.representatives import interchange
from catoptics.optics.slides import normal_form
from catoptics.optics.stages import stages

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")
Y = TypeVar("Y")

_ADVICE = "Give it one discount, and an absorbing state that pays 0 in place of an ending"


class _Undiscounted(NamedTuple):
    """A model whose discount has been moved to the end, past the rewards that it scales."""

    kernels: list[SomeArrow]
    opening: Numbers
    later: list[Numbers | None]
    """The reward before each kernel but the first."""
    discount: Any


def product(
    first: Model[X, A], second: Model[Y, B], *, name: str | None = None
) -> Model[tuple[X, Y], tuple[A, B]]:
    """The model with states `(x, y)` and actions `(a, b)`, in which the two move independently."""
    first, second = _finite(first), _finite(second)
    sense = first._meets(second, "×")
    one, two = _undiscounted(first), _undiscounted(second)
    if not _is_same(one.discount, two.discount):
        raise ModelError(
            f"{first} discounts by {brief(one.discount)} and {second} by {brief(two.discount)}, "
            "so no one value is their sum. Give them one discount"
        )
    arrange, rows = _arranged(first, second)

    # All of the first model runs, and then all of the second. Their opening rewards come at once.
    moved, waiting = first.cod.forward, second.dom.forward
    opening = np.ravel(np.add.outer(*in_common(one.opening, two.opening)))[rows]
    moves = [kernel @ Mark.id(waiting) for kernel in one.kernels]
    moves += [Mark.id(moved) @ kernel for kernel in two.kernels]
    moves[0] = arrange >> moves[0]
    rewards = [
        opening,
        *(_spread(1, reward, len(waiting)) for reward in one.later),
        None,
        *(_spread(len(moved), reward, 1) for reward in two.later),
    ]
    discount = float(one.discount) if is_float(two.discount) else one.discount
    discounts = [1] * (len(moves) - 1) + [discount]
    parts = map(_stage, moves, rewards, discounts, [sense] * len(moves))
    whole: SomeArrow = reduce(rshift, parts).named(name or f"{first} × {second}")
    backup(whole)  # Shows a float beside a symbol while the caller can still see why.
    whole.view(summands).extend([first, second])
    return whole


def _finite(step: SomeArrow) -> SomeArrow:
    check_model(step)
    is_lens = optics_of(step).forward.category == Set and step.dom.forward.size
    finite = step.view(as_stages) if is_lens else step
    if finite is None or not pays_reals(finite):
        raise WiringError(f"product takes finite models with affine backward passes, not {step!r}")
    return finite


def _stage(
    kernel: SomeArrow, reward: Numbers | None, discount: Any, sense: Sense | None
) -> SomeArrow:
    payoff = Affine(I if reward is None else kernel.dom, reward, discount)
    forward = forward_pass(kernel, remembers=reward is not None)
    return optic(forward, Conv.from_affine(payoff, sense), str(kernel))


def _spread(left: int, reward: Numbers | None, right: int) -> Numbers | None:
    """A reward on the middle one of three wires, whose neighbours have these sizes."""
    if reward is None:
        return None
    limits.ELEMENTS.check(left * len(reward) * right, "Listing the rewards of this product")
    return np.tile(np.repeat(reward, right), left)


def _undiscounted(step: SomeArrow) -> _Undiscounted:
    parts = stages(step)
    if any(part.payoff.ends is not None and part.payoff.ends.any() for part in parts):
        raise ModelError(f"{step} can end, and the other model would then run on alone. {_ADVICE}")
    if not all(_is_uniform(part.payoff) for part in parts):
        parts = stages(normal_form(step))  # Discounts that vary out of sight may average out.
    kernels, rewards, so_far = [], [], numbers([1])
    for kernel, payoff in parts:
        if not _is_uniform(payoff):
            raise ModelError(f"{step} can end, or its discount varies. {_ADVICE}")
        kernels.append(kernel)
        rewards.append(
            None if payoff.reward is None else np.multiply(*in_common(payoff.reward, so_far))
        )
        so_far = np.multiply(*in_common(so_far, numbers(np.ravel(payoff.discount)[:1])))
    return _Undiscounted(kernels, parts[0].payoff.rewards, rewards[1:], so_far.item())


def _is_uniform(payoff: Affine) -> bool:
    each = np.ravel(payoff.discount)
    extremes = [each.min(), each.max()] if is_float(each) else set(each.tolist())
    return all(_is_same(each.item(0), discount) for discount in extremes)


def _is_same(one: Any, two: Any) -> bool:
    """In floats, 0.9 * 0.9 must pass for 0.81."""
    if is_float(one) or is_float(two):
        return math.isclose(*floats([one, two]), rel_tol=1e-15)
    return is_zero(one - two)


def _arranged(first: SomeArrow, second: SomeArrow) -> tuple[SomeArrow, Positions]:
    """`((x, y), (a, b)) -> ((x, a), (y, b))` on the legal pairs, and the positions it reaches."""
    one, two = states_and_actions(first), states_and_actions(second)
    whole = (one.left @ two.left) @ (one.right @ two.right)
    left, right = first.dom.forward, second.dom.forward
    limits.ELEMENTS.check(len(left) * len(right), "Listing the legal pairs of this product")
    limits.POSITIONS.check(whole.size or 0, f"Numbering {whole}")
    (x, a), (y, b) = (
        np.divmod(legal.kept if isinstance(legal, Sub) else np.arange(len(legal)), len(pairs.right))
        for legal, pairs in ((left, one), (right, two))
    )
    n_actions = len(one.right) * len(two.right)
    positions = np.add.outer(
        x * len(two.left) * n_actions + a * len(two.right), y * n_actions + b
    ).ravel()
    rows = np.argsort(positions, kind="stable")
    legal = restricted(whole, positions[rows])
    if legal is whole:
        return Mark.wire(whole, left @ right, interchange), rows
    return Mark.generator(legal, left @ right, Sparse(len(rows), rows), "wire"), rows
