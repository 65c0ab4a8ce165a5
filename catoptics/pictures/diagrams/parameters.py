"""A parametrised optic as a scene. Its data run across, and its parameters up and down.

Each part is a box, and a reparametrisation is a box above it. Lengths are in points, and y grows
downwards.
"""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple, TypeVar

from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from catoptics.core.objects import Ob, Pair
from catoptics.optics.para import Construction, SomePara
from catoptics.pictures import style
from catoptics.pictures.diagrams.graph import Role, Wire, wires
from catoptics.pictures.diagrams.scene import (
    LARGE,
    SMALL,
    STROKES,
    Caption,
    Scene,
    Shape,
    arrowhead,
    rounded,
    text_width,
)

X = TypeVar("X")
Xb = TypeVar("Xb")

_PITCH, _RISE, _MARGIN, _DEEPEST = 26, 34, 10, 6


class _Port(NamedTuple):
    wire: Wire
    at: float
    """Its y on the left or the right of a block, and its x on the top."""


@dataclass
class _Block(Scene):
    """A part of the picture, between x = 0 and `width`, with the wires that leave it."""

    width: float = 0
    top: float = 0
    bottom: float = 0
    left: list[_Port] = field(default_factory=list)
    right: list[_Port] = field(default_factory=list)
    up: list[_Port] = field(default_factory=list)

    def box(self, name: str, top: float, bottom: float, is_dashed: bool = False) -> None:
        stroke = style.MUTED if is_dashed else style.INK
        outline = rounded(0, top, self.width, bottom, 4)
        self.shapes.append(Shape(outline, stroke, style.PAPER, 1.2, is_dashed))
        middle = (top + bottom) / 2 + LARGE / 3
        self.texts.append(Caption(name, self.width / 2, middle, LARGE, style.INK))

    def join(self, wire: Wire, *points: tuple[float, float]) -> None:
        """A straight line through two points, or a curve by four."""
        codes = [Path.MOVETO, *[Path.CURVE4] * 3] if len(points) == 4 else None
        self.shapes.insert(0, Shape(Path(points, codes), STROKES[wire.role], thickness=1.5))

    def extend(self, ports: list[_Port], start: float, end: float) -> None:
        for wire, y in ports:
            self.join(wire, (start, y), (end, y))

    def named_across(self, ports: list[_Port], start: float, end: float) -> None:
        self.extend(ports, start, end)
        for wire, y in ports:
            x, colour = (start + end) / 2, STROKES[wire.role]
            self.shapes.append(arrowhead(x, y, 180 * wire.runs_left, colour))
            self.texts.append(Caption(wire.name, x, y - 7, SMALL, colour))

    def raise_to(self, top: float, is_named: bool = False) -> None:
        """Lengthen the parameters' wires."""
        for wire, x in self.up:
            self.join(wire, (x, self.top), (x, top))
            if is_named:
                y, colour = (top + self.top) / 2, STROKES[wire.role]
                self.shapes.append(arrowhead(x, y, -90 if wire.runs_left else 90, colour))
                beside = x + 6 + text_width(wire.name, SMALL) / 2
                self.texts.append(Caption(wire.name, beside, y + SMALL / 3, SMALL, colour))
        self.top = top

    def moved(self, dx: float, dy: float = 0) -> "_Block":
        shift = Affine2D().translate(dx, dy)
        return _Block(
            [replace(shape, path=shape.path.transformed(shift)) for shape in self.shapes],
            [replace(text, x=text.x + dx, y=text.y + dy) for text in self.texts],
            self.width + dx,
            self.top + dy,
            self.bottom + dy,
            [_Port(wire, y + dy) for wire, y in self.left],
            [_Port(wire, y + dy) for wire, y in self.right],
            [_Port(wire, x + dx) for wire, x in self.up],
        )


def parametrised(para: SomePara, longest: int) -> Scene:
    inner = _block(para, longest, 0)
    whole = inner.moved(start := _room(inner.left))
    whole.named_across(whole.left, 0, start)
    whole.named_across(whole.right, whole.width, end := whole.width + _room(whole.right))
    whole.raise_to(whole.top - _RISE * bool(whole.up), is_named=True)
    card = rounded(-_MARGIN, whole.top - _MARGIN, end + _MARGIN, whole.bottom + _MARGIN, 8)
    return Scene([Shape(card, fill=style.PAPER), *whole.shapes], whole.texts)


def _block(para: SomePara, longest: int, depth: int) -> _Block:
    left, right = _wires(para.dom), _wires(para.cod)
    if para.parts and depth < _DEEPEST:
        block = _opened(para, longest, depth)
        if (len(block.left), len(block.right)) == (len(left), len(right)):  # None are bundled.
            return block
    name = style.label(para.optic if para.parts else para.box)
    return _box(name, left, right, _wires(para.parameter))


