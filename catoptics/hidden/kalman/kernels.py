"""The compiled Kalman filter and smoother, in square-root form.

A belief is `x = mean + root @ z`, with z standard normal. One step writes the observation y, the
next state x' and the old z as the rows of a table, and makes it triangular:

    y  = forecast   + S e
    x' = prediction + K e + root' z'
    z  =              A e + B z'     + D u

Seeing y fixes the innovation e. The last row inverts the move. The smoother carries its belief
about z' back along it, and since `[A B D]` is part of a rotation, rounding errors never grow.
"""

import math
from typing import NamedTuple

import numpy as np

from catoptics.categories.gauss.conditionals import MISFIT
from catoptics.core.scalars import Mask, Numbers, Positions
from catoptics.numerics.compiled import inner, routine
from catoptics.numerics.roots import is_settled, size_of, triangularise

DONE, IMPOSSIBLE, FULL = range(3)


class Maps(NamedTuple):
    """Some affine maps with noise, and which of them serves at each time."""

    matrices: Numbers
    offsets: Numbers
    roots: Numbers
    at: Positions


class Filtered(NamedTuple):
    """What the filter leaves for the smoother. Once the root has settled, times share a slot."""

    means: Numbers
    innovations: Numbers
    slots: Positions
    tables: Numbers
    roots: Numbers
    ranks: Positions
    """For each slot, the length of e."""


@routine
def forward(
    moves: Maps,
    senses: Maps,
    values: Numbers,
    present: Mask,
    mean: Numbers,
    root: Numbers,
    reach: Numbers,
    cancelled: float,
    room: Numbers,
    run: Filtered,
) -> tuple[float, int, int]:
    """Filter on from a belief. It returns the log-likelihood, the time reached, and why it ended.

    `cancelled` is positive if some observation has no noise. Then `reach` holds the largest term
    that has gone into each coordinate of the mean, which bounds its rounding.
    """
    slot, is_steady, peak, logs = -1, False, 0.0, 0.0
    size, width = len(mean), values.shape[1]
    for t in range(len(values)):
        k, s, new = moves.at[t], senses.at[t], run.means[t]
        if not (is_steady and _repeats(moves.at, senses.at, present, t)):
            slot += 1
            if slot == len(run.tables):
                return logs, t, FULL
            _lay_out(moves, k, senses, s, present[t], root, cancelled, room, run.tables[slot])
            peak = _condition(run, slot, width, room[0])
            is_steady, root = is_settled(run.roots[slot], root), run.roots[slot]
        run.slots[t], table, e = slot, run.tables[slot], run.innovations[t]
        for i in range(size):
            new[i] = moves.offsets[k, i] + _dot(moves.matrices[k, i], mean, size)
        if cancelled:
            for i in range(size):
                terms = _gross(moves.matrices[k, i], mean) + abs(moves.offsets[k, i])
                reach[i] = max(reach[i], terms) if k >= 0 else terms
        rank = 0
        for a in range(width):
            if present[t, a]:
                gap = values[t, a] - senses.offsets[s, a] - _dot(senses.matrices[s, a], new, size)
                gap -= _dot(table[a], e, rank)
                if table[a, rank] != 0:
                    e[rank] = gap / table[a, rank]
                    logs, rank = logs - 0.5 * e[rank] ** 2, rank + 1
                    continue
                terms = _gross(senses.matrices[s, a], reach) + abs(values[t, a])
                terms += _gross(e[:rank], table[a]) + abs(senses.offsets[s, a])
                if abs(gap) > MISFIT * terms + 10 * room[0, a]:
                    return -math.inf, t, IMPOSSIBLE
        for i in range(size):
            new[i] += _dot(table[width + i], e, rank)
        logs, mean = logs + peak, new
    return logs, len(values), DONE


@inner
def _repeats(moves: Positions, senses: Positions, present: Mask, t: int) -> bool:
    if t == 0 or moves[t] != moves[t - 1] or senses[t] != senses[t - 1]:
        return False
    changes = 0
    for a in range(present.shape[1]):
        changes += present[t, a] != present[t - 1, a]
    return changes == 0


