"""The lower bound: α-vectors, each at most the value of one node of a controller.

A new one is the costate of its successors, pulled back along one action and rounded down. So by
induction it is at most what its node earns, from every state of its block.
"""

import numpy as np
from numpy import uint64

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.pomdp.beliefs import advance, entries_of, successor
from catoptics.hidden.pomdp.problem import Dynamics
from catoptics.hidden.pomdp.store import Store
from catoptics.numerics.compiled import kernel, routine


@routine
def score(
    model: Dynamics, store: Store, block: int, places: Positions, masses: Numbers, scanned: int
) -> tuple[int, float]:
    """The best α-vector at a belief and its value there, leaving out the first `scanned`."""
    active = store.active[block, : store.strength[block]]
    first = len(active) if scanned else 0
    while first and active[first - 1] >= scanned:
        first -= 1
    scores, offset = store.scores[: len(active) - first], model.offsets[block]
    if not len(scores):
        return -1, -np.inf
    scores[:] = 0
    for k in range(len(places)):
        row, mass = store.table[offset + places[k], first:], masses[k]
        for j in range(len(scores)):
            scores[j] += mass * row[j]
    best, value = 0, -np.inf
    for j in range(len(scores)):
        if scores[j] >= value:
            best, value = j, scores[j]
    store.state[0].work += len(places) * (3 + len(scores) / 6) + len(scores)
    return active[first + best], value


@routine
def rescore(model: Dynamics, store: Store, belief: int) -> None:
    own = store.beliefs[belief]
    block, places, chances = entries_of(store, belief)
    vector, value = score(model, store, block, places, chances, own.scanned)
    if value >= own.lower:
        own.vector, own.lower = vector, value
    own.scanned = store.state[0].vectors


@routine
def pull_back(model: Dynamics, store: Store, belief: int, action: int) -> None:
    """Add the α-vector of `action`, followed by the best α-vector of each of its edges.

    After an observation that is impossible at this belief, the last one chosen will do.
    """
    used, block, width = store.state[0], store.beliefs[belief].block, len(store.spare)
    new, n_actions, costate = used.vectors, model.rewards.shape[1], store.joint
    successors, recent = store.successors[new], store.recent[block, action]
    choice = store.choices[belief, action]
    for edge in store.edges[choice.first : choice.first + choice.count]:
        recent[edge.observation] = edge.vector
    for observation in range(len(successors)):
        target = model.targets[block, action, observation]
        if target < 0:
            successors[observation] = new
            continue
        if recent[observation] < 0:
            recent[observation] = store.active[target, store.strength[target] - 1]
        successors[observation] = recent[observation]
        later, row = store.vectors[recent[observation]], costate[observation * width :]
        for place in range(width):
            row[place] = later[place]
    for place, state in enumerate(range(model.offsets[block], model.offsets[block + 1])):
        value, gross = model.rewards[state, action], model.gross[state, action]
        k = state * n_actions + action
        for j in range(uint64(model.starts[k]), uint64(model.starts[k + 1])):
            term = model.weights[j] * costate[model.columns[j]]
            value, gross = value + term, gross + abs(term)
        store.vectors[new, place] = value - model.rounding * gross
        used.work += 8 + model.starts[k + 1] - model.starts[k]
    costate[:] = 0
    _enter(model, store, action, block)
    store.plans[new].witness = belief
    rescore(model, store, belief)


@routine
def _enter(model: Dynamics, store: Store, action: int, block: int) -> None:
    """Make the last α-vector active."""
    new, slot = store.state[0].vectors, store.strength[block]
    plan = store.plans[new]
    plan.action, plan.block, plan.witness = action, block, -1
    for place, state in enumerate(range(model.offsets[block], model.offsets[block + 1])):
        store.table[state, slot] = store.vectors[new, place]
    store.active[block, slot], store.strength[block] = new, slot + 1
    store.state[0].vectors = new + 1
    store.state[0].most_active = max(store.state[0].most_active, slot + 1)


@kernel
def adopt(
    model: Dynamics,
    store: Store,
    actions: Positions,
    successors: Positions,
    owners: Positions,
    vectors: Numbers,
) -> None:
    """Add the nodes of a whole controller, with their values."""
    first = store.state[0].vectors
    for node in range(len(actions)):
        for k in range(successors.shape[1]):
            store.successors[first + node, k] = first + successors[node, k]
        for place in range(vectors.shape[1]):
            store.vectors[first + node, place] = vectors[node, place]
        _enter(model, store, actions[node], owners[node])


@kernel
def prune(model: Dynamics, store: Store) -> None:
    """Keep active only the α-vectors that are best at some belief, and the blind ones."""
    used = store.state[0]
    is_kept = np.zeros(used.vectors, np.bool_)
    is_kept[: model.targets.shape[0] * model.targets.shape[1]] = True
    for belief in range(used.beliefs - 1, -1, -1):
        rescore(model, store, belief)
        own = store.beliefs[belief]
        # The oldest belief is the best witness, unless it is a corner that no trial has reached.
        if own.visits or belief == 0 or not is_kept[own.vector]:
            store.plans[own.vector].witness = belief
        is_kept[own.vector] = True
    for block in range(len(store.strength)):
        active, kept = store.active[block], 0
        for slot in range(store.strength[block]):
            if is_kept[active[slot]]:
                for state in range(model.offsets[block], model.offsets[block + 1]):
                    store.table[state, kept] = store.table[state, slot]
                active[kept], kept = active[slot], kept + 1
        store.strength[block] = kept
    used.kept, used.most_active = store.strength.sum(), store.strength.max()
    used.pruned = used.vectors


@kernel
def policy_graph(model: Dynamics, store: Store) -> tuple[Positions, Positions]:
    """The active α-vectors that the start leads to, and their successors among themselves."""
    nodes, numbers = np.empty(store.state[0].kept, np.int64), np.full(len(store.plans), -1)
    successors = np.empty((len(nodes), len(store.nexts)), np.int64)
    nodes[0], node, count = store.beliefs[0].vector, 0, 1
    numbers[nodes[0]] = 0
    while node < count:
        _link(model, store, nodes[node], successors[node])
        for observation, vector in enumerate(successors[node]):
            if numbers[vector] < 0:
                nodes[count], numbers[vector], count = vector, count, count + 1
            successors[node, observation] = numbers[vector]
        node += 1
    return nodes[:count], successors[:count]


@routine
def _link(model: Dynamics, store: Store, vector: int, links: Positions) -> None:
    """Go on to the α-vector that is best after the witness. That closes loops, which backups can
    only unroll. Where the witness does not tell, the old successor's witness does."""
    plan = store.plans[vector]
    for observation in range(len(links)):
        old = store.plans[store.successors[vector, observation]]
        if model.targets[plan.block, plan.action, observation] < 0:
            links[observation] = vector
        elif old.witness >= 0:
            links[observation] = store.beliefs[old.witness].vector
        else:
            links[observation] = store.active[old.block, store.strength[old.block] - 1]
    if plan.witness >= 0:
        for k in range(advance(model, store, plan.witness, plan.action)):
            block, places, masses = successor(store, k)
            best, _ = score(model, store, block, places, masses, 0)
            links[store.nexts[k].observation] = best
