"""A diagram as shapes and texts, which every format paints alike.

Nodes keep to their columns, and wires change height only in the gutters between them. So no wire
runs through a box or a label. Lengths are in points, and y grows downwards.
"""

import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from catoptics.pictures import style
from catoptics.pictures.diagrams.graph import Column, Frame, Kind, Node, Role, Wire
from catoptics.pictures.diagrams.placement import CAPTION, Span, Spans, heights, links

STROKES = {Role.FORWARD: style.BLUE, Role.BACKWARD: style.RED, Role.RESIDUAL: style.GREEN}
_FILLS = {Role.FORWARD: style.PALE_BLUE, Role.BACKWARD: style.PALE_RED}
LARGE, SMALL = 11, 9
_GUTTER, _MARGIN = 9, 10


@dataclass(frozen=True)
class Shape:
    path: Path
    stroke: str | None = None
    fill: str | None = None
    thickness: float = 1.2
    is_dashed: bool = False


@dataclass(frozen=True)
class Caption:
    """One line, whose baseline is centred on `(x, y)`."""

    text: str
    x: float
    y: float
    size: float
    colour: str


@dataclass
class Scene:
    """Shapes from back to front. The first is an opaque card, so any background will do."""

    shapes: list[Shape] = field(default_factory=list)
    texts: list[Caption] = field(default_factory=list)

    @property
    def extent(self) -> Bbox:
        return self.shapes[0].path.get_extents()


def staged(columns: list[Column]) -> Scene:
    spans, scene = heights(columns), Scene()
    frames: defaultdict[Frame, list[int]] = defaultdict(list)
    for k, column in enumerate(columns):
        for node in column:
            if node.frame:
                frames[node.frame].append(k)
    edges = _edges(columns, frames, spans)
    top = min((span.top for span in spans.values()), default=0) - _MARGIN
    bottom = max((span.bottom for span in spans.values()), default=0) + _MARGIN
    card = rounded(-_MARGIN, top, edges[-1][1] + _MARGIN, bottom, 8)
    scene.shapes.append(Shape(card, fill=style.PAPER))
    for frame, (first, *_, last) in frames.items():
        _add_frame(scene, frame, spans[frame.row], edges[first][0], edges[last][1])
    for role, paths in _wires(columns, edges, spans).items():
        scene.shapes.append(Shape(Path.make_compound_path(*paths), STROKES[role], thickness=1.5))
    for column, (left, right) in zip(columns, edges, strict=True):
        for node in column:
            _add_node(scene, node, spans[node], left, right)
    return scene


def text_width(text: str, size: float) -> float:
    with warnings.catch_warnings(action="ignore"):  # A missing glyph matters only when painted.
        width, _, _ = text_to_path.get_text_width_height_descent(
            text, FontProperties(size=size), ismath=False
        )
    return width


def _width(node: Node, span: Span[float]) -> float:
    match node.kind:
        case Kind.BOX | Kind.GAP:
            return max(text_width(node.label, LARGE) + 14, 22)
        case Kind.TAG:
            return max(text_width(node.label, SMALL) + 4, 14)
        case Kind.BEND:
            return float(np.ptp(span.left + span.right)) / 2 + 6
    return 4 if node.kind is Kind.DOT else 0


def _edges(
    columns: list[Column], frames: dict[Frame, list[int]], spans: Spans[float]
) -> list[tuple[float, float]]:
    """Where each column begins and ends. A gutter widens for steep wires."""
    widths = [max((_width(node, spans[node]) for node in column), default=0) for column in columns]
    gutters = [0.0]
    for before, after in pairwise(columns):
        drop = max((abs(y1 - y0) for y0, y1 in links(before, after, spans).values()), default=0)
        gutters.append(_GUTTER + min(4.5 * drop**0.5, 80))
    for frame, (first, *_, last) in frames.items():
        inside = sum(widths[first : last + 1]) + sum(gutters[first + 1 : last + 1])
        lack = max(0, max(text_width(frame.caption, SMALL) + 16, 40) - inside)
        widths[first] += lack / 2
        widths[last] += lack / 2
    rights = np.cumsum(np.add(widths, gutters)).tolist()
    return [(right - width, right) for right, width in zip(rights, widths, strict=True)]


