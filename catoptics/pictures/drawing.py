"""String diagrams. Forward wires run right, backward wires left, and residuals bend between them.

>>> from catoptics import policy
>>> from catoptics.examples.gridworld import gridworld
>>> step = gridworld()
>>> draw(policy(step, lambda cell: "U") >> step)
<diagram of π >> gridworld: (Cell, R) -> (Cell, R)>
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar, runtime_checkable

from catoptics.categories.stoch import Stoch
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.extras import needs_extra
from catoptics.core.limits import Limit
from catoptics.core.scalars import require_count
from catoptics.core.wiring import KEEP_LEFT
from catoptics.dp.horizon import BoundedPeriods, S
from catoptics.interop.files import replacing
from catoptics.models.flows import DiffusionFlow, Flow
from catoptics.models.stages import stage
from catoptics.optics.para import Para, SomePara
from catoptics.pictures.diagrams.outline import outline
from catoptics.pictures.diagrams.unfolding import arranged
from catoptics.pictures.errors import PictureError
from catoptics.pictures.style import label

if TYPE_CHECKING:
    from catoptics.pictures.diagrams.scene import Scene

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")

_STEPS = Limit(40, "steps", "Name parts of the chain with .named(...), and draw each by itself.")
_DOCUMENT = r"""\documentclass[tikz]{standalone}
\usepackage[T1]{fontenc}
\usepackage{lmodern, amsmath, amssymb}
\begin{document}
%s\end{document}
"""


@runtime_checkable
class Composed(Protocol):
    """A learner that is built from parts."""

    @property
    def composite(self) -> SomePara: ...


class Diagram:
    """A string diagram that is laid out. A notebook shows it."""

    def __init__(self, scene: Scene, title: str) -> None:
        self._scene, self._title = scene, title

    @property
    def svg(self) -> str:
        """An SVG document, whose labels are text."""
        return self._painted("svg").decode()

    @property
    def tikz(self) -> str:
        """A `tikzpicture`, to paste into a paper."""
        with needs_extra("plot"):
            from catoptics.pictures.diagrams.tikz import picture
        return picture(self._scene)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `.svg`, `.png`, `.pdf`, or `.tex` for a whole LaTeX document.

        If that fails, a file that was there before is left as it was.
        """
        if not isinstance(path, str | os.PathLike):
            raise PictureError(f"save needs the name of a file, not {label(repr(path))}")
        match format := Path(path).suffix.lower()[1:]:
            case "svg" | "png" | "pdf":
                content = self._painted(format)
            case "tex":
                content = (_DOCUMENT % self.tikz).encode()
            case _:
                raise PictureError(f"{path} must end in .svg, .png, .pdf or .tex")
        with replacing(path) as file:
            file.buffer.write(content)

    def _painted(self, format: str) -> bytes:
        from catoptics.pictures.diagrams.painting import painted

        return painted(self._scene, format)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<diagram of {self._title}>"


def draw(
    arrow: Arrow[C, A, B] | Flow[A, B] | BoundedPeriods[C, A, S] | SomePara | Composed,
    *,
    longest: int = 8,
    passes: bool = True,
) -> Diagram:
    """The string diagram of any arrow or optic, from how it was built.

    A chain of more than `longest` steps loses its middle. With `passes=False`, each optic is one
    box. A composite that was given a name by `.named` is always one box. So is a flow, and each
    part of a `Para`, whose parameters are vertical wires. A learner is drawn as its `composite`,
    and a plan as its `optic`.
    """
    if isinstance(arrow, Flow):
        return draw(_box(arrow).named(arrow.name), longest=longest, passes=False)
    if isinstance(arrow, BoundedPeriods):
        return draw(arrow.optic, longest=longest, passes=passes)
    if isinstance(arrow, Composed):
        arrow = arrow.composite
    if not isinstance(arrow, Arrow | Para):
        raise WiringError(f"draw needs an arrow or an optic, not {arrow!r}")
    require_count(longest, "longest", 2, PictureError)
    _STEPS.check(longest, "Drawing such a chain")
    with needs_extra("plot"):
        from catoptics.pictures.diagrams.parameters import parametrised
        from catoptics.pictures.diagrams.scene import staged
    if isinstance(arrow, Para):
        title = f"a parametrised optic {label(arrow.dom)} -> {label(arrow.cod)}"
        return Diagram(parametrised(arrow, longest), title)
    return Diagram(staged(arranged(outline(arrow, longest, passes))), label(arrow.signature))


def _box(flow: Flow[A, B]) -> SomeArrow:
    """An optic with a flow's wires. Most diffusions have no `step`, so any such optic must do."""
    if not isinstance(flow, DiffusionFlow):
        return flow.step
    dom, cod = flow.generator.dom, flow.generator.cod
    return stage(Stoch.id(dom) if flow.is_closed else Stoch.generator(dom, cod, KEEP_LEFT, "wire"))
