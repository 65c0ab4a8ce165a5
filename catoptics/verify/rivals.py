"""Whether some other plan beats a policy whose value is known, among uncountably many.

Everything here is a reward: the caller has negated costs.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import sympy

from catoptics.prover import Verdict
from catoptics.verify.domains import Claim, Domain, defined, equal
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
        if states.prove(summit, 10).proved and pairs.prove([defined(merit), *concave], 10).proved:
            return Verdict("proved", "the policy takes the summit of a concave function")
    verdict = pairs.judge(
        [Claim(sympy.Le(merit, value, evaluate=False), "another action is better")]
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
    for scale, slack in _constants(value, payoff, state, action, pairs):
        bounded = sympy.Ge(value, scale * payoff - slack, evaluate=False)
        if (fades or slack == 0) and pairs.shows([sympy.Ge(scale, 0, evaluate=False), bounded]):
            return Verdict("proved", "the payoffs bound the value from below")
    return Verdict(
        "undecided",
        "no action is better for one step, but a plan that puts a loss off for ever may be",
    )


def _constants(
    value: Any, payoff: Any, state: Sequence[Any], action: Sequence[Any], pairs: Domain
) -> Iterator[tuple[Any, Any]]:
    """Guesses at C and D. Each is free of the state and the action, and is then put to proof."""
    yield 0, 0
    if len(action) == 1:  # Compare with the best payoff, which is at an edge or at a summit.
        [a], x = action, next((x for x in state if value.has(x)), state[0])
        edges = [f.lhs - f.rhs for f in pairs.mentioning(action) if f.is_Relational]
        for edge in *edges, payoff.diff(a):
            if (line := edge.as_poly(a)) is not None and line.degree() == 1:
                best = payoff.xreplace({a: -line.nth(0) / line.nth(1)})
                for point in 1, 0:
                    at = dict.fromkeys(state, sympy.Integer(point))
                    scale = (value.diff(x) / best.diff(x)).xreplace(at)
                    yield scale, (scale * best - value).xreplace(at)
    yield _LARGE, 0
    yield _LARGE, _LARGE**2
