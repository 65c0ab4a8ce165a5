"""The laws of a closed flow: it is a monoid of optics, indexed by time. Compare by `isclose`.

>>> from catoptics import Arrow, Mark
>>> from catoptics.laws import Examples, check_law, kernels
>>> check_law(no_time_does_nothing, Examples(Mark, kernels, same=Arrow.isclose), tries=1)
'no_time_does_nothing'
"""

from typing import TypeVar

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.objects import Ob
from catoptics.core.scalars import Scalar
from catoptics.laws.cases import Equations, Sample
from catoptics.models.flows import RateFlow, flow, rates
from catoptics.models.outcomes import Outcome
from catoptics.models.stages import stage

X = TypeVar("X")


def _loop(s: Sample[MarkCat], states: Ob[X]) -> RateFlow[X, X]:
    """A discounted flow whose rates and payoffs differ by state. Its first state's jumps end it."""
    move, rank = s.arrow(states, states), states.index

    def jumps(x: X) -> dict[Outcome[X], Scalar]:
        return {Outcome(y, rank(y) - 1, not rank(x)): p * (1 + rank(x)) for y, p in move(x).items()}

    return flow(rates(states, states, jumps), rank, discount_rate=0.25)


def no_time_does_nothing(s: Sample[MarkCat]) -> Equations:
    states = s.ob()
    yield _loop(s, states)(0), stage(Mark.id(states))


def intervals_compose(s: Sample[MarkCat]) -> Equations:
    """The Chapman-Kolmogorov equation, with payoffs."""
    loop = _loop(s, s.ob())
    for first, second in (0.1, 0.25), (3, 0.5):
        yield loop(first) >> loop(second), loop(first + second)
