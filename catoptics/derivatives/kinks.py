"""Where a smooth model has no derivative: things that tie at the solution, and part beside it.

The linearised equation has one solution. That is the derivative just if every piece of the Bellman
operator that is active at the solution agrees with it.
"""

import numpy as np

from catoptics.core.scalars import Numbers, Real
from catoptics.derivatives.families import Reading
from catoptics.derivatives.implicit import Implicit, Primes
from catoptics.dp.choices import Logit
from catoptics.dp.solution import Solution
from catoptics.numerics import graphs
from catoptics.numerics.risks import AtRisk
from catoptics.risk import Entropic
from catoptics.semantics.tables.choice import rows_of
from catoptics.semantics.tables.tables import Tables

_PROBES = 3


def require_derivatives(at: Implicit) -> None:
    model, family, partials = at.model, at.family, at.partials  # These refuse a kink in the model.
    is_smooth = all(
        f.matrix.is_linear or (isinstance(f.matrix, AtRisk) and type(f.matrix.risk) is Entropic)
        for f in at.backup.layers
    )
    is_untied = at.is_tied.sum() == len(model.states) or type(model.choice) is Logit
    if is_smooth and is_untied and not at.loop.is_endless.any():
        return
    for k in range(len(family.at)):
        dv, dq = at.forward(primes := Primes(*(each.slopes[k] for each in partials)))
        errors = Primes(*(each.errors[k] for each in partials))
        if not family.is_exact:
            errors = errors._replace(q=errors.q + at.backup.rounding * abs(dq))
        slack = 4 * at.forward(errors)[1]
        if not is_smooth:
            family.partial(k, _along(at, dv, dq, slack))
        why = None if is_untied else _parting(at, dq, errors)
        if why := why or _endless(at, dq, primes.values, slack):
            raise family.refusal(k, why)


def _along(at: Implicit, dv: Numbers, dq: Numbers, slack: Numbers) -> Reading:
    """By how much the q-values miss their tangent, as the values move with the parameter."""

    def change(other: Tables, shift: Real) -> Numbers:
        return np.asarray(at.change(other, at.rest + shift * dv) - shift * dq)

    def fault(row: int) -> str:
        return f"the model has outcomes that tie and part at {at.name(row)}"

    return Reading(change, at.noise, fault, np.where(at.is_tied, slack, np.inf))


def _parting(at: Implicit, dq: Numbers, errors: Primes) -> str | None:
    model, best = at.model, at.best
    if not model.choice.is_pure:
        at.response(dq)  # It refuses a kink.
        return None
    taken, random = model.states.spread(rows_of(at.policy)), np.random.default_rng(0)
    slack = errors.q + errors.q[taken]
    # Later errors count only as far as they differ between the futures of the two actions.
    for _ in range(0 if at.family.is_exact else _PROBES):
        _, moved = at.forward(errors._replace(q=errors.q * random.normal(size=len(dq))))
        slack = slack + abs(moved - moved[taken])
    for row in np.flatnonzero(at.is_tied & (abs(dq - dq[taken]) > 4 * slack)).tolist():
        state, action = model.pairs.legal.label(row)
        # Near discount 1, the solution tells ties apart far more finely than its bound does.
        if not isinstance(best, Solution) or not model.is_standard or action in best.actions(state):
            return (
                f"in state {state!r}, the actions {model.pairs.action_at(taken[row])!r} and "
                f"{action!r} tie, and their values move apart. "
                "With choice=Logit(scale) the values are smooth"
            )
    return None


def _endless(at: Implicit, dq: Numbers, bonus: Numbers, slack: Numbers) -> str | None:
    """At discount 1, going round for ever is worth 0, and must be worth that nearby too."""
    states = at.model.states
    if at.backup.discounts[1] < 1:
        return None
    is_idle = at.is_tied & ~at.tangent.is_leaky & states.spread(abs(at.value) <= at.doubt)
    labels, _ = graphs.end_components(at.tangent.moves, states.owners, is_idle)
    dv = states.sum(at.chances * dq) + bonus
    if not (is_paid := (labels >= 0) & (abs(dv) > states.sum(at.chances * slack))).any():
        return None
    return (
        "at discount 1, nothing is better than to stay for ever on a loop through "
        f"{at.model.pairs.state(int(is_paid.argmax()))}, and beside these parameters that changes"
    )
