"""K of a finite optic, on arrays: applied, linearised, transposed, and solved for a fixpoint.

K is a functor, so it has a layer for each factor of the optic.

>>> from fractions import Fraction
>>> from catoptics import Finite, K, Set, stage
>>> Bit = Finite[int]("Bit", [0, 1])
>>> flip = K(stage(Set.arrow(Bit, Bit, lambda bit: 1 - bit), [3, 0], Fraction(1, 2))).operator
>>> print(flip.fixpoint(flip.zeros()), flip.occupancy(np.array([1, 0], object)))
[Fraction(4, 1) Fraction(2, 1)] [Fraction(4, 3) Fraction(2, 3)]
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from catoptics.categories.exact import is_zero
from catoptics.categories.kleisli import Kleisli
from catoptics.categories.mark import Mark
from catoptics.core import limits
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ConvergenceError, ModelError, NoValueError
from catoptics.core.objects import Pair
from catoptics.core.scalars import (
    Mask,
    Numbers,
    Real,
    floats,
    fractions,
    is_float,
    is_symbolic,
    symbols,
)
from catoptics.numerics import graphs
from catoptics.numerics.aggregators import Aggregator
from catoptics.numerics.layers import Layer, Layers, size
from catoptics.numerics.risks import AtRisk, applied
from catoptics.numerics.solvers import chains
from catoptics.numerics.sparse import Matrix, Sparse
from catoptics.optics import expectations
from catoptics.optics.construction import optics_of
from catoptics.optics.stages import discounting, has_one_payoff, pays_reals, pieces, stages_of_piece
from catoptics.prover.fixpoints import exact_fixpoint
from catoptics.risk import EpsteinZin

if TYPE_CHECKING:
    from catoptics.numerics.solvers.fixpoints import Fixpoints

A = TypeVar("A")
B = TypeVar("B")
O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")

WRITTEN = limits.ENTRIES._replace(instead="Use distribution_after, which goes a factor at a time.")

_PATIENCE = 20
"""Newton steps without a smaller residual, after which they are taken to cycle."""


@dataclass(frozen=True, eq=False)
class Backup(Layers):
    label: Callable[[int], object] = int
    """The state at a position of the codomain, for an error."""
    solver: Fixpoints | None = None
    """One that has solved similar loops, and knows which method suits them."""

    def extended(self, values: Numbers) -> Numbers:
        """K on values that may be infinite. An outcome that cannot happen does not count."""
        is_low, is_high = values == -np.inf, values == np.inf
        if not (is_low.any() or is_high.any()):
            return self(values)
        for rows in (f.matrix for f in self.layers if isinstance(f.matrix, Aggregator)):
            if (is_high if rows.sign > 0 else is_low).any():  # Its chance may count for nothing.
                raise ModelError(
                    "under a risk, an infinite gain has no meaning, so give a large one. Only an "
                    "infinite loss has one: it forbids a state"
                )
        result = self(np.where(is_low | is_high, 0, values))
        is_low, is_high = self.reaches(is_low), self.reaches(is_high)
        if (is_low & is_high).any():
            raise NoValueError("the total is undefined: infinities of both signs may follow")
        return np.where(is_low, -np.inf, np.where(is_high, np.inf, result))

    def adjoint(self, mass: Numbers) -> Numbers:
        """Where `mass` goes in one step, discounted: `adjoint(m) @ v == m @ (K(v) - K(0))`."""
        return self.transposed(mass)

    @cached_property
    def fault(self) -> str | None:
        """Why it is not known to be monotone and to commute with adding, if it is not."""
        aggregators = (f.matrix for f in self.layers if isinstance(f.matrix, Aggregator))
        return next(filter(None, (each.fault for each in aggregators)), None)

    @cached_property
    def is_leaky(self) -> Mask:
        """The rows whose expected discount is not 1."""
        if self.is_float:
            return np.asarray(self.leaks != 0)
        leaks = self.leaks.tolist()
        known = {leak: not is_zero(leak) for leak in set(leaks)}
        return np.array([known[leak] for leak in leaks], bool)

    @cached_property
    def grows(self) -> bool:
        """Whether some row's expected discount exceeds 1."""
        if self.is_float:
            return bool(self.discounts[1] > 1 if self.is_uniform else self.leaks.min() < 0)
        leaks = np.array([1 - self.discounts[1]], object) if self.is_uniform else self.leaks
        return any(x.is_negative if is_symbolic(x) else x < 0 for x in leaks.tolist())

    @cached_property
    def moves(self) -> Sparse:
        """Where each row may lead, with its chances."""
        moves = chains.weighted(self.written.matrix.sparse(), self.is_float)
        return moves.keeping(np.full(moves.count, self.written.discount != 0))

    @cached_property
    def payments(self) -> Numbers:
        """The expected reward of each row, and 0 where that is only the rounding of a fair bet."""
        rewards = self(self.zeros())
        if not self.is_float:
            return rewards
        return np.where(abs(rewards) > self.rounding * self.gross(self.zeros()), rewards, 0)

    @cached_property
    def is_endless(self) -> Mask:
        """The states of a loop's classes that are never left, and never discounted."""
        if (self.is_uniform and self.discounts[1] != 1) or self.is_leaky.all():
            return np.zeros(self.shape[0], bool)
        return np.asarray(graphs.closed_classes(self.moves, self.is_leaky) >= 0)

    @property
    def stopped(self) -> Self:
        """The loop that stops, and pays nothing, once it is in an endless class."""
        if not self.is_endless.any():
            return self
        _, reward, discount, leak, gross = self.written
        moves = self.moves.keeping(~self.is_endless[self.moves.rows])
        leak = np.where(self.is_endless, 1, self.zeros() if leak is None else leak)
        reward = None if reward is None else np.where(self.is_endless, 0, reward)
        return replace(self, layers=[Layer(moves, reward, discount, leak, gross)])

    def fixpoint(self, start: Numbers) -> Numbers:
        """The value of running a loop for ever, in the loop's own arithmetic."""
        if not self.is_linear:
            return self._at_risk(floats(start) if self.is_float else fractions(start))
        if self.is_endless.any():
            if (is_paid := self.is_endless & (self.payments != 0)).any():
                raise NoValueError(
                    "the total is unbounded at discount 1: state "
                    f"{self.label(int(is_paid.argmax()))!r} lies on a loop that never ends, "
                    "and adds to it for ever"
                )
            start = np.where(self.is_endless, 0, start)
        return self.stopped._fading()._solved(start)

    def occupancy(self, mass: Numbers) -> Numbers:
        """The `m` with `m = mass + adjoint(m)`: the discounted visits, infinite where endless."""
        if self.is_float != is_float(mass):
            return self.in_floats.occupancy(floats(mass))
        if self.entries > WRITTEN.most and not (self.is_float and self.is_leaky.all()):
            WRITTEN.check(self.entries, "Writing out this chain")
        loop = self.paying(None).stopped._fading()
        if loop.grows or loop.entries > WRITTEN.most:  # Elimination needs chances, written out.
            counts = loop.transposed.paying(mass)._solved(mass)
        else:
            chain = chains.weighted(loop.moves, loop.is_float, loop.written.discount)
            counts = chains.visits(chain, loop.leaks, mass, exact_fixpoint)
        if not self.is_endless.any():
            return counts
        return np.where(self.is_endless & chains.reached(self.moves, mass), np.inf, counts)

    def resolvent(self, reward: Numbers) -> Numbers:
        """The value of this loop under another reward. One factorisation serves every call.

        Its discounts must die away, as those of `stopped` and of `stopped.transposed` do.
        """
        return self._repeated.paying(reward)._solved(self.zeros())

    @cached_property
    def _repeated(self) -> Self:
        if not self.is_float:
            return self
        from catoptics.numerics.solvers.repeated import Repeated  # Here, since it loads Numba.

        return replace(self, solver=Repeated(self.paying(None)))

    def _solved(self, start: Numbers) -> Numbers:
        if not self.is_float:
            return exact_fixpoint(self.written)
        from catoptics.numerics.solvers.fixpoints import Fixpoints  # Here, since it loads Numba.

        return (self.solver or Fixpoints()).solve(self, floats(start))

    def _fading(self) -> Self:
        """Refuse a loop with a spectral radius of 1 or more: `w = 1 + W w` is then not positive."""
        if not self.grows:
            return self
        ones = self.zeros() + 1
        try:
            with np.errstate(all="ignore"):
                weights = self.paying(ones)._solved(ones)
        except (ZeroDivisionError, ConvergenceError):
            weights = -ones
        if symbols(weights):
            raise ModelError("with a discount above 1, the dynamics need numbers. Use subs")
        if not weights.min() > 0:
            raise NoValueError(
                f"the total is not shown finite: from state {self.label(int(weights.argmin()))!r}, "
                "some policy's discounts compound without dying away. Use solve_horizon"
            )
        return self

    @property
    def nominal(self) -> Self:
        """Under the mean. Epstein-Zin gives its reward and discount back."""

        def plain(layer: Layer) -> Layer:
            if not (isinstance(rows := layer.matrix, AtRisk) and isinstance(rows.risk, EpsteinZin)):
                return layer
            rewards, discounts = rows.risk.stage
            paid = Layer(Sparse.diagonal(discounts), rewards, 1.0, 1 - discounts)
            stay = layer._replace(matrix=Sparse.identity(len(rewards)))
            return stay.then(paid).then(Layer(rows.nominal))

        return self._each(plain).with_aggregators(lambda rows: rows.nominal)

    @property
    def damped(self) -> Self:
        """At a discount just below 1, where every policy has a value."""
        wait = Layer(Sparse.identity(self.shape[1]), None, 1 - Fraction(1, 2**30))
        return replace(self, layers=[*self.layers, wait.in_floats() if self.is_float else wait])

    def adding(self, bonus: Real) -> Self:
        """With this much more paid in every row."""
        first, *rest = self.layers
        paid = np.zeros(self.shape[0], self.zeros().dtype) if first.reward is None else first.reward
        gross = None if first.gross is None else first.gross + abs(bonus)
        return replace(self, layers=[first._replace(reward=paid + bonus, gross=gross), *rest])

    def _at_risk(self, start: Numbers) -> Numbers:
        """At discount 1 a tangent may have no value though the loop has, so start from below 1."""
        require_bounded(self)
        with suppress(NoValueError):
            return self._by_newton(start)
        try:
            return self._by_newton(self.damped._by_newton(start))
        except NoValueError as fault:
            raise NoValueError(f"as its outcomes are weighed, {fault}") from None

    def _by_newton(self, value: Numbers) -> Numbers:
        """Newton's method converges if the operator is convex or concave. Otherwise it may cycle,
        and plain steps then halve the least residual so far."""
        best, least, last, stalls = value, math.inf, math.inf, 0
        while True:
            if stalls < _PATIENCE:
                value = self.linearised(value).fixpoint(value)
            else:
                value, best = best, self(best)
            noise = 4 * self.rounding * size(self.gross(value)) if self.is_float else 0
            residual = abs(self(value) - value).max()
            if residual <= noise:
                return value
            if stalls > _PATIENCE and self.discounts[1] < 1 and residual >= last:  # Only rounding.
                return value
            if stalls > 100 * _PATIENCE and self.discounts[1] > 1 - 1e-8:  # Too slow to halve.
                raise ConvergenceError("at or near discount 1, these values do not settle")
            last, stalls = residual, stalls + 1
            if residual <= least / 2:
                best, least, stalls = value, residual, 0


