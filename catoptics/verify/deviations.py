"""Whether some other plan beats a policy whose value is known, among uncountably many.

Everything here is a reward: the caller has negated costs.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import sympy

from catoptics.prover import Verdict
from catoptics.verify.domains import Domain, Obligation, defined, equal
from catoptics.verify.regions import is_linear

_SMOOTH = (sympy.log, sympy.exp, sympy.sin, sympy.cos)

_LARGE = 10**9


def no_better_action(
    merit: Any,
    value: Any,
    chosen: Mapping[Any, Any],
    legal: Sequence[Any],
    states: Domain,
    pairs: Domain,
) -> Verdict:
    """That no legal action's `merit` exceeds `value`: by calculus if it is concave, or directly."""
    action = list(chosen)
    is_smooth = all(
        isinstance(call, _SMOOTH) for call in merit.atoms(sympy.Function) if call.has(*action)
    )
    is_smooth &= not any(part.has(*action) for part in merit.atoms(sympy.Max, sympy.Min))
    if is_smooth and len(action) <= 4 and all(is_linear(fact, *action) for fact in legal):
        bend = -sympy.hessian(merit, action)
        blocks = (
            list(k)
            for size in range(len(action))
            for k in combinations(range(len(action)), size + 1)
        )
        concave = [sympy.Ge(bend[k, k].det("berkowitz"), 0, evaluate=False) for k in blocks]
        summit = [equal(merit.diff(a).xreplace(chosen), 0) for a in action]
        summit.append(sympy.Le(merit.xreplace(chosen), value, evaluate=False))
        if states.shows(summit, 0.5) and pairs.shows([defined(merit), *concave], 0.5):
            return Verdict("proved", "the policy takes the summit of a concave function")
    verdict = pairs.judge(
        [Obligation(sympy.Le(merit, value, evaluate=False), "another action is better")]
    )
    if verdict.refuted and verdict.reason != "another action is better":
        return Verdict("undecided", f"a legal action has no payoff: {verdict.explanation}")
    return verdict


def no_gain_by_waiting(
    value: Any,
    payoff: Any,
    discount: Any,
    state: Sequence[Any],
    action: Sequence[Any],
    pairs: Domain,
) -> Verdict:
    """That no plan gains by putting a loss off for ever, as one that rolls over a debt does.

    Where no action is better, a plan's first n payoffs total at most `V(x) - βⁿ V(xₙ)`. Suppose
    `V >= C · payoff - D` for constants `C >= 0` and D. Then either `βⁿ V(xₙ)` keeps returning to
    near 0 or above, or the discounted payoffs stay below 0 and their total falls without end.
    """
    fades = discount is not None and pairs.shows(discount < 1)
    for best, scale, slack in _guesses(value, payoff, state, action, pairs):
        ordered = (scale, 0), (best, payoff), (value, scale * best - slack)
        steps = (sympy.Ge(*pair, evaluate=False) for pair in ordered)
        if (fades or slack == 0) and all(map(pairs.shows, steps)):
            return Verdict("proved", "the payoffs bound the value from below")
    return Verdict(
        "undecided",
        "no single action is better, but putting a loss off for ever was not ruled out",
    )


def _guesses(
    value: Any, payoff: Any, state: Sequence[Any], action: Sequence[Any], pairs: Domain
) -> Iterator[tuple[Any, Any, Any]]:
    """A ceiling on the payoff, and C and D, which are free of the state and the action."""
    yield payoff, 0, 0
    if len(action) == 1:  # The best payoff is at an edge or at a summit.
        [a], x = action, next((x for x in state if value.has(x)), state[0])
        edges = [fact.lhs - fact.rhs for fact in pairs.mentioning(action) if fact.is_Relational]
        for edge in *edges, a, payoff.diff(a):
            slope = edge.diff(a)
            if slope == 0 or slope.has(a):
                continue
            if (best := payoff.xreplace({a: -edge.xreplace({a: 0}) / slope})).has(x):
                at = dict.fromkeys(state, sympy.S.One)
                scale = (value.diff(x) / best.diff(x)).xreplace(at)
                if not (slack := (scale * best - value).xreplace(at)).has(sympy.nan, sympy.zoo):
                    yield best, scale, slack
    yield payoff, _LARGE, 0
    yield payoff, _LARGE, _LARGE**2
