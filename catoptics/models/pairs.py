"""The legal pairs of a model with finitely many states and actions, and its policies' sections."""

from typing import Generic, TypeAlias, TypeVar

import numpy as np

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core import limits
from catoptics.core.arrows import Arrow, difference
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import Sub, as_product, restricted
from catoptics.core.objects import Ob, Product, SomeOb
from catoptics.core.scalars import Positions, Real
from catoptics.core.tables import preview
from catoptics.numerics.sparse import Sparse
from catoptics.optics.construction import Optic, optics_of
from catoptics.optics.representatives import interchange
from catoptics.optics.stages import require_one_payoff

A = TypeVar("A")
B = TypeVar("B")
O = TypeVar("O")
X = TypeVar("X")
Y = TypeVar("Y")

Acting: TypeAlias = Optic[O, tuple[X, A], Real, Y, Real]
"""An optic that takes an action. The next states need not be the same set."""


def states_and_actions(step: Acting[O, X, A, Y]) -> Product[X, A]:
    """The product `X @ A` that a model's domain is, or is part of."""
    optics_of(step)
    product = as_product(step.dom.forward)
    if product is None:
        raise WiringError(
            f"{step.signature} has no actions: a model is an optic (X @ A, R) -> (X, R). "
            "For the value of a loop (X, R) -> (X, R), use evaluate"
        )
    return product


def is_model(step: Optic[O, X, B, Y, B]) -> bool:
    """Whether it takes a state and an action to a state of the same set."""
    product = as_product(step.dom.forward)
    return product is not None and product.left == step.cod.forward


def check_model(step: Acting[O, X, A, Y]) -> None:
    """Refuse an optic that is not `(X @ A, R) -> (X, R)`."""
    optics_of(step)
    require_one_payoff(step)
    if (states := states_and_actions(step).left) != step.cod.forward:
        raise WiringError(
            f"{step.signature} is not of the form (X @ A, R) -> (X, R): "
            f"{difference(states, step.cod.forward)}{shape_advice(step)}"
        )


def check_loop(loop: Optic[O, X, B, Y, B]) -> None:
    """Refuse an optic that is not `(X, R) -> (X, R)`."""
    if loop.dom != loop.cod:
        raise WiringError(
            f"{loop.signature} is no loop: {difference(loop.dom, loop.cod)}{shape_advice(loop)}"
        )


def shape_advice(optic: Optic[O, X, B, Y, B]) -> str:
    """For an error: what to do with an optic of this shape, where another shape was needed."""
    given, reached = optic.dom.forward, optic.cod.forward
    if optic.dom == optic.cod:
        return ". A loop has no actions: use evaluate, or give the model that it came from"
    if is_model(optic):
        return ". A model needs a policy as well"
    pairs, emitted = as_product(given), as_product(reached)
    if emitted is not None and emitted.left in (given, given if pairs is None else pairs.left):
        return (
            f". If {emitted.right} is an observation, use hidden.solve or hidden.solve_horizon. "
            "To evaluate or run a controller, give hidden.closed(step, controller)"
        )
    return ""


