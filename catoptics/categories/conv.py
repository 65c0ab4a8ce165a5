"""Conv: convex sets and affine maps, in which expected payoffs travel back.

A finite set X stands for its simplex Δ(X), with one coordinate for each element. A space of
dimension n has n + 1 homogeneous coordinates `(1, x)`. An arrow is a matrix that keeps total mass,
so Mark embeds as the same matrices. The tensor classifies maps that are affine in each argument:
addition is one, and neither `max` nor the copying of R is.

>>> from catoptics import Finite
>>> Coin = Finite[str]("Coin", "HT")
>>> pay = Conv.affine(Coin, reward={"H": 3, "T": 0}, discount=1)
>>> pay(("H", 4))
7
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from catoptics.categories.affine import Affine, payoff_and_sense
from catoptics.categories.exact import is_zero
from catoptics.categories.linear import Linear
from catoptics.categories.mark import Distribution, Mark, MarkCat, Rows
from catoptics.categories.matrices import algebra
from catoptics.categories.matrices.factors import coordinates
from catoptics.categories.matrices.sparse import Matrix, Sparse
from catoptics.core.actegories import TensorAction
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.categories import Functor
from catoptics.core.errors import ModelError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, Product, R, SomeOb, Space
from catoptics.core.scalars import Numbers, Real, Scalar, in_common, is_float, numbers, substituted
from catoptics.core.tables import Payoff, require_finite

A = TypeVar("A")
B = TypeVar("B")


class ConvCat(Linear["ConvCat"]):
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
        payoff, sense = payoff_and_sense(reward, cost)
        return self.from_affine(Affine.of(residual, payoff, discount), sense, name)

    def from_affine(self, affine: Affine, sense: Sense | None, name: str = "u + βr") -> SomeArrow:
        return self.generator(affine.residual @ R, R, affine, name, sense)

    def from_matrix(
        self, dom: Ob[A], cod: Ob[B], rows: Rows, name: str = "f"
    ) -> Arrow["ConvCat", A, B]:
        """The affine map with one row for each homogeneous coordinate of `dom`."""
        shape = coordinates(dom), coordinates(cod)
        given = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype=object)
        if given.shape != shape:
            raise ModelError(f"the matrix has shape {given.shape}, and needs shape {shape}")
        entries = require_finite(numbers(given), "entry", lambda k: f"row {k // shape[1]}")
        array, before, after = in_common(entries.reshape(shape), mass(dom), mass(cod))
        for row, gap in enumerate(array @ after - before):
            if abs(gap) > 1e-9 if is_float(array) else not is_zero(gap):
                raise ModelError(f"row {row} of {name} changes the total mass, so it is not affine")
        if cod.size is not None and dom.size is not None:
            return self.embed(Mark.from_matrix(dom, cod, array, name))
        return self.generator(dom, cod, Sparse.of_array(array), name)

    @property
    def add(self) -> Arrow["ConvCat", tuple[Real, Real], Real]:
        return self.from_matrix(R @ R, R, [[1, 0], [0, 1], [0, 1], [0, 0]], "+")

    def discard(self, ob: Ob[A]) -> Arrow["ConvCat", A, Unit]:
        """The one arrow to the point."""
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
        return self.from_matrix(generator.dom, generator.cod, rows, str(generator))


def mass(ob: SomeOb) -> Numbers:
    """The linear form that is 1 on every point of `ob`."""
    forms = (
        np.ones(len(factor), object)
        if factor.size
        else np.eye(1, coordinates(factor), dtype=object)
        for factor in ob.factors()
    )
    return reduce(np.kron, (form.ravel() for form in forms))


def point(ob: SomeOb, element: Any) -> Numbers:
    """The homogeneous coordinates of an element."""
    if isinstance(ob, Product):
        return np.kron(*in_common(point(ob.left, element[0]), point(ob.right, element[1])))
    if isinstance(ob, Space):
        return numbers([1, element] if ob.dimension == 1 else [1, *element])
    return np.eye(1, len(ob), ob.index(element), dtype=object).ravel()


Conv = ConvCat()


class MarkOnConv(TensorAction[MarkCat, ConvCat]):
    """`M • X = Δ(M) @ X`."""

    def __init__(self) -> None:
        super().__init__(Mark, Conv)

    def embed(self, arrow: Arrow[MarkCat, A, B]) -> Arrow[ConvCat, A, B]:
        return Conv.embed(arrow)
