"""Wirings: the arrows that only rearrange, copy and drop wires.

Identities, associators, unitors, swaps, copies and discards are all wirings, so a category
interprets them all in one place. A wiring is read off a plain function on tuples, by running that
function on stand-ins that can be taken apart and nothing else.

>>> from catoptics import R
>>> Wiring.traced(R @ R, R @ R, lambda pair: (pair[1], pair[0]))((1, 2))
(2, 1)
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, NoReturn, TypeAlias, TypeVar

from catoptics.core.errors import WiringError
from catoptics.core.finite import I, as_product
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, Product, SomeOb

A = TypeVar("A")
B = TypeVar("B")
T = TypeVar("T")

Route: TypeAlias = "str | tuple[()] | tuple[Route, Route]"
"""A path of `l` and `r` into the domain, nothing, or a pair of routes."""


@dataclass(frozen=True)
class Wiring:
    """Where each part of the codomain comes from."""

    route: Route

    @staticmethod
    def traced(dom: Ob[A], cod: Ob[B], shuffle: Callable[[Any], object]) -> Wiring:
        require_function(shuffle, "a wiring", f"an element of {dom}")
        try:
            route, reached = _read(shuffle(_Wire(dom, "")))
        except (TypeError, AttributeError, ValueError) as fault:
            raise _computes(f"it uses an element of {dom} as more than nested pairs") from fault
        if reached != cod:
            raise WiringError(f"the wiring takes {dom} to {reached}, not to {cod}")
        return Wiring(route)

    def __call__(self, element: object) -> Any:
        return _on_element(self.route, element)

    def carry(
        self,
        dom: Ob[A],
        whole: T,
        unit: T,
        split: Callable[[Ob[object], T], tuple[T, T]],
        join: Callable[[SomeOb, T, T], T],
    ) -> T:
        """Rewire any description of an element, given how to split and join it at a product."""
        parts: dict[str, tuple[SomeOb, T]] = {"": (dom, whole)}

        def follow(route: Route) -> tuple[SomeOb, T]:
            if not isinstance(route, str):
                if not route:
                    return I, unit
                (one, left), (two, right) = follow(route[0]), follow(route[1])
                product = Product(one, two)
                return product, join(product, left, right)
            if route not in parts:
                ob, part = follow(route[:-1])
                for side, half, piece in zip("lr", _halves(ob), split(ob, part), strict=True):
                    parts[route[:-1] + side] = half, piece
            return parts[route]

        return follow(self.route)[1]

    def is_permutation(self, dom: Ob[A]) -> bool:
        """Whether it uses every wire of `dom` exactly once."""
        return _covers(dom, [source for source, _ in _paths(self.route)])

    def inverse(self, dom: Ob[A]) -> Wiring:
        """The wiring that undoes a permutation of `dom`."""
        targets = dict(_paths(self.route))

        def back(ob: Ob[B], source: str) -> Route:
            if source in targets or not isinstance(ob, Product):
                return targets.get(source, ())
            return back(ob.left, source + "l"), back(ob.right, source + "r")

        return Wiring(back(dom, ""))


IDENTITY = Wiring("")
COPY = Wiring(("", ""))
DISCARD = Wiring(())
SWAP = Wiring(("r", "l"))
ADD_UNIT = Wiring(((), ""))
KEEP_LEFT = Wiring("l")


class _Wire(Generic[A]):
    """A stand-in for whatever runs along one wire."""

    def __init__(self, ob: Ob[A], path: str) -> None:
        self.ob, self.path = ob, path

    def __iter__(self) -> Iterator[_Wire[object]]:
        return map(_Wire, _halves(self.ob), (self.path + "l", self.path + "r"))

    def __getitem__(self, side: int) -> _Wire[object]:
        if side not in (0, 1, -1, -2):
            left, right = _halves(self.ob)
            raise WiringError(f"{self.ob} has no part {side!r}: part 0 is {left}, and 1 is {right}")
        return tuple(self)[side]

    def _inspected(self, *_: object) -> NoReturn:
        raise _computes(f"it looks at the value on {self.ob}")

    __bool__ = __eq__ = __ne__ = _inspected


def _computes(how: str) -> WiringError:
    return WiringError(
        f"a wiring may only rearrange, copy and drop wires ({how}). Use Set.arrow for a function"
    )


def _halves(ob: Ob[A]) -> tuple[Ob[object], Ob[object]]:
    product = as_product(ob)
    if product is None:
        raise WiringError(f"{ob} is one wire, and a wiring cannot take it apart")
    return product.left, product.right


def _read(result: object) -> tuple[Route, SomeOb]:
    match result:
        case _Wire():
            return result.path, result.ob
        case ():
            return (), I
        case (first, second):
            (left, one), (right, two) = _read(first), _read(second)
            return (left, right), Product(one, two)
        case (*wires,) if all(isinstance(wire, _Wire) for wire in wires):
            raise WiringError(
                f"a wiring gives one wire or a pair, not a list of {len(wires)}. "
                "Nest the pairs: an element of X @ Y @ Z is ((x, y), z)"
            )
    raise _computes(f"it returns a {type(result).__name__} that is no wire or pair of wires")


def _on_element(route: Route, element: Any) -> object:
    if isinstance(route, str):
        for side in route:
            element = element[side == "r"]
        return element
    return tuple(_on_element(part, element) for part in route)


def _paths(route: Route, target: str = "") -> Iterator[tuple[str, str]]:
    """The path of each wire in the domain, and in the codomain."""
    if isinstance(route, str):
        yield route, target
    else:
        for side, part in zip("lr", route, strict=False):
            yield from _paths(part, target + side)


def _covers(ob: Ob[A], paths: list[str]) -> bool:
    if paths == [""]:
        return True
    if not paths or "" in paths or not isinstance(ob, Product):
        return all(factor == I for factor in ob.factors())
    left, right = ([path[1:] for path in paths if path[0] == side] for side in "lr")
    return _covers(ob.left, left) and _covers(ob.right, right)
