"""The optic for an interval of time, of a flow on a finite set.

What is paid on the way depends on both ends of the interval. Only then is the composite of two
intervals the same optic as their sum, and not merely one with the same K.
"""

import math
from typing import TypeVar

import numpy as np

from catoptics.categories.linear import of_entries
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Numbers, Positions, floats
from catoptics.models.flows.jumps import Rates
from catoptics.models.outcomes import drawing
from catoptics.models.pairs import Pairs
from catoptics.numerics.exponentials import interval
from catoptics.numerics.sparse import Sparse

D = TypeVar("D")
X = TypeVar("X")


def lasting(
    jumps: Rates[D, X], payoffs: Numbers, discount_rate: float, time: float, name: str
) -> SomeArrow:
    """The optic that runs for this time. If there is an action, it is held throughout."""
    size, parts = len(jumps.cod), []
    for rows in _by_action(jumps):
        chances, paid = interval(*_held(jumps, payoffs, rows), discount_rate, time)
        own = jumps.owners[rows]
        sources, results = np.nonzero(chances[own])
        entries = own[sources], results
        parts.append((rows[sources], results, chances[entries], paid[entries] / chances[entries]))
    rows, results, weights, means = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    results, ends = results[order] % size, results[order] >= size
    moves = Sparse.of_rows(size, np.bincount(rows), results, weights[order])
    discount = math.exp(-discount_rate * time)
    return drawing(jumps.dom, jumps.cod, moves, means[order], ends, discount, jumps.sense, name)


def _by_action(jumps: Rates[D, X]) -> list[Positions]:
    rows = np.arange(len(jumps.dom))
    if jumps.is_closed:
        return [rows]
    actions = Pairs(jumps.dom).action_positions(rows)  # type: ignore[arg-type]
    return [rows[actions == action] for action in np.unique(actions)]


def _held(jumps: Rates[D, X], payoffs: Numbers, rows: Positions) -> tuple[Sparse, Sparse]:
    """The rate of each move, and its rate of payoff, while the process keeps to these rows.

    If it can end, a copy of each state follows, in which nothing is paid.
    """
    size, states = len(jumps.cod), jumps.owners[rows]
    own = jumps.mixed(jumps.dom, Sparse(len(jumps.dom), rows))
    sources, results, rates = (
        states[own.matrix.rows],
        own.matrix.columns,
        floats(own.matrix.weights),
    )
    if (is_lost := ~np.isin(results, states) & ~own.ends).any():
        entry = int(is_lost.argmax())
        raise ModelError(
            f"the action cannot be held: {jumps.place(int(rows[own.matrix.rows[entry]]))} leads "
            f"to state {jumps.cod.label(int(results[entry]))!r}, where it is not legal. Make it "
            "legal there, with the rates and the payoff that then apply"
        )
    shape, onward = (size * (1 + bool(own.ends.any())),) * 2, results + size * own.ends
    amounts = np.append(floats(payoffs[rows]), rates * floats(own.lumps))
    paid = of_entries(shape, np.append(states, sources), np.append(states, onward), amounts)
    if jumps.is_closed and own.ends.any():
        # An optic's forward pass goes on after an ending, so a longer interval's must too.
        sources, onward = np.append(sources, sources + size), np.append(onward, results + size)
        rates = np.tile(rates, 2)
    moves = sources != onward
    return of_entries(shape, sources[moves], onward[moves], rates[moves]), paid
