"""The Bellman operator on a family of values: K at sample states, the choice, and a projection.

A policy is held as the parameters of the value that it is greedy for.
"""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar, cast

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, Real, floats
from catoptics.models.sampling import Sampler
from catoptics.semantics.fitted.families import Family
from catoptics.semantics.fitted.lookahead import Lookahead, best
from catoptics.semantics.interface import Semantics

A = TypeVar("A")
X = TypeVar("X")
Y = TypeVar("Y")


class Member(NamedTuple):
    parameters: Numbers
    values: Numbers
    """At the sample states, or after K at their pairs."""


class Fitted(Semantics[Member, Numbers], Generic[X, A]):
    def __init__(
        self, sampler: Sampler[X, A], family: Family[X], states: Numbers, start: Numbers
    ) -> None:
        self.step, self.sampler, self.family = sampler.step, sampler, family
        self.states, self.sample = states, sampler.at(states)
        for points in states, self.sample.results:
            family.finite_at(start, points)
        self._here, self._ahead = family.on(states), family.on(self.sample.results)
        self._project = family.projection(states)

    @property
    def operator(self) -> Callable[[Member], Member]:
        return lambda v: Member(v.parameters, self.sample.backup(self._ahead(v.parameters)))

    def choose(self, q: Member, keep: Numbers | None) -> tuple[Numbers, Member]:
        if not np.isfinite(q.values).all():
            raise ConvergenceError(
                "fitted iteration diverges: its values are no longer finite, at the parameters "
                f"{q.parameters.tolist()}. Try a richer family or wider samples"
            )
        targets = best(self.sample, q.values, self.step.sign)[0]
        parameters = self._project(targets, q.parameters)
        return q.parameters, Member(parameters, self._here(parameters))

    def read(self, given: object, dom: Ob[Y]) -> Member:
        """A value is given by its parameters."""
        return Member(floats(given), self._here(floats(given)))

    def write(self, value: Member, dom: Ob[Y]) -> Arrow[EucCat, Y, Real]:
        return cast("Arrow[EucCat, Y, Real]", self.family.member(value.parameters))  # Y is X.

    def write_policy(self, policy: Numbers) -> Arrow[EucCat, X, A]:
        return self.lookahead(policy).policy

    def lookahead(self, parameters: Numbers) -> Lookahead[X, A]:
        return Lookahead(self.sampler, partial(self.family.finite_at, parameters))
