"""Two stages side by side, whose rewards add. At one discount, V(x, y) = V₁(x) + V₂(y).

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

from typing import Literal, TypeVar, overload

from catoptics.categories.mark import Mark
from catoptics.core.arrows import SomeArrow
from catoptics.core.display import infix
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Real, brief
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import is_model, regrouped, states_and_actions
from catoptics.models.stages import Model, Stage, forward_pass
from catoptics.optics.backup import backup
from catoptics.optics.boundaries import require_mean
from catoptics.optics.construction import optic
from catoptics.optics.slides import normal_form
from catoptics.optics.stages import stages
from catoptics.optics.sums import ADD, SHARE, discount_of, is_same

A = TypeVar("A")
B = TypeVar("B")
U = TypeVar("U")
V = TypeVar("V")
X = TypeVar("X")
Y = TypeVar("Y")

_ADVICE = "Give it one discount, and an absorbing state that pays 0 in place of an ending"


@overload
def product(
    first: Model[X, A], second: Model[Y, B], *, name: str | None = None
) -> Model[tuple[X, Y], tuple[A, B]]: ...
@overload
def product(
    first: Stage[tuple[X, A], U],
    second: Stage[tuple[Y, B], V],
    *,
    actions: Literal[True],
    name: str | None = None,
) -> Stage[tuple[tuple[X, Y], tuple[A, B]], tuple[U, V]]: ...
@overload
def product(
    first: Stage[X, U],
    second: Stage[Y, V],
    *,
    actions: Literal[False] = ...,
    name: str | None = None,
) -> Stage[tuple[X, Y], tuple[U, V]]: ...
def product(
    first: SomeArrow, second: SomeArrow, *, actions: bool | None = None, name: str | None = None
) -> object:
    """Two stages `X -> U` and `Y -> V` as one, `X @ Y -> U @ V`. They move independently.

    With `actions=True`, each takes a state and an action, and the product takes the states `(x, y)`
    and the actions `(a, b)`. That is the default if both are whole models.
    """
    (one, ours), (two, theirs) = _discounted(first), _discounted(second)
    one._meets(two, "×")
    if not is_same(ours, theirs):
        raise ModelError(
            f"{first} discounts by {brief(ours)} and {second} by {brief(theirs)}, "
            "so no one value is their sum. Give them one discount"
        )
    both: SomeArrow = one @ two
    arrange = Mark.id(both.dom.forward)
    if actions or (actions is None and is_model(one) and is_model(two)):
        for part in one, two:
            states_and_actions(part)  # Refuses a stage that takes no action.
        arrange = regrouped(one.dom.forward, two.dom.forward)
    adding = optic(forward_pass(arrange, False), ADD, "+")
    sharing = optic(forward_pass(Mark.id(both.cod.forward), False), SHARE, "share")
    whole: SomeArrow = (adding >> both >> sharing).named(name or infix(first, "×", second))
    backup(whole)  # Shows a float beside a symbol while the caller can still see why.
    return whole


def _discounted(step: Stage[X, Y]) -> tuple[Stage[X, Y], Real]:
    """The stage in a form that shows its one discount, and that discount."""
    require_mean(step := over_mark(step), "A product, whose values are sums,")
    if any(move.payoff.ends is not None and move.payoff.ends.any() for move in stages(step)):
        raise ModelError(f"{step} can end, and the other model would then run on alone. {_ADVICE}")
    if discount_of(stages(step)) is None:
        step = normal_form(step)  # Discounts that vary out of sight may average out.
    if (discount := discount_of(stages(step))) is None:
        raise ModelError(f"{step} can end, or its discount varies. {_ADVICE}")
    return step, discount
