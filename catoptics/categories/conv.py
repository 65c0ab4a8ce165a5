"""Conv: convex sets and affine maps, in which expected payoffs travel back.

A finite set X stands for its simplex Δ(X), with one coordinate for each element. A space of
dimension n has n + 1 homogeneous coordinates `(1, x)`. An arrow is a matrix that keeps total mass,
so Mark embeds as the same matrices. The tensor classifies maps that are affine in each argument:
addition is one, and neither `max` nor the copying of R is. The tensor is closed: the affine maps
from one convex set to another are themselves a convex set.

>>> from catoptics import Finite
>>> Coin = Finite[str]("Coin", "HT")
>>> pay = Conv.affine(Coin, reward={"H": 3, "T": 0}, discount=1)
>>> pay(("H", 4))
7
>>> Conv.curry(pay)("H")  # The point of [R, R] with intercept 3 and slope 1.
(3, 1)
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from catoptics.categories.affine import Affine, payoff_and_sense
from catoptics.categories.linear import MatrixCategory, of_entries
from catoptics.categories.mark import Distribution, Mark, MarkCat, Rows
from catoptics.categories.sets import coordinates_in
from catoptics.categories.stochastic import distributions
from catoptics.core import limits
from catoptics.core.actegories import TensorAction
from catoptics.core.alignment import plain
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.categories import Closed, Functor
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Hom, Ob, Product, R, Space
from catoptics.core.scalars import Numbers, Positions, Real, Scalar, in_common, numbers, substituted
from catoptics.core.tables import Payoff, require_finite
from catoptics.numerics import algebra
from catoptics.numerics.factors import coordinates
from catoptics.numerics.sparse import Matrix, Sparse

A = TypeVar("A")
B = TypeVar("B")
P = TypeVar("P")


class AffineMaps(Hom[A, B], Space[Callable[[A], B]]):
    """`[source, target]`. Its coordinates are the entries of a map's matrix that are free.

    Column 0 is not, since it makes up the mass. And moving along a line cannot move a probability.
    """

    def __init__(self, source: Ob[A], target: Ob[B]) -> None:
        super().__init__(source, target)
        _refuse_polytopes(source @ target, "Conv.hom")
        is_free = np.logical_or.outer(_is_vertex(source), ~_is_vertex(target))
        is_free[:, 0] = False
        self.rows, self.columns = np.nonzero(is_free)
        self.dimension = len(self.rows)


class ConvCat(MatrixCategory["ConvCat"], Closed["ConvCat"]):
    def affine(
        self,
        residual: Ob[A],
        reward: Payoff[A] = 0,
        discount: Payoff[A] = 1,
        *,
        cost: Payoff[A] | None = None,
        name: str = "u + βr",
    ) -> Arrow["ConvCat", tuple[A, Real], Real]:
        """The backward pass `(m, r) -> reward(m) + discount(m) * r`."""
        self.check(residual)
        payoff, sense = payoff_and_sense(reward, cost)
        return self.from_affine(Affine.of(residual, payoff, discount), sense, name)

    def from_affine(self, affine: Affine, sense: Sense | None, name: str = "u + βr") -> SomeArrow:
        return self.generator(affine.residual @ R, R, affine, name, sense)

    def from_matrix(
        self, dom: Ob[A], cod: Ob[B], rows: Rows, name: str = "f", *, normalise: bool = False
    ) -> Arrow["ConvCat", A, B]:
        """The affine map with one row for each homogeneous coordinate of `dom`."""
        self.check(dom)
        self.check(cod)
        if cod.size is not None and dom.size is not None:
            return self.embed(Mark.from_matrix(dom, cod, rows, name, normalise=normalise))
        if normalise:
            raise WiringError(f"normalise is for chances between finite sets, not {dom} and {cod}")
        _refuse_polytopes(dom @ cod, "Conv.from_matrix")
        shape = coordinates(dom), coordinates(cod)
        given = plain(rows, "the matrix")
        if given.shape != shape:
            raise ModelError(f"the matrix has shape {given.shape}, and needs shape {shape}")
        entries = require_finite(numbers(given), "entry", lambda k: f"row {k // shape[1]}")
        array = entries.reshape(shape)
        _check_affine(array, dom, cod, name)
        return self.generator(dom, cod, Sparse.of_array(array), name)

    def hom(self, source: Ob[A], target: Ob[B]) -> Ob[Callable[[A], B]]:
        self.check(source)
        self.check(target)
        return AffineMaps(source, target)

    def evaluation(
        self, source: Ob[A], target: Ob[B]
    ) -> Arrow["ConvCat", tuple[Callable[[A], B], A], B]:
        """Coordinate 0 is a constant map. Each other one moves an entry out of column 0."""
        maps, width = AffineMaps(source, target), coordinates(source)
        free = np.arange(1, maps.dimension + 1) * width + maps.rows
        constant = np.flatnonzero(_is_vertex(source))
        paid_for = free[_is_vertex(target)[maps.columns]]
        rows = np.concatenate([free, constant, paid_for])
        columns = np.append(maps.columns, np.zeros(len(rows) - len(free), int))
        weights = np.repeat(numbers([1, -1]), [len(free) + len(constant), len(paid_for)])
        shape = coordinates(maps @ source), coordinates(target)
        return self.generator(
            maps @ source, target, of_entries(shape, rows, columns, weights), "eval"
        )

    def curried(self, arrow: Arrow["ConvCat", tuple[P, A], B], hom: Hom[A, B]) -> object:
        assert isinstance(hom, AffineMaps) and isinstance(arrow.dom, Product)
        cube = (
            self.matrix(arrow)
            .array()
            .reshape(coordinates(arrow.dom.left), -1, coordinates(hom.target))
        )
        return Sparse.of_array(
            np.column_stack(in_common(mass(arrow.dom.left), cube[:, hom.rows, hom.columns]))
        )

    @property
    def add(self) -> Arrow["ConvCat", tuple[Real, Real], Real]:
        return self.from_matrix(R @ R, R, [[1, 0], [0, 1], [0, 1], [0, 0]], "+")

    def discard(self, ob: Ob[A]) -> Arrow["ConvCat", A, Unit]:
        """The one arrow to the point."""
        self.check(ob)
        return self.generator(ob, I, Sparse.of_array(mass(ob)[:, None]), "discard")

    @property
    def embedding(self) -> Functor[MarkCat, "ConvCat"]:
        return Functor(Mark, self, lambda k: self.generator(k.dom, k.cod, k.content, str(k)))

    def embed(self, arrow: Arrow[MarkCat, A, B]) -> Arrow["ConvCat", A, B]:
        """The functor Δ."""
        return self.embedding(arrow)

    def matrix_of(self, generator: Arrow["ConvCat", A, B]) -> Matrix:
        content = generator.content
        return content.matrix() if isinstance(content, Affine) else super().matrix_of(generator)

    def apply(self, arrow: Arrow["ConvCat", A, B], element: A) -> object:
        """A distribution, a point of a space or, in any other convex set, its coordinates."""
        start = Sparse.of_array(point(arrow.dom, element)[None, :])
        [reached] = algebra.product([start, *self.factors(arrow)]).array().tolist()
        if arrow.cod.size is not None:
            return Distribution((y, p) for y, p in zip(arrow.cod, reached, strict=True) if p != 0)
        if isinstance(arrow.cod, Space):
            return reached[1] if arrow.cod.dimension == 1 else tuple(reached[1:])
        return tuple(reached)

    def symbols(self, generator: Arrow["ConvCat", A, B]) -> frozenset[Scalar]:
        content = generator.content
        return content.symbols if isinstance(content, Affine) else super().symbols(generator)

    def substitute(
        self, generator: Arrow["ConvCat", A, B], bindings: Mapping[Scalar, Scalar]
    ) -> Arrow["ConvCat", A, B]:
        if not self.symbols(generator):
            return generator
        if isinstance(generator.content, Affine):
            return self.from_affine(
                generator.content.subs(bindings), generator.sense, str(generator)
            )
        rows = substituted(self.matrix(generator).array(), bindings)
        _check_affine(rows, generator.dom, generator.cod, name := str(generator))
        return self.generator(
            generator.dom, generator.cod, Sparse.of_array(rows), name, generator.sense
        )


def vertices(ob: Ob[A]) -> Positions:
    """`ob` mixes Euclidean spaces. For each coordinate, the one that is its space's probability."""
    limits.ELEMENTS.check(coordinates(ob), f"Listing the coordinates of {ob}")
    found = np.zeros(1, int)
    for factor in ob.factors():
        own = np.arange(len(factor)) if factor.size else np.zeros(coordinates(factor), int)
        found = np.add.outer(found * len(own), own).ravel()
    return found