def require_bounded(operator: Backup) -> None:
    """Only the mean has a theory of discounts above 1 here."""
    if operator.fault:
        raise ConvergenceError(operator.fault)
    if operator.discounts[1] > 1 + (operator.rounding if operator.is_float else 0):
        raise ConvergenceError(
            "a model that weighs its outcomes otherwise than by the mean needs discounts of at "
            "most 1, or nothing bounds the error of its values. Use solve_horizon"
        )


def is_tabular(optic: Arrow[O, A, B]) -> bool:
    """Whether its value functions are tables: it carries one real back between finite sets."""
    if pays_reals(optic):
        return True
    optics = optics_of(optic)
    monad = optics.forward.category
    if not isinstance(monad, Kleisli) or monad != optics.backward.category:
        return False
    return has_one_payoff(optic) and all(
        p.dom.forward.size and p.cod.forward.size for p in pieces(optic)
    )


def backup(optic: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> Backup:
    """K of a finite optic, prepared once."""
    return optic.view(_of_optic if optic.sign > 0 else _of_costs)


def _of_costs(optic: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> Backup:
    """A risk fears what is low. Where payoffs are costs, its dual fears what is high."""
    return _of_optic(optic).with_aggregators(lambda f: f.dual() if isinstance(f, AtRisk) else f)


def _of_optic(optic: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> Backup:
    parts = [piece.view(_of_piece) for piece in pieces(optic)]
    if len(parts) == 1:
        return parts[0]
    whole = Backup.of(layer for part in parts for layer in part.layers)
    terms, factors = sum(part.terms for part in parts), sum(part.factors for part in parts)
    return replace(whole, terms=terms, factors=factors, label=parts[-1].label)


def _of_piece(piece: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> Backup:
    return replace(Backup.of(_layers(piece)), label=piece.cod.forward.label)


def _layers(piece: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> list[Layer]:
    if not pays_reals(piece):
        return expectations.layers(piece)
    found = []
    for kernel, payoff in piece.view(stages_of_piece):
        first, *rest = applied(Mark.factors(kernel))
        is_paid = isinstance(first, AtRisk) and first.risk.is_recursive
        found += [*([Layer(first)] if is_paid else discounting(payoff, first)), *map(Layer, rest)]
    return found


def worst_factors(optic: Arrow[O, Pair[X, Real], Pair[Y, Real]], values: Numbers) -> list[Matrix]:
    """The factors of the optic's kernel, with the chances that each risk acts on at `values`."""
    found: list[Matrix] = []
    values = floats(values) if backup(optic).is_float else values
    for layer in reversed([layer for piece in pieces(optic) for layer in _layers(piece)]):
        layer = layer.in_floats() if is_float(values) else layer
        if isinstance(matrix := layer.matrix, Aggregator):
            matrix = matrix.dual() if isinstance(matrix, AtRisk) and optic.sign < 0 else matrix
            layer, chances = layer._replace(matrix=matrix), matrix.tangent(values)[0]
            if matrix.fault:  # The derivative is then only in proportion to the chances.
                sums = chances.row_sums(chances.weights)
                chances = chances.reweighted(chances.weights / sums[chances.rows])
            found.append(chances.canonical())
        elif layer.leak is None:
            found.append(matrix)
        values = layer(values)
    return found[::-1]


def in_fractions(optic: Arrow[O, Pair[X, Real], Pair[Y, Real]]) -> Backup:
    """K of the rational model that a float one spells, with each row of chances normalised."""

    def normalised(matrix: Matrix) -> Matrix:
        if matrix.is_function:
            return matrix
        exact = matrix.sparse().map(fractions)
        sums = np.repeat(exact.row_sums(exact.weights), exact.lengths)
        return exact.reweighted(exact.weights / sums)

    def exact(layer: Layer) -> Layer:
        reward = None if layer.reward is None else fractions(layer.reward)
        discount = fractions(layer.discount).item()
        if layer.leak is None:
            return Layer(normalised(layer.matrix), reward, discount)
        discounts = layer.matrix.map(fractions)
        return Layer(discounts, reward, discount, 1 - discounts.entries)

    layers = (exact(layer) for piece in pieces(optic) for layer in _layers(piece))
    return replace(Backup.of(layers), terms=backup(optic).terms, label=backup(optic).label)
