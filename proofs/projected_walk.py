"""On the random walk with grouped features, TD and regression have different exact fixpoints.

The features tell {1, 2, 3} from {4, 5}, and episodes begin in state 3, so the states are met in the
proportions 1, 2, 3, 2, 1. At any discount β in (0, 1], the weights that `lstd` gives make the
expected TD update zero, and are

    (β / 2, 2 − 4β / 3) / (12 − 14β + 3β²).

That is (1/2, 2/3) at β = 1 and (15/61, 80/183) at β = 9/10. With λ = 1 and no discount they are
(7/18, 13/18), which is the regression of the true values x / 6 on the features.
"""

import sympy as sp

import catoptics as co
from catoptics.examples.walk import grouped, walk
from catoptics.learning import lstd
from catoptics.verify.domains import equal
from proofs._generic import beta

SCOPE = "all discounts"

VISITS = {1: 1, 2: 2, 3: 3, 4: 2, 5: 1}


def holds(trace_decay: int) -> co.Verdict:
    found = lstd(walk(beta), features=grouped, start=3, trace_decay=trace_decay)
    regression = lstd(walk(), features=grouped, start=3, trace_decay=1)
    backed_up, scale = co.K(walk(beta))(found.value), 12 - 14 * beta + 3 * beta**2
    claims = []
    for k, (formula, at_one, at_nine_tenths, regressed) in enumerate(
        [(beta / 2, "1/2", "15/61", "7/18"), (2 - 4 * beta / 3, "2/3", "80/183", "13/18")]
    ):
        group, weight = [x for x in VISITS if grouped(x)[k]], sp.S.One * found.weights[k]
        update = sum(VISITS[x] * (backed_up(x) - found.value(x)) for x in group)
        residual = sum(VISITS[x] * (sp.Rational(x, 6) - regression.value(x)) for x in group)
        claims += [
            equal(update, 0),
            equal(weight, formula / scale),
            equal(weight.subs(beta, 1), sp.Rational(at_one)),
            equal(weight.subs(beta, sp.Rational(9, 10)), sp.Rational(at_nine_tenths)),
            equal(residual, 0),
            equal(regression.weights[k], sp.Rational(regressed)),
        ]
    return co.prove(claims, [beta <= 1])


def verdict() -> co.Verdict:
    return holds(trace_decay=0)


def near_miss() -> co.Verdict:
    """Regression on returns is taken for the TD fixpoint."""
    return holds(trace_decay=1)