def _opened(para: SomePara, longest: int, depth: int) -> _Block:
    parts = _steps(para) if para.construction is Construction.SEQUENCE else para.parts
    if len(parts) > longest:
        head, tail = parts[: longest // 2], parts[-(longest // 2) :]
        name = f"… {len(parts) - 2 * len(head):,} more …"
        gap = _box(name, _wires(head[-1].cod), _wires(tail[0].dom), [], is_dashed=True)
        before, after = ([_block(p, longest, depth + 1) for p in end] for end in (head, tail))
        return reduce(_then, [*before, gap, *after])
    blocks = [_block(part, longest, depth + 1) for part in parts]
    if para.construction is Construction.REPARAMETRISED:
        return _beneath(blocks[0], style.label(para.box), _wires(para.parameter))
    return reduce(_then if para.construction is Construction.SEQUENCE else _beside, blocks)


def _steps(para: SomePara) -> list[SomePara]:
    steps, pending = [], [para]
    while pending:
        if (part := pending.pop()).construction is Construction.SEQUENCE:
            pending += reversed(part.parts)
        else:
            steps.append(part)
    return steps


def _wires(ob: Ob[Pair[X, Xb]]) -> list[Wire]:
    return [*wires(ob.forward, Role.FORWARD), *wires(ob.backward, Role.BACKWARD)]


def _room(ports: list[_Port]) -> float:
    return max((text_width(wire.name, SMALL) + 24 for wire, _ in ports), default=0)


def _topped(name: str, up: list[Wire], least: float = 0) -> tuple[float, list[_Port]]:
    """The width of a box, and the places on it of these wires, which have their names beside."""
    ports, x = [], 14.0
    for wire in up:
        ports.append(_Port(wire, x))
        x += text_width(wire.name, SMALL) + 18
    width = max(x, text_width(name, LARGE) + 20, least)
    return width, [_Port(wire, at + (width - x) / 2) for wire, at in ports]


def _box(
    name: str, left: list[Wire], right: list[Wire], up: list[Wire], is_dashed: bool = False
) -> _Block:
    def centred(side: list[Wire]) -> list[_Port]:
        return [_Port(wire, (k - (len(side) - 1) / 2) * _PITCH) for k, wire in enumerate(side)]

    width, ports = _topped(name, up)
    half = _PITCH * max(len(left), len(right), 1) / 2 + 4
    block = _Block([], [], width, -half, half, centred(left), centred(right), ports)
    block.box(name, -half, half, is_dashed)
    return block


def _beneath(inner: _Block, name: str, up: list[Wire]) -> _Block:
    width, ports = _topped(name, up, inner.width)
    block = inner.moved(margin := (width - inner.width) / 2)
    block.extend(block.left, 0, margin)
    block.extend(block.right, block.width, width)
    block.raise_to(block.top - _RISE, is_named=True)
    block.width, block.top, block.up = width, block.top - _PITCH, ports
    block.box(name, block.top, block.top + _PITCH)
    return block


def _then(first: _Block, second: _Block) -> _Block:
    """Forward wires join in their order, and so do backward ones."""
    starts, ends = (
        sorted(side, key=lambda p: p.wire.runs_left) for side in (first.right, second.left)
    )
    pairs = list(zip(starts, ends, strict=True))
    bend = 40 * any(one.at != two.at for one, two in pairs)
    x = first.width + max(_room(starts), 20)
    first.named_across(starts, first.width, x)
    for (wire, y0), (_, y1) in pairs:
        first.join(wire, (x, y0), (x + bend / 2, y0), (x + bend / 2, y1), (x + bend, y1))
    return _merged(first, second.moved(x + bend), first.left, second.right)


def _beside(upper: _Block, lower: _Block) -> _Block:
    """The second is lower and further right, so that its parameters pass no box."""
    start = upper.width + _MARGIN
    lower = lower.moved(start, upper.bottom + _MARGIN - lower.top)
    upper.extend(upper.right, upper.width, lower.width)
    lower.extend(lower.left, 0, start)
    return _merged(upper, lower, upper.left + lower.left, upper.right + lower.right)


def _merged(one: _Block, two: _Block, left: list[_Port], right: list[_Port]) -> _Block:
    top, bottom = min(one.top, two.top), max(one.bottom, two.bottom)
    one.raise_to(top)
    two.raise_to(top)
    shapes, texts = one.shapes + two.shapes, one.texts + two.texts
    return _Block(shapes, texts, two.width, top, bottom, left, right, one.up + two.up)
