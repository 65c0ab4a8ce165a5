"""The search over beliefs, a slice of work at a time.

Its schedule counts work and never time, so the same call gives the same answer.
"""

from typing import NamedTuple

import numpy as np

from catoptics.core.scalars import Numbers, Positions
from catoptics.hidden.pomdp import lower
from catoptics.hidden.pomdp.beliefs import located
from catoptics.hidden.pomdp.controllers import Graph
from catoptics.hidden.pomdp.mixtures import settle
from catoptics.hidden.pomdp.problem import Pomdp
from catoptics.hidden.pomdp.store import empty, grown, size_in_bytes
from catoptics.hidden.pomdp.trials import explore

_SLICE = 5e6
"""Work between two looks at the clock."""

_EVALUATION = 40
"""The work of the finite solver for each entry of its model, times √(1 - discount)."""

_MEMORY = 2**31
"""Bytes past which the search stops."""


class Plans(NamedTuple):
    """A controller that starts at its first node, with each node's block and α-vector there."""

    graph: Graph
    owners: Positions
    vectors: Numbers


class BeliefSearch:
    def __init__(self, problem: Pomdp, tol: float) -> None:
        graph, owners = problem.blind()
        accuracy = tol / 100 or None
        vectors = problem.values(graph, owners, accuracy)
        floor = vectors.min(axis=1).reshape(problem.targets.shape[:2]).min(axis=0).max()
        self._problem, self._model = problem, problem.dynamics(float(floor), accuracy)
        self._noise = self._model.rounding / (1 - problem.discount)
        self._aim = max(tol, 4 * self._noise * self._model.scale)
        self._store = grown(empty(self._model))
        [states] = np.nonzero(problem.belief)
        block = int(problem.blocks[states[0]])
        self._places = (states - problem.offsets[block]).astype(np.uint32)
        self._chances = problem.belief[states]
        located(self._model, self._store, block, self._places, self._chances, 0.0)
        for state, block in enumerate(problem.blocks[: len(self._store.certainties)].tolist()):
            self._store = store = grown(self._store)
            place = np.array([state - problem.offsets[block]], np.uint32)
            store.certainties[state] = located(self._model, store, block, place, np.ones(1), 0.0)
        self._adopt(Plans(graph, owners, vectors))
        self._due, self._stalls = 2 * _SLICE, 0
        # Compile now, before any clock is started.
        explore(self._model, self._store, self._aim, 0.0)
        lower.policy_graph(self._model, self._store)

    @property
    def upper(self) -> float:
        return float(self._store.beliefs[0].upper)

    @property
    def gap(self) -> float:
        return self.upper - self._worth(self._store.vectors[self._store.beliefs[0].vector])

    @property
    def is_settled(self) -> bool:
        """Whether the gap is as small as was asked, or as floats allow."""
        rounding = self._noise * (self._model.scale + self._model.gross.max())
        return self.gap <= self._aim or (self._stalls > 50 and self.gap <= 1000 * rounding)

    @property
    def is_full(self) -> bool:
        return size_in_bytes(self._store) > _MEMORY

    def advance(self, may_close_loops: bool) -> None:
        gap, work = self.gap, self._store.state[0].work
        if work >= self._due and may_close_loops:
            self._close_loops(work)
            # Wait for as much work again, unless it paid well.
            self._due = work * (1.1 if self.gap < 0.8 * gap else 2)
        self._store = grown(self._store)
        # The kernel does not round its lower bound down, so it aims a little lower.
        explore(self._model, self._store, 0.999 * self._aim - self._slack, work + _SLICE)
        self._stalls = 0 if self.gap < gap else self._stalls + 1

    def best(self, is_hurried: bool) -> tuple[Plans, float]:
        """A controller, and the lower bound that it earns.

        The backups made a controller with a node for each α-vector that they built on. The policy
        graph is far smaller, and takes its place if it is good enough.
        """
        store = self._store
        count, first = store.state[0].vectors, store.beliefs[0].vector
        whole = Graph(store.plans.action[:count], store.successors[:count])
        worth = self._worth(store.vectors[first])
        budget = 10 * _SLICE + (0 if is_hurried else store.state[0].work / 2)
        small = self._policy_graph(budget, self.gap / 1e5)
        if small and self._worth(small.vectors[0]) >= min(worth, self.upper - self._aim):
            return small, self._worth(small.vectors[0])
        nodes = whole.reached(first)
        return Plans(whole.among(nodes), store.plans.block[nodes], store.vectors[nodes]), worth

    @property
    def _slack(self) -> float:
        return self._model.rounding * self._model.scale

    def _worth(self, vector: Numbers) -> float:
        """At the start belief, rounded down."""
        terms = vector[self._places] * self._chances
        return float(terms.sum() - self._model.rounding * abs(terms).sum())

    def _close_loops(self, budget: float) -> None:
        """Backups only unroll a loop. The finite solver finds its value at once, for each bound."""
        if (plans := self._policy_graph(budget, self.gap / 200)) is not None:
            self._adopt(plans)
        if self._is_affordable(self._store.state[0].parts / 4, budget):
            settle(self._model, self._store, self.gap / 1000)

    def _is_affordable(self, entries: float, budget: float) -> bool:
        return bool(_EVALUATION * entries / np.sqrt(1 - self._model.discount) <= budget)

    def _policy_graph(self, budget: float, accuracy: float) -> Plans | None:
        """The active α-vectors as a controller, if it can be evaluated with so much work."""
        model, store = self._model, self._store
        lower.prune(model, store)
        nodes, successors = lower.policy_graph(model, store)
        entries = len(nodes) * len(model.weights) / model.targets[..., 0].size
        if not self._is_affordable(entries, budget):
            return None
        owners = store.plans.block[nodes]
        graph, kept = Graph(store.plans.action[nodes], successors).merged(owners)
        return Plans(
            graph, owners[kept], self._problem.values(graph, owners[kept], accuracy or None)
        )

    def _adopt(self, plans: Plans) -> None:
        graph, owners, vectors = plans
        self._store = grown(self._store, owners)
        lower.adopt(self._model, self._store, *graph, owners, vectors)
        lower.prune(self._model, self._store)
