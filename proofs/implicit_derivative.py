"""The implicit derivative is the derivative of the symbolic value.

Let V be the value of a loop, and r′ the derivative of K(loop)(w) in a parameter, taken at a fixed w
and then read at w = V. Then

    dV/dθ is the value of the same loop under the reward r′,

and for any weights m, m · dV/dθ = λ · r′, where λ = m + λ L solves the transposed loop. These are
the two linear solves of `differentiate`.

For θ any one of the probabilities, rewards, chances of the policy and the discount, and so by the
chain rule for any parameter. For every loop on 3 states, and for every model with 2 states and 2
actions under any stochastic policy.
"""

import numpy as np
import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.core.arrows import SomeArrow
from catoptics.verify import where_valid
from catoptics.verify.domains import equal
from proofs._generic import OFF, A, M, X, all_of, beta, kernel, numbers

SCOPE = "3 states; 2 states, 2 actions"

chain = co.stage(kernel("f", X, X), numbers("U", X), beta)
step = co.stage(kernel("f", M @ A, M), numbers("U", M @ A), beta)


def is_derivative(loop: SomeArrow, solver: SomeArrow) -> co.Verdict:
    """`solver` is the loop whose linear system is solved."""
    states, operator = loop.dom.forward, K(solver).operator
    w, m = (np.array([*map(numbers(name, states), states)]) for name in "wm")
    value, image = co.evaluate(loop).values, K(loop).operator(w)
    visits, claims = operator.transposed.resolvent(m), []
    for theta in sorted(loop.symbols, key=str):
        paid = np.array([sp.diff(q, theta).subs(zip(w, value, strict=True)) for q in image])
        slopes = np.array([sp.diff(v, theta) for v in value])
        claims += [*map(equal, slopes, operator.resolvent(paid)), equal(m @ slopes, visits @ paid)]
    return co.prove(claims, where_valid(loop))


def verdict() -> co.Verdict:
    loop = co.policy(step, kernel("pi", M, A)) >> step
    return all_of(is_derivative(chain, chain), is_derivative(loop, loop))


def near_miss() -> co.Verdict:
    """The linear system discounts by a thousandth more than the loop does."""
    return is_derivative(chain, chain.subs({beta: beta / OFF}))
