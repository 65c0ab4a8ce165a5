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

from typing import TypeVar

import numpy as np

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core import limits
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.display import infix
from catoptics.core.errors import ModelError
from catoptics.core.finite import Sub, restricted
from catoptics.core.scalars import Real, brief
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import check_model, states_and_actions
from catoptics.models.stages import Model, forward_pass
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.boundaries import require_mean
from catoptics.optics.construction import optic
from catoptics.optics.representatives import interchange
from catoptics.optics.slides import normal_form
from catoptics.optics.stages import stages
from catoptics.optics.sums import ADD, SHARE, discount_of, is_same

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")
Y = TypeVar("Y")

_ADVICE = "Give it one discount, and an absorbing state that pays 0 in place of an ending"


def product(
    first: Model[X, A], second: Model[Y, B], *, name: str | None = None
) -> Model[tuple[X, Y], tuple[A, B]]:
    """The model with states `(x, y)` and actions `(a, b)`, in which the two move independently."""
    (one, ours), (two, theirs) = _discounted(first), _discounted(second)
    one._meets(two, "×")
    if not is_same(ours, theirs):
        raise ModelError(
            f"{first} discounts by {brief(ours)} and {second} by {brief(theirs)}, "
            "so no one value is their sum. Give them one discount"
        )
    adding = optic(forward_pass(_arranged(one, two), False), ADD, "+")
    both: SomeArrow = one @ two
    sharing = optic(forward_pass(Mark.id(both.cod.forward), False), SHARE, "share")
    whole: SomeArrow = (adding >> both >> sharing).named(name or infix(first, "×", second))
    backup(whole)  # Shows a float beside a symbol while the caller can still see why.
    return whole


def _discounted(step: Model[X, A]) -> tuple[Model[X, A], Real]:
    """The model in a form that shows its one discount, and that discount."""
    check_model(step)
    require_mean(step := over_mark(step), "A product, whose values are sums,")
    if any(move.payoff.ends is not None and move.payoff.ends.any() for move in stages(step)):
        raise ModelError(f"{step} can end, and the other model would then run on alone. {_ADVICE}")
    if discount_of(stages(step)) is None:
        step = normal_form(step)  # Discounts that vary out of sight may average out.
    if (discount := discount_of(stages(step))) is None:
        raise ModelError(f"{step} can end, or its discount varies. {_ADVICE}")
    return step, discount


def _arranged(
    first: Model[X, A], second: Model[Y, B]
) -> Arrow[MarkCat, tuple[tuple[X, Y], tuple[A, B]], tuple[tuple[X, A], tuple[Y, B]]]:
    """`((x, y), (a, b)) -> ((x, a), (y, b))` on the legal pairs."""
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
        return Mark.wire(whole, left @ right, interchange)
    return Mark.generator(legal, left @ right, Sparse(len(rows), rows), "wire")
