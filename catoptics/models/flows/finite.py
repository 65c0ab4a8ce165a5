"""Flows on finite sets, and the discrete models that have their answers.

Watch the process at the ticks of a Poisson clock, whose pace is at least the sum of the rates. A
tick is then a step: it jumps or stays put, with chances in proportion to the rates. That is
uniformisation. The slower the clock, the better conditioned the step, but the less it keeps:

- a pace for each pair keeps the best values and policies;
- a pace for each state also keeps the values of policies that draw their actions;
- one pace for all also keeps the shares of time, and so the average payoff.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeAlias, TypeVar, cast, overload

import numpy as np

from catoptics.categories.affine import Affine
from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Sense, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Finite, restricted
from catoptics.core.objects import SomeOb
from catoptics.core.parameters import bindings
from catoptics.core.scalars import (
    Numbers,
    Real,
    Scalar,
    brief,
    in_common,
    is_float,
    is_rational,
    is_symbolic,
    numbers,
    substituted,
    symbols,
)
from catoptics.core.tables import Payoff, require_finite, tabulate
from catoptics.models import policies
from catoptics.models.flows.interface import Flow, nonnegative
from catoptics.models.flows.intervals import lasting
from catoptics.models.flows.jumps import Rates, one_sense
from catoptics.models.policies import Policy
from catoptics.models.stages import Model, Stage, legal_positions, stage
from catoptics.numerics import ticks
from catoptics.numerics.groups import Groups
from catoptics.numerics.sparse import Sparse, starts_of
from catoptics.optics.backup import backup
from catoptics.optics.construction import optic

A = TypeVar("A")
D = TypeVar("D")
T = TypeVar("T")
X = TypeVar("X")

_LARGE, _EVEN, _HORIZON = 10_000, 4, 1e6
"""For one clock: the fewest rows, and the most that it may outpace the mean and the discounting."""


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
        sense, dom = one_sense(sense, generator.sense), generator.dom
        what = (sense or Sense.REWARD).name.lower()
        payoffs = tabulate(dom, 0 if payoff is None else payoff, f"the {what}", generator.place)
        legal = legal_positions(payoffs, sense or Sense.REWARD)
        if len(legal) < len(dom) and not generator.is_closed:
            generator = generator.mixed(restricted(dom, legal), Sparse(len(dom), legal))
            payoffs = payoffs[legal]
        _ = generator.owners  # Refuses a state with no legal action.
        require_finite(payoffs, what, generator.place)
        matrix = generator.matrix
        weights, lumps, payoffs, rate = in_common(
            matrix.weights, generator.lumps, payoffs, numbers([discount_rate])
        )
        generator = replace(generator, matrix=matrix.reweighted(weights), lumps=lumps, sense=sense)
        return RateFlow(generator, payoffs, sense, rate.item(), name)

    def under(self: RateFlow[tuple[X, A], X], policy: Policy[MarkCat, X, A]) -> RateFlow[X, X]:
        """The closed loop. A policy that draws its actions draws afresh at every instant."""
        return self.closed(policy)

    def picks(self, policy: object) -> Sparse:
        """The chance that a policy gives each pair, with a row for each state."""
        acting: SomeArrow = stage(Mark.id(self.generator.dom))
        choosing = policies.policy(acting, cast("Policy[MarkCat, X, object]", policy))
        return backup(choosing).written.matrix.sparse()

    def _under(self, policy: object) -> RateFlow[X, X]:
        picks = self.picks(policy)
        paid = self.payoffs[picks.columns]
        if not picks.is_function:
            paid = picks.row_sums(np.multiply(*in_common(picks.weights, paid)))
        jumps = self.generator.mixed(self.generator.cod, picks)
        return RateFlow.of(jumps, paid, self.sense, self.discount_rate, self.name)

    def closed(self, policy: object) -> RateFlow[X, X]:
        return cast("RateFlow[X, X]", super().closed(policy))

    def __call__(self: RateFlow[X, X], time: Scalar) -> Stage[X, X]:
        """The optic of a closed flow for this time: `loop(s) >> loop(t)` is `loop(s + t)`."""
        if not self.is_closed:
            raise WiringError(f"{self!r} has actions, so a time alone is no optic. {self.advice}")
        return self._lasting(time, "{}({})")

    def hold(self: RateFlow[tuple[X, A], X], time: Scalar) -> Model[X, A]:
        """The discrete model in which an action is chosen, and then held for this time."""
        if self.is_closed:
            raise WiringError(f"{self!r} has no action to hold. Call it with a time: loop(t)")
        return self._lasting(time, "{}.hold({})")

    def _lasting(self, given: Scalar, name: str) -> SomeArrow:
        time, name = self.span(given), name.format(self.name, brief(nonnegative(given, "the time")))
        return lasting(self.generator, self.payoffs, float(self.discount_rate), time, name)

    def span(self, time: Scalar) -> float:
        """A length of time to run for. Its chances are exponentials, and are found in floats."""
        if free := self.symbols | symbols(checked := nonnegative(time, "the time")):
            raise ModelError(
                f"running {self} for a time needs numbers, not the symbol {min(free, key=str)}. "
                "Give a number as the time, and fix the flow's symbols with subs"
            )
        return float(checked)

    @cached_property
    def symbols(self) -> frozenset[Scalar]:
        """Its free SymPy parameters."""
        parts = self.generator.matrix.weights, self.generator.lumps, self.payoffs
        return frozenset().union(*map(symbols, parts), symbols(self.discount_rate))

    @overload
    def subs(self, bindings: Mapping[T, Scalar], /) -> RateFlow[D, X]: ...
    @overload
    def subs(self, symbol: object, value: Scalar, /) -> RateFlow[D, X]: ...
    @overload
    def subs(self, /, **values: Scalar) -> RateFlow[D, X]: ...
    def subs(self, /, *given: object, **values: Scalar) -> RateFlow[D, X]:
        """Fix parameters, given as symbols or by name. The result is checked like a new flow."""
        fixed, jumps = bindings(given, values, self.symbols, self.name), self.generator
        parts = jumps.matrix.weights, jumps.lumps, self.payoffs, numbers([self.discount_rate])
        weights, lumps, payoffs, [rate] = (substituted(part, fixed) for part in parts)
        jumps = replace(jumps, matrix=jumps.matrix.reweighted(weights), lumps=lumps).checked()
        rate = nonnegative(rate, "the discount rate")
        return RateFlow.of(jumps, payoffs, self.sense, rate, self.name)

    # The discrete models.

    @cached_property
    def step(self) -> SomeArrow:
        """From one change of state to the next, unless one clock serves all as well."""
        return self.uniformised(self._exits.max()) if self._is_even else self.at(self.paces)

    @cached_property
    def paces(self) -> Numbers:
        """That of each row of `step`."""
        exits = np.full_like(self._exits, self._exits.max()) if self._is_even else self._exits
        return _positive(exits + self.discount_rate)

    @cached_property
    def _is_even(self) -> bool:
        """Whether it is large and not stiff. One discount for all rows is then solved faster."""
        if not is_float(exits := self._exits) or len(exits) < _LARGE:
            return False
        return bool(0 < exits.max() <= min(_EVEN * exits.mean(), _HORIZON * self.discount_rate))

    @cached_property
    def state_paces(self) -> Numbers:
        """For each row, the slowest that suits all the actions of its state."""
        states = Groups(starts_of(np.bincount(self.generator.owners)))
        return states.spread(_positive(_at_least(self._exits, states) + self.discount_rate))

    @cached_property
    def pace(self) -> Real:
        """One for all rows. It is a little fast, so that no chain of its ticks is periodic."""
        most = _positive(_at_least(self._exits, Groups(np.array([0, len(self._exits)]))))
        pace: Real = (most * 9 / 8).item()
        return pace

    def at(self, paces: Numbers) -> SomeArrow:
        """The step that has the flow's values, at a pace for each row.

        Discounting is one more way to end, at the discount rate. So its small chance is never found
        by subtracting from 1, and stiff rates keep their accuracy.
        """
        return self._ticking(paces, self.discount_rate, paces, 1)

    def uniformised(self, pace: Real, pays_rates: bool = False) -> SomeArrow:
        """The same at one pace, with a plain discount: its forward pass is the flow's own.

        With `pays_rates`, each tick pays what a whole unit of time does.
        """
        whole = pace + self.discount_rate
        return self._ticking(pace, 0, None if pays_rates else whole, pace / whole)

    def _ticking(
        self, paces: Numbers | Real, killing: Real, per: Numbers | Real | None, discount: Real
    ) -> SomeArrow:
        jumps, size = self.generator, len(self.generator.cod)
        each, ending = (np.full_like(self._exits, part) for part in (paces, killing))
        staying = each - (self._exits + ending)
        chances = ticks.chances(self._rates, jumps.owners, each, staying, ending).map(_plain)
        may_end = killing != 0 or jumps.ends.any()
        outcomes: SomeOb = Finite[int]("Outcome", range(2 * size)) if may_end else jumps.cod
        tick = Mark.generator(
            jumps.dom, outcomes, chances.recolumned(len(outcomes), chances.columns), self.name
        )
        *earlier, last = (part if per is None else _plain(part / per) for part in self._earnings)
        step: SomeArrow = self._paying(tick, Affine(jumps.dom, last, discount))
        for paid in earlier:
            step = self._paying(Mark.id(jumps.dom), Affine(jumps.dom, paid)) >> step
        if may_end:
            both = np.arange(2 * size)
            land = Mark.generator(outcomes, jumps.cod, Sparse(size, both % size), "next")
            step >>= self._paying(land, Affine(outcomes, ends=both >= size))
        return step.named(self.name)

    def _paying(self, kernel: SomeArrow, payoff: Affine) -> SomeArrow:
        return optic(Mark.graph(kernel), Conv.from_affine(payoff, self.sense))

    @cached_property
    def _earnings(self) -> list[Numbers]:
        """Each row's rate of payoff, lump sums included. In floats the gains and the losses are
        kept apart, so that the error bound sees how far they cancel."""
        matrix, lumps = self.generator.matrix, self.generator.lumps
        if not (lumps != 0).any():
            return [self.payoffs]
        paid = matrix.weights * lumps
        if not is_float(paid):
            return [self.payoffs + matrix.row_sums(paid)]
        sides = np.maximum, np.minimum
        return [side(self.payoffs, 0) + matrix.row_sums(side(paid, 0)) for side in sides]

    @cached_property
    def _rates(self) -> Sparse:
        """The jumps that end lead to a second copy of the states."""
        jumps, matrix, size = self.generator, self.generator.matrix, len(self.generator.cod)
        columns = matrix.columns + size * jumps.ends if jumps.ends.any() else matrix.columns
        return matrix.recolumned(2 * size, columns)

    @cached_property
    def _exits(self) -> Numbers:
        """The rate at which each row leaves its state, or ends."""
        return ticks.exits(self._rates, self.generator.owners)


RateModel: TypeAlias = RateFlow[tuple[X, A], X]
"""A flow on a finite set, with states `X` and actions `A`."""

SomeRateFlow: TypeAlias = RateFlow[Any, Any]


def _plain(shares: Numbers) -> Numbers:
    """Where symbols cancel, a quotient is a plain fraction again."""
    return shares if is_float(shares) else numbers(shares)


def _positive(paces: Numbers) -> Numbers:
    """A faster clock changes no answer, so 1 is added wherever the pace may be 0."""
    if is_float(paces):
        return np.where(paces > 0, paces, 1)
    is_positive = [x.is_positive if is_symbolic(x) else x > 0 for x in paces.tolist()]
    return np.asarray(np.where(np.array(is_positive, bool), paces, paces + 1) + Fraction(0))


def _at_least(rates: Numbers, groups: Groups) -> Numbers:
    """The greatest of each group. Symbols have no greatest, so their sum stands for it."""
    if is_float(rates) or is_rational(rates):
        return groups.max(rates)
    return numbers(sum(set(rates[a:b].tolist())) for a, b in pairwise(groups.starts.tolist()))
