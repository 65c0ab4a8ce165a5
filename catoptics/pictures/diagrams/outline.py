"""How much of an arrow a picture shows.

An arrow is opened from the outside in, for as long as it stays legible. What is left closed becomes
one box, and the middle of a long chain becomes a gap.

>>> from catoptics import R, Set
>>> f = Set.arrow(R, R, abs)
>>> for _ in range(10):
...     f >>= f
>>> [part.label for part in outline(f, longest=4, passes=True).parts]
['abs', 'abs', '… 1,020 more …', 'abs', 'abs']
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from itertools import islice
from typing import TypeVar

from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.finite import I, as_product
from catoptics.core.objects import Boundary, Ob, SomeOb
from catoptics.core.terms import Sequence, Tensor
from catoptics.core.wiring import Wiring
from catoptics.optics.boundaries import risky_kernels
from catoptics.optics.representatives import Derived, Representative
from catoptics.pictures.style import label

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

_MOST_WIRES = 24
_PARTS_FOR_EACH_STEP = 20
_DEEPEST = 50
_UNNAMED = {"id", "wire", "swap", "copy", "discard"}
"""A wiring that a user has given any other name is a box."""


class Construct(Enum):
    BOX = auto()
    GAP = auto()
    WIRING = auto()
    SEQUENCE = auto()
    TENSOR = auto()
    PASSES = auto()
    """An optic, whose parts are its forward and its backward pass."""
    FEEDBACK = auto()
    """An optic that runs its one part in a loop."""


@dataclass(eq=False)
class Part:
    arrow: SomeArrow
    form: Construct = Construct.BOX
    parts: list["Part"] = field(default_factory=list)

    @property
    def label(self) -> str:
        """A box that hides a risk says so, since nothing may slide across it."""
        risks = () if self.parts else (repr(kernel.risk) for kernel in risky_kernels(self.arrow))
        return label(self.arrow) + "".join(f" [{label(risk)}]" for risk in dict.fromkeys(risks))


def outline(arrow: Arrow[C, A, B], longest: int, passes: bool) -> Part:
    """`arrow`, opened as far as chains of `longest` steps allow."""
    whole, room = Part(arrow), _PARTS_FOR_EACH_STEP * longest
    pending = deque([(whole, 0)] if _is_narrow(arrow) else [])
    while pending:
        part, depth = pending.popleft()
        form, parts = _opened(part.arrow, longest, passes)
        fits = len(parts) <= room and all(_is_narrow(inner.arrow) for inner in parts)
        if not parts or (fits and depth < _DEEPEST):
            part.form, part.parts, room = form, parts, room - len(parts)
            pending += ((inner, depth + 1) for inner in parts if inner.form is not Construct.GAP)
    return whole


def strands(ob: Ob[A]) -> list[str]:
    """The name of each wire that `ob` is drawn as. Too many are bundled into one."""
    factors = _factors(ob)
    return [label(factor) for factor in factors if factor != I] if factors else ["many wires"]


def _factors(ob: SomeOb) -> list[object] | None:
    found: list[object] = []
    pending = [ob]
    while pending:
        if len(found) + len(pending) > _MOST_WIRES:
            return None
        if product := as_product(ob := pending.pop()):
            pending += product.right, product.left
        else:
            found.append(ob)
    return found


def _is_narrow(arrow: Arrow[C, A, B]) -> bool:
    return all(
        _factors(half)
        for end in (arrow.dom, arrow.cod)
        for half in ((end.forward, end.backward) if isinstance(end, Boundary) else (end,))
    )


def _opened(arrow: Arrow[C, A, B], longest: int, passes: bool) -> tuple[Construct, list[Part]]:
    match arrow.content:
        case Wiring() if arrow.name in _UNNAMED:
            return Construct.WIRING, []
        case Derived(recipe=recipe) if recipe.feedback and arrow.name == recipe.name:
            return Construct.FEEDBACK, [Part(recipe.parts[0])]
        case Derived(recipe=recipe) if recipe.feedback:
            return Construct.BOX, []
        case Representative(_, forward, backward) if passes:
            return Construct.PASSES, [Part(forward), Part(backward)]
        case Tensor(first, second) if not arrow.name:
            return Construct.TENSOR, [Part(first), Part(second)]
        case Sequence() if not arrow.name:
            return Construct.SEQUENCE, _chain(arrow, longest)
    return Construct.BOX, []


def _chain(arrow: Arrow[C, A, B], longest: int) -> list[Part]:
    """All the steps, or those at both ends. A few wirings come free, as they take no box."""
    steps = list(islice(_steps(arrow), 3 * longest + 1))
    boxes = sum(not isinstance(step.content, Wiring) for step in steps)
    if boxes <= longest and len(steps) <= 3 * longest:
        return list(map(Part, steps))
    head = steps[: longest // 2]
    tail = list(islice(_steps(arrow, from_end=True), len(head)))[::-1]
    hidden = _count(arrow) - 2 * len(head)
    count = f"{hidden:,}" if hidden < 10**12 else f"{Decimal(hidden):.2e}"
    gap = Arrow(arrow.category, head[-1].cod, tail[0].dom, None, f"… {count} more …")
    return [*map(Part, head), Part(gap, Construct.GAP), *map(Part, tail)]


def _halves(arrow: Arrow[C, A, B]) -> tuple[SomeArrow, ...]:
    """The two sides of a `>>`. Unlike `terms.steps`, a picture keeps a named composite whole."""
    made = arrow.content
    return (made.first, made.second) if isinstance(made, Sequence) and not arrow.name else ()


def _steps(arrow: Arrow[C, A, B], from_end: bool = False) -> Iterator[SomeArrow]:
    pending = [arrow]
    while pending:
        if halves := _halves(part := pending.pop()):
            pending += halves if from_end else halves[::-1]
        else:
            yield part


def _count(arrow: Arrow[C, A, B]) -> int:
    """How many steps there are, reading a shared part only once."""
    counts: dict[int, int] = {}
    for part in terms.parts(arrow):
        halves = _halves(part)
        counts[id(part)] = counts[id(halves[0])] + counts[id(halves[1])] if halves else 1
    return counts[id(arrow)]
