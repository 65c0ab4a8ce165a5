"""Whether some other plan beats a policy whose value is known, among uncountably many.

None does if no one-shot deviation gains, and no Ponzi scheme does. Everything here is a reward: the
caller has negated costs.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from catoptics.prover import Verdict
from catoptics.verify.domains import Domain, Obligation, defined, equal, mentioning, replaced
from catoptics.verify.subdomains import is_linear

_SMOOTH = (sympy.log, sympy.exp, sympy.sin, sympy.cos)

_LARGE = 10**9


def is_smooth(formula: Expr, variables: Sequence[Symbol]) -> bool:
    calls = formula.atoms(sympy.Function, sympy.Max, sympy.Min)
    return all(isinstance(call, _SMOOTH) for call in calls if call.has(*variables))


def no_better_action(
    q_value: Expr,
    value: Expr,
    chosen: Mapping[Symbol, Expr],
    legal: Sequence[Boolean],
    states: Domain,
    pairs: Domain,
) -> Verdict:
    """That `q_value <= value` for each legal action: by calculus if it is concave, or directly."""
    action = list(chosen)
    is_convex_set = all(is_linear(fact, *action) for fact in legal)
    if is_smooth(q_value, action) and 0 < len(action) <= 4 and is_convex_set:
        # A matrix is positive semidefinite if none of its principal minors is negative.
        curvature, places = -sympy.hessian(q_value, action), range(len(action))
        blocks = (list(k) for size in places for k in combinations(places, size + 1))
        concave = [sympy.Ge(curvature[k, k].det("berkowitz"), 0, evaluate=False) for k in blocks]
        stationary = [equal(replaced(q_value.diff(a), chosen), 0) for a in action]
        stationary.append(sympy.Le(replaced(q_value, chosen), value, evaluate=False))
        if states.shows(stationary, 0.5) and pairs.shows([defined(q_value), *concave], 0.5):
            return Verdict("proved", "the first-order condition of a concave function holds")
    no_gain = sympy.Le(q_value, value, evaluate=False)
    verdict = pairs.judge([Obligation(no_gain, "another action is better")])
    if verdict.undefined:
        return Verdict(
            "undecided", f"a legal action has no q-value{verdict.place}. Rule it out with given="
        )
    return verdict


def no_ponzi_scheme(
    value: Expr,
    reward: Expr,
    discount: Expr | None,
    state: Sequence[Symbol],
    action: Sequence[Symbol],
    pairs: Domain,
) -> Verdict:
    """That no plan gains by putting a loss off for ever, as one that rolls over a debt does.

    Where no action is better, a plan's first n rewards total at most `V(x) - βⁿ V(xₙ)`. Suppose
    `V >= C · reward - D` for constants `C >= 0` and D. Then either `βⁿ V(xₙ)` keeps returning to
    near 0 or above, or the discounted rewards stay below 0 and their total falls without end.
    """
    is_discounted = discount is not None and pairs.shows(sympy.Lt(discount, 1, evaluate=False))
    for ceiling, scale, slack in _guesses(value, reward, state, action, pairs):
        ordered = (scale, 0), (ceiling, reward), (value, scale * ceiling - slack)
        steps = (sympy.Ge(*pair, evaluate=False) for pair in ordered)
        if (is_discounted or slack == 0) and all(map(pairs.shows, steps)):
            return Verdict("proved", "the payoffs bound the value from below")
    return Verdict(
        "undecided",
        "no single action is better, but putting a loss off for ever was not ruled out",
    )


def _guesses(
    value: Expr, reward: Expr, state: Sequence[Symbol], action: Sequence[Symbol], pairs: Domain
) -> Iterator[tuple[Expr, Expr, Expr]]:
    """A ceiling on the reward, and C and D, which are free of the state and the action."""
    yield reward, 0, 0
    if len(action) == 1:
        # The greatest reward is where a constraint binds, or where its derivative is zero.
        [a], x = action, next((x for x in state if value.has(x)), state[0])
        gaps = [
            fact.lhs - fact.rhs for fact in mentioning(pairs.facts, action) if fact.is_Relational
        ]
        for gap in *gaps, a, reward.diff(a):
            slope = gap.diff(a)
            if slope == 0 or slope.has(a):
                continue
            # C and D make `V = C · ceiling - D` hold to first order at the state (1, ..., 1).
            at = dict.fromkeys(state, sympy.S.One)
            try:
                ceiling = reward.xreplace({a: -gap.xreplace({a: sympy.S.Zero}) / slope})
                scale = (value.diff(x) / ceiling.diff(x)).xreplace(at)
                slack = (scale * ceiling - value).xreplace(at)
            except (TypeError, ValueError):  # SymPy compared a number that is not real.
                continue
            if not any(part.has(sympy.nan, sympy.zoo, sympy.I) for part in (ceiling, scale, slack)):
                yield ceiling, scale, slack
    yield reward, _LARGE, 0
    yield reward, _LARGE, _LARGE**2
