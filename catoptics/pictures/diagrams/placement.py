"""Heights for every node and port.

That nothing in a column overlaps is required. Straight wires, centred ports and a compact picture
are preferred, in that order. Lengths are in points, and grow downwards.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

from catoptics.pictures.diagrams.constraints import Constraints, Sum
from catoptics.pictures.diagrams.graph import Band, Column, Kind, Node, Role, Wire
from catoptics.pictures.diagrams.untangling import crossings

T = TypeVar("T")

CAPTION = 12
"""The height of a frame's caption."""
_PITCH, _CLEARANCE, _PADDING = 26, 8, 7
"""The least room between two wires, between two nodes, and inside a frame."""
_ABOVE, _BELOW, _NAME = 11, 3, 15
"""The room that a wire takes, and that a wire with a name takes above."""
_STRAIGHT, _STRAIGHT_BRANCH, _STRAIGHT_THROUGH_BOX, _CENTRED, _COMPACT = 100, 10, 8, 1, 0.1


@dataclass(frozen=True)
class Span(Generic[T]):
    """Where a node or a frame begins and ends, and where the wires on each side meet it."""

    top: T
    bottom: T
    left: tuple[T, ...] = ()
    right: tuple[T, ...] = ()


Spans = dict[Node | Band, Span[T]]


def heights(columns: list[Column]) -> Spans[float]:
    program = Constraints()
    spans: Spans[Sum] = {node: _span(node, program) for column in columns for node in column}
    for column in columns:
        _enclose(column, spans, program)
        _separate(column, spans, program)
    for before, after in pairwise(columns):
        _straighten(before, after, spans, program)
    at = program.solved()
    return {
        key: Span(at(s.top), at(s.bottom), tuple(map(at, s.left)), tuple(map(at, s.right)))
        for key, s in spans.items()
    }


def links(before: Column, after: Column, spans: Spans[T]) -> dict[Wire, tuple[T, T]]:
    """The wires between two columns, and the heights of their two ends."""
    starts = (pair for node in before for pair in zip(node.right, spans[node].right, strict=True))
    ends = {w: y for node in after for w, y in zip(node.left, spans[node].left, strict=True)}
    return {wire: (start, ends[wire]) for wire, start in starts}


def _stretchy(program: Constraints) -> Span[Sum]:
    top = program.unknown()
    return Span(top, top + 2 * _ABOVE + program.unknown(5 * _COMPACT))


def _span(node: Node, program: Constraints) -> Span[Sum]:
    if node.kind not in (Kind.BOX, Kind.GAP, Kind.BEND):
        y = program.unknown()
        above = _NAME if node.kind is Kind.TAG else _ABOVE
        return Span(y - above, y + _BELOW, (y,) * len(node.left), (y,) * len(node.right))
    left, right = (tuple(program.unknown() for _ in side) for side in (node.left, node.right))
    for side in left, right:
        program.require(*(low - high - _PITCH for high, low in pairwise(side)))
    if node.kind is Kind.BEND:
        ends = left or right
        for high, low in zip(ends[1 : len(ends) // 2], ends[-2::-1], strict=False):
            off_centre = high + low - ends[0] - ends[-1]
            program.require(off_centre, -off_centre)
        return Span(ends[0] - _ABOVE, ends[-1] + _BELOW, left, right)
    box = _stretchy(program)
    for side in filter(None, (left, right)):
        program.require(side[0] - box.top - _ABOVE, box.bottom - side[-1] - _ABOVE)
        program.prefer(side[0] + side[-1] - box.top - box.bottom, _CENTRED)
    if left and right and (node.role is not Role.FORWARD or len(left) == len(right)):
        program.prefer(left[-1] - right[-1], _STRAIGHT_THROUGH_BOX)  # As the payoff runs back.
    return Span(box.top, box.bottom, left, right)


def _enclose(column: Column, spans: Spans[Sum], program: Constraints) -> None:
    for node in column:
        if frame := node.frame:
            if frame.row not in spans:
                spans[frame.row] = _stretchy(program)
            outer, inner = spans[frame.row], spans[node]
            program.require(inner.top - outer.top - _PADDING - CAPTION * bool(frame.caption))
            program.require(outer.bottom - inner.bottom - _PADDING)


def _separate(column: Column, spans: Spans[Sum], program: Constraints) -> None:
    for high, low in pairwise(column):
        is_apart = high.frame is not low.frame
        above, below = (spans[n.frame.row if is_apart and n.frame else n] for n in (high, low))
        program.require(below.top - above.bottom - _CLEARANCE)
        program.prefer(below.top - above.bottom, _COMPACT)
        if high.left and low.left:
            program.require(spans[low].left[0] - spans[high].left[-1] - _PITCH)


def _straighten(before: Column, after: Column, spans: Spans[Sum], program: Constraints) -> None:
    """A wire that must bend should do so where it branches or crosses, and a residual first."""
    drops = {wire: end - start for wire, (start, end) in links(before, after, spans).items()}
    forks = [node.right for node in before if node.kind is Kind.DOT and len(node.right) > 1]
    forks += [node.left for node in after if node.kind is Kind.DOT and len(node.left) > 1]
    for branches in forks:
        program.prefer(drops[branches[0]] + drops[branches[-1]], _CENTRED / 2)
    pliant = set[Wire]().union(*forks, *crossings(before, after))
    for wire, drop in drops.items():
        weight = _STRAIGHT_BRANCH if wire in pliant else _STRAIGHT
        program.prefer(drop, weight / 4 if wire.role is Role.RESIDUAL else weight)
