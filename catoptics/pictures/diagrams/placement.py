"""Heights for every node and port, found by the Cassowary constraint solver.

That nothing in a column overlaps is required. Straight wires, centred ports and a compact picture
are preferred, in that order. Lengths are in points, and grow downwards.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

from kiwisolver import Expression, Solver, Variable

from catoptics.pictures.diagrams.graph import Column, Kind, Node, Role, Row, Wire

T = TypeVar("T")

PITCH = 26
"""The least distance between two wires."""
CAPTION = 12
_CLEARANCE, _PADDING, _TURN = 8, 7, 26
_OVERHANG, _REACH, _TAG = 11, 3, 15
"""How far a box, a wire and a wire's name reach beyond the wire."""
_STRAIGHT, _CENTRED, _COMPACT = 100.0, 1.0, 0.1


@dataclass(frozen=True)
class Span(Generic[T]):
    """Where a node or a frame begins and ends, and where the wires on each side meet it."""

    top: T
    bottom: T
    left: tuple[T, ...] = ()
    right: tuple[T, ...] = ()


def heights(columns: list[Column]) -> dict[Node | Row, Span[float]]:
    solver = Solver()
    spans: dict[Node | Row, Span[Expression]] = {}
    for before, column in pairwise([[], *columns]):
        for node in column:
            spans[node] = _span(node, solver)
            if node.frame:
                if node.frame.row not in spans:
                    spans[node.frame.row] = _stretchy(solver)
                _enclose(spans[node.frame.row], spans[node], bool(node.frame.caption), solver)
        for high, low in pairwise(column):
            is_apart = high.frame is not low.frame
            above, below = (spans[n.frame.row if is_apart and n.frame else n] for n in (high, low))
            solver.addConstraint(below.top >= above.bottom + _CLEARANCE)
            if high.left and low.left:
                solver.addConstraint(spans[low].left[0] >= spans[high].left[-1] + PITCH)
            solver.addConstraint((below.top == above.bottom) | _COMPACT)
        _straighten(before, column, spans, solver)
    solver.updateVariables()
    return {
        key: Span(
            span.top.value(),
            span.bottom.value(),
            tuple(y.value() for y in span.left),
            tuple(y.value() for y in span.right),
        )
        for key, span in spans.items()
    }


def links(
    before: Column, after: Column, spans: dict[Node | Row, Span[T]]
) -> dict[Wire, tuple[T, T]]:
    """The wires between two columns, and the heights of their two ends."""
    starts = (pair for node in before for pair in zip(node.right, spans[node].right, strict=True))
    ends = {w: y for node in after for w, y in zip(node.left, spans[node].left, strict=True)}
    return {wire: (start, ends[wire]) for wire, start in starts}


def _straighten(
    before: Column, after: Column, spans: dict[Node | Row, Span[Expression]], solver: Solver
) -> None:
    """A wire that must bend should do so where it branches, and a residual before the others."""
    slopes = {wire: end - start for wire, (start, end) in links(before, after, spans).items()}
    forks = [node.right for node in before if node.kind is Kind.DOT and len(node.right) > 1]
    forks += [node.left for node in after if node.kind is Kind.DOT and len(node.left) > 1]
    for branches in forks:
        solver.addConstraint((slopes[branches[0]] + slopes[branches[-1]] == 0) | _CENTRED / 2)
    for wire, slope in slopes.items():
        stiffness = _STRAIGHT / 10 if any(wire in fork for fork in forks) else _STRAIGHT
        solver.addConstraint((slope == 0) | stiffness / (4 if wire.role is Role.RESIDUAL else 1))


def _unknown() -> Expression:
    return Variable() + 0


def _stretchy(solver: Solver) -> Span[Expression]:
    top, bottom = _unknown(), _unknown()
    solver.addConstraint(bottom >= top + 2 * _OVERHANG)
    solver.addConstraint((bottom == top) | 5 * _COMPACT)
    return Span(top, bottom)


def _enclose(frame: Span[Expression], node: Span[Expression], titled: bool, solver: Solver) -> None:
    solver.addConstraint(frame.top <= node.top - _PADDING - CAPTION * titled)
    solver.addConstraint(frame.bottom >= node.bottom + _PADDING)


def _span(node: Node, solver: Solver) -> Span[Expression]:
    if node.kind not in (Kind.BOX, Kind.GAP, Kind.BEND):
        y = _unknown()
        above = _TAG if node.kind is Kind.TAG else _OVERHANG
        return Span(y - above, y + _REACH, (y,) * len(node.left), (y,) * len(node.right))
    left, right = (tuple(_unknown() for _ in side) for side in (node.left, node.right))
    for side in left, right:
        for high, low in pairwise(side):
            solver.addConstraint(low >= high + PITCH)
    if node.kind is Kind.BEND:
        half = len(left) // 2
        solver.addConstraint(left[half] >= left[half - 1] + _TURN)
        for high, low in zip(left[1:half], left[-2::-1], strict=False):  # Concentric circles.
            solver.addConstraint(high + low == left[0] + left[-1])
        return Span(left[0] - _OVERHANG, left[-1] + _REACH, left)
    box = _stretchy(solver)
    for side in filter(None, (left, right)):
        solver.addConstraint(box.top <= side[0] - _OVERHANG)
        solver.addConstraint(box.bottom >= side[-1] + _OVERHANG)
        solver.addConstraint((side[0] + side[-1] == box.top + box.bottom) | _CENTRED)
    if left and right and (node.role is not Role.FORWARD or len(left) == len(right)):
        solver.addConstraint((left[-1] == right[-1]) | 8 * _CENTRED)  # Payoffs run straight back.
    return Span(box.top, box.bottom, left, right)
