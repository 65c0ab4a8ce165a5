"""Two generators that the paper draws in parts: a stage's backward pass, and a policy."""

from typing import NamedTuple, TypeVar

from catoptics.categories.affine import Affine
from catoptics.categories.kleisli import Pure
from catoptics.categories.mark import Mark
from catoptics.core.arrows import Arrow
from catoptics.core.finite import Sub, as_product
from catoptics.core.objects import Ob
from catoptics.core.tables import is_constant
from catoptics.core.terms import Sequence
from catoptics.core.wiring import ADD_UNIT
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import Optic
from catoptics.pictures.style import scalar

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


class Payoff(NamedTuple):
    """`(m, r) -> reward(m) + discount * r`."""

    has_reward: bool
    discount: str
    is_uniform: bool
    """Whether the discount does without the residual."""


def payoff_of(arrow: Arrow[C, A, B]) -> Payoff | None:
    """The terms of a stage's backward pass, unless the user has given it a name."""
    if arrow.name != "u + βr":
        return None
    match arrow.content:
        case Affine(_, reward, discount, ends) as affine:
            factor = scalar(discount) if is_constant(discount) else "discount"
            factor += "" if ends is None else " or 0"
            return Payoff(reward is not None, factor, affine.is_uniform)
        case Pure(Arrow() as embedded):
            return payoff_of(embedded)
        case Sequence(_, total) if total.name == "+":
            from catoptics.models.continuous import Discounting

            if isinstance(total.content, Discounting):
                return Payoff(arrow.sense is not None, scalar(total.content.matrix.item(-1)), True)
    return None


def actions_of(optic: Optic[C, X, Xb, Y, Yb], forward: Arrow[D, X, B]) -> Ob[object] | None:
    """The actions, if the optic is a finite policy: one kernel `X -> X @ A` that keeps its input.

    Any such kernel is a copy followed by a choice.
    """
    made, pairs = forward.content, optic.cod.forward
    if not isinstance(made, Sequence) or made.second.content is not ADD_UNIT:
        return None
    picks, product = made.first.content, as_product(pairs)
    if forward.category != Mark or not isinstance(picks, Sparse) or product is None:
        return None
    if product.left != forward.dom or made.first.name != optic.name:
        return None
    positions = pairs.kept[picks.columns] if isinstance(pairs, Sub) else picks.columns
    return product.right if (positions // (product.right.size or 1) == picks.rows).all() else None
