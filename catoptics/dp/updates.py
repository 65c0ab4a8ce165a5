"""The paper's two update steps. Every algorithm interleaves them, and so may you.

    Value improvement:   (π, V) -> (π, π ; λ ; V)
    Policy improvement:  (π, V) -> (x -> argmax over a of (λ ; V)(x, a), V)

>>> from fractions import Fraction
>>> from catoptics.examples.gridworld import gridworld
>>> step, up = gridworld(discount=Fraction(9, 10)), lambda cell: "U"
>>> corner = lambda cell: int(cell == (0, 0))
>>> improve_value(step, up, corner)((0, 1))
Fraction(9, 10)
>>> improve_policy(step, corner, keep=up)((1, 0))
'L'
"""

from collections.abc import Callable
from typing import TypeVar, cast

from catoptics.core.scalars import Real
from catoptics.core.tables import Payoff
from catoptics.dp.problems import prepared
from catoptics.models import policies
from catoptics.models.policies import Policy, Rule, Step
from catoptics.optics.costates import K

A = TypeVar("A")
C = TypeVar("C")
D = TypeVar("D")
X = TypeVar("X")


def improve_value(
    step: Step[C, D, X, A], policy: Policy[C, X, A], value: Payoff[X]
) -> Callable[[X], Real]:
    """The value of following `policy` for one step, and then having `value`."""
    return K(policies.policy(step, policy) >> step)(cast("Callable[[X], Real]", value))


def improve_policy(
    step: Step[C, D, X, A], value: Payoff[X], keep: Rule[X, A] | None = None
) -> Callable[[X], A]:
    """The policy that is greedy for `value`. Ties go to `keep`, or else to the first action."""
    model = prepared(step)
    q = model.read(K(step)(cast("Callable[[X], Real]", value)), model.step.dom.forward)
    greedy, _ = model.choose(q, None if keep is None else model.read_policy(keep))
    return model.write_policy(greedy)
