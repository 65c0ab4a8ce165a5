"""Flows on finite sets, and the discrete models that have their answers.

Watch the process at the ticks of a Poisson clock, whose pace is at least the discount rate plus the
rates of all jumps. A tick is then a step. It pays the rate of payoff over the pace, and it jumps,
ends or stays put with chances in proportion to the rates. Discounting is one more way to end, so
that its chance is never found by subtracting from 1, and stiff rates keep their accuracy.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Sense, SomeArrow
from catoptics.core.finite import Finite, restricted
from catoptics.core.scalars import Numbers, Real, in_common, is_float, is_symbolic, numbers
from catoptics.core.tables import Payoff, require_finite, tabulate
from catoptics.models import policies
from catoptics.models.flows.interface import Flow
from catoptics.models.flows.jumps import Rates, one_sense
from catoptics.models.policies import Policy
from catoptics.models.stages import legal_positions
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import optic

A = TypeVar("A")
D = TypeVar("D")
X = TypeVar("X")


@dataclass(frozen=True, eq=False, repr=False)
class RateFlow(Flow[D, X]):
    """A flow whose generator is `rates`. All its numbers are in one arithmetic."""

    generator: Rates[D, X]
    payoffs: Numbers
    """What each element of the generator's `dom` pays for a unit of time, lump sums apart."""
    sense: Sense | None
    discount_rate: Real
    name: str

    @staticmethod
    def of(
        generator: Rates[D, X],
        payoff: Payoff[D] | None,
        sense: Sense | None,
        discount_rate: Real,
        name: str,
    ) -> RateFlow[D, X]:
        what, sense = "cost" if sense is Sense.COST else "reward", one_sense(sense, generator.sense)
        dom = generator.dom
        payoffs = tabulate(dom, 0 if payoff is None else payoff, f"the {what}", generator.place)
        legal = legal_positions(payoffs, sense or Sense.REWARD)
        if len(legal) < len(dom) and dom != generator.cod:
            generator = generator.mixed(restricted(dom, legal), Sparse(len(dom), legal))
            payoffs = payoffs[legal]
        require_finite(payoffs, what, generator.place)
        matrix = generator.matrix
        weights, lumps, payoffs, rate = in_common(
            matrix.weights, generator.lumps, payoffs, numbers([discount_rate])
        )
        generator = Rates(
            generator.dom, generator.cod, matrix.reweighted(weights), lumps, generator.ends, sense
        )
        return RateFlow(generator, payoffs, sense, rate.item(), name)

    def under(self: RateFlow[tuple[X, A], X], policy: Policy[MarkCat, X, A]) -> RateFlow[X, X]:
        """The closed loop. A policy that draws its actions draws afresh at every instant."""
        return self._under(policy)

    def _under(self, policy: object) -> RateFlow[X, X]:
        picks = Mark.matrix(policies.section(Mark, self.step, policy, "π"))
        jumps = self.generator.mixed(self.generator.cod, picks)
        paid = picks.row_sums(np.multiply(*in_common(picks.weights, self.payoffs[picks.columns])))
        return RateFlow.of(jumps, paid, self.sense, self.discount_rate, self.name)

    @cached_property
    def _moves(self) -> Sparse:
        """The jumps that change the state. One more column is for those that end the process."""
        jumps, matrix = self.generator, self.generator.matrix
        size = len(jumps.cod)
        columns = np.where(jumps.ends, size, matrix.columns)
        is_move = columns != np.repeat(jumps.owners, matrix.lengths)
        return matrix.recolumned(size + 1, columns).keeping(is_move)

    @cached_property
    def _exits(self) -> Numbers:
        """The least pace that each row allows."""
        return np.asarray(self._moves.row_sums(self._moves.weights) + self.discount_rate)

    @property
    def paces(self) -> Numbers:
        """A positive pace for each row, and the least one if there is a least."""
        exits = self._exits
        if is_float(exits):
            return np.where(exits > 0, exits, 1)
        is_positive = [x.is_positive if is_symbolic(x) else x > 0 for x in exits.tolist()]
        return np.where(np.array(is_positive, bool), exits, exits + 1) + Fraction(0)

    @cached_property
    def step(self) -> SomeArrow:
        return self.at(self.paces)

    def at(self, paces: Numbers) -> SomeArrow:
        """The step from one tick to the next, at a pace for each row."""
        jumps, moves, size = self.generator, self._moves, len(self.generator.cod)
        lumps = jumps.matrix.row_sums(jumps.matrix.weights * jumps.lumps)
        moves = _with_entry(moves, size, np.full(len(paces), self.discount_rate, paces.dtype))
        moves = _with_entry(moves, jumps.owners, paces - self._exits)
        chances = moves.reweighted(moves.weights / np.repeat(paces, moves.lengths))
        outcomes = Finite[int]("Outcome", range(size + 1))
        tick = Mark.generator(jumps.dom, outcomes, chances, self.name)
        land = Mark.generator(outcomes, jumps.cod, Sparse(size, np.arange(size + 1) % size), "next")
        paid = Affine(jumps.dom, (self.payoffs + lumps) / paces)
        ended = Affine(outcomes, ends=np.arange(size + 1) == size)
        first = optic(Mark.graph(tick), Conv.from_affine(paid, self.sense))
        return (first >> optic(Mark.graph(land), Conv.from_affine(ended, None))).named(self.name)


def _with_entry(matrix: Sparse, columns: Numbers | int, weights: Numbers) -> Sparse:
    """With one more entry at the end of each row, wherever its weight is not 0."""
    if not (kept := weights != 0).any():
        return matrix
    places = matrix.starts[1:][kept]
    return Sparse.of_rows(
        matrix.shape[1],
        matrix.lengths + kept,
        np.insert(matrix.columns, places, np.broadcast_to(columns, len(kept))[kept]),
        np.insert(matrix.weights, places, weights[kept]),
    )
