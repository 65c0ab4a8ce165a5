"""The endogenous grid method: the Bellman operator on marginal values.

A value and a policy are both held as knots: for each finite state and each amount saved, the state
at which that amount is best. The policy is linear between them, and the envelope condition gives
the marginal value. So value iteration is Carroll's method, and policy iteration is Newton's on it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np

from catoptics.core.objects import Ob
from catoptics.core.scalars import EPSILON, Numbers, Positions
from catoptics.numerics.factors import Whiskered
from catoptics.numerics.layers import Layer, Layers
from catoptics.numerics.solvers.portfolio import Portfolio
from catoptics.numerics.sparse import Sparse, scaled_and_shifted
from catoptics.semantics.grids.conditions import Unsuited
from catoptics.semantics.grids.interface import GridSemantics
from catoptics.semantics.grids.kernels import gauss_seidel, is_rising, saving, spans
from catoptics.semantics.grids.knots import Knots
from catoptics.semantics.grids.problem import GridAnswer
from catoptics.semantics.grids.savings import Savings

A = TypeVar("A")
X = TypeVar("X")
Y = TypeVar("Y")

_HUGE = 1e250
"""In place of an infinite marginal value, so that a chance of 0 still cancels it."""

_SLACK = 1e-6
"""The share of the savings' span by which a range may be empty, as `between(1e-9, x)` is at 0."""

_REDUCTION = 1e-3
"""What a step of Newton's method leaves of the residual."""

_FINEST = 4


