"""An ordinary arrow, or one pass of an optic, as columns of nodes from left to right.

A wiring takes no box. A wire that it copies or drops gets a dot, and the rest just go their way.
"""

from dataclasses import replace
from typing import TypeVar

from catoptics.core.arrows import Sense
from catoptics.core.finite import as_product
from catoptics.core.objects import Ob, R
from catoptics.core.wiring import Wiring
from catoptics.pictures.diagrams.graph import Column, Kind, Node, Role, Wires, tags, through, wires
from catoptics.pictures.diagrams.idioms import Payoff, payoff_of
from catoptics.pictures.diagrams.outline import Construct, Part, strands
from catoptics.pictures.style import label

A = TypeVar("A")


def rewired(route: object, dom: Ob[A], inputs: Wires) -> Wires:
    """The wires that a wiring gives for these."""
    assert isinstance(route, Wiring)

    def split(ob: Ob[object], both: Wires) -> tuple[Wires, Wires]:
        product = as_product(ob)
        assert product is not None
        count = len(strands(product.left))
        return both[:count], both[count:]

    return route.carry(dom, inputs, (), split, lambda _, left, right: left + right)


class Lane:
    """The nodes of one pass, in the order that they run. Each wire is used exactly once."""

    def __init__(self, role: Role, inputs: Wires) -> None:
        self.role, self.inputs = role, inputs
        self.nodes: list[Node] = []

    def box(self, name: str, inputs: Wires, cod: Ob[A], kind: Kind = Kind.BOX) -> Wires:
        """Residuals have turned round by the time they reach a box, so they arrive last first."""
        turned = [wire for wire in inputs if wire.role is Role.RESIDUAL]
        inputs = tuple(turned.pop() if wire.role is Role.RESIDUAL else wire for wire in inputs)
        self.nodes.append(Node(kind, inputs, wires(cod, self.role), label(name), self.role))
        return self.nodes[-1].right

    def share(self, inputs: Wires, uses: Wires) -> Wires:
        """A wire of its own for each use of an input."""
        shared = tuple(wire if uses.count(wire) == 1 else replace(wire) for wire in uses)
        for wire in inputs:
            if wire not in shared:
                branches = tuple(new for old, new in zip(uses, shared, strict=True) if old is wire)
                self.nodes.append(Node(Kind.DOT, (wire,), branches, role=wire.role))
        return shared

    def run(self, part: Part, inputs: Wires) -> Wires:
        """Add the nodes of `part`, and return its outputs."""
        arrow = part.arrow
        match part.form:
            case Construct.WIRING:
                return self.share(inputs, rewired(arrow.content, arrow.dom, inputs))
            case Construct.SEQUENCE:
                for step in part.parts:
                    inputs = self.run(step, inputs)
                return inputs
            case Construct.TENSOR:
                first, second = part.parts
                count = len(strands(first.arrow.dom))
                return self.run(first, inputs[:count]) + self.run(second, inputs[count:])
            case Construct.GAP:
                return self.box(part.label, inputs, arrow.cod, Kind.GAP)
        if payoff := payoff_of(arrow):
            return self._payoff(payoff, arrow.sense or Sense.REWARD, inputs[:-1], inputs[-1:])
        return self.box(part.label, inputs, arrow.cod)

    def _payoff(self, payoff: Payoff, sense: Sense, residual: Wires, future: Wires) -> Wires:
        """A reward, a discount and their sum, without whichever does nothing."""
        paying = residual if payoff.has_reward else ()
        shared = self.share(residual, paying + (() if payoff.is_uniform else residual))
        now = self.box(sense.name.lower(), shared[: len(paying)], R) if payoff.has_reward else ()
        if payoff.discount != "1":
            future = self.box(f"× {payoff.discount}", shared[len(paying) :] + future, R)
        return self.box("+", now + future, R) if now else future

    def columns(self, outputs: Wires, residuals: int = 0) -> list[Column]:
        """Each node in the first column that it can take, between a column for each end.

        The first `residuals` outputs are named, and move to the bottom, ready to turn back.
        """
        turning, going_on = outputs[:residuals], outputs[residuals:]
        for wire in turning:
            wire.role = Role.RESIDUAL
        columns = [through(self.inputs)]
        reached = dict.fromkeys(self.inputs, 0)

        def extend(ends: Wires, last: int) -> None:
            for wire in ends:
                for column in columns[reached[wire] + 1 : last + 1]:
                    column += through([wire])

        for node in self._tagged() + tags(turning):
            last = max((reached[wire] for wire in node.left), default=0)
            extend(node.left, last)
            if last + 1 == len(columns):
                columns.append([])
            columns[last + 1].append(node)
            reached |= dict.fromkeys(node.right, last + 1)
        extend(outputs, len(columns) - 1)
        return [*columns, through(going_on + turning)]

    def _tagged(self) -> list[Node]:
        """The nodes, and the name of each wire that a box hands on. Coming back, R needs none."""
        inner = {wire for node in self.nodes for wire in node.left}
        named = {wire for wire in inner if self.role is Role.FORWARD or wire.name != R.name}
        nodes: list[Node] = []
        for node in self.nodes:
            made = () if node.kind is Kind.DOT else node.right
            nodes += node, *tags(wire for wire in made if wire in named)
        return nodes
