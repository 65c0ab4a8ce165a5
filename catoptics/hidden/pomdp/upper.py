"""The upper bound. The value is convex, so at a mixture it is at most the mixture of the values.

Each successor is written as a mixture of known beliefs and corners. Any mixture gives a true bound,
so the ways of finding a good one need no proof.
"""

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.pomdp.beliefs import entries_of, share_of, spread, successor
from catoptics.hidden.pomdp.packing import compiled_simplex
from catoptics.hidden.pomdp.problem import Dynamics
from catoptics.hidden.pomdp.store import COLUMNS, SMALL, Record, Store
from catoptics.numerics.compiled import inner, routine


@routine
def open_edges(model: Dynamics, store: Store, choice: Record, count: int) -> None:
    """Give a choice that is new an edge for each successor, with the fast informed bound."""
    if choice.first >= 0:
        return
    used = store.state[0]
    choice.first, choice.count, used.edges = used.edges, count, used.edges + count
    for k in range(count):
        edge, (block, places, masses) = store.edges[choice.first + k], successor(store, k)
        edge.observation, edge.mass = store.nexts[k].observation, store.nexts[k].mass
        edge.lower, edge.upper, edge.first = -np.inf, -np.inf, used.parts
        used.parts += len(places) if len(places) <= SMALL else 1
        for action in range(model.informed.shape[1]):
            value = 0.0
            for j in range(len(places)):
                value += masses[j] * model.informed[model.offsets[block] + places[j], action]
            edge.upper = max(edge.upper, value)
        edge.rest = edge.upper
        used.work += len(places) * model.informed.shape[1]


@routine
def interpolate(
    model: Dynamics, store: Store, edge: Record, block: int, places: Positions, masses: Numbers
) -> None:
    """Write an edge's belief as a mixture, and lower its bound by that."""
    mask, offset, left = spread(store, places, masses), model.offsets[block], store.spare
    if 1 < len(places) <= SMALL:
        _by_program(store, edge, block, mask, places)
    else:
        _by_sawtooth(store, edge, block, mask)
    # Rounding in the linear program may have made the parts a little too large.
    parts, excess = store.parts[edge.first : edge.first + edge.count], 1.0
    left[:] = 0
    for part in parts:
        _, its_places, chances = entries_of(store, part.belief)
        for k in range(len(chances)):
            left[its_places[k]] += part.share * chances[k]
    for k in range(len(places)):
        excess = max(excess, left[places[k]] / masses[k])
    for part in parts:
        part.share /= excess
    edge.rest = 0
    for k in range(len(places)):
        state, share = offset + places[k], masses[k] - left[places[k]] / excess
        if (
            len(store.certainties)
            and share > 1e-9 * masses[k]
            and edge.count < len(places) <= SMALL
        ):
            part = store.parts[edge.first + edge.count]  # As a part, it falls when the corner does.
            part.belief, part.share, edge.count = store.certainties[state], share, edge.count + 1
        else:
            edge.rest += share * store.corners[state]
    _remix(store, edge)


@inner
def _by_sawtooth(store: Store, edge: Record, block: int, mask: np.uint64) -> None:
    """Use the one belief that gains the most."""
    best, part, tried = 0.0, store.parts[edge.first], 0
    if edge.count:  # The last choice is likely to be good, and so to rule out most of the others.
        best = max(part.share * store.beliefs[part.belief].gain, 0.0)
    members = store.members[block, : store.population[block]]
    for k in range(len(members) - 1, -1, -1):
        own = store.beliefs[members[k]]
        if own.mask & ~mask == 0 and store.spare[own.peak] * own.gain > best * own.height:
            tried += 1
            share = share_of(store, members[k], best / own.gain)
            if share > 0:
                best, part.belief, part.share, edge.count = share * own.gain, members[k], share, 1
    store.state[0].work += 2 * len(members) + 20 * tried


@inner
def _by_program(store: Store, edge: Record, block: int, mask: np.uint64, places: Positions) -> None:
    """Use the best mixture of the latest beliefs, and of those that it used before."""
    lp, rows, count, largest = store.lp, len(places), 0, 0.0
    members = store.members[block, : store.population[block]]
    for k in range(len(members) + edge.count - 1, -1, -1):
        old = k - len(members)
        belief = members[k] if old < 0 else store.parts[edge.first + old].belief
        own = store.beliefs[belief]
        share = share_of(store, belief, 0.0) if own.mask & ~mask == 0 and own.gain > 0 else 0.0
        if share == 0:
            continue
        _, its_places, chances = entries_of(store, belief)
        j = 0
        for row in range(rows):
            lp.columns[row, count] = 0
            if j < len(chances) and its_places[j] == places[row]:
                lp.columns[row, count], j = share * chances[j] / store.spare[places[row]], j + 1
        lp.gains[count], store.candidates[count] = share * own.gain, belief
        largest, count = max(largest, lp.gains[count]), count + 1
        if count == COLUMNS:
            break
    pivots = compiled_simplex(lp, rows, count, 1e-12 * largest + 1e-300, 8 * rows)
    edge.count = 0
    for row in range(rows):
        if lp.basis[row] >= 0 and 0 < lp.amounts[row] < 2:
            part, belief = store.parts[edge.first + edge.count], store.candidates[lp.basis[row]]
            part.belief, part.share = belief, lp.amounts[row] * share_of(store, belief, 0.0)
            edge.count += 1
    store.state[0].work += 2 * len(members) + count * rows * (5 + pivots / 3) + 2 * pivots * rows**2


@inner
def _remix(store: Store, edge: Record) -> None:
    upper = edge.rest
    for part in store.parts[edge.first : edge.first + edge.count]:
        upper += part.share * store.beliefs[part.belief].upper
    edge.upper = min(edge.upper, upper)


@routine
def leader(store: Store, belief: int) -> int:
    """The action with the highest bound, which becomes the belief's. No mixture is changed."""
    own, choices, done = store.beliefs[belief], store.choices[belief], -1
    while True:
        best = 0
        for action in range(len(choices)):
            if choices[action].upper > choices[best].upper:
                best = action
        choice = choices[best]
        if best == done or choice.first < 0:
            break
        upper, done = choice.reward + choice.noise, best
        for edge in store.edges[choice.first : choice.first + choice.count]:
            _remix(store, edge)
            upper += edge.upper
            store.state[0].work += 5 + 3 * edge.count
        if upper >= choice.upper:
            break
        choice.upper = upper
    if choice.upper < own.upper:
        own.gain, own.upper = own.gain + own.upper - choice.upper, choice.upper
    return best


@routine
def relax(model: Dynamics, store: Store, enough: float) -> None:
    """Value iteration on the graph, whose mixtures make it a finite model. Corners then move."""
    used, is_moved = store.state[0], False
    for _ in range(50):
        change = 0.0
        for belief in range(used.beliefs - 1, -1, -1):
            before = store.beliefs[belief].upper
            leader(store, belief)
            change = max(change, before - store.beliefs[belief].upper)
        if change <= enough:
            break
    for own in store.beliefs[: used.beliefs]:
        state = model.offsets[own.block] + own.peak
        if own.count == 1 and own.upper < store.corners[state]:
            store.corners[state], is_moved = own.upper, True
    for belief in range(used.beliefs if is_moved else 0):
        block, places, chances = entries_of(store, belief)
        gain = -store.beliefs[belief].upper
        for k in range(len(places)):
            gain += chances[k] * store.corners[model.offsets[block] + places[k]]
        store.beliefs[belief].gain = gain
    used.work += used.entries * is_moved
