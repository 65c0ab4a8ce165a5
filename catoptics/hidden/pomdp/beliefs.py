"""Beliefs in the search: their successors, and the graph that holds each of them once."""

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.pomdp.problem import Dynamics
from catoptics.hidden.pomdp.store import Store
from catoptics.numerics.compiled import inner, routine

_NEGLIGIBLE = 1e-200
"""A chance that is dropped before it underflows. The allowance for rounding is far larger."""


@routine
def advance(model: Dynamics, store: Store, belief: int, action: int) -> int:
    """Fill `store.nexts` with the beliefs that may follow, each times its discounted chance.

    This is Bayes' rule for every observation at once. Returns how many are possible.
    """
    own, joint, width = store.beliefs[belief], store.joint, len(store.spare)
    offset, n_actions, work = model.offsets[own.block], model.rewards.shape[1], 0
    for k in range(own.first, own.first + own.count):
        row, chance = (offset + store.places[k]) * n_actions + action, store.chances[k]
        for j in range(uint64(model.starts[row]), uint64(model.starts[row + 1])):
            joint[model.columns[j]] += chance * model.weights[j]
        work += model.starts[row + 1] - model.starts[row]
    found = entries = 0
    for observation in range(len(store.nexts)):
        block = model.targets[own.block, action, observation]
        if block < 0:
            continue
        first, mass = entries, 0.0
        chances = joint[observation * width : (observation + 1) * width]
        for place in range(width):
            chance = chances[place]
            if chance > _NEGLIGIBLE:
                store.next_places[entries], store.next_chances[entries] = place, chance
                entries, mass = entries + 1, mass + chance
        chances[:], work = 0, work + width
        if entries > first:
            after = store.nexts[found]
            after.observation, after.block, after.mass = observation, block, mass
            after.first, after.count, found = first, entries - first, found + 1
    store.state[0].work += work + 100
    return found


@inner
def successor(store: Store, k: int) -> tuple[int, Positions, Numbers]:
    """The block, places and masses of the k-th belief that `advance` found."""
    first, last = store.nexts[k].first, store.nexts[k].first + store.nexts[k].count
    return store.nexts[k].block, store.next_places[first:last], store.next_chances[first:last]


@inner
def entries_of(store: Store, belief: int) -> tuple[int, Positions, Numbers]:
    own = store.beliefs[belief]
    first, last = own.first, own.first + own.count
    return own.block, store.places[first:last], store.chances[first:last]


@inner
def spread(store: Store, places: Positions, chances: Numbers) -> np.uint64:
    """Write a belief out in `store.spare`, and return its mask."""
    store.spare[:], mask = 0, uint64(0)
    for k in range(len(places)):
        store.spare[places[k]] = chances[k]
        mask |= uint64(1) << uint64((places[k] + 11 * (places[k] >> 6)) & 63)
    return mask


@inner
def share_of(store: Store, belief: int, least: float) -> float:
    """The largest multiple of a belief that fits under `store.spare`, or 0 if below `least`."""
    _, places, chances = entries_of(store, belief)
    share = np.inf
    for k in range(len(places)):
        room = store.spare[places[k]]
        if room < share * chances[k]:
            share = room / chances[k]
            if share <= least:
                return 0.0
    return share


@routine
def located(
    model: Dynamics, store: Store, block: int, places: Positions, masses: Numbers, near: float
) -> int:
    """The belief of the graph that these masses are, but for a share `near`. It is added if new."""
    mask, total, used = spread(store, places, masses), _total(masses), store.state[0]
    least = total * (1 - near)
    used.work += 2 * store.population[block]
    for belief in store.members[block, : store.population[block]]:
        own = store.beliefs[belief]
        is_close = own.mask & ~mask == 0 and store.spare[own.peak] > least * own.height
        if is_close and share_of(store, belief, least) > 0:
            return int(belief)
    new, offset = used.beliefs, model.offsets[block]
    own, choices = store.beliefs[new], store.choices[new]
    own.block, own.first, own.count, own.mask = block, used.entries, len(places), mask
    own.lower, own.upper, plane = -np.inf, -np.inf, 0.0
    for k in range(len(places)):
        state, chance = offset + places[k], masses[k] / total
        store.places[own.first + k], store.chances[own.first + k] = places[k], chance
        plane += chance * store.corners[state]
        if chance > own.height:
            own.peak, own.height = places[k], chance
        for action in range(len(choices)):
            choices[action].upper += chance * model.informed[state, action]
            choices[action].reward += chance * model.rewards[state, action]
            choices[action].noise += chance * model.gross[state, action]
    for action in range(len(choices)):
        choice = choices[action]
        choice.noise = model.rounding * (choice.noise + model.scale)
        choice.upper, choice.first = choice.upper + choice.noise, -1
        own.upper = max(own.upper, choice.upper)
    own.gain = plane - own.upper
    store.members[block, store.population[block]] = new
    store.population[block] += 1
    used.most_members = max(used.most_members, store.population[block])
    used.beliefs, used.entries = new + 1, used.entries + len(places)
    used.work += 3 * len(places) * len(choices)
    return int(new)


@inner
def _total(masses: Numbers) -> float:
    total = 0.0
    for mass in masses:
        total += mass
    return total
