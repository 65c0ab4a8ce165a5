"""A diffusion on a grid is a process that jumps between neighbours.

Its rates match the drift and the variance. Where one would be negative, the variance is raised just
enough, and that is upwinding. At an edge, noise is reflected and the drift may not lead out.

>>> from catoptics import R
>>> line = GridLine.of(Grid(R, [0, 1, 2]), 0)
>>> kernels.rates(np.full(3, 3.0), np.zeros(3), line.spacing)[:2, 1].tolist()
[3.0, 0.0]
>>> kernels.rates(np.full(3, 3.0), np.full(3, 4.0), line.spacing)[:2, 1].tolist()
[3.5, 0.5]
"""

from copy import copy
from itertools import combinations
from math import prod
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import elements
from catoptics.categories.euc.reading import run
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Mask, Numbers, Positions
from catoptics.models.flows.euclidean import SomeDiffusionFlow
from catoptics.models.flows.switches import Jump
from catoptics.models.grids import Grid
from catoptics.numerics.sparse import Sparse
from catoptics.semantics.upwind import kernels

X = TypeVar("X")

_ROUNDING = 1e-11
"""The share of an axis, crossed in a unit of time, below which an outward drift counts as none."""


class GridLine(NamedTuple):
    """One continuous axis, as each point of the grid sees it."""

    row: int
    slack: float
    above: Positions
    """Beyond an edge lies the mirror image of the neighbour within."""
    below: Positions
    ahead: Numbers
    behind: Numbers
    edge: Numbers
    """The way out of the grid: 1, -1 or 0."""
    outward: Numbers
    """The same, where the actions must keep the drift from leading out."""

    @staticmethod
    def of(grid: Grid[X], row: int) -> "GridLine":
        axis, stride, here = grid.axes[row], prod(grid.lengths[row + 1 :]), np.arange(grid.size)
        place, gaps = here // stride % len(axis), np.diff(axis)
        is_first, is_last = place == 0, place == len(axis) - 1
        above = here + np.where(is_last, -stride, stride)
        below = here - np.where(is_first, -stride, stride)
        ahead, behind = np.append(gaps, gaps[-1])[place], np.append(gaps[0], gaps)[place]
        slack, edge = _ROUNDING * (axis[-1] - axis[0]), is_last * 1.0 - is_first
        return GridLine(row, slack, above, below, ahead, behind, edge, edge.copy())

    def at(self, which: Positions) -> "GridLine":
        return GridLine(self.row, self.slack, *(part[which] for part in self[2:]))

    @property
    def sides(self) -> list[tuple[Positions, Numbers]]:
        return [(self.above, self.ahead), (self.below, -self.behind)]

    @property
    def spacing(self) -> kernels.Spacing:
        return self.ahead, self.behind, self.outward, self.slack


class Moves(NamedTuple):
    """What the chain does at each point under some actions, with a row for each possible jump."""

    actions: Numbers
    reward: Numbers
    """For a unit of time, with the lump sums. A cost is negated."""
    targets: Positions
    rates: Numbers
    ending: Numbers
    """The rate at which the process ends."""
    outflow: Numbers
    """Where it is positive the action leaves the grid, and is not legal."""

    def gain(self, value: Numbers, own: Numbers) -> Numbers:
        """The Hamiltonian: the reward, and the generator of a value that is `own` at each point."""
        return kernels.gains(self.reward, self.targets, self.rates, self.ending, value, own)

    def matrix(self, paces: Numbers | float = 1) -> Sparse:
        """The rates, each row over its pace."""
        (width, size), weights = self.rates.shape, self.rates / paces
        return Sparse(size, self.targets.T.ravel(), np.arange(size + 1) * width, weights.T.ravel())

    def merit(self, value: Numbers, own: Numbers) -> Numbers:
        """What a choice maximises."""
        return self.gain(value, own) - kernels.PENALTY * self.outflow


