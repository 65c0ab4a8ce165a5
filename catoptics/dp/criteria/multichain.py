"""Average reward per step, where it may differ from state to state.

As the discount tends to 1, actions are ranked by `P g`, then by `r + P h`, and then by `P w`, for
the policy's gain `g`, its bias `h`, and the `w` with `h + w = P w`. A policy that no action beats
on these has the greatest gain, and among such policies the greatest bias (Veinott).
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from catoptics.core.errors import ConvergenceError
from catoptics.core.scalars import EPSILON, Mask, Numbers, Positions
from catoptics.dp import algorithms
from catoptics.dp.criteria.average import Average, Relative
from catoptics.dp.criteria.discounted import Iterate
from catoptics.dp.criteria.laurent import Laurent
from catoptics.dp.criteria.total import Total
from catoptics.numerics.layers import Layer, size
from catoptics.semantics.tables.advantages import beyond
from catoptics.semantics.tables.choice import BEST, picking, rows_of
from catoptics.semantics.tables.tables import Tables

_CLOSE = 1e-11
"""The share of the gain within which a bound is not worth narrowing."""

_TIE = 1e-9
"""The share of the largest reward past which rounding must explain a difference in its own row."""


@dataclass(frozen=True, eq=False)
class Multichain(Average):
    """For a linear model in which each state takes its best action, or an opponent its worst."""

    _last: list[tuple[Layer, Laurent]] = field(default_factory=list)

    def series(self, policy: Layer) -> Laurent:
        if not self._last or self._last[0][0] is not policy:
            self._last[:] = [(policy, Laurent(self.model.following(policy)))]
        return self._last[0][1]

    def quickest(self, value: Numbers, policy: Layer | None, tol: float) -> Iterator[Iterate]:
        return algorithms.policy_iteration(self, value, policy)

    def opening(self, value: Numbers, policy: Layer | None) -> Layer:
        return self.model.improve(value, None)[0] if policy is None else policy

    def evaluate(self, policy: Layer, guess: Numbers) -> Numbers:
        return self.series(policy).bias

    def bias(self, policy: Layer, values: Numbers) -> Numbers:
        is_float = self.model.backup.is_float
        return super().bias(policy, values) if is_float else self.series(policy).bias

    @property
    def _is_ours(self) -> Mask:
        """The rows among which the greatest is taken. The others are the opponent's."""
        ones = np.ones(self.model.backup.shape[0], int)
        return np.asarray(self.model.choice.merits(ones, self.model.states) > 0)

    def improve(self, value: Numbers, keep: Layer | None) -> Iterate:
        """In a game we move only once the opponent has no better reply, or the two might cycle."""
        states, keep = self.model.states, self.opening(value, keep)
        series, kept, is_ours = self.series(keep), rows_of(keep), self._is_ours
        rows, is_tied = kept, np.ones(len(is_ours), bool)
        is_tied[kept] = False
        for level, (q, margin) in enumerate(self._rankings(series)):
            edges = self.model.choice.merits(q - states.spread(q[kept]), states)
            is_better = is_tied & (edges > margin)
            best = states.argmax(np.where(is_better, edges, 0))
            rows = np.where(is_better[best] & (rows == kept), best, rows)
            is_tied &= abs(edges) <= margin
            if level == 1 and not is_ours.all():  # A game is sure to end only on two rankings.
                is_tied &= ~is_ours
            if not is_tied.any():
                break
        if (rows != kept)[~is_ours[kept]].any():
            rows = np.where(is_ours[kept], kept, rows)
        policy = picking(rows, len(is_ours))
        return Relative(policy, series.bias, -math.inf, math.inf, 0, True, gain=series.gain)

    def _rankings(self, series: Laurent) -> Iterator[tuple[Numbers, Numbers | float]]:
        """Each ranking of the rows, and the difference in it that may be only rounding."""
        backup = self.model.backup
        expect = backup.paying(None)

        def margin(*parts: Numbers) -> float:
            return 8 * backup.rounding * sum(map(size, parts)) if backup.is_float else 0

        yield expect(series.gain), margin(series.limit(abs(series.rewards)))
        blur = margin(series.rewards, series.bias)
        if not blur or blur <= (tie := _TIE * size(series.rewards)):
            yield backup(series.bias), blur
        else:  # The bias is so large that its rounding would hide better actions.
            gains, noise = beyond(backup, self.model.states, series.bias, series.rest)
            yield gains, np.maximum(noise, tie)
        third = series.deviation(-series.bias)
        yield expect(third), margin(series.rewards, series.bias, third)

    def confirmed(self, estimate: Iterate) -> Iterate:
        """With the other side's actions fixed, neither side can move the gain by much."""
        model, policy = self.model, estimate.policy
        if not model.backup.is_float:
            return replace(estimate, low=0.0, high=0.0)
        series, is_ours, is_chosen = self.series(policy), self._is_ours, self._is_ours & False
        is_chosen[rows_of(policy)] = True

        def excess(side: Tables, is_free: Mask, sign: int) -> float:
            is_kept, never = is_free | is_chosen, np.zeros(len(model.states), bool)
            side = side if is_kept.all() else side.restricted(is_kept, never)
            side, rows = replace(side, choice=BEST, rows=None), np.flatnonzero(is_chosen[is_kept])
            return _excess(side, rows, series, sign)

        low = -excess(replace(model, backup=model.backup.negated), ~is_ours, -1)
        return replace(estimate, low=low, high=excess(model, is_ours, 1))


def _excess(model: Tables, rows: Positions, series: Laurent, sign: int) -> float:
    """The most by which any policy's gain can exceed that of these rows, `sign * series.gain`.

    Every run settles in an end component, and there earns no more than Odoni's bound for it. So let
    each offer to stop and pay that bound, and let nothing else pay: that is a total reward.
    """
    backup, states, gain, bias = model.backup, model.states, sign * series.gain, sign * series.bias

    def ceilings_at(rest: Numbers) -> Numbers:
        return np.asarray(np.add(*beyond(backup, states, bias, rest)))

    def above(most: Numbers | float) -> float:
        return max(float((most - gain).max()), 0) + 8 * EPSILON * size(gain)

    if above((ceilings := ceilings_at(backup.zeros())).max()) > _CLOSE * size(gain):
        ceilings = min(ceilings, ceilings_at(sign * series.rest), key=np.max)
    if (anywhere := above(ceilings.max())) <= _CLOSE * size(gain):
        return anywhere
    unpaid = Total(replace(model, backup=backup.paying(None)))
    may_stop = states.max(stays := unpaid.idle[1])
    offers = unpaid.levelled(states.max(np.where(stays, ceilings, -np.inf)))[may_stop]
    if (anywhere := above(offers.max())) <= _CLOSE * size(gain) or not np.ptp(offers):
        return anywhere
    stopping = unpaid.model.restricted(np.ones(len(stays), bool), may_stop)
    stops, paid = stopping.states.starts[:-1], np.zeros(stopping.backup.shape[0])
    base = offers.min() - np.ptp(offers)  # Each offer must beat never stopping, which pays 0.
    paid[stops[may_stop]] = offers - base
    goal = Total(replace(stopping, backup=stopping.backup.paying(paid)))
    policy = picking(np.where(series.classes >= 0, stops, rows + may_stop.cumsum()), len(paid))
    with suppress(ConvergenceError):
        *_, best = algorithms.policy_iteration(goal, backup.zeros(), policy)
        return min(anywhere, above(base + best.value + best.error_bound))
    return anywhere
