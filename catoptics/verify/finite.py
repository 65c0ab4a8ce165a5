"""The verifier's questions, for a model with finitely many states and actions."""

from collections.abc import Iterator
from typing import Any

from sympy.logic.boolalg import Boolean

from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import is_float, symbols
from catoptics.core.tables import Table, places, require_finite, tabulate
from catoptics.models import policies
from catoptics.models.lifting import lifted, over_mark
from catoptics.optics.costates import K
from catoptics.optics.stages import stages
from catoptics.prover import Verdict
from catoptics.verify.conditions import condition
from catoptics.verify.domains import Domain, Obligation, equal
from catoptics.verify.optimality import Optimality, graph_regions
from catoptics.verify.subdomains import Requirement, Segment, SemialgebraicSet, Subdomain, all_of
from catoptics.verify.validity import domain_of, float_in

FOR_CONTINUOUS = "For a continuous model, use is_fixpoint, is_value or is_optimal"


class FiniteQuestion:
    """A loop, the model that it closes if that matters, and a value function if one is claimed."""

    def __init__(self, step: SomeArrow, policy: Any, value: Any, given: object) -> None:
        self._step = step = lifted(step)
        self._loop = step if policy is None else policies.policy(step, policy) >> step
        self._states = states = self._loop.dom.forward
        values = tabulate(states, 0 if value is None else value, "the value")
        if is_float(require_finite(values, "value", places(states))):
            raise float_in("the value")
        self._value = Table(states, values)
        self._domain = domain_of([self._loop], given, symbols(values))

    def fixpoint(self) -> Iterator[Verdict]:
        value, improved = self._value, K(self._loop)(self._value)
        yield self._domain.judge(
            [
                Obligation(
                    equal(improved(x), value(x)), f"the Bellman equation fails in state {x!r}"
                )
                for x in self._states
            ]
        )

    def convergence(self) -> Iterator[Verdict]:
        """A fixpoint is the value if it is 0 on the classes of states that are never left."""
        for part in graph_regions(self._domain, over_mark(self._loop)):
            if recurrent := list(map(self._states.label, part.recurrent(self._loop))):
                failure = "it is a fixpoint, but is not 0 on the endless loop through state {!r}"
                claims = [
                    Obligation(equal(self._value(x), 0), failure.format(x)) for x in recurrent
                ]
                yield self._as_domain(part.region).judge(claims)

    def _as_domain(self, region: Subdomain) -> Domain:
        if isinstance(region, Segment):
            return self._domain.where(region.interval.condition(*region.field.atoms))
        assert isinstance(region, SemialgebraicSet)
        return region.domain

    def optimality(self) -> Iterator[Verdict]:
        for region, requirements in self._requirements():
            yield region.judge(requirements)

    def _requirements(self) -> Iterator[tuple[Subdomain, list[Requirement]]]:
        for part in graph_regions(self._domain, over_mark(self._step), self._loop):
            yield part.region, Optimality(self._step, self._loop, part).requirements

    def condition(self) -> Boolean:
        parts = [(region, all_of(requirements)) for region, requirements in self._requirements()]
        paid = (symbols(stage.payoff.reward) for stage in stages(self._step))
        moved = (s.kernel.symbols | symbols(s.payoff.discount) for s in stages(self._step))
        return condition(parts, self._domain, frozenset().union(*paid).difference(*moved))
