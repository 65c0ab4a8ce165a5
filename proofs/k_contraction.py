"""K contracts by the discount.

    ‖K(step)(v) - K(step)(w)‖ <= β ‖v - w‖,   and a policy does not stretch

So K of a loop contracts by β too, as their composite. The norm is the largest absolute value.

For all probabilities, rewards and values, with 3 states and 2 actions, any stochastic policy and
any discount in (0, 1).
"""

from typing import Any

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.core.arrows import SomeArrow
from catoptics.verify import where_valid
from proofs._generic import OFF, A, X, all_of, beta, kernel, numbers

SCOPE = "3 states, 2 actions"

step = co.stage(kernel("f", X @ A, X), numbers("U", X @ A), beta)


def stretches_at_most(f: SomeArrow, rate: Any) -> co.Verdict:
    cod, norm = f.cod.forward, sp.Symbol("norm", nonnegative=True)
    v, gap = numbers("v", cod), numbers("d", cod)
    one, two = K(f)(v), K(f)(lambda y: v(y) + gap(y))
    given = [*where_valid(f), *(side * gap(y) <= norm for y in cod for side in (1, -1))]
    moves = (two(element) - one(element) for element in f.dom.forward)
    return co.prove([side * move <= rate * norm for move in moves for side in (1, -1)], given)


def verdict() -> co.Verdict:
    policy = co.policy(step, kernel("pi", X, A))
    return all_of(stretches_at_most(step, beta), stretches_at_most(policy, 1))


def near_miss() -> co.Verdict:
    """K contracts by a thousandth more than the discount."""
    return stretches_at_most(step, beta / OFF)