class Pairs(Generic[X, A]):
    """Each legal pair is a row. The k-th state has those from `starts[k]` to `starts[k + 1]`."""

    def __init__(self, legal: Ob[tuple[X, A]]) -> None:
        product = as_product(legal)
        assert product is not None
        self.legal = legal
        self.states: Ob[X] = product.left
        self.actions: Ob[A] = product.right
        self.n_rows, self._n_actions = len(legal), self.actions.size or len(self.actions)
        self.starts = np.arange(len(self.states) + 1) * self._n_actions
        if isinstance(legal, Sub):
            self.starts = legal.kept.searchsorted(self.starts)
            if (is_stuck := self.starts[1:] == self.starts[:-1]).any():
                raise ModelError(f"{self.state(int(is_stuck.argmax()))} has no legal action")

    @staticmethod
    def of(step: Acting[O, X, A, Y]) -> "Pairs[X, A]":
        optics_of(step)
        return step.view(_pairs)

    @property
    def owners(self) -> Positions:
        """The state of each row."""
        return np.repeat(np.arange(len(self.states)), np.diff(self.starts))

    def rows(self, states: Positions, actions: Positions) -> Positions:
        """The rows of these pairs, which a policy chose."""
        positions: Positions = states * self._n_actions + actions
        if not isinstance(self.legal, Sub):
            return positions
        rows = self.legal.find(positions)
        if (rows < 0).any():
            state, action = self.legal.whole.label(positions[rows.argmin()])
            raise ModelError(
                f"the policy takes action {action!r} in state {state!r}, which is not legal"
            )
        return rows

    def rows_in(self, state: X) -> Positions:
        position = self.states.index(state)
        return np.arange(*self.starts[position : position + 2])

    def action_at(self, row: int) -> A:
        position = self.legal.kept.item(row) if isinstance(self.legal, Sub) else row
        return self.actions.label(position % self._n_actions)

    def actions_at(self, rows: Positions) -> list[A]:
        return self.actions.labels(self.action_positions(rows))

    def action_positions(self, rows: Positions) -> Positions:
        """Where the action of each of these rows stands among all the actions."""
        positions = self.legal.kept[rows] if isinstance(self.legal, Sub) else rows
        return positions % self._n_actions

    def state(self, position: int) -> str:
        """How an error names a state."""
        return f"state {self.states.label(position)!r}"


def _pairs(step: Acting[O, X, A, Y]) -> Pairs[X, A]:
    states_and_actions(step)
    return Pairs(step.dom.forward)


def regrouped(
    left: Ob[tuple[X, A]], right: Ob[tuple[Y, B]]
) -> Arrow[MarkCat, tuple[tuple[X, Y], tuple[A, B]], tuple[tuple[X, A], tuple[Y, B]]]:
    """`((x, y), (a, b)) -> ((x, a), (y, b))` on the legal pairs."""
    one, two = as_product(left), as_product(right)
    assert one is not None and two is not None
    whole: SomeOb = (one.left @ two.left) @ (one.right @ two.right)
    limits.ELEMENTS.check(len(left) * len(right), "Listing the legal pairs of this product")
    limits.POSITIONS.check(whole.size or 0, f"Numbering {whole}")
    (x, a), (y, b) = (
        np.divmod(legal.kept if isinstance(legal, Sub) else np.arange(len(legal)), len(pairs.right))
        for legal, pairs in ((left, one), (right, two))
    )
    n_actions = len(one.right) * len(two.right)
    positions = np.add.outer(
        x * len(two.left) * n_actions + a * len(two.right), y * n_actions + b
    ).ravel()
    rows = np.argsort(positions, kind="stable")
    legal = restricted(whole, positions[rows])
    if legal is whole:
        return Mark.wire(whole, left @ right, interchange)
    return Mark.generator(legal, left @ right, Sparse(len(rows), rows), "wire")


def pair_name(pair: tuple[object, object]) -> str:
    """How an error names a pair."""
    return f"state {pair[0]!r}, action {pair[1]!r}"


class Decisions(Generic[X, A]):
    """A deterministic policy: one row for each state."""

    __slots__ = ("pairs", "rows")

    def __init__(self, pairs: Pairs[X, A], rows: Positions) -> None:
        self.pairs, self.rows = pairs, rows

    def __call__(self, state: X, /) -> A:
        return self.pairs.action_at(self.rows.item(self.pairs.states.index(state)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Decisions)
            and np.array_equal(self.rows, other.rows)
            and self.pairs.legal == other.pairs.legal
        )

    def __hash__(self) -> int:
        return hash(self.rows.astype(np.int64).tobytes())

    def __repr__(self) -> str:
        return f"<policy on {self.pairs.states}: {preview(self.pairs.states, self)}>"
