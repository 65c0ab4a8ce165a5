"""Any arrow as columns. An optic is a forward lane above a mirrored backward one, and a bend."""

from dataclasses import replace
from typing import TypeVar

from catoptics.core.objects import Boundary, Ob, Pair
from catoptics.optics.representatives import Derived, Representative
from catoptics.pictures.diagrams.graph import (
    Band,
    Column,
    Frame,
    Kind,
    Node,
    Role,
    Wires,
    entering,
    leaving,
    tags,
    through,
    wires,
)
from catoptics.pictures.diagrams.idioms import actions_of
from catoptics.pictures.diagrams.lanes import Lane, rewired
from catoptics.pictures.diagrams.outline import Construct, Part, strands
from catoptics.pictures.diagrams.untangling import mirrored, untangled
from catoptics.pictures.style import label

X = TypeVar("X")
Xb = TypeVar("Xb")

Ends = tuple[Wires, Wires]
"""The forward and the backward wires of an optic's boundary."""


def arranged(whole: Part) -> list[Column]:
    """The whole diagram, with its outer wires named."""
    if isinstance(whole.arrow.dom, Boundary):
        columns, _ = _optic(whole, _ends(whole.arrow.dom), Band())
    else:
        lane = Lane(Role.FORWARD, wires(whole.arrow.dom, Role.FORWARD))
        columns = untangled(lane.columns(lane.run(whole, lane.inputs)))
    return [tags(entering(columns[0])), *columns, tags(leaving(columns[-1]))]


def _ends(ob: Ob[Pair[X, Xb]]) -> Ends:
    return wires(ob.forward, Role.FORWARD), wires(ob.backward, Role.BACKWARD)


def _optic(part: Part, dom: Ends, row: Band) -> tuple[list[Column], Ends]:
    """The columns that continue the wires `dom`, and the wires in which they end."""
    arrow, (there, back) = part.arrow, dom
    match part.form:
        case Construct.SEQUENCE:
            columns, dom = _optic(part.parts[0], dom, row)
            for step in part.parts[1:]:
                more, dom = _optic(step, dom, row)
                is_wiring = step.form is Construct.WIRING
                columns += more[1:] if is_wiring else [tags(leaving(columns[-1])), *more]
            return columns, dom
        case Construct.TENSOR:
            first, second = part.parts
            m, n = map(len, _ends(first.arrow.dom))
            upper, one = _optic(first, (there[:m], back[:n]), Band())
            lower, two = _optic(second, (there[m:], back[n:]), Band())
            return _stacked(upper, lower), (one[0] + two[0], one[1] + two[1])
        case Construct.WIRING:
            cod = (
                rewired(arrow.content, arrow.dom.forward, there),
                rewired(arrow.content, arrow.dom.backward, back),
            )
            return [through(there + back), through(cod[0] + cod[1])], cod
        case Construct.FEEDBACK:
            return _feedback(part, dom)
    cod = _ends(arrow.cod)
    if part.form is Construct.PASSES:
        return _passes(part, dom, cod, row), cod
    kind = Kind.GAP if part.form is Construct.GAP else Kind.BOX
    return [[Node(kind, there + back, cod[0] + cod[1], part.label)]], cod


def _feedback(part: Part, dom: Ends) -> tuple[list[Column], Ends]:
    """A test, which lets the process out or sends it through the loop and round again."""
    made, ob = part.arrow.content, part.arrow.dom
    assert isinstance(made, Derived)
    again, start, cod = _ends(ob), _ends(ob), _ends(ob)
    body, end = _optic(part.parts[0], start, Band())
    fed, into, out = (there + back for there, back in (again, start, cod))
    returning = tuple(replace(wire, is_returning=True) for wire in reversed(fed))
    test = Node(Kind.BOX, fed + dom[0] + dom[1], into + out, label(f"{made.recipe.feedback}?"))

    def answered(answer: str, branch: Wires) -> Column:
        first, *rest = tags(branch)
        return [replace(first, label=f"{answer}: {first.label}"), *rest]

    return [
        [Node(Kind.BEND, (), returning + fed), *through(dom[0] + dom[1])],
        [*through(returning), test],
        [*tags(returning), *answered("no", into), *answered("yes", out)],
        *([*through(returning), *column, *through(out)] for column in body),
        [Node(Kind.BEND, returning + end[0] + end[1], ()), *through(out)],
    ], cod


def _stacked(upper: list[Column], lower: list[Column]) -> list[Column]:
    """One above the other. The wires of the shorter run on, on both sides."""

    def padded(columns: list[Column]) -> list[Column]:
        missing = max(len(upper), len(lower)) - len(columns)
        before = [through(entering(columns[0])) for _ in range(missing - missing // 2)]
        return before + columns + [through(leaving(columns[-1])) for _ in range(missing // 2)]

    return [high + low for high, low in zip(padded(upper), padded(lower), strict=True)]


def _passes(part: Part, dom: Ends, cod: Ends, row: Band) -> list[Column]:
    triple, (forward, backward) = part.arrow.content, part.parts
    assert isinstance(triple, Representative)
    count = len(strands(triple.residual))

    there = Lane(Role.FORWARD, inputs := wires(forward.arrow.dom, Role.FORWARD))
    if actions := actions_of(part.arrow, triple.forward):
        copies = there.share(inputs, inputs + inputs)
        outputs = copies[: len(inputs)] + there.box(part.label, copies[len(inputs) :], actions)
    else:
        outputs = there.run(forward, inputs)
    upper = untangled(there.columns(outputs, count))

    kept, (_, future) = wires(triple.residual, Role.RESIDUAL), _ends(part.arrow.cod)
    back = Lane(Role.BACKWARD, kept + future)
    lower = back.columns(back.run(backward, back.inputs))
    lower = mirrored(untangled([through(kept[::-1] + future), *lower[1:]]))

    first, *middle, last = _stacked(upper, lower)
    arriving, split = tuple(entering(last)), len(cod[0])
    bend = [Node(Kind.BEND, arriving[split : split + 2 * count], ())] if count else []
    first = _joining(dom[0] + dom[1], tuple(leaving(first)))
    last = _joining(arriving[:split], cod[0]) + bend + _joining(future, cod[1])
    is_said = any(n.kind is Kind.BOX and n.label == part.label for n in there.nodes + back.nodes)
    frame = Frame("" if is_said else part.label, row)
    edge = [Node(Kind.THROUGH, (), ())]  # So that a frame keeps its margin where no wire crosses.
    columns = first or edge, *middle, last or edge
    return [[replace(node, frame=frame) for node in column] for column in columns]


def _joining(left: Wires, right: Wires) -> Column:
    return [Node(Kind.THROUGH, (one,), (two,)) for one, two in zip(left, right, strict=True)]
