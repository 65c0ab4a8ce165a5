"""What the search remembers: a graph of distinct beliefs with upper bounds, and α-vectors.

The kernels allocate nothing. They stop when an array is nearly full, and `grown` makes room.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.pomdp.packing import Program, program
from catoptics.hidden.pomdp.problem import Dynamics
from catoptics.numerics.compiled import inner

Records: TypeAlias = np.recarray[tuple[int, ...], np.dtype[Any]]
Record: TypeAlias = np.record

SMALL = 16
"""States in a belief, up to which its upper bound is a linear program and not a sawtooth."""

COLUMNS = 512
"""The most beliefs that enter one such program."""


def _fields(floats: str, integers: str, *others: tuple[str, type]) -> np.dtype[np.void]:
    named = [(name, float) for name in floats.split()], [(n, np.int64) for n in integers.split()]
    return np.dtype([*others, *named[0], *named[1]], align=True)


BELIEF = _fields(
    "gain height upper lower", "peak block first count vector scanned visits", ("mask", np.uint64)
)
"""A belief has `count` entries from `first` on, and the largest is `height`, at `peak`. `mask` has
a bit for each of their places. `gain` is how far `upper` lies below the corners' plane. `vector` is
the best of the first `scanned` α-vectors, and is worth `lower`."""

CHOICE = _fields("upper reward noise", "first count")
"""An action at a belief. Once it has been tried, it has `count` edges from `first` on."""

EDGE = _fields("mass upper rest lower", "observation first count vector scanned")
"""An observation after an action, and bounds on the next belief's value times its `mass`. That
belief is a mixture of `count` parts from `first` on, and of corners that are worth `rest`."""

PART = _fields("share", "belief")

PLAN = _fields("", "action block witness")
"""The controller's node that an α-vector is the value of, and a belief at which it was best."""

NEXT = _fields("mass", "observation block first count")
"""A successor of the belief in hand, with `count` entries from `first` on."""

STATE = _fields(
    "work precision due",
    "beliefs entries edges parts vectors depth is_rising trials kept pruned "
    "most_members most_active",
    ("random", np.uint64),
)
"""How much of each array is used, and where the present trial stands. It aims at a gap of
`precision`. The last pruning kept `kept` of `pruned` α-vectors, and sweeps are `due` at that much
`work`, whose unit takes about a nanosecond."""


class Store(NamedTuple):
    state: Records
    beliefs: Records
    places: Positions
    chances: Numbers
    choices: Records
    edges: Records
    parts: Records
    corners: Numbers
    """An upper bound for each state, where it is known."""
    certainties: Positions
    """In a small model, the belief of the graph that each corner is. Otherwise it is empty."""
    members: Positions
    """The beliefs of each block, of which there are `population`."""
    population: Positions
    path: Positions
    # The lower bound.
    vectors: Numbers
    plans: Records
    successors: Positions
    active: Positions
    """The α-vectors of each block that are not pruned, in order. There are `strength` of them."""
    strength: Positions
    table: Numbers
    """The same by state, so that one pass scores a belief against them all."""
    recent: Positions
    """The α-vector last chosen after each block, action and observation."""
    scores: Numbers
    # Room to work in.
    joint: Numbers
    """The successors of the belief in hand, one row for each observation."""
    nexts: Records
    next_places: Positions
    next_chances: Numbers
    spare: Numbers
    candidates: Positions
    lp: Program


def _records(shape: int | tuple[int, int], kind: np.dtype[np.void]) -> Records:
    return np.zeros(shape, kind).view(np.recarray)


def empty(model: Dynamics) -> Store:
    (n_blocks, n_actions, n_observations), n_states = model.targets.shape, len(model.rewards)
    width = int(np.diff(model.offsets).max())
    state = _records(1, STATE)
    state.random, state.depth = 88172645463325252, -1
    return Store(
        state,
        _records(64, BELIEF),
        np.zeros(64, np.uint32),
        np.zeros(64),
        _records((64, n_actions), CHOICE),
        _records(64, EDGE),
        _records(64, PART),
        model.informed.max(axis=1),
        np.zeros(n_states if n_states <= 4 * SMALL else 0, np.int64),
        np.zeros((n_blocks, 64), np.int64),
        np.zeros(n_blocks, np.int64),
        np.zeros(20_000, np.int64),
        np.zeros((64, width)),
        _records(64, PLAN),
        np.zeros((64, n_observations), np.int32),
        np.zeros((n_blocks, 16), np.int64),
        np.zeros(n_blocks, np.int64),
        np.zeros((n_states, 16)),
        np.full(model.targets.shape, -1, np.int32),
        np.zeros(16),
        np.zeros(n_observations * width),
        _records(n_observations, NEXT),
        np.zeros(n_observations * width, np.uint32),
        np.zeros(n_observations * width),
        np.zeros(width),
        np.zeros(COLUMNS, np.int64),
        program(np.zeros((SMALL, COLUMNS)), np.zeros(COLUMNS)),
    )


def grown(store: Store, owners: Sequence[int] | Positions = ()) -> Store:
    """With room for one more step of the search, and for an α-vector in each of these blocks."""
    added = np.bincount(owners, minlength=len(store.strength))
    used, edges = store.state[0], store.choices.shape[1] * len(store.nexts)
    needs = [
        ("beliefs choices", 0, used.beliefs + 1),
        ("places chances", 0, used.entries + len(store.spare)),
        ("edges", 0, used.edges + edges),
        ("parts", 0, used.parts + edges * SMALL),
        ("members", 1, store.population.max() + 1),
        ("vectors plans successors", 0, used.vectors + added.sum() + 1),
        ("active table scores", -1, (store.strength + added).max() + 1),
    ]
    larger = {}
    for names, axis, need in needs:
        for name in names.split():
            if (old := getattr(store, name)).shape[axis] <= need:
                shape = list(old.shape)
                shape[axis] = 2 * int(need) | 8  # Rows a power of 2 apart would share cache lines.
                larger[name] = new = np.zeros(shape, old.dtype).view(type(old))
                new[tuple(map(slice, old.shape))] = old
    return store._replace(**larger)


@inner
def has_room(store: Store) -> bool:
    used, edges = store.state[0], store.choices.shape[1] * len(store.nexts)
    return bool(
        used.beliefs < len(store.beliefs)
        and used.entries + len(store.spare) <= len(store.places)
        and used.edges + edges <= len(store.edges)
        and used.parts + edges * SMALL <= len(store.parts)
        and used.most_members < store.members.shape[1]
        and used.vectors < len(store.vectors)
        and used.most_active < store.active.shape[1]
    )


def size_in_bytes(store: Store) -> int:
    return sum(part.nbytes for part in store if isinstance(part, np.ndarray))
