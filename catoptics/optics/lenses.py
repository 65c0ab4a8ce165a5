"""Eliminating the coend.

In a cartesian category an optic is a concrete lens: `get: X -> Y` and `put: X @ Y' -> X'`. Where
the backward category is closed it is a linear lens, one arrow `X -> [Y', X'] @ Y`.

>>> from catoptics import Finite, Set
>>> Bit = Finite[int]("Bit", [0, 1])
>>> get = Set.arrow(Bit @ Bit, Bit, lambda pair: pair[0])
>>> put = Set.arrow((Bit @ Bit) @ Bit, Bit @ Bit, lambda w: (w[1], w[0][1]))
>>> first = from_lens(get, put)
>>> to_lens(first).put(((0, 0), 1))
(1, 0)
>>> replace, seen = to_linear_lens(first)((0, 1))
>>> seen, replace(1)
(0, (1, 1))
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar, overload

import numpy as np

from catoptics.categories.conditionals import ratios
from catoptics.categories.conv import Conv, ConvCat
from catoptics.categories.linear import of_entries
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.categories import Cartesian, Category, Closed
from catoptics.core.errors import WiringError
from catoptics.core.finite import I
from catoptics.core.objects import Hom
from catoptics.optics.construction import (
    Optic,
    Optics,
    optic,
    optics_between,
    optics_of,
    representative,
)
from catoptics.optics.finite import MarkConvOptics
from catoptics.optics.slides import halves, normal_form

C = TypeVar("C")
D = TypeVar("D")
H = TypeVar("H")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")


class Lens(NamedTuple, Generic[C, X, Xb, Y, Yb]):
    get: Arrow[C, X, Y]
    put: Arrow[C, tuple[X, Yb], Xb]


def to_lens(optic: Optic[Optics[C, C, C], X, Xb, Y, Yb]) -> Lens[C, X, Xb, Y, Yb]:
    """`get` forgets the residual, and `put` works it out again from the input."""
    category = _cartesian(optics_of(optic).forward.category)
    triple = representative(normal_form(optic))
    second = category.wire(triple.forward.cod, optic.cod.forward, lambda pair: pair[1])
    return Lens((triple.forward >> second).named("get"), triple.backward.named("put"))


def from_lens(
    get: Arrow[C, X, Y], put: Arrow[C, tuple[X, Yb], Xb]
) -> Optic[Optics[C, C, C], X, Xb, Y, Yb]:
    """The optic whose residual is its input."""
    if not isinstance(get, Arrow):
        raise WiringError(f"a lens is made of two arrows, not of {get!r} and {put!r}")
    return optic(_cartesian(get.category).graph(get), put, str(get))


def _cartesian(category: Category[C]) -> Cartesian[C]:
    if not isinstance(category, Cartesian):
        raise WiringError(
            f"{category} is not cartesian, so an optic is more than a get and a put. "
            "Use normal_form"
        )
    return category


def to_linear_lens(
    optic: Optic[Optics[C, C, D], X, Xb, Y, Yb],
) -> Arrow[D, X, tuple[Callable[[Yb], Xb], Y]]:
    """The forward pass, with each residual turned into the backward pass that it leads to."""
    action = optics_of(optic).expectation
    category = _closed(action.category)
    triple = representative(normal_form(optic) if action.acting == Mark else optic)
    return action.embed(triple.forward) >> category.curry(triple.backward) @ category.id(
        optic.cod.forward
    )


@overload
def from_linear_lens(
    lens: Arrow[D, X, tuple[Callable[[Yb], Xb], Y]],
) -> Optic[Optics[D, D, D], X, Xb, Y, Yb]: ...
@overload
def from_linear_lens(
    lens: Arrow[D, X, tuple[Callable[[Yb], Xb], Y]], optics: Category[Optics[C, C, D]]
) -> Optic[Optics[C, C, D], X, Xb, Y, Yb]: ...
def from_linear_lens(lens: SomeArrow, optics: object = None) -> object:
    """The optic whose residual is the hom itself.

    `optics` may instead be those of Mark on Conv, such as `step.category`.
    """
    if not isinstance(lens, Arrow) or not isinstance(hom := halves(lens.cod, lens)[0], Hom):
        raise WiringError(f"a linear lens is an arrow X -> [Y', X'] @ Y, not {lens!r}")
    category = _closed(lens.category)
    evaluation = category.evaluation(hom.source, hom.target)
    evaluation.sense = lens.sense
    if optics is None or optics == optics_between(category, category):
        return optic(lens, evaluation, str(lens))
    if optics != MarkConvOptics or category != Conv:
        raise WiringError(f"{lens!r} is no linear lens of {optics}")
    forward, maps = _conditioned(lens)
    return optic(forward, maps @ Conv.id(hom.source) >> evaluation, str(lens))


def _conditioned(
    lens: Arrow[ConvCat, X, tuple[H, Y]],
) -> tuple[Arrow[MarkCat, X, tuple[object, Y]], Arrow[ConvCat, object, H]]:
    """Mark has no hom. So remember `(x, y)`, and find the expected map from it on the way back."""
    hom, cod = halves(lens.cod, lens)
    moves = Conv.matrix(lens >> Conv.discard(hom) @ Conv.id(cod))
    forward, _ = Mark.disintegrate(Mark.generator(lens.dom, I @ cod, moves, "marginal"))
    drawn, joint = Mark.matrix(forward), Conv.matrix(lens).canonical()
    kept = drawn.rows * len(cod) + drawn.columns % len(cod)
    entries, results = np.divmod(joint.columns.astype(np.int64), len(cod))
    rows = kept.searchsorted(joint.rows * len(cod) + results)
    weights = ratios(joint.weights, drawn.weights[rows])
    maps = of_entries((len(kept), joint.shape[1] // len(cod)), rows, entries, weights)
    return forward, Conv.generator(halves(forward.cod, forward)[0], hom, maps, "conditional")


def _closed(category: Category[C]) -> Closed[C]:
    if not isinstance(category, Closed):
        raise WiringError(f"{category} is not closed, so its optics are no linear lenses")
    return category
