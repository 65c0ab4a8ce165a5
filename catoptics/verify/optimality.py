"""When a policy of a finite model is optimal, as signs of polynomials.

Where every pair discounts its future, that is when no action has a positive advantage. Otherwise
it also matters which loops never end, and that changes where a probability reaches 0 or a discount
reaches 1. So the domain is cut into graph-preserving regions: on each, the same transitions are
possible throughout.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq_mpoly

from catoptics.categories.affine import check_discount
from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import Positions
from catoptics.models.pairs import Pairs
from catoptics.numerics import graphs
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.stages import stages
from catoptics.prover.budget import seconds_left
from catoptics.prover.expressions import NONNEGATIVE, NONPOSITIVE, NONZERO, ZERO
from catoptics.prover.fixpoints import RationalLayer, coefficients
from catoptics.prover.function_fields import Field, factors
from catoptics.prover.ratios import Ratio
from catoptics.prover.semialgebraic import atom, both, either
from catoptics.verify.domains import Domain
from catoptics.verify.subdomains import Requirement, Subdomain, regions_of
from catoptics.verify.validity import float_in


@dataclass(frozen=True)
class GraphRegion:
    """A region on which each probability, and each chance of ending, is always or never 0."""

    region: Subdomain
    zeros: Sequence[fmpq_mpoly] | None
    """The factors of the weights that are zero here; `None` if every row discounts."""

    def is_zero(self, weight: Ratio) -> bool:
        return not weight or any(_divides(zero, weight) for zero in self.zeros or ())

    def layer(self, optic: SomeArrow) -> RationalLayer:
        """K of an optic, without the transitions that cannot happen here."""
        whole = RationalLayer.of(backup(optic).written, self.region.field)
        if not self.zeros:
            return whole
        rows = [{y: w for y, w in row.items() if not self.is_zero(w)} for row in whole.rows]
        return RationalLayer(rows, whole.rewards)

    def recurrent(self, optic: SomeArrow) -> list[int]:
        """The states of a loop's classes that are never left, and never discounted."""
        if self.zeros is None:
            return []
        moves, leaks = self.graph(optic)
        return np.flatnonzero(graphs.closed_classes(moves, leaks) >= 0).tolist()

    def graph(self, optic: SomeArrow) -> tuple[Sparse, Positions]:
        """Where each row may lead, and whether its weights sum to less than 1."""
        whole = RationalLayer.of(backup(optic).written, self.region.field)
        rows = [[y for y, w in row.items() if not self.is_zero(w)] for row in whole.rows]
        columns, lengths = np.array([y for row in rows for y in row], int), list(map(len, rows))
        size = len(optic.cod.forward)
        moves = Sparse.of_rows(size, np.array(lengths), columns, np.ones(len(columns)))
        return moves, np.array([not self.is_zero(leak) for leak in _leaks(whole)])


def graph_regions(domain: Domain, *optics: SomeArrow) -> Iterator[GraphRegion]:
    """Regions that make up the domain, and preserve the graph of each optic."""
    for optic in optics:
        if backup(optic).is_float:
            raise float_in("the model")
        for stage in stages(optic):
            check_discount(stage.payoff.discount, most=1)
    written = [backup(optic).written for optic in optics]
    field = Field(domain.symbols.union(*map(coefficients, written)))
    layers = [RationalLayer.of(layer, field) for layer in written]
    leaks = [leak for layer in layers for leak in _leaks(layer)]
    weights = [w for layer in layers for row in layer.rows for w in row.values()]
    for region in regions_of(domain, field):
        if all(leaks) and region.shows(both(*(atom(f, NONZERO) for f in _factors(leaks)))):
            yield GraphRegion(region, None)
        else:
            yield from (GraphRegion(*part) for part in region.split(_factors([*leaks, *weights])))


class Optimality:
    """A policy's value on one region, and what its being optimal there requires."""

    def __init__(self, step: SomeArrow, loop: SomeArrow, part: GraphRegion) -> None:
        self._step, self._part, self._region = step, part, part.region
        self._pairs, self._sign = Pairs.of(step), step.sign
        own, recurrent = part.layer(loop), part.recurrent(loop)
        rows, rewards = list(own.rows), list(own.rewards)
        for x in recurrent:
            rows[x], rewards[x] = {}, rewards[x] * 0
        self.values = RationalLayer(rows, rewards).fixpoint()

        self._layer, owners = part.layer(step), self._pairs.owners.tolist()
        self._advantages = [
            (q - self.values[x]) * self._sign
            for q, x in zip(self._layer(self.values), owners, strict=True)
        ]
        self.requirements = [
            Requirement(
                atom(own.rewards[x].top, ZERO),
                f"the policy has no value: it pays for ever from {self._pairs.state(x)}",
            )
            for x in recurrent
        ]
        for (x, a), advantage in zip(self._pairs.legal, self._advantages, strict=True):
            seconds_left()
            if advantage:
                formula = self._region.has_sign(advantage, NONPOSITIVE)
                self.requirements.append(Requirement(formula, f"in state {x!r}, {a!r} is better"))
        if part.zeros is not None:
            self.requirements += self._against_end_components()

    def _against_end_components(self) -> Iterator[Requirement]:
        """A plan may stay for ever among tied actions, and earn 0. That must not beat the value."""
        region, owners = self._region, self._pairs.owners
        moves, leaks = self._part.graph(self._step)

        def looping(allowed: Iterable[int]) -> list[int]:
            mask = np.zeros(len(owners), bool)
            mask[list(allowed)] = True
            return np.flatnonzero(graphs.end_components(moves, owners, mask)[1]).tolist()

        nonnegative = [region.has_sign(value * self._sign, NONNEGATIVE) for value in self.values]
        rows = looping(np.flatnonzero(~leaks).tolist())
        if all(map(region.shows, {nonnegative[owners[row]] for row in rows})):
            return
        # In an end component of tied actions the mean reward is 0. So if no reward is positive, all
        # are 0, and it is enough to test the rewards, which are simpler than the advantages.
        gains = [reward * self._sign for reward in self._layer.rewards]
        never_gains = all(map(region.shows, {region.has_sign(gains[k], NONPOSITIVE) for k in rows}))
        tests = gains if never_gains else self._advantages
        rows = looping(row for row in rows if not region.shows(atom(tests[row].top, NONZERO)))
        for _, zeros in region.split(_factors(tests[row] for row in rows)):
            ties = (k for k in rows if not tests[k] or any(_divides(f, tests[k]) for f in zeros))
            for x in dict.fromkeys(owners[looping(ties)].tolist()):
                yield Requirement(
                    either(*(atom(zero, NONZERO) for zero in zeros), nonnegative[x]),
                    f"from {self._pairs.state(x)}, never ending is better",
                )


def _leaks(layer: RationalLayer) -> list[Ratio]:
    """By how much each row's weights fall short of 1."""
    return [-sum(row.values(), layer.rewards[0] * 0) + 1 for row in layer.rows]


def _factors(values: Iterable[Ratio]) -> list[fmpq_mpoly]:
    tops = {str(value.top): value.top for value in values if not value.top.is_constant()}
    return list({str(f): f for top in tops.values() for f, _ in factors(top)[1]}.values())


def _divides(factor: fmpq_mpoly, value: Ratio) -> bool:
    return bool((value.top % factor).is_zero())
