"""A finite controller acts by its node, and moves to the next by what it observes.

It closes a partially observed model into a loop on `Node @ X`, in which nothing is hidden.

>>> from catoptics import evaluate
>>> from catoptics.examples.tiger import counting, tiger
>>> evaluate(closed(tiger(), counting())).value((0, "left"))
Fraction(4063900, 209789)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from catoptics.categories.sets import Lookup, Set, SetCat
from catoptics.core import limits
from catoptics.core.arrows import Arrow, difference
from catoptics.core.errors import WiringError
from catoptics.core.finite import Finite
from catoptics.core.frames import Tabular
from catoptics.core.objects import Ob, Product, Sub, restricted
from catoptics.core.scalars import Positions
from catoptics.hidden.pomdp.models import Observed, carrying, wires
from catoptics.models.lifting import over_mark
from catoptics.models.stages import Stage

A = TypeVar("A")
N = TypeVar("N")
O = TypeVar("O")
X = TypeVar("X")

_PAIRS = limits.Limit(
    30_000_000, "pairs of a node and a state", "Solve to a wider tol, for a smaller controller."
)


@dataclass(frozen=True, eq=False, repr=False)
class Controller(Tabular, Generic[N, A, O]):
    """In a node it takes the action `act(node)`, and then goes to `follow((node, observation))`."""

    act: Arrow[SetCat, N, A]
    follow: Arrow[SetCat, tuple[N, O], N]
    start: N

    def __post_init__(self) -> None:
        Set.require(self.act, "A controller's act")
        Set.require(self.follow, "A controller's follow")
        nodes, read = self.nodes, self.follow.dom
        if not isinstance(read, Product) or read.left != nodes or self.follow.cod != nodes:
            raise WiringError(
                f"a controller needs arrows Node -> A and Node @ O -> Node, "
                f"not {self.act.signature} and {self.follow.signature}"
            )
        nodes.positions([self.start], lambda _: ", yet the controller starts there")

    @property
    def nodes(self) -> Ob[N]:
        return self.act.dom

    @property
    def observations(self) -> Ob[O]:
        assert isinstance(self.follow.dom, Product)
        return self.follow.dom.right

    @property
    def graph(self) -> "Graph":
        return Graph(Set.table(self.act), Set.table(self.follow).reshape(len(self.nodes), -1))

    def columns(self) -> dict[str, Sequence[object]]:
        """The controller as a table, one row for each node and observation."""
        (actions, successors), count = self.graph, len(self.observations)
        return {
            "node": self.nodes.labels(np.arange(len(actions)).repeat(count)),
            "action": self.act.cod.labels(actions.repeat(count)),
            "observation": list(self.observations) * len(actions),
            "next_node": self.nodes.labels(successors.ravel()),
        }

    def __repr__(self) -> str:
        first = self.act(self.start)
        return f"<controller of {len(self.nodes):,} nodes, whose first action is {first!r}>"


class Graph(NamedTuple):
    """A controller in positions: each node's action, and its successor for each observation."""

    actions: Positions
    successors: Positions

    def reached(self, start: int) -> Positions:
        """The nodes that `start` leads to, the nearest first."""
        from scipy.sparse import csgraph, csr_array

        size, width = self.successors.shape
        links = np.ones(size * width), self.successors.flatten(), np.arange(size + 1) * width
        return csgraph.breadth_first_order(csr_array(links, (size, size)), start)[0]

    def among(self, nodes: Positions) -> "Graph":
        """Only these nodes, which lead to no others, numbered in this order."""
        numbers = np.zeros(len(self.actions), np.int64)
        numbers[nodes] = np.arange(len(nodes))
        return Graph(self.actions[nodes], numbers[self.successors[nodes]])

    def merged(self, kinds: Positions) -> tuple["Graph", Positions]:
        """By Moore's refinement, one node for all of a kind that behave alike; and those kept."""
        marks, count = np.column_stack([kinds, self.actions]), 0
        while True:
            rows = np.ascontiguousarray(marks).view(f"V{marks.shape[1] * marks.itemsize}").ravel()
            _, firsts, classes = np.unique(rows, return_index=True, return_inverse=True)
            if len(firsts) == count:
                kept = np.sort(firsts)
                return Graph(self.actions, firsts[classes][self.successors]).among(kept), kept
            marks, count = np.column_stack([classes, classes[self.successors]]), len(firsts)

    def controller(self, actions: Ob[A], observations: Ob[O]) -> Controller[int, A, O]:
        nodes = Finite[int]("Node", range(len(self.actions)))
        read = nodes @ observations
        act = Set.generator(nodes, actions, Lookup(nodes, actions, self.actions), "act")
        follow = Set.generator(read, nodes, Lookup(read, nodes, self.successors.ravel()), "follow")
        return Controller(act, follow, 0)


def closed(
    step: Observed[X, A, O], controller: Controller[N, A, O]
) -> Stage[tuple[N, X], tuple[N, X]]:
    """The loop on `Node @ X` in which the controller acts, and then reads the observation."""
    states, actions, observations = wires(step)
    if not isinstance(controller, Controller):
        hint = ". Give its .controller" * hasattr(controller, "controller")
        raise WiringError(f"closed needs a Controller, not {controller!r}{hint}")
    for given, needed in (controller.act.cod, actions), (controller.observations, observations):
        if given != needed:
            raise WiringError(f"the controller does not fit {step}: {difference(given, needed)}")
    _PAIRS.check(count := len(controller.nodes) * len(states), "Closing this loop")
    return closed_on(over_mark(step), controller, np.arange(count))


def closed_on(
    step: Observed[X, A, O], controller: Controller[N, A, O], positions: Positions
) -> Stage[tuple[N, X], tuple[N, X]]:
    """The same loop on part of `Node @ X`, which it must never leave."""
    states, actions, observations = wires(step)
    graph, pairs = controller.graph, restricted(controller.nodes @ states, positions)

    def landing(nodes: Positions, ends: Positions) -> Positions:
        reached, seen = np.divmod(ends, len(observations))
        found = graph.successors[nodes, seen].astype(np.int64) * len(states) + reached
        return pairs.find(found) if isinstance(pairs, Sub) else found

    nodes, hidden = np.divmod(positions, len(states))
    rows = hidden * len(actions) + graph.actions[nodes]
    return carrying(step, pairs, rows, nodes, pairs, landing).named(f"{step} under its controller")
