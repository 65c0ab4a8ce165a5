"""The HJB equation on a grid. Under a policy it is the Bellman equation of the chain's jumps.

With q the sum of the rates, a jump pays `reward / (ρ + q)`, and leads on with the weights
`rate / (ρ + q)`. Values are rewards here, and a q-function is held as the value that it looks at.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from catoptics.categories.euc import EucCat
from catoptics.categories.euc.category import functions_on
from catoptics.categories.euc.coordinates import dimension, elements, finite_part, finite_rows
from catoptics.categories.euc.formulas import Numeric
from catoptics.categories.euc.reading import run
from catoptics.categories.euc.values import as_arrow
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.finite import I
from catoptics.core.objects import Ob, R, SomeOb
from catoptics.core.scalars import EPSILON, Numbers, Real, floats
from catoptics.models.flows.euclidean import SomeDiffusionFlow
from catoptics.models.grids import Axes, Grid
from catoptics.numerics.layers import Layer
from catoptics.semantics.interface import Semantics
from catoptics.semantics.upwind.choice import Box, FirstOrder, Search
from catoptics.semantics.upwind.scheme import Moves, Scheme

X = TypeVar("X")
Y = TypeVar("Y")


class Ends(NamedTuple):
    """Those of a range of actions, as `Between` reads them."""

    low: SomeArrow
    high: SomeArrow


@dataclass(frozen=True, eq=False)
class Jumping:
    """K of the loop from one jump to the next, under a policy."""

    moves: Moves
    discount_rate: float

    @cached_property
    def paces(self) -> Numbers:
        return np.asarray(self.moves.rates.sum(axis=0) + self.moves.ending + self.discount_rate)

    def step(self, value: Numbers) -> Numbers:
        """What K adds to a value. It is found from differences, since the paces can be huge."""
        return np.asarray((self.moves.gain(value) - self.discount_rate * value) / self.paces)

    def __call__(self, value: Numbers, /) -> Numbers:
        return value + self.step(value)

    def linearised(self, at: Numbers, /) -> Self:
        return self

    def fixpoint(self, start: Numbers, /) -> Numbers:
        from catoptics.numerics.solvers import direct  # Here, since it loads Numba.

        loop = Layer(self.moves.matrix(self.paces))
        return start + (direct.banded_solver(loop) or direct.solver(loop))(self.step(start))


class Upwind(Semantics[Numbers, Moves], Generic[X]):
    def __init__(self, flow: SomeDiffusionFlow, grid: Grid[X], actions: Ends | Axes | None) -> None:
        self.scheme, self.discount_rate = Scheme(flow, grid), float(flow.discount_rate)
        self.actions: SomeOb = flow.generator.pairs.right
        self.boxes = self._boxes(actions)
        if flow.generator.noises:
            self.scheme.reflect_unless_steered([end for box in self.boxes for end in box])
        self._is_range = isinstance(actions, Ends)
        self.choosers = [
            (self._is_range and FirstOrder.of(self.scheme, box)) or Search(self.scheme, box)
            for box in self.boxes
        ]

    def _boxes(self, actions: Ends | Axes | None) -> list[Box]:
        """One for each listed action, or for each element of the action's finite part."""
        points, is_finite = self.scheme.points, finite_rows(self.actions)
        size = points.shape[1]
        if self.actions == I:
            return [Box(np.zeros((0, size)), np.zeros((0, size)))]
        if not isinstance(actions, Ends):
            listed = Grid(self.actions, actions, "actions")
            each = (x[:, None].repeat(size, 1) for x in listed.points(np.arange(listed.size)).T)
            return [Box(action, action) for action in each]
        if (~is_finite).sum() > 2:
            raise ModelError(
                f"a search serves one or two continuous actions, and {self.actions} has more. "
                "Give actions= a list of values for each"
            )
        boxes = []
        for labels in floats(finite_part(self.actions)).T:
            choice = labels[:, None].repeat(size, 1)
            low, high = box = Box(*np.zeros((2, len(is_finite), size)))
            for side, end in zip(box, actions, strict=True):
                side[is_finite], side[~is_finite] = choice, run(end, np.vstack([points, choice]))
            is_range = (np.isfinite(high - low) & (low <= high)).all(axis=0)
            self.scheme.require(is_range, np.vstack([points, low]), "the range of actions is empty")
            boxes.append(box)
        return boxes

    @property
    def method(self) -> str:
        how = "a list"
        if self._is_range:
            is_exact = isinstance(self.choosers[0], FirstOrder)
            how = "the first-order condition" if is_exact else "a search"
        edges = "reflect the noise" if self.scheme.flow.generator.noises else "constrain the state"
        return f"policy iteration on an upwind scheme whose edges {edges}, with actions from {how}"

    @property
    def operator(self) -> Callable[[Numbers], Numbers]:
        return lambda value: value

    def following(self, policy: Moves) -> Jumping:
        return Jumping(policy, self.discount_rate)

    def choose(self, q: Numbers, keep: Moves | None) -> tuple[Moves, Numbers]:
        """It keeps a policy that no action betters by more than rounding."""

        def better(one: Moves, two: Moves) -> Moves:
            return self.scheme.moves(
                np.where(two.merit(q) > one.merit(q), two.actions, one.actions)
            )

        loop = self.following(best := reduce(better, (chooser(q) for chooser in self.choosers)))
        if keep is not None:
            paces = loop.paces + keep.rates.sum(axis=0)
            rounding = 8 * EPSILON * (paces * abs(q) + abs(keep.reward))
            if not ((gain := best.merit(q) - keep.merit(q)) > rounding).any():
                loop = self.following(best := keep)
            elif (gain < -rounding).any():
                loop = self.following(best := better(keep, best))
        if not (is_legal := (best.outflow == 0) & (best.reward > -np.inf)).all():
            [state] = elements(self.scheme.grid.space, self.scheme.points[:, [is_legal.argmin()]])
            raise ModelError(
                f"from {state!r}, no action with a finite payoff keeps {self.scheme.flow} within "
                f"the grid {self.scheme.grid.box}. Widen the actions, or move the edge to where "
                "the state can be held"
            )
        return best, loop(q)

    def fingerprint(self, policy: Moves) -> Hashable:
        return hash(policy.actions.tobytes())

    def read(self, given: object, dom: Ob[Y]) -> Numbers:
        if given is None:
            return np.zeros(self.scheme.grid.size)
        found = run(as_arrow(dom, R, given, "the value"), self.scheme.points)[0]
        return np.asarray(self.scheme.flow.sign * found)

    def write(self, value: Numbers, dom: Ob[Y]) -> Arrow[EucCat, Y, Real]:
        return self._between_points(dom, R, self.scheme.flow.sign * value[None], "V")

    def read_policy(self, given: object) -> Moves:
        rule = as_arrow(self.scheme.grid.space, self.actions, given, "the policy")
        actions = run(rule, self.scheme.points)
        lows, highs = zip(*self.boxes, strict=True)
        return self.scheme.moves(actions.clip(np.min(lows, axis=0), np.max(highs, axis=0)))

    def write_policy(self, policy: Moves) -> Arrow[EucCat, X, object]:
        return self._between_points(self.scheme.grid.space, self.actions, policy.actions, "π")

    def _between_points(self, dom: Ob[Y], cod: SomeOb, rows: Numbers, name: str) -> SomeArrow:
        """Actions from a list, or beside a finite choice, are those of the nearest point."""
        is_nearest = cod is self.actions and len(self.boxes) > 1
        content = Numeric(dimension(cod), partial(_read_off, self.scheme.grid, rows, is_nearest))
        return functions_on(dom, cod).generator(dom, cod, content, name)


def _read_off(grid: Grid[X], rows: Numbers, is_nearest: bool, points: Numbers) -> Numbers:
    if not (is_inside := grid.covers(points)).all():
        [state] = elements(grid.space, points[:, [is_inside.argmin()]])
        raise ModelError(f"{state!r} is outside the grid {grid.box}")
    corners, weights = grid.barycentric(points)
    if is_nearest:
        return rows[:, corners[np.arange(len(corners)), weights.argmax(axis=1)]]
    return np.asarray((rows[:, corners] * weights).sum(axis=-1))