def _is_vertex(ob: Ob[A]) -> Positions:
    return np.asarray(vertices(ob) == np.arange(coordinates(ob)))


def mass(ob: Ob[A]) -> Numbers:
    """The linear form that is 1 on every point of `ob`."""
    return _is_vertex(ob).astype(int).astype(object)


def _is_polytope(ob: Ob[A]) -> bool:
    return any(isinstance(x, AffineMaps) and vertices(x.target).any() for x in ob.factors())


def _refuse_polytopes(ob: Ob[A], user: str) -> None:
    if _is_polytope(ob):
        raise WiringError(
            f"{user} cannot take {ob}, which holds maps into a simplex. Use curry and uncurry"
        )


def _check_affine(array: Numbers, dom: Ob[A], cod: Ob[B], name: str) -> None:
    """Refuse a matrix that takes some point of `dom` out of `cod`."""
    if _is_polytope(dom @ cod):
        return
    is_start, is_end = _is_vertex(dom), _is_vertex(cod)
    starts = np.flatnonzero(is_start)
    distributions(Sparse.of_array(array[starts][:, is_end]), lambda k: f"row {starts[k]} of {name}")
    is_used = array != 0
    is_allowed = is_used[vertices(dom)][:, vertices(cod)] & np.logical_or.outer(is_start, ~is_end)
    if len(strays := np.argwhere(is_used & ~is_allowed)):
        raise ModelError(
            f"row {strays[0, 0]}, column {strays[0, 1]} of {name} must be 0, "
            f"or the map leaves {cod}"
        )


def point(ob: Ob[A], element: A) -> Numbers:
    """The homogeneous coordinates of an element."""
    if isinstance(ob, Product) and ob.size is None:
        if not isinstance(element, tuple) or len(element) != 2:
            raise ModelError(f"{element!r} is not an element of {ob}")
        return np.kron(*in_common(point(ob.left, element[0]), point(ob.right, element[1])))
    if isinstance(ob, Space):
        return numbers([1, *coordinates_in(ob, element)])
    return np.eye(1, len(ob), ob.index(element), dtype=object).ravel()


Conv = ConvCat()


class MarkOnConv(TensorAction[MarkCat, ConvCat]):
    """`M • X = Δ(M) @ X`."""

    def __init__(self) -> None:
        super().__init__(Mark, Conv)

    def embed(self, arrow: Arrow[MarkCat, A, B]) -> Arrow[ConvCat, A, B]:
        return Conv.embed(arrow)