@inner
def _dot(one: Numbers, two: Numbers, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += one[j] * two[j]
    return total


@inner
def _gross(one: Numbers, two: Numbers) -> float:
    total = 0.0
    for j in range(len(one)):
        total += abs(one[j] * two[j])
    return total


@inner
def _multiply(first: Numbers, at: int, second: Numbers, out: Numbers) -> None:
    """A row, from its entry `at` on, times a matrix."""
    for j in range(second.shape[1]):
        out[j] = 0.0
    for i in range(len(second)):
        weight = first[at + i]
        if weight != 0:
            for j in range(second.shape[1]):
                out[j] += weight * second[i, j]


@routine
def _lay_out(
    moves: Maps,
    k: int,
    senses: Maps,
    s: int,
    present: Mask,
    root: Numbers,
    cancelled: float,
    room: Numbers,
    table: Numbers,
) -> None:
    """The columns are z, the move's noise and the sense's. `room[0]` gets each row's floor."""
    size, width, floors, spreads = len(root), len(present), room[0], room[1]
    for i in range(len(table)):
        for j in range(len(table)):
            table[i, j] = 0.0
    for i in range(size):
        row, spreads[i] = table[width + i], size_of(root[i])
        _multiply(moves.matrices[k, i], 0, root, row)
        for j in range(size):
            row[size + j] = moves.roots[k, i, j]
        table[width + size + i, i] = 1.0
    for i in range(size):
        terms = _gross(moves.matrices[k, i], spreads) + size_of(moves.roots[k, i])
        floors[width + i] = cancelled * terms
    for a in range(width):
        floors[a] = _gross(senses.matrices[s, a], floors[width:])
        floors[a] += cancelled * size_of(senses.roots[s, a])
        if present[a]:
            _multiply(senses.matrices[s, a], 0, table[width : width + size], table[a])
            for b in range(width):
                table[a, 2 * size + b] = senses.roots[s, a, b]


@routine
def _condition(run: Filtered, slot: int, width: int, floors: Numbers) -> float:
    """Make a slot's table triangular, and return the log-density of y at its forecast."""
    table, root, rank, peak = run.tables[slot], run.roots[slot], 0, 0.0
    for a in range(width):
        if triangularise(table, a, a + 1, rank, floors) > rank:
            peak, rank = peak - math.log(table[a, rank] * math.sqrt(math.tau)), rank + 1
    triangularise(table, width, width + len(root), rank, floors)
    run.ranks[slot] = rank
    for i in range(len(root)):
        for j in range(len(root)):
            root[i, j] = table[width + i, rank + j]
    return peak


class Smoothed(NamedTuple):
    """Given all the observations, `x = mean + root @ z`. The state before holds `lag @ z`."""

    means: Numbers
    slots: Positions
    roots: Numbers
    lags: Numbers


@routine
def backward(
    run: Filtered, centres: Numbers, spread: Numbers, table: Numbers, out: Smoothed
) -> int:
    """The belief about z has a centre and a root, which start as 0 and the identity `spread`.

    The number of slots is returned, or -1 if there was no room for them.
    """
    size, width, last = len(spread), run.innovations.shape[1], len(run.means) - 1
    slot, is_steady, no_floors = -1, False, centres[2]
    for t in range(last, -1, -1):
        k, centre, earlier = run.slots[t], centres[t & 1], centres[1 - (t & 1)]
        root, rank, inverse = run.roots[k], run.ranks[k], run.tables[k, width + size :]
        for i in range(size):
            out.means[t, i] = run.means[t, i] + _dot(root[i], centre, size)
            earlier[i] = _dot(inverse[i], run.innovations[t], rank)
            earlier[i] += _dot(inverse[i, rank:], centre, size)
        before = run.slots[max(t - 1, 0)]
        if not (is_steady and before == k == run.slots[t + 1]):
            slot += 1
            if slot == len(out.roots):
                return -1
            for i in range(size):
                _multiply(root[i], 0, spread, out.roots[slot, i])
                _multiply(inverse[i], rank, spread, table[i])
                for j in range(size, table.shape[1]):
                    table[i, j] = inverse[i, rank + j] if rank + j < table.shape[1] else 0.0
            for i in range(size):
                _multiply(run.roots[before, i], 0, table[:, :size], out.lags[slot, i])
            triangularise(table, 0, size, 0, no_floors)
            is_steady = is_settled(table[:, :size], spread)
            for i in range(size):
                for j in range(size):
                    spread[i, j] = table[i, j]
        out.slots[t] = slot
    return slot + 1


def smoothed(run: Filtered, most: int) -> Smoothed | None:
    """`None` if it takes more than `most` slots."""
    times, size = run.means.shape
    roots, lags = (np.empty((min(times, most), size, size)) for _ in range(2))
    out = Smoothed(np.empty_like(run.means), np.empty(times, np.int64), roots, lags)
    table = np.empty((size, run.tables.shape[2]))
    count = backward(run, np.zeros((3, size)), np.eye(size), table, out)
    return None if count < 0 else out._replace(roots=roots[:count], lags=lags[:count])
