"""The premises of a risk or a choice, written ρ. Error bounds and Newton's method rest on them.

>>> from catoptics import risk
>>> check_risk(risk.Entropic(2), tries=3)[1:]
['commutes_with_adding', 'has_its_derivative', 'keeps_a_sure_payoff', 'is_an_algebra']
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from catoptics.core.errors import WiringError
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, floats, fractions, is_rational, require_count
from catoptics.laws.cases import seeded
from catoptics.laws.checking import TRIES, LawError
from catoptics.numerics.groups import Groups
from catoptics.numerics.risks import Risk
from catoptics.numerics.sparse import starts_of

Weigh: TypeAlias = Callable[[Numbers, Numbers, Groups], tuple[Numbers, Numbers]]


class Chooser(Protocol):
    """What the laws need of a `ChoiceRule`."""

    is_exact: bool
    is_convex: bool

    def on(self, states: Ob[int], /) -> "Chooser": ...
    def weigh(self, q: Numbers, states: Groups, /) -> tuple[Numbers, Numbers]: ...


class Lotteries(NamedTuple):
    """Some lotteries, and a rise for each payoff."""

    weigh: Weigh
    payoffs: Numbers
    chances: Numbers
    rises: Numbers
    groups: Groups

    def worth(self, moved: Numbers | float = 0) -> Numbers:
        return floats(self.weigh(self.payoffs + moved, self.chances, self.groups)[0])


def _near(one: Numbers, two: Numbers, tol: float = 1e-9) -> bool:
    return np.allclose(one, two, rtol=tol, atol=tol)


def is_monotone(case: Lotteries) -> bool:
    """Raising payoffs lowers no worth."""
    raised = case.worth(case.rises)
    return _near(raised, np.maximum(raised, case.worth()))


def commutes_with_adding(case: Lotteries) -> bool:
    """ρ[r + v] = r + ρ[v]."""
    return all(_near(case.worth(r), case.worth() + r) for r in (0.75, -20, 1000))


def has_its_derivative(case: Lotteries) -> bool:
    """The weights are chances, and are the slopes of the worth wherever it has no kink."""
    _, weights = case.weigh(case.payoffs, case.chances, case.groups)
    weights, step = floats(weights), 1e-7
    above, below = ((case.worth(h * case.rises) - case.worth()) / h for h in (step, -step))
    is_smooth = abs(above - below) < 1e-4
    slopes = case.groups.sum(weights * case.rises)
    is_chance = weights.min() > -1e-12 and _near(case.groups.sum(weights), np.ones(len(slopes)))
    return bool(is_chance) and _near(slopes[is_smooth], above[is_smooth], 1e-3)


def keeps_a_sure_payoff(case: Lotteries) -> bool:
    """ρ[r] = r."""
    return _near(case.worth(3 - case.payoffs), np.full(len(case.groups), 3))


def is_an_algebra(case: Lotteries) -> bool:
    """A lottery of lotteries is worth as much as the lottery of their worths."""
    count = len(case.groups)
    flat, _ = case.weigh(case.payoffs, case.chances / count, Groups(case.groups.starts[[0, -1]]))
    nested, _ = case.weigh(case.worth(), np.full(count, 1 / count), Groups(np.array([0, count])))
    return _near(flat, nested)


def is_convex(case: Lotteries) -> bool:
    """The worth of a mean of payoffs is at most the mean of their worths."""
    mean = (case.worth(case.rises) + case.worth(-case.rises)) / 2
    return _near(mean, np.maximum(mean, case.worth()))


def is_exact(case: Lotteries) -> bool:
    """It takes fractions to fractions, and is linear along a short enough line."""
    payoffs, chances, rises = map(fractions, (case.payoffs, case.chances, case.rises))
    chances = chances / case.groups.spread(case.groups.sum(chances))
    try:
        found = [
            case.weigh(payoffs + rises * Fraction(k, 2**200), chances, case.groups)
            for k in (1, 2, 3)
        ]
    except TypeError:  # NumPy's functions refuse fractions.
        return False
    low, middle, high = (worth for worth, _ in found)
    return all(map(is_rational, found[0])) and bool((low + high == 2 * middle).all())


PREMISES = [is_monotone, commutes_with_adding, has_its_derivative]


def check_risk(risk: Risk, *, tries: int = TRIES) -> list[str]:
    """Check the premises of a risk, and all that it claims. Returns the names of the laws.

    Raises `LawError` with a small counterexample.
    """
    if not isinstance(risk, Risk):
        raise WiringError(f"check_risk takes a Risk, not {risk!r}")
    claims = [is_an_algebra] * risk.is_algebra
    claims += [is_exact] * (risk.is_exact and is_rational(risk.parameters))

    def weigh(payoffs: Numbers, chances: Numbers, groups: Groups) -> tuple[Numbers, Numbers]:
        return (risk if is_rational(payoffs) else risk.map(floats)).weigh(payoffs, chances, groups)

    return _check(risk, weigh, [*PREMISES, keeps_a_sure_payoff, *claims], tries)


def check_choice(rule: Chooser, *, tries: int = TRIES) -> list[str]:
    """The same, for a `ChoiceRule`. Its states are 0, 1, 2 and so on."""
    if not hasattr(rule, "is_convex"):
        raise WiringError(f"check_choice takes a ChoiceRule, not {rule!r}")

    def weigh(q: Numbers, _: Numbers, states: Groups) -> tuple[Numbers, Numbers]:
        return rule.on(Finite("State", range(len(states)))).weigh(q, states)

    claims = [is_convex] * rule.is_convex + [is_exact] * rule.is_exact
    return _check(rule, weigh, PREMISES + claims, tries)


def _check(
    rule: object, weigh: Weigh, laws: Sequence[Callable[[Lotteries], bool]], tries: int
) -> list[str]:
    outcomes = st.tuples(st.integers(-40, 40), st.integers(1, 5), st.integers(0, 9))
    drawn = st.lists(st.lists(outcomes, min_size=1, max_size=4), min_size=1, max_size=3)

    @seeded(4 * require_count(tries, "tries", 1))
    @given(drawn)
    def holds(lotteries: list[list[tuple[int, int, int]]]) -> None:
        groups = Groups(starts_of(np.array(list(map(len, lotteries)))))
        quarters, odds, rises = floats([each for lottery in lotteries for each in lottery]).T
        case = Lotteries(weigh, quarters / 4, odds / groups.spread(groups.sum(odds)), rises, groups)
        for law in laws:
            if not law(case):
                payoffs, chances = (
                    [part.tolist() for part in np.split(x, groups.starts[1:-1])]
                    for x in (case.payoffs, case.chances)
                )
                where = f"{payoffs} with chances {chances}" if isinstance(rule, Risk) else payoffs
                raise LawError(
                    f"{rule!r} breaks the law {law.__name__}, at {where} and with the rises "
                    f"{rises.tolist()}. {law.__doc__}"
                )

    holds()
    return [law.__name__ for law in laws]
