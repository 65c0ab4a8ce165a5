"""The intervals of a closed flow compose: `loop(s) >> loop(t)` equals `loop(s + t)`, as optics.

The interval is given in closed form. It is the flow's own, since at time 0 its K moves a value at
the rate `G v`, which is read from the library's step. For all payoffs and times.
"""

from collections.abc import Callable

import sympy as sp

import catoptics as co
from catoptics.verify import is_equal
from proofs._generic import all_of, is_true, numbers
from proofs._two_states import LUMPS, PAY, X, interval, lasting

SCOPE = "2 states, rates of 1 and 2, a discount rate of 1"

u, w, u2, w2 = sp.symbols("u w u2 w2", positive=True)
RATES, rho = (1, 2), 1


def loop(memory: sp.Expr, worth: sp.Expr) -> co.Stage[int, int]:
    return lasting(*interval(RATES, rho, memory, worth), worth)


def paid_by_its_start(memory: sp.Expr, worth: sp.Expr) -> co.Stage[int, int]:
    chances, payoffs = interval(RATES, rho, memory, worth)
    means = list(payoffs * sp.ones(2, 1))
    return co.stage(co.Mark.from_matrix(X, X, chances.tolist()), means, worth)


def has_the_generator() -> co.Verdict:
    jumps = co.rates(X, X, lambda x: {co.Outcome(1 - x, LUMPS[x]): RATES[x]})
    flow, v = co.flow(jumps, PAY, rho), numbers("v", X)
    ticked, moved = co.K(flow.step)(v), co.K(loop(u, w))(v)

    def gap(x: int) -> sp.Expr:
        later = sp.S(moved(x))
        slope = (-sum(RATES) * later.diff(u) - rho * later.diff(w)).subs({u: 1, w: 1})
        return sp.cancel(slope - flow.paces[x] * (ticked(x) - v(x)))

    return is_true(all(gap(x) == 0 for x in X), "that the slope at time 0 is G v")


def composes(run: Callable[[sp.Expr, sp.Expr], co.Stage[int, int]]) -> co.Verdict:
    return is_equal(
        run(u, w) >> run(u2, w2), run(u * u2, w * w2), given=[x < 1 for x in (u, w, u2, w2)]
    )


def verdict() -> co.Verdict:
    return all_of(has_the_generator(), composes(loop))


def near_miss() -> co.Verdict:
    """The payoff is averaged over where the interval ends. K is the same, but not the optic."""
    return composes(paid_by_its_start)