def _wires(
    columns: list[Column], edges: list[tuple[float, float]], spans: Spans[float]
) -> dict[Role, list[Path]]:
    paths: defaultdict[Role, list[Path]] = defaultdict(list)
    for (before, after), ((_, x0), (x1, _)) in zip(pairwise(columns), pairwise(edges), strict=True):
        middle = (x0 + x1) / 2
        for wire, (y0, y1) in links(before, after, spans).items():
            curve = [(x0, y0), (middle, y0), (middle, y1), (x1, y1)]
            paths[wire.role].append(Path(curve, [Path.MOVETO, *[Path.CURVE4] * 3]))
    for column, (left, right) in zip(columns, edges, strict=True):
        for node in column:
            span, centre = spans[node], _centre(node, left, right)
            if node.kind is Kind.BEND:
                for wire, x, y, reach in _turns(node, span, left, right):
                    circle = Affine2D().scale(reach).translate(x, y)
                    paths[wire.role].append(Path.arc(-90, 90, 2).transformed(circle))
            elif left < right:  # To the centre, where a box or a dot covers the ends.
                for x, side, ys in (left, node.left, span.left), (right, node.right, span.right):
                    for wire, y in zip(side, ys, strict=True):
                        paths[wire.role].append(Path([(x, y), (centre, y)]))
    return paths


def _centre(node: Node, left: float, right: float) -> float:
    """The middle of the column, but a copy stands at the gutter in which its wires part."""
    if node.kind is Kind.DOT and len(node.left + node.right) > 2:
        return right if len(node.right) > 1 else left
    return (left + right) / 2


def _turns(
    bend: Node, span: Span[float], left: float, right: float
) -> list[tuple[Wire, float, float, float]]:
    """Each half circle's upper wire, centre and radius, which is negative if it bulges left."""
    ends, (x, side) = span.left + span.right, (left, 1) if bend.left else (right, -1)
    y, starts = (ends[0] + ends[-1]) / 2, zip(bend.left + bend.right, ends, strict=True)
    return [(wire, x, y, side * (y - start)) for wire, start in starts if start < y]


def rounded(left: float, top: float, right: float, bottom: float, radius: float) -> Path:
    return BoxStyle.Round(0, radius)(left, top, right - left, bottom - top, 1)


def arrowhead(x: float, y: float, degrees: float, colour: str) -> Shape:
    head = Path([(4, 0), (-4, 3.2), (-2.2, 0), (-4, -3.2), (4, 0)], closed=True)
    return Shape(head.transformed(Affine2D().rotate_deg(degrees).translate(x, y)), fill=colour)


def _add_frame(scene: Scene, frame: Frame, span: Span[float], left: float, right: float) -> None:
    panel = rounded(left, span.top, right, span.bottom, 8)
    scene.shapes.append(Shape(panel, style.RULE, style.PANEL, thickness=0.7))
    if frame.caption:
        x, y = left + 8 + text_width(frame.caption, SMALL) / 2, span.top + CAPTION + 2
        scene.texts.append(Caption(frame.caption, x, y, SMALL, style.MUTED))


def _add_node(scene: Scene, node: Node, span: Span[float], left: float, right: float) -> None:
    x, colour = _centre(node, left, right), STROKES[node.role] if node.role else style.INK
    match node.kind:
        case Kind.BOX | Kind.GAP:
            half, is_gap = _width(node, span) / 2, node.kind is Kind.GAP
            box = rounded(x - half, span.top, x + half, span.bottom, 4)
            fill = _FILLS[node.role] if node.role and not is_gap else style.PAPER
            scene.shapes.append(Shape(box, style.MUTED if is_gap else colour, fill, 1.2, is_gap))
            baseline = (span.top + span.bottom) / 2 + LARGE / 3
            scene.texts.append(Caption(node.label, x, baseline, LARGE, style.INK))
        case Kind.DOT:
            scene.shapes.append(
                Shape(Path.circle((x, (span.left + span.right)[0]), 3.3), fill=colour)
            )
        case Kind.TAG:
            y = span.left[0]
            scene.shapes.append(arrowhead(x, y, 180 * node.left[0].runs_left, colour))
            scene.texts.append(Caption(node.label, x, y - 7, SMALL, colour))
        case Kind.BEND:
            for wire, x, y, reach in _turns(node, span, left, right):
                degrees = 90 if wire.runs_left == (reach < 0) else -90
                scene.shapes.append(arrowhead(x + reach - 0.3, y, degrees, STROKES[wire.role]))
