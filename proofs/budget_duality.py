"""The best total at any price bounds the best total within a budget.

Let v be no less than K(priced)(v) at every pair, where `priced` pays `reward - λ cost` and λ >= 0,
as the optimal value of `priced` is. Let m be any policy's occupancy of the pairs, from a start α.
If `m · cost <= budget`, then `m · reward <= α · v + λ budget`.

The slack in that claim is the sum of two products, `m · (v - K(priced)(v))` and `λ (budget -
m · cost)`, whose factors are not negative. Here α is what m leaves over: `α = m - adjoint(m)`.
"""

import sympy as sp

import catoptics as co
from catoptics import K, Mark
from catoptics.verify.domains import equal
from proofs._generic import OFF, A, X, beta, kernel, numbers

SCOPE = "3 states, 2 actions, 1 budget"


def bounds_the_total(worth: sp.Expr) -> co.Verdict:
    price, budget = sp.symbols("lambda budget", real=True)
    moves, reward, cost = kernel("f", X @ A, X), numbers("U", X @ A), numbers("c", X @ A)
    priced = co.stage(Mark.id(X @ A), lambda w: -price * cost(w)) >> co.stage(moves, reward, beta)
    v, m = numbers("v", X), numbers("m", X @ A)
    q = K(priced)(v)

    def start(s: int) -> sp.Expr:
        return sum(m((s, b)) for b in A) - beta * sum(m(w) * moves(w)[s] for w in X @ A)

    earned, spent = (sum(m(w) * f(w) for w in X @ A) for f in (reward, cost))
    ceiling = sum(start(s) * v(s) for s in X) + worth * price * budget
    products = sum(m(w) * (v(w[0]) - q(w)) for w in X @ A) + price * (budget - spent)
    return co.prove(equal(ceiling - earned, products))


def verdict() -> co.Verdict:
    return bounds_the_total(sp.S.One)


def near_miss() -> co.Verdict:
    """The budget is worth a thousandth less than its price."""
    return bounds_the_total(1 / OFF)
