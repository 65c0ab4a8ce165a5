"""Heuristic search from the start belief, after Smith and Simmons' HSVI.

A trial goes down by the action with the highest upper bound, and by an observation that is drawn
by the gap that it leaves. Both bounds are backed up on the way back.
"""

from numpy import uint64

from catoptics.hidden.pomdp.beliefs import advance, located, successor
from catoptics.hidden.pomdp.lower import prune, pull_back, rescore, score
from catoptics.hidden.pomdp.problem import Dynamics
from catoptics.hidden.pomdp.store import Store, has_room
from catoptics.hidden.pomdp.upper import interpolate, leader, open_edges, relax
from catoptics.numerics.compiled import inner, kernel, routine

_AIM = 0.7
"""The share of the gap at the start that a trial aims to leave."""


@kernel
def explore(model: Dynamics, store: Store, tol: float, until: float) -> None:
    """Search until the gap is within `tol`, the work reaches `until`, or an array is full.

    Each turn of the loop is one step of a trial, so the next call goes on where this one stops.
    """
    state, path = store.state[0], store.path
    while state.work < until and has_room(store):
        if state.depth < 0:
            if state.vectors - state.pruned > 16 + state.kept / 3:
                prune(model, store)
            if state.work >= state.due:  # These sweeps get a sixth of the work.
                before = state.work
                relax(model, store, state.precision * (1 - model.discount) / 10)
                state.due = state.work + 5 * (state.work - before)
            start = store.beliefs[path[0]]
            rescore(model, store, path[0])
            if start.upper - start.lower <= tol:
                return
            state.precision = _AIM * (start.upper - start.lower)
            state.depth, state.is_rising, state.trials = 0, False, state.trials + 1
            if len(store.certainties):  # Trials seldom reach a corner, so each gets a turn.
                _tighten(model, store, store.certainties[state.trials % len(store.certainties)])
            continue
        belief = path[state.depth]
        action = _tighten(model, store, belief)
        if state.is_rising:
            _back_up(model, store, belief, action)
            state.depth -= 1
            continue
        # Near discount 1 a full trial is very long, and the first ones are not worth that.
        is_deep = state.depth + 1 >= min(len(path), 20 + 5 * state.trials)
        child = -1 if is_deep else _descend(model, store, belief, action)
        state.is_rising = child < 0
        if child >= 0:
            state.depth += 1
            path[state.depth] = child


@routine
def _tighten(model: Dynamics, store: Store, belief: int) -> int:
    """Back up the upper bound, looking at an action only while it leads. Returns the last."""
    done, action = -1, leader(store, belief)
    for _ in range(store.choices.shape[1]):
        choice = store.choices[belief, action]
        open_edges(model, store, choice, advance(model, store, belief, action))
        for k in range(choice.count):
            edge = store.edges[choice.first + k]
            if edge.upper - edge.lower > store.state[0].precision * edge.mass / 100:
                block, places, masses = successor(store, k)
                interpolate(model, store, edge, block, places, masses)
        done, action = action, leader(store, belief)
        if action == done:
            break
    return done


@routine
def _look_ahead(model: Dynamics, store: Store, belief: int, action: int) -> float:
    """Find the best α-vector after each observation. Returns what the action then earns."""
    choice = store.choices[belief, action]
    open_edges(model, store, choice, advance(model, store, belief, action))
    value: float = choice.reward
    for k in range(choice.count):
        edge = store.edges[choice.first + k]
        block, places, masses = successor(store, k)
        vector, lower = score(model, store, block, places, masses, edge.scanned)
        if lower >= edge.lower:
            edge.vector, edge.lower = vector, lower
        edge.scanned, value = store.state[0].vectors, value + edge.lower
    return value


@routine
def _descend(model: Dynamics, store: Store, belief: int, action: int) -> int:
    """The next belief of a trial, or -1 where every gap is too small to matter at the start."""
    state, choice = store.state[0], store.choices[belief, action]
    _look_ahead(model, store, belief, action)
    allowed, total, chosen = state.precision / model.discount ** (state.depth + 1), 0.0, -1
    for k in range(choice.count):
        edge = store.edges[choice.first + k]
        excess = (edge.upper - edge.lower - edge.mass * allowed) / state.precision
        if excess > 0:
            total += excess**2
            chosen = k if _random(store) * total <= excess**2 else chosen
    if chosen < 0:
        return -1
    # Two beliefs count as one if mistaking them at every step would cost little.
    near = min(state.precision * (1 - model.discount) / model.scale / 10, 0.01)
    block, places, masses = successor(store, chosen)
    return located(model, store, block, places, masses, max(near, 1e-14))


@routine
def _back_up(model: Dynamics, store: Store, belief: int, leading: int) -> None:
    """Add an α-vector, if some action improves the lower bound.

    All the actions are tried on visits 1, 2, 4, 8 and so on, and otherwise only the two best.
    """
    own, state, n_actions = store.beliefs[belief], store.state[0], store.choices.shape[1]
    rescore(model, store, belief)
    own.visits += 1
    is_thorough, usual = own.visits & (own.visits - 1) == 0, store.plans[own.vector].action
    best, value = -1, own.lower + state.precision * (1 - model.discount) / 100
    for turn in range(n_actions):
        action = (leading + turn) % n_actions
        is_wanted = is_thorough or turn == 0 or action == usual
        if is_wanted and store.choices[belief, action].upper > value:
            lower = _look_ahead(model, store, belief, action)
            if lower > value:
                best, value = action, lower
    if best >= 0:
        pull_back(model, store, belief, best)


@inner
def _random(store: Store) -> float:
    """Marsaglia's xorshift, so that a search is the same every time."""
    bits = store.state[0].random
    bits ^= bits << uint64(13)
    bits ^= bits >> uint64(7)
    bits ^= bits << uint64(17)
    store.state[0].random = bits
    return float(bits >> uint64(11)) / 2.0**53
