"""An arrow of Set as one flat Python function.

A learner runs its optics at every step, and most of an optic is wiring. Here the wiring is followed
once, on names, and what is left is a call for each generator. No result is checked against its
object, and no text of the user's enters the source.

>>> from catoptics import R
>>> negate = Set.arrow(R, R, lambda x: -x)
>>> compiled(Set.copy(R) >> negate @ Set.id(R) >> Set.swap(R, R))(3)
(3, -3)
>>> compiled(negate >> negate, negate)(3, lambda x: x + 1)
5
"""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow
from catoptics.core.terms import Event, walk
from catoptics.core.wiring import Wiring

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")
Y = TypeVar("Y")


class _Name:
    """A Python expression that a wiring can take apart. A tuple of them prints as one too."""

    def __init__(self, source: str) -> None:
        self._source = source

    def __getitem__(self, side: int) -> "_Name":
        return _Name(f"{self._source}[{side:d}]")

    def __repr__(self) -> str:
        return self._source


@overload
def compiled(arrow: Arrow[SetCat, A, B]) -> Callable[[A], B]: ...
@overload
def compiled(
    arrow: Arrow[SetCat, A, B], hole: Arrow[SetCat, X, Y]
) -> Callable[[A, Callable[[X], Y]], B]: ...
def compiled(
    arrow: Arrow[SetCat, A, B], hole: Arrow[SetCat, X, Y] | None = None
) -> Callable[..., B]:
    """The function of `arrow`. A second argument stands in for the generator `hole`, if given."""
    Set.require(arrow, "compiled")
    scope: dict[str, Any] = {}
    lines = ["def run(x):" if hole is None else "def run(x, hole):"]
    wire: Any = _Name("x")
    waiting = []
    for event, part in walk(arrow):
        if event is Event.OPEN:
            waiting.append(wire[1])
            wire = wire[0]
        elif event is Event.SWITCH:
            wire, waiting[-1] = waiting[-1], wire
        elif event is Event.CLOSE:
            wire = waiting.pop(), wire
        elif isinstance(part.content, Wiring):
            wire = part.content(wire)
        else:
            function, result = "hole" if part is hole else f"f{len(lines)}", f"x{len(lines)}"
            scope[function] = part.content
            lines.append(f"    {result} = {function}({wire!r})")
            wire = _Name(result)
    exec(compile("\n".join([*lines, f"    return {wire!r}"]), "<arrow of Set>", "exec"), scope)
    run: Callable[..., B] = scope["run"]
    return run
