"""Running a Euc model on many states at once, with each action of a grid.

Both approximations start here, and both take their policy from here: the action that is best for
one step, followed by the approximate value.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.affine import check_discount
from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.coordinates import dimension, nested
from catoptics.categories.euc.formulas import Formula, Numeric, slope
from catoptics.categories.euc.reading import formula, run
from catoptics.core import limits
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import R
from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.models.grids import Axes, Grid
from catoptics.models.pairs import check_model, pair_name, states_and_actions
from catoptics.optics.construction import optics_of, representative
from catoptics.optics.stages import pieces

A = TypeVar("A")
X = TypeVar("X")

_BATCH = 2**15


@dataclass(frozen=True, eq=False)
class Approximation(Generic[X, A]):
    """A value and a policy at every state. How far they are from optimal is not known."""

    value: Arrow[EucCat, X, Real]
    policy: Arrow[EucCat, X, A]


class Moves(NamedTuple):
    """What some legal pairs pay, and where they lead. Each array has one column for each pair."""

    positions: Positions
    """Among all pairs of the states and the actions, with the action varying fastest."""
    results: Numbers
    payoffs: Numbers
    discounts: Numbers

    def keeping(self, is_kept: Positions) -> "Moves":
        return self if is_kept.all() else Moves(*(array[..., is_kept] for array in self))


class Sampler:
    """A model, with the actions that it may try."""

    def __init__(self, step: SomeArrow, actions: Axes, legal: Callable[..., Any] | None) -> None:
        check_model(step)
        if optics_of(step).forward.category != Euc:
            raise WiringError(f"only a model over Euc can be approximated, not {step!r}")
        if free := step.symbols:
            raise ModelError(f"{step} has the free symbols {sorted(map(str, free))}: use subs")
        self.pairs, self.sense = states_and_actions(step), step.sense
        self.sign = step.sign
        self.actions = Grid(self.pairs.right, actions)
        self._legal = legal and Euc.arrow(self.pairs, R, partial(_on_pair, legal))
        triples = map(representative, pieces(step))
        self._passes = [(t.forward, t.backward, _discount(t.backward)) for t in triples]

    def moves(self, states: Numbers) -> Moves:
        """Every legal pair of these states."""
        count = states.shape[1] * self.actions.size
        limits.ENTRIES.check(count * (len(states) + 1), "Trying each action at each state")
        return Moves(*map(np.hstack, zip(*self._batches(states, count), strict=True)))

    def _batches(self, states: Numbers, count: int) -> Iterator[Moves]:
        for first in range(0, count, _BATCH):
            positions = np.arange(first, min(first + _BATCH, count))
            if self._legal:
                positions = positions[run(self._legal, self._points(states, positions))[0] != 0]
            with np.errstate(all="ignore"):
                yield self._checked(states, self._played(states, positions))

    def _points(self, states: Numbers, positions: Positions) -> Numbers:
        owners, choices = np.divmod(positions, self.actions.size)
        return np.vstack([states[:, owners], self.actions.points(choices)])

    def _played(self, states: Numbers, positions: Positions) -> Moves:
        ones = np.ones(len(positions))
        so_far = Moves(positions, self._points(states, positions), 0 * ones, ones)
        for stage, (forward, backward, discount) in enumerate(self._passes):
            emitted, size = run(forward, so_far.results), dimension(backward.dom) - 1
            unpaid = np.vstack([emitted[:size], np.zeros(emitted.shape[1])])
            payoffs = so_far.payoffs + so_far.discounts * run(backward, unpaid)[0]
            discounts = so_far.discounts * discount.at(unpaid)[0]
            so_far = Moves(so_far.positions, emitted[size:], payoffs, discounts)
            if stage == 0:
                so_far = so_far.keeping(payoffs != -self.sign * np.inf)
        return so_far

    def _checked(self, states: Numbers, moves: Moves) -> Moves:
        def place(k: int) -> str:
            return self.place(states, moves.positions[k])

        for what, array in ("payoff", moves.payoffs[None]), ("next state", moves.results):
            if (is_faulty := ~np.isfinite(array).all(axis=0)).any():
                raise ModelError(
                    f"the {what} has no finite value at {place(int(is_faulty.argmax()))}. "
                    "Rule such pairs out with legal="
                )
        check_discount(moves.discounts, place)
        return moves

    def place(self, states: Numbers, position: int) -> str:
        """How an error names a pair."""
        point = self._points(states, np.array([position]))[:, 0]
        return pair_name(nested(self.pairs, point.tolist()))

    def best(self, states: Numbers, moves: Moves, futures: Numbers) -> tuple[Numbers, Positions]:
        """Each state's best value and action, given the value of each move's result."""
        merits = np.full((states.shape[1], self.actions.size), -np.inf)
        merits.flat[moves.positions] = self.sign * (moves.payoffs + moves.discounts * futures)
        choices = merits.argmax(axis=1)
        values = merits[np.arange(len(choices)), choices]
        if (is_stuck := values == -np.inf).any():
            state = nested(self.pairs.left, states[:, is_stuck.argmax()].tolist())
            raise ModelError(f"state {state!r} has no legal action")
        return self.sign * values, choices

    def policy(self, future: Callable[[Numbers], Numbers]) -> SomeArrow:
        """The greedy policy at any state, for a value that is read at columns."""
        content = Numeric(dimension(self.pairs.right), partial(self._greedy, future))
        return Euc.generator(self.pairs.left, self.pairs.right, content, "π")

    def _greedy(self, future: Callable[[Numbers], Numbers], states: Numbers) -> Numbers:
        moves = self.moves(states)
        return self.actions.points(self.best(states, moves, future(moves.results))[1])


def _on_pair(legal: Callable[[Any, Any], Any], pair: tuple[Any, Any]) -> Any:
    return legal(*pair)


def _discount(backward: SomeArrow) -> Formula:
    """The slope of a backward pass `(m, r) -> payoff(m) + discount(m) * r`."""
    written = backward.view(formula)
    if (rate := slope(written.expressions[0], written.variables[-1])) is None:
        raise ModelError(f"the backward pass {backward} is not affine in the future payoff")
    return Formula(written.variables, [rate])