class Scheme(Generic[X]):
    def __init__(self, flow: SomeDiffusionFlow, grid: Grid[X]) -> None:
        self.flow, self.grid, self.jumps = flow, grid, flow.generator.jumps
        self.here, self.points = np.arange(grid.size), grid.whole
        self.lines = [GridLine.of(grid, row) for row in np.flatnonzero(~grid.is_finite).tolist()]
        if len(self.lines) > 2:
            raise ModelError(
                f"a grid serves one or two real coordinates, and {grid.space} has more"
            )
        matrices = (noise.covariance != 0 for noise in flow.generator.noises)
        self.is_correlated = any(np.triu(matrix, 1).any() for matrix in matrices)
        self._fixed: dict[int, Moves] = {}

    def choosing_at(self, which: Positions) -> Self:
        """At these points, which may repeat, and without the jumps that no action changes."""
        part = copy(self)
        part.here, part.points = which, self.points[:, which]
        part.lines = [line.at(which) for line in self.lines]
        part.jumps = tuple(jump for jump in self.jumps if jump.is_controlled)
        return part

    def reward(self, pairs: Numbers) -> Numbers:
        found = self.flow.sign * run(self.flow.payoff, pairs)[0]
        self.require(found < np.inf, pairs, "the payoff has no finite value")
        return np.asarray(found)

    def moves(self, actions: Numbers, apart: GridLine | None = None) -> Moves:
        """With a line `apart`, they leave out the moves along it, and the flow's own payoff."""
        generator, pairs = self.flow.generator, np.vstack([self.points, actions])
        drift, covariance = run(generator.drift, pairs).copy(), generator.covariance(pairs)
        is_finite = np.isfinite(drift.sum(axis=0) + covariance.sum(axis=(0, 1)))
        self.require(is_finite, pairs, "the drift or the noise has no finite value")
        reward = ending = outflow = np.zeros(len(self.here))
        reward = reward if apart else self.reward(pairs)
        targets, rates = self._diagonal_moves(drift, covariance, pairs)
        for line in (line for line in self.lines if line is not apart):
            up, down, out = kernels.rates(
                drift[line.row], covariance[line.row, line.row], line.spacing
            )
            targets, rates = [*targets, line.above, line.below], [*rates, up, down]
            outflow = outflow + out
        for jump in self.jumps:
            part = self._fixed.get(id(jump)) or self._jumping(jump, pairs)
            if not jump.is_controlled:
                self._fixed[id(jump)] = part
            targets, rates = [*targets, *part.targets], [*rates, *part.rates]
            reward, ending = reward + part.reward, ending + part.ending
            outflow = outflow + part.outflow
        shape = len(rates), len(self.here)
        columns = np.array(targets, np.int64).reshape(shape)
        return Moves(actions, reward, columns, np.reshape(rates, shape), ending, outflow)

    def _diagonal_moves(
        self, drift: Numbers, covariance: Numbers, pairs: Numbers
    ) -> tuple[list[Positions], list[Numbers]]:
        """Those that match the correlations. Their share of the moments is taken off, in place."""
        here, targets, rates = self.here, list[Positions](), list[Numbers]()
        for one, two in combinations(self.lines, 2) if self.is_correlated else ():
            is_inside = (one.edge == 0) & (two.edge == 0)
            shared = covariance[one.row, two.row] * is_inside
            # Up along one axis goes with up along the other, unless the correlation is negative.
            sides = two.sides, two.sides[::-1]
            ways = [
                (
                    near - here + np.where(shared > 0, far, other),
                    step,
                    np.where(shared > 0, on, back),
                )
                for (near, step), (far, on), (other, back) in zip(one.sides, *sides, strict=True)
            ]
            rate = shared / sum(across * along for _, across, along in ways)
            for target, *steps in ways:
                targets, rates = [*targets, target], [*rates, rate]
                for line, step in zip((one, two), steps, strict=True):
                    drift[line.row] -= rate * step
                    covariance[line.row, line.row] -= rate * step**2
            least = np.minimum(covariance[one.row, one.row], covariance[two.row, two.row])
            self.require(
                least >= -1e-9 * abs(shared),
                pairs,
                "the noise is too correlated for the grid: space each axis in proportion to its "
                "standard deviation, or change to coordinates whose noises are independent",
            )
        return targets, rates

    def _jumping(self, jump: Jump, pairs: Numbers) -> Moves:
        """A jump that lands between points goes to the corners of its simplex."""
        found, grid = run(jump.arrow, pairs), self.grid
        (rate, lump, ends), shift = found[:3], found[3:]
        is_valid = np.isfinite(found).all(axis=0) & (rate >= 0)
        self.require(is_valid, pairs, "a jump has a negative rate, or a term that is not finite")
        landing, onward, outflow = self.points + shift, rate * (1 - ends), np.zeros_like(rate)
        if shift[~grid.is_finite].any():
            corners, weights = (part.T for part in grid.barycentric(landing))
            outflow = onward * ~grid.covers(np.where(grid.is_finite[:, None], self.points, landing))
        else:
            # The last point of a line is the far corner of its cell.
            far = sum((self.here - line.below) * (line.edge > 0) for line in self.lines)
            corners, weights = grid.cells(landing)[0][None] + far, np.ones((1, 1))
        reward = self.flow.sign * rate * lump
        return Moves(pairs, reward, corners, onward * weights, rate * ends, outflow)

    def require(self, is_sound: Mask, pairs: Numbers, fault: str) -> None:
        if not is_sound.all():
            [place] = elements(self.flow.generator.dom, pairs[:, [int(is_sound.argmin())]])
            raise ModelError(f"at {place!r} in {self.flow}, {fault}")
