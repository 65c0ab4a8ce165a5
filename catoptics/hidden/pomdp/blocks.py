"""The part of the state that is observed.

The states fall into blocks, such that the actions and observations so far always tell which block
the state is in: a robot's position, say. A belief or an α-vector then spans only one block.
"""

import numpy as np

from catoptics.core.scalars import Positions
from catoptics.numerics.compiled import inner, kernel
from catoptics.numerics.sparse import Sparse

_ROUNDS = 200
"""Passes over the model, after which the states are left in one block."""

_LARGEST = 20_000_000
"""Entries in a table with a row for each block and action, past which they are too."""


def blocks(chances: Sparse, n_states: int, start: Positions) -> Positions:
    """The block of each state, for a matrix `X @ A -> X @ O`, or -1 where it is never reached."""
    n_actions, n_observations = (size // n_states for size in chances.shape)
    roots = np.full(n_states, -1)
    roots[start] = start[0]
    is_done = _merge(chances.starts, chances.columns, n_actions, n_observations, roots)
    _, labels, sizes = np.unique(roots[roots >= 0], return_inverse=True, return_counts=True)
    if not is_done or len(sizes) * n_actions * max(n_observations, sizes.max()) > _LARGEST:
        return np.zeros(n_states, np.int64)
    roots[roots >= 0] = labels
    return roots


@kernel
def _merge(
    starts: Positions, columns: Positions, n_actions: int, n_observations: int, roots: Positions
) -> bool:
    """Union-find: unite the states that one block leads to by one action and observation."""
    owners, firsts = np.empty(n_observations, np.int64), np.empty(n_observations, np.int64)
    heads, links = np.empty_like(roots), np.empty_like(roots)
    for _ in range(_ROUNDS):
        heads[:], is_done = -1, True
        for state in range(len(roots)):
            if roots[state] >= 0:
                roots[state] = root = _root(roots, state)
                heads[root], links[state] = state, heads[root]
        for action in range(n_actions):
            owners[:] = -1
            for block, state in enumerate(heads):
                while state >= 0:
                    row = state * n_actions + action
                    for k in range(starts[row], starts[row + 1]):
                        reached, seen = divmod(columns[k], n_observations)
                        if roots[reached] < 0:
                            roots[reached], is_done = reached, False
                        if owners[seen] != block:
                            owners[seen], firsts[seen] = block, reached
                        one, other = _root(roots, firsts[seen]), _root(roots, reached)
                        if one != other:
                            roots[other], is_done = one, False
                    state = links[state]
        if is_done:
            return True
    return False


@inner
def _root(roots: Positions, state: int) -> int:
    while roots[state] != state:
        roots[state] = roots[roots[state]]
        state = roots[state]
    return state
