"""The HJB equation on a grid. Under a policy it is the Bellman equation of the chain's jumps.

With q the sum of the rates, a jump pays `reward / (ρ + q)`, and leads on with the weights
`rate / (ρ + q)`. Values are rewards here, and a q-function is held as the value that it looks at.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Generic, NoReturn, Self, TypeVar

import numpy as np

from catoptics.categories.euc.coordinates import dimension, elements, finite_rows
from catoptics.categories.euc.reading import run
from catoptics.categories.euc.values import as_arrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Mask, Numbers
from catoptics.models.flows.euclidean import SomeDiffusionFlow
from catoptics.models.grids import Grid
from catoptics.models.ranges import Ranges
from catoptics.numerics.layers import Layer
from catoptics.numerics.solvers import direct
from catoptics.semantics.interface import Semantics
from catoptics.semantics.upwind.choice import Box, FirstOrder, searched
from catoptics.semantics.upwind.edges import Edges
from catoptics.semantics.upwind.scheme import Moves, Scheme

A = TypeVar("A")
X = TypeVar("X")
Y = TypeVar("Y")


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
        return (self.moves.gain(value, value) - self.discount_rate * value) / self.paces

    def __call__(self, value: Numbers, /) -> Numbers:
        return value + self.step(value)

    def linearised(self, at: Numbers, /) -> Self:
        return self

    def fixpoint(self, start: Numbers, /) -> Numbers:
        loop = Layer(self.moves.matrix(self.paces))
        return start + (direct.banded_solver(loop) or direct.solver(loop))(self.step(start))

    def until(self, is_stopped: Mask, prizes: Numbers, rate: float) -> Numbers:
        """The mean prize at the first of these points that is met, discounted at this rate."""
        moves = self.moves._replace(
            reward=is_stopped * prizes * rate,
            rates=self.moves.rates * ~is_stopped,
            ending=self.moves.ending * ~is_stopped,
        )
        return Jumping(moves, rate).fixpoint(np.zeros(len(is_stopped)))


class Upwind(Semantics[Numbers, Moves], Generic[X, A]):
    def __init__(
        self, flow: SomeDiffusionFlow, ranges: Ranges[X, A], listed: Grid[A] | None
    ) -> None:
        """The actions are those that are `listed`, if any are, and otherwise those in `ranges`."""
        self.scheme, self.discount_rate = Scheme(flow, ranges.grid), float(flow.discount_rate)
        self.ranges, self.listed = ranges, listed
        if listed is None:
            self.boxes = _boxes(ranges)
        else:
            each = (x[:, None].repeat(ranges.grid.size, 1) for x in listed.whole.T)
            self.boxes = [Box(action, action) for action in each]
        self._last: Jumping | None = None
        self.edges = Edges(self.scheme, self.boxes)
        is_range = listed is None and dimension(ranges.ends[0].cod)
        exact = [FirstOrder.of(self.scheme, box) if is_range else None for box in self.boxes]
        self._is_searched = bool(is_range) and not all(exact)
        self._choosers = [
            found or partial(searched, self.scheme, box)
            for found, box in zip(exact, self.boxes, strict=True)
        ]
        self.first_order = exact[0]
        how = "a search" if self._is_searched else "the first-order condition"
        self.method = f"an upwind scheme, with actions from {how if is_range else 'a list'}"

    @property
    def state_space(self) -> Ob[X]:
        return self.ranges.grid.space

    @property
    def operator(self) -> Callable[[Numbers], Numbers]:
        return lambda value: value

    def following(self, policy: Moves) -> Jumping:
        if self._last is None or self._last.moves is not policy:  # Each is asked for three times.
            self._last = Jumping(policy, self.discount_rate)
        return self._last

    def worth(self, policy: Moves) -> Numbers:
        """Its value, as a start: 0 where that is not finite."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.following(policy).fixpoint(0 * policy.ending), True, 0, 0, 0)

    def choose(self, q: Numbers, keep: Moves | None) -> tuple[Moves, Numbers]:
        def better(one: Moves, two: Moves) -> Moves:
            is_second = two.merit(q, q) > one.merit(q, q)
            return self.scheme.moves(np.where(is_second, two.actions, one.actions))

        best = reduce(better, (chooser(q) for chooser in self._choosers))
        if keep is not None and self._is_searched:  # A search can miss what it once found.
            best = better(keep, best)
        if not (is_legal := (best.outflow == 0) & (best.reward > -np.inf)).all():
            [state] = elements(self.scheme.grid.space, self.scheme.points[:, [is_legal.argmin()]])
            raise ModelError(
                f"from {state!r}, no action with a finite payoff keeps {self.scheme.flow} within "
                f"the grid {self.scheme.grid.box}. Widen the actions, or move the edge to where "
                "the state can be held"
            )
        return best, self.following(best)(q)

    def fingerprint(self, policy: Moves) -> Hashable:
        return hash(policy.actions.tobytes())

    def read(self, given: object, dom: Ob[Y]) -> Numbers:
        """An array is a value as it is held."""
        if given is None or (
            isinstance(given, np.ndarray) and given.shape == self.scheme.here.shape
        ):
            return np.zeros(self.scheme.grid.size) if given is None else given
        start = as_arrow(dom, R, given, "start")
        values = self.scheme.flow.sign * run(start, self.scheme.points)[0]
        return np.where(np.isfinite(values), values, 0)

    def read_policy(self, given: object) -> Moves:
        pairs = self.ranges.pairs
        rule = as_arrow(pairs.left, pairs.right, given, "policy")
        return self.scheme.moves(run(rule, self.scheme.points))

    def write(self, value: Numbers, dom: Ob[Y]) -> NoReturn:
        self.write_policy(None)

    def write_policy(self, policy: object) -> NoReturn:
        raise WiringError("on a grid, values and policies are read from a DiffusionSolution")


def _boxes(ranges: Ranges[X, A]) -> list[Box]:
    """One for each value of the action's finite part. Another stands in where a range is empty."""
    if (size := int((~finite_rows(ranges.pairs.right)).sum())) > 2:
        raise ModelError(
            f"a search serves one or two continuous actions, and {ranges.pairs.right} has {size}. "
            "Give actions= a list of values for each"
        )
    (both, low, high), each = ranges.ranges(ranges.points), ranges.options.shape[1]
    ends = [ranges.paired(both, end)[len(ranges.points) :] for end in (low, high)]
    if each == 1:
        return [Box(*ends)]
    is_open = ~np.isnan(high).any(axis=0).reshape(-1, each)
    picks = np.where(is_open.T, np.arange(each)[:, None], is_open.argmax(axis=1))
    return [Box(*(end[:, k] for end in ends)) for k in picks + each * np.arange(ranges.grid.size)]