class Endogenous(GridSemantics[X, A, Numbers, "Tangent[X, A]"]):
    """One period, before one whose knots are `ahead`'s."""

    def __init__(self, savings: Savings[X, A], ahead: Savings[X, A]) -> None:
        self.savings, self.ahead, self.problem = savings, ahead, savings.problem
        self.step, self.now = self.problem.step, ahead.known(savings.targets)
        self._slack = _SLACK * (savings.saved[-1] - savings.saved[0])
        ceilings = np.broadcast_to(ahead.ceiling(savings.moves, 0, *self.now), savings.moves.shape)
        if not (ceilings >= ahead.floors[savings.targets, None] - self._slack).all():
            raise Unsuited("some saving may lead to a state that has no action")
        self._caps = ceilings - ahead.tiny  # Just inside, where the marginal value is finite.
        self._weights = savings.weights
        self._slopes: Numbers | None = savings.slopes
        if (savings.slopes == savings.slopes[:, :1]).all():  # A linear move costs no extra pass.
            self._weights, self._slopes = savings.weights * savings.slopes[:, 0], None
        self._paid = savings.paid if savings.paid.any() else None

    def saved_later(
        self, knots: Numbers, tangent: tuple[Positions, Numbers] | None = None
    ) -> Numbers:
        """What the next period's policy saves, after each scenario and each amount saved now."""
        ours, ahead = self.savings, self.ahead
        return saving(
            knots, ahead.saved, ahead.floors, ours.targets, ours.moves, self._caps, tangent
        )

    @property
    def operator(self) -> Callable[[Numbers], Numbers]:
        return lambda knots: self.pulled(self.saved_later(knots))

    def pulled(self, saved_later: Numbers) -> Numbers:
        """K of the derivative: the marginal value of what is saved, from the policy after it."""
        envelope = self.ahead.conditions.f_x(self.savings.moves, saved_later, *self.now)
        if self._slopes is not None:
            envelope = envelope * self._slopes
        marginal = self._weights @ np.minimum(envelope, _HUGE)
        return scaled_and_shifted(marginal, 1, self._paid)

    def knots(self, q: Numbers) -> Numbers:
        """The states at which the first-order condition holds."""
        ours, inverse = self.savings, self.savings.conditions.inverse
        knots = inverse(q, ours.saved, *ours.now) if inverse else _root(ours, q)
        if not is_rising(knots):
            raise Unsuited("the first-order condition has no rising solution")
        return knots

    def choose(self, q: Numbers, keep: Tangent[X, A] | None) -> tuple[Tangent[X, A], Numbers]:
        return Tangent(self, knots := self.knots(q)), knots

    def improve(self, value: Numbers, keep: Tangent[X, A] | None) -> tuple[Tangent[X, A], Numbers]:
        return (tangent := Tangent(self, value)), tangent.new

    def following(self, policy: Tangent[X, A]) -> Tangent[X, A]:
        return policy

    def change(self, old: Numbers, new: Numbers) -> float:
        """That of the marginal value."""
        ours = self.savings
        f_s, f_xs = (
            f(new, ours.saved, *ours.now) for f in (ours.conditions.f_s, ours.conditions.f_xs)
        )
        moved = abs(new - old) - 16 * EPSILON * (abs(new) + abs(ours.saved)) - ours.tiny
        is_moved = ~(moved <= 0) & (new != old)
        shares = abs(moved * f_xs / f_s)[is_moved]
        return float(np.inf if np.isnan(largest := shares.max(initial=0)) else largest)

    def refinements(self, answer: GridAnswer[X, A]) -> list[Self]:
        ours = self.savings
        is_cheap = ours.fineness < _FINEST and ours.weights.size * len(ours.saved) < 1_000_000
        if not (self.problem.transitions.has_quadrature and is_cheap):
            return []
        return [type(self)(ours.finer, ours.finer if self.ahead is ours else self.ahead)]

    def read(self, given: object, dom: Ob[Y]) -> Numbers:
        """Only knots say anything of the policy. Without them, begin by saving nothing."""
        ours = self.savings
        if isinstance(given, np.ndarray):
            return given
        if isinstance(given, Knots) and len(given.knots) == len(ours.floors):
            theirs = given.savings.saved
            knots = np.array([np.interp(ours.saved, theirs, line) for line in given.knots])
            if is_rising(knots) and (self.room(knots) >= -ours.tiny).all():
                return knots
        return np.full((len(ours.floors), len(ours.saved)), np.inf)

    def read_policy(self, given: object) -> Tangent[X, A]:
        return Tangent(self, self.read(None, self.problem.grid.space))

    def room(self, knots: Numbers) -> Numbers:
        """How much more could be saved at each knot."""
        ours = self.savings
        return np.asarray(ours.ceiling(knots, 0, *ours.now) - ours.saved)

    def lasting(self, value: Numbers) -> Knots[X, A]:
        """Where no policy has a finite total, the knots come to rest on saving everything."""
        widths = self._caps - self.savings.floors[self.savings.targets, None]
        is_most = self._caps - self.saved_later(value) <= _SLACK * widths
        if (is_most & (widths > self._slack)).any():
            raise Unsuited("the most that may be saved is reached")
        answer = self._answer(value, None)
        answer.future = answer
        return answer

    def before(self, future: GridAnswer[X, A] | None) -> tuple[Knots[X, A], Numbers]:
        q = self.operator(future.knots) if isinstance(future, Knots) else self.savings.paid
        knots = self.knots(q)
        return self._answer(knots, future), knots

    def _answer(self, knots: Numbers, future: GridAnswer[X, A] | None) -> Knots[X, A]:
        ours = self.savings
        is_short = ours.ceiling(knots, 0, *ours.now) < ours.saved - self._slack
        if is_short.any():  # A knot is read from the one before it to the one after it.
            around = np.pad(knots, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
            is_read = (around[:, 2:] > ours.axis[0]) & (around[:, :-2] < ours.axis[-1])
            if (is_short & is_read).any():
                raise Unsuited("the most that may be saved is reached")
        answer = Knots(ours, knots, future)
        answer.may_leave = not spans(knots, *self._safe)
        return answer

    @cached_property
    def _safe(self) -> tuple[Positions, Positions, Numbers, float]:
        """In each row, the ends of a run of knots whose savings surely lead within the next grid,
        and the states that those knots must span if the policy is to keep to that run."""
        ours, [low, high] = self.savings, self.ahead.axis[[0, -1]]
        is_out = (ours.moves < low - ours.tiny) | (ours.moves > high + ours.tiny)
        is_safe = np.pad(ours.weights @ is_out == 0, [(0, 0), (0, 1)])
        first = is_safe.argmax(axis=1)
        last = (~is_safe & (np.arange(is_safe.shape[1]) > first[:, None])).argmax(axis=1) - 1
        bottom = np.where(is_safe[:, 0], np.inf, np.where(first > 0, ours.axis[0], -np.inf))
        starts = len(ours.saved) * np.arange(len(first))
        return starts + first, starts + last, bottom, ours.axis[-1]


class Tangent(Generic[X, A]):
    """The Euler step, linearised at the knots `old`, which it takes to `new`."""

    def __init__(self, model: Endogenous[X, A], old: Numbers) -> None:
        self.model, self.old, shape = model, old, model.savings.moves.shape
        self._firsts, self._falls = np.empty(shape, np.int32), np.empty((*shape, 2))
        self._saved = model.saved_later(old, (self._firsts, self._falls))
        self.new = model.knots(model.pulled(self._saved))

    @cached_property
    def _factors(self) -> tuple[Numbers, Numbers, Positions, Numbers]:
        """By the chain rule: the first-order condition, the expectation, and the envelope."""
        model, ours = self.model, self.model.savings
        bends = ours.slopes * ours.conditions.f_xs(ours.moves, self._saved, *model.now)
        gives = np.ones(self.new.shape) / ours.conditions.f_xs(self.new, ours.saved, *ours.now)
        rates = self._falls * np.fmin(bends, _HUGE)[..., None]
        return np.fmax(gives, 0), ours.weights, self._firsts, rates

    @cached_property
    def _slope(self) -> Layers:
        (gives, weights, firsts, rates), size = self._factors, self.new.size
        columns = np.add.outer(firsts, [0, 1]).ravel()
        read = Sparse(size, columns, np.arange(0, len(columns) + 1, 2), rates.ravel())
        mix = Whiskered(1, Sparse.of_array(weights), firsts.shape[1])
        return Layers.of(map(Layer, (Sparse.diagonal(gives.ravel()), mix, read)), in_floats=True)

    def __call__(self, knots: Numbers, /) -> Numbers:
        return self._guarded(
            lambda: self.new + self._slope((knots - self.old).ravel()).reshape(knots.shape)
        )

    def linearised(self, at: Numbers, /) -> Self:
        return self

    def fixpoint(self, start: Numbers, /) -> Numbers:
        return self._guarded(self._newton)

    def _newton(self) -> Numbers:
        """Sweeps on the factors take a third of the time of a general solver, where they serve."""
        right = self.new - self.old
        step, is_found = gauss_seidel(*self._factors, right, _REDUCTION)
        if not is_found:
            order = np.tile(self.model.savings.saved, len(right))
            step = Portfolio()(self._slope, order, right.ravel(), _REDUCTION).reshape(right.shape)
        return np.asarray(self.old + step)

    def _guarded(self, proposed: Callable[[], Numbers]) -> Numbers:
        """Saving all is a false fixpoint, so no leap may take away most of what is consumed."""
        if not np.isfinite(self.old + self.new).all():
            return self.new
        leap, least = proposed() - self.new, self.model.room(self.new) / 8 - self.model.savings.tiny
        for share in 1, 1 / 2, 1 / 4, 1 / 8:
            knots = self.new + share * leap
            if is_rising(knots) and (self.model.room(knots) >= np.minimum(least, 8 * least)).all():
                return np.asarray(knots)
        return self.new


def _root(savings: Savings[X, A], q: Numbers) -> Numbers:
    """The `x` at which `F_s + q = 0`. That rises with `x`, from the least `x` that affords `s`."""
    from scipy.optimize.elementwise import find_root

    def gap(x: Numbers, q: Numbers, s: Numbers, *now: Numbers) -> Numbers:
        slope = savings.conditions.f_s(x, s, *now)
        share = (slope + q) / (abs(slope) + abs(q))
        return np.where((savings.ceiling(x, 0, *now) > s) & ~np.isnan(share), share, -1.0)

    axis, given = savings.axis, (q, savings.saved, *map(np.asarray, savings.now))
    reach = 1e4 * (axis[-1] - axis[0])
    ends = (
        0 if axis[0] >= 0 and (gap(0 * q, *given) <= 0).all() else axis[0] - reach,
        axis[-1] + reach,
    )
    found = find_root(gap, ends, args=given, tolerances={"xatol": savings.tiny / 100})
    return np.where(gap(ends[1] + 0 * q, *given) < 0, np.inf, found.x)
