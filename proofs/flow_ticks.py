"""A flow's step has the flow's HJB equation as its Bellman equation.

    K(step)(v)(x, a) - v(x) = G_a v(x) / pace(x, a)

The pace is positive, so `max_a G_a v = 0` just when `v` is the greatest of its q-values.
"""

import sympy as sp

import catoptics as co
from proofs._generic import OFF, A, X, agree, all_of, numbers

SCOPE = "3 states, 2 actions"

rho = sp.Symbol("rho", positive=True)
rate = dict(zip(X @ A @ X, sp.symbols("q:18", positive=True), strict=True))
lump, pay, v = numbers("j", X @ A @ X), numbers("r", X @ A), numbers("v", X)


def has_the_residual(discount_rate: sp.Expr) -> co.Verdict:
    """The jumps to state 0 end the process."""
    jumps = co.rates(
        X @ A, X, lambda w: {co.Outcome(y, lump((w, y)), not y): rate[w, y] for y in X}
    )
    flow = co.flow(jumps, pay, rho)
    q, paces = co.K(flow.step)(v), dict(zip(X @ A, flow.paces.tolist(), strict=True))

    def generated(w: tuple[int, int]) -> sp.Expr:
        moves = (rate[w, y] * (lump((w, y)) + v(y) * int(y > 0) - v(w[0])) for y in X)
        return pay(w) + sum(moves) - discount_rate * v(w[0])

    residuals = agree(lambda w: (q(w) - v(w[0])) * paces[w], generated, X @ A)
    return all_of(residuals, co.prove([pace > 0 for pace in paces.values()]))


def verdict() -> co.Verdict:
    return has_the_residual(rho)


def near_miss() -> co.Verdict:
    """The discount rate is a thousandth more."""
    return has_the_residual(rho * OFF)
