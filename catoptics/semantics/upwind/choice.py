"""The best action at each point of a grid, within a range: in closed form, or by a search."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import finite_rows
from catoptics.categories.euc.formulas import Formula, slope, unknowns
from catoptics.categories.euc.reading import formula, run
from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import Numbers, Positions
from catoptics.numerics.maxima import maximise
from catoptics.semantics.upwind import kernels
from catoptics.semantics.upwind.scheme import Moves, Scheme

if TYPE_CHECKING:
    from sympy import Symbol

X = TypeVar("X")

_SCANS = {0: [], 1: [33], 2: [9, 9]}
"""The points that a search tries first on each coordinate, by the number of them."""


class Box(NamedTuple):
    """The least and the greatest actions, as a column for each point."""

    low: Numbers
    high: Numbers

    def samples(self) -> list[Numbers]:
        """Its corners, and actions between them, since the ends may agree where those differ."""
        shares = ((0, 0.4, 1) if widths.any() else (0,) for widths in self.high - self.low)
        return [
            self.low + np.array(each)[:, None] * (self.high - self.low) for each in product(*shares)
        ]


def searched(scheme: Scheme[X], box: Box, value: Numbers) -> Moves:
    """The moves under the best actions that a global search finds."""
    (low, high), rows = box, np.flatnonzero((box.low < box.high).any(axis=1))

    def actions(which: Positions, shares: Numbers) -> Numbers:
        found = low[:, which]
        found[rows] = found[rows] * (1 - shares) + high[rows][:, which] * shares
        return found

    def merit(which: Positions, shares: Numbers) -> Numbers:
        return scheme.choosing_at(which).moves(actions(which, shares)).merit(value, value[which])

    if not len(rows):
        return scheme.moves(low)
    return scheme.moves(actions(scheme.here, maximise(merit, len(value), _SCANS[len(rows)])[0]))


class FirstOrder(Generic[X]):
    """For one continuous action that moves one drift, in proportion, and nothing else.

    The Hamiltonian is then the reward plus a piecewise linear function. So it is greatest at an
    end, at a kink, or where the marginal reward offsets the slope of a piece. All are tried, and
    so nothing need be concave.
    """

    def __init__(self, scheme: Scheme[X], box: Box, row: int, moved: int, roots: Formula) -> None:
        self.scheme, self.box, self.row, self.roots = scheme, box, row, roots
        [self.line] = [line] = [line for line in scheme.lines if line.row == moved]
        self.rest = scheme.moves(box.low, apart=line)
        self.targets = np.vstack([line.above, line.below, self.rest.targets])
        self.low, self.high = low, high = box.low[row], box.high[row]
        generator, pairs = scheme.flow.generator, np.vstack([scheme.points, box.low])
        variance, place = generator.covariance(pairs)[moved, moved], len(scheme.points) + row
        self.is_noisy, self.pairs = bool(variance.any()), pairs[:, None]
        pairs[place] = 0
        idle = run(generator.drift, pairs)[moved].copy()
        pairs[place] = 1
        self.motion = np.array([idle, push := run(generator.drift, pairs)[moved] - idle, variance])
        kinks = [variance / line.ahead, -variance / line.behind][: 1 + self.is_noisy]
        with np.errstate(all="ignore"):
            self._fixed = self._paid(np.vstack([low, high, (kinks - idle) / push]))
        self._neighbours, self._gaps = self.targets[:2], np.array([line.ahead, -line.behind])

    @staticmethod
    def of(scheme: Scheme[X], box: Box) -> FirstOrder[X] | None:
        generator, size = scheme.flow.generator, len(scheme.points)
        rows = np.flatnonzero(~finite_rows(generator.dom)[size:]).tolist()
        if len(rows) != 1 or scheme.is_correlated or any(j.is_controlled for j in generator.jumps):
            return None
        moved, *noises = (arrow.view(_moved_by_action) for arrow in generator.arrows)
        roots = scheme.flow.payoff.view(_marginal_inverse)
        if roots is None or moved is None or len(moved) != 1 or any(each != [] for each in noises):
            return None
        return FirstOrder(scheme, box, rows[0], moved[0], roots)

    def _paid(self, candidates: Numbers) -> tuple[Numbers, Numbers]:
        """Rows of actions, brought into range, and their rewards."""
        actions = np.fmin(np.fmax(candidates, self.low), self.high)
        pairs = self.pairs.repeat(len(actions), axis=1)
        pairs[len(self.scheme.points) + self.row] = actions
        return actions, self.scheme.reward(pairs.reshape(len(pairs), -1)).reshape(actions.shape)

    def resting(self) -> Moves:
        """Under the actions that come nearest to holding the state still."""
        actions, rewards = self._fixed
        return self._best([(actions[2:3], rewards[2:3])], np.zeros((2, len(self.low))))

    def __call__(self, value: Numbers) -> Moves:
        differences = value.take(self._neighbours) - value
        slopes = differences / self._gaps
        if self.is_noisy:
            slopes = np.vstack([slopes, np.average(slopes, 0, abs(self._gaps[::-1]))])
        marginal = -self.scheme.flow.sign * self.motion[1] * slopes
        inputs = np.concatenate([self.pairs.repeat(len(slopes), axis=1), marginal[None]])
        roots = self.roots.at(inputs.reshape(len(inputs), -1)).reshape(-1, len(value))
        roots = roots[((self.low < roots) & (roots < self.high)).any(axis=1)]
        return self._best([self._paid(roots), self._fixed], differences)

    def _best(self, candidates: list[tuple[Numbers, Numbers]], differences: Numbers) -> Moves:
        rest, best, actions = self.rest, np.full((6, len(self.low)), -np.inf), self.box.low.copy()
        for tried in candidates:
            kernels.improve(best, *tried, self.motion, differences, self.line.spacing)
        actions[self.row], rates = best[1], np.concatenate([best[3:5], rest.rates])
        reward, outflow = best[2] + rest.reward, best[5] + rest.outflow
        return Moves(actions, reward, self.targets, rates, rest.ending, outflow)


def _action(arrow: SomeArrow) -> tuple[Formula, Symbol]:
    """An arrow's formula, and its variable for the last continuous coordinate."""
    written = arrow.view(formula)
    return written, written.variables[np.flatnonzero(~finite_rows(arrow.dom))[-1]]


def _moved_by_action(arrow: SomeArrow) -> list[int] | None:
    """The outputs that depend on the action, or `None` unless they are affine in it."""
    written, action = _action(arrow)
    slopes = [slope(output, action) for output in written.expressions]
    is_affine = not written.is_opaque and None not in slopes
    return [k for k, each in enumerate(slopes) if each != 0] if is_affine else None


def _marginal_inverse(payoff: SomeArrow) -> Formula | None:
    """Every action at which the payoff has a given derivative, which is one more input."""
    import sympy

    from catoptics.categories.euc.inverses import inverses

    (written, action), [marginal] = _action(payoff), unknowns(1)
    [paid] = written.expressions
    calls = (call for call in paid.atoms(sympy.Function, sympy.Max, sympy.Min) if call.has(action))
    if written.is_opaque or not all(isinstance(call, sympy.log | sympy.exp) for call in calls):
        return None
    roots = inverses(paid.diff(action), action, marginal, either_sign=True)
    return None if roots is None else Formula([*written.variables, marginal], roots)
