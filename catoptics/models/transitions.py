"""Where an optic on spaces leads from some points, with what chance, payoff and discount.

That is all that K needs: `K(optic)(v)` is the mean of `payoff + discount * v(result)`.

>>> from catoptics import Gauss, R, stage
>>> walk = stage(Gauss.affine(R, R, 1, var=4), reward=lambda x: x, discount=0.5)
>>> moves = Transitions(walk).at(np.array([[3.0]]))
>>> moves.worth(moves.results[0] ** 2).round(9).tolist()
[9.5]
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from itertools import compress
from operator import rshift
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from catoptics.categories.euc.coordinates import dimension, finite_rows
from catoptics.categories.euc.formulas import Formula, column, expression, slope, unknowns
from catoptics.categories.euc.reading import Shock, formula, is_noisy, run
from catoptics.categories.stoch import Stoch
from catoptics.categories.stoch.noise import Outcomes
from catoptics.categories.stoch.running import drawn, has_quadrature, outcomes
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.scalars import Numbers, Positions
from catoptics.optics.construction import optics_of, representative
from catoptics.optics.continuous import EuclideanOptics
from catoptics.optics.linear_quadratic import arithmetic_of
from catoptics.optics.stages import pieces

if TYPE_CHECKING:
    from sympy import Expr


class Steps(NamedTuple):
    """The outcomes from some points, in columns. A point with an illegal payoff has none."""

    n_points: int
    owners: Positions
    results: Numbers
    chances: Numbers
    payoffs: Numbers
    discounts: Numbers

    def mean(self, each: Numbers) -> Numbers:
        """For each point, the mean of a number for each outcome."""
        return np.bincount(self.owners, self.chances * each, self.n_points)

    def worth(self, futures: Numbers) -> Numbers:
        """K, from the value at each result. An ending reads none."""
        with np.errstate(invalid="ignore", over="ignore"):
            later = np.where(self.discounts != 0, self.discounts * futures, 0)
            return self.mean(self.payoffs + later)

    def keeping(self, is_kept: Numbers) -> Steps:
        count, *arrays = self
        return self if is_kept.all() else Steps(count, *(x.compress(is_kept, -1) for x in arrays))


class Written(NamedTuple):
    """The same at a symbolic point, in terms of its shocks."""

    results: list[Expr]
    payoff: Expr
    discount: Expr
    shocks: list[Shock]


class Transitions:
    def __init__(self, optic: SomeArrow) -> None:
        if not isinstance(optics_of(optic), EuclideanOptics):
            raise WiringError(f"this needs a model over Euc, Gauss or Stoch, not {optic!r}")
        if free := optic.symbols:
            raise ModelError(f"{optic} has the free symbols {sorted(map(str, free))}: use subs")
        self._optic, self._illegal, self._passes = optic, -optic.sign * np.inf, []
        for triple in map(representative, pieces(optic)):
            back = triple.backward
            back = Stoch.mean(Stoch.embed(back)) if is_noisy(back) else back
            self._passes.append((triple.forward, back, _discount(back)))
        self.is_myopic = any(rate.expressions[0].is_zero for _, _, rate in self._passes)
        """Whether the discount is 0 everywhere. Otherwise a discount of 0 is an ending."""
        self.has_quadrature = any(has_quadrature(forward) for forward, _, _ in self._passes)

    @cached_property
    def parted(self) -> tuple[Transitions, Transitions] | None:
        """The earlier stages and the last, if that only draws finite coordinates and discounts."""
        *earlier, last = pieces(self._optic)
        if not earlier or last.dom != last.cod or arithmetic_of(last).is_opaque:
            return None
        is_finite, tail = finite_rows(last.dom.forward), Transitions(last)
        point = unknowns(len(is_finite))
        results, payoff, discount, shocks = tail.written(point)
        amounts, kept = (list(compress(each, ~is_finite)) for each in (point, results))
        read = discount, *compress(results, is_finite), *(x for s in shocks for x in s.inputs)
        if amounts != kept or not payoff.is_zero or any(x.has(*amounts) for x in read):
            return None
        return Transitions(reduce(rshift, earlier)), tail

    def at(self, points: Numbers, fineness: int = 0, keeps_illegal: bool = False) -> Steps:
        """Every outcome from each column, with a continuous law replaced by its nodes."""
        return self._steps(points, partial(outcomes, fineness=fineness), keeps_illegal)

    def drawn(self, points: Numbers, random: np.random.Generator) -> Steps:
        """One outcome from each column."""

        def one(arrow: SomeArrow, inputs: Numbers) -> Outcomes:
            count = inputs.shape[1]
            return Outcomes(np.arange(count), drawn(arrow, inputs, random), np.ones(count))

        return self._steps(points, one)

    def _steps(
        self,
        points: Numbers,
        move: Callable[[SomeArrow, Numbers], Outcomes],
        keeps_illegal: bool = False,
    ) -> Steps:
        count = points.shape[1]
        so_far = Steps(count, np.arange(count), points, *np.outer([1.0, 0, 1], np.ones(count)))
        for stage, (forward, backward, discount) in enumerate(self._passes):
            with np.errstate(all="ignore"):
                parents, emitted, chances = move(forward, so_far.results)
                size, worth = dimension(backward.dom) - 1, so_far.discounts[parents]
                unpaid = np.concatenate([emitted[:size], np.zeros((1, len(parents)))])
                paid = np.where(worth != 0, worth * run(backward, unpaid)[0], 0)
                so_far = Steps(
                    count,
                    so_far.owners[parents],
                    emitted[size:],
                    so_far.chances[parents] * chances,
                    so_far.payoffs[parents] + paid,
                    worth * discount.at(unpaid)[0],
                )
            is_illegal = so_far.payoffs == self._illegal
            if stage == 0 and not keeps_illegal and is_illegal.any():
                so_far = so_far.keeping(~np.isin(so_far.owners, so_far.owners[is_illegal]))
        return so_far

    def written(self, point: Sequence[Expr]) -> Written:
        results, shocks = column(point), list[Shock]()
        payoff, worth = expression(0), expression(1)
        for forward, backward, discount in self._passes:
            for k in np.flatnonzero(finite_rows(forward.dom)):
                # A computed label is named as a sure shock, since nested branches swamp SymPy.
                if (label := expression(results[k, 0])).args:
                    [results[k, 0]] = name = unknowns(1)
                    shocks.append(Shock(name, Formula(name, name), [label]))
            emitted, size = run(forward, results, shocks), dimension(backward.dom) - 1
            results, unpaid = emitted[size:], column([*emitted[:size, 0], 0])
            payoff += worth * expression(run(backward, unpaid).item())
            worth *= discount.at(unpaid).item()
        return Written(list(map(expression, results[:, 0])), payoff, worth, shocks)


def _discount(backward: SomeArrow) -> Formula:
    """The slope of a backward pass `(m, r) -> payoff(m) + discount(m) * r`."""
    written = backward.view(formula)
    if (rate := slope(written.expressions[0], written.variables[-1])) is None:
        raise ModelError(f"the backward pass {backward} is not affine in the future payoff")
    return Formula(written.variables, [rate])
