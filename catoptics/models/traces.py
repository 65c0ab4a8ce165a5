"""`until`: the trace of a loop, which runs it to a stopping set and is itself one stage.

A loop's normal form is three matrices: chances P, and rewards U and discounts W that are weighted
by chance. Split each into moves that go on, P₀, and moves that stop, P₁. The trace has

    P* = P₁ + P₀ P*        W* = W₁ + W₀ W*        U* = U₁ + U₀ P* + W₀ U*

and each column of these is a fixpoint of K. Here a bet of 1 is repeated until 0 or 3 is reached:

>>> from fractions import Fraction
>>> from catoptics import Finite, K, Mark, stage
>>> Purse = Finite[int]("Purse", range(4))
>>> half = Fraction(1, 2)
>>> bet = Mark.kernel(Purse, Purse, lambda n: {max(n - 1, 0): half, min(n + 1, 3): half})
>>> game = until(stage(bet, cost=1), {0, 3})
>>> K(game)(0)(1), K(game)([0, 0, 0, 30])(1)
(Fraction(2, 1), Fraction(12, 1))
"""

from functools import partial
from typing import TypeVar

import numpy as np

from catoptics.categories.linear import of_entries
from catoptics.categories.sets import name_of
from catoptics.core import limits
from catoptics.core.errors import NoValueError
from catoptics.core.scalars import Mask, Numbers, is_float, is_symbolic, numbers, symbols
from catoptics.models.loops import Loop, Test, closed, passing
from catoptics.models.stages import Stage
from catoptics.models.summaries import of_summary, summary
from catoptics.numerics import graphs
from catoptics.numerics.algebra import add, product
from catoptics.numerics.solvers.chains import stacked, weighted
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import backup
from catoptics.optics.blocks import Blocks
from catoptics.optics.representatives import Recipe
from catoptics.optics.stopping import Stopped

X = TypeVar("X")

_FEWER = "Stop in fewer states, or use hitting or evaluate, which do not ask where it stops."


def until(loop: Loop[X], stop: Test[X], *, name: str | None = None) -> Stage[X, X]:
    """The stage that runs `loop` until it is in a state where `stop` holds, perhaps at once.

    It has the run's chances of stopping in each state, and the run's mean reward and mean discount
    given that state. So its K is exact. A run that ends, or never stops, keeps what it was paid.
    """
    body: Stage[X, X] = closed(loop)
    is_stop = passing(body.dom.forward, stop, "the test for stopping")
    trace = _traced(is_stop, name_of(stop, "stop"), body)
    return trace.named(name) if name else trace


def _traced(is_stop: Mask, test: str, loop: Stage[X, X]) -> Stage[X, X]:
    P, U, W = summary(loop, "until, which averages over whole runs,")
    states, size, operator = loop.dom.forward, len(is_stop), backup(loop)
    free = Stopped(P, ~is_stop, states.label)

    # A run that never stops is caught in a closed class. It ends in the class's first state.
    classes = graphs.closed_classes(free.inner, free.loop.is_leaky)
    _, firsts, members = np.unique(classes, return_index=True, return_inverse=True)
    is_caught, lands = classes >= 0, np.arange(2 * size)
    lands[:size][is_caught] = size + firsts[members][is_caught]
    moving = Stopped(P, ~is_stop & ~is_caught, states.label)
    fading = Stopped(W, ~is_stop, states.label, operator.leaks)
    is_idle = is_caught & fading.loop.is_endless
    if (is_paid := is_idle & (operator.payments != 0)).any():
        raise NoValueError(
            f"from state {states.label(int(is_paid.argmax()))!r}, {loop} never stops and is paid "
            "for ever, with no discount. Stop there too, or give it a discount"
        )

    star = _Star(free.inner)
    at_once = weighted(Sparse(2 * size, lands[:size]), operator.is_float)
    later = star(moving, moving.exits.recolumned(2 * size, lands[moving.exits.columns]))
    chances = add(_rows(at_once, ~moving.is_inside), later)
    if operator.is_float:
        chances = chances.keeping(chances.weights > 0)
        chances = chances.reweighted(
            chances.weights / chances.row_sums(chances.weights)[chances.rows]
        )

    # Where no discount can be met, W* is P*, and rounding must not make it otherwise.
    differs = add(P.keeping(P.columns < size), W, -1).lengths > 0
    may_discount = free.may_reach(differs & ~is_stop)
    discounts = add(
        _rows(chances.keeping(chances.columns < size), ~may_discount),
        _rows(star(fading, _rows(fading.exits, may_discount.any())), may_discount),
    )
    onward = stacked(chances, Sparse(2 * size, lands[size:]))  # An ended run stays where it is.
    rewards = star(fading, product([_rows(U, ~is_stop & ~is_idle), onward]))

    is_discounted = operator.is_uniform and operator.discounts[1] != 1
    recipe = Recipe(partial(_traced, is_stop, test), (loop,), test)
    whole = Blocks(chances, rewards, discounts)
    return of_summary(
        states, states, whole, loop.sense, recipe, {} if is_discounted else star.guards
    )


def _rows(matrix: Sparse, is_kept: Mask | np.bool_) -> Sparse:
    """The matrix with its other rows empty."""
    return matrix.keeping(np.broadcast_to(is_kept, matrix.shape[0])[matrix.rows])


class _Star:
    """Solves `Z = given + inner @ Z`, a column at a time.

    Regions that no move joins, such as the rooms of a house, share each solve.
    """

    def __init__(self, inner: Sparse) -> None:
        links = inner.reweighted(np.ones(inner.count))
        self._regions = graphs.components(add(links, links.transposed().sparse())).astype(np.int64)
        self.guards: dict[int, object] = {}
        """For a state, where its formulas hold: elsewhere the run is not sure to leave a class."""

    def __call__(self, loop: Stopped, given: Sparse) -> Sparse:
        if not given.count:
            return given
        (size, width), owners = given.shape, given.rows
        # Each region takes its own columns in turn.
        pairs, places = np.unique(
            self._regions[owners] * width + given.columns, return_inverse=True
        )
        firsts = pairs.searchsorted(self._regions * width)
        turns = places - firsts[owners]
        count, found = int(turns.max()) + 1, []
        limit = limits.ENTRIES if is_float(given.weights) else limits.EXACT_ENTRIES
        limit._replace(instead=_FEWER).check(size * count, "Listing where this loop stops")
        for turn in range(count):
            values = loop.total(given.row_sums(np.where(turns == turn, given.weights, 0)), count)
            [rows] = np.nonzero((values := self._unguarded(values)) != 0)
            found.append((rows, pairs[firsts[rows] + turn] % width, values[rows]))
        return of_entries(given.shape, *map(np.concatenate, zip(*found, strict=True)))

    def _unguarded(self, values: Numbers) -> Numbers:
        """Chances must be bare formulas, or they would not be seen to sum to 1."""
        if not symbols(values):
            return values
        formulas = values.tolist()
        for state, value in enumerate(formulas):
            if is_symbolic(value) and value.is_Piecewise and len(value.args) == 1:
                formulas[state], guard = value.args[0]
                self.guards[state] = guard & self.guards.get(state, True)
        return numbers(formulas)
