"""The verifier's questions, for a finite model with a piecewise linear risk, or for a game.

Each step must discount. The Bellman equation then has one solution, and on each branch of K that
solution and the advantages are rational functions.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from catoptics.core.errors import UndecidedError
from catoptics.core.scalars import Numbers
from catoptics.dp.branches import Branch, trace_of
from catoptics.models.pairs import Pairs
from catoptics.numerics.groups import Groups
from catoptics.optics.backup import backup
from catoptics.optics.boundaries import risky_kernels
from catoptics.prover import Verdict
from catoptics.prover.expressions import NONPOSITIVE, ZERO, Signs
from catoptics.prover.semialgebraic import both, negation
from catoptics.semantics.tables.choice import BEST, ChoiceRule
from catoptics.verify.domains import Domain
from catoptics.verify.finite import FiniteQuestion
from catoptics.verify.subdomains import Requirement, Subdomain, regions_of


def on_branches(
    domain: Domain, trace: Branch, run: Callable[[], Numbers], signs: Signs, failures: Sequence[str]
) -> Iterator[tuple[Subdomain, list[Requirement]]]:
    """The branches that make up a domain, on each of which `run` must give these signs."""
    pending = list(regions_of(domain, trace))
    while pending:
        values = trace.branch((region := pending.pop()).sample, run)
        branch = both(*trace.noted)
        pending += region.where(negation(branch))
        for part in region.where(branch):
            claims = (part.has_sign(value, signs) for value in values)
            yield part, list(map(Requirement, claims, failures))


class RobustQuestion(FiniteQuestion):
    choice: ChoiceRule = BEST

    @cached_property
    def _trace(self) -> Branch:
        for kernel in risky_kernels(self._loop):
            if not kernel.risk.is_exact:
                raise UndecidedError(f"{kernel.risk} is not piecewise linear, so it has no exact K")
        return trace_of(backup(self._step), [*self._domain.symbols, *self._value.array])

    def fixpoint(self) -> Iterator[Verdict]:
        def residuals() -> Numbers:
            values = self._trace.traced(self._value.array)
            return np.asarray(self._trace.operator(backup(self._loop))(values) - values)

        failures = [f"the Bellman equation fails in state {x!r}" for x in self._states]
        for region, requirements in on_branches(
            self._domain, self._trace, residuals, ZERO, failures
        ):
            yield region.judge(requirements)

    def convergence(self) -> Iterator[Verdict]:
        def contraction() -> Numbers:
            self._trace.require_discount(backup(self._loop))
            return np.empty(0, object)

        for region, requirements in on_branches(self._domain, self._trace, contraction, ZERO, []):
            yield region.judge(requirements)

    def _requirements(self) -> Iterator[tuple[Subdomain, list[Requirement]]]:
        trace, pairs = self._trace, Pairs.of(self._step)
        states, choice = Groups(pairs.starts), self.choice.on(pairs.states)

        def advantages() -> Numbers:
            trace.require_discount(backup(self._step))
            values = trace.fixpoint(backup(self._loop))
            q = trace.operator(backup(self._step))(values)
            return choice.merits((q - states.spread(values)) * self._step.sign, states)

        failures = [f"in state {x!r}, {a!r} is better" for x, a in pairs.legal]
        return on_branches(self._domain, self._trace, advantages, NONPOSITIVE, failures)
