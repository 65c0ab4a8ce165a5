"""Random spaces, and arrows of Euc, Gauss and Stoch. All their numbers are exact."""

from fractions import Fraction
from typing import TypeVar

from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

import catoptics.optics.continuous  # noqa: F401  It registers their optics.
from catoptics.categories.euc import Euc, EucCat
from catoptics.categories.euc.coordinates import (
    dimension,
    finite_axes,
    finite_rows,
    flattened,
    nested,
)
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.categories.stoch import Stoch, StochCat
from catoptics.categories.stoch.sources import Law
from catoptics.core.arrows import Arrow
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob, R, SomeOb, Space
from catoptics.core.scalars import Numbers
from catoptics.laws.strategies import arrays

A = TypeVar("A")
B = TypeVar("B")


def spaces() -> SearchStrategy[Ob[object]]:
    line_and_plane: list[SomeOb] = [R, Space("Plane", 2)]
    return st.sampled_from(line_and_plane)


def mixed_spaces() -> SearchStrategy[Ob[object]]:
    """Objects of Stoch: a line, and a finite set whose labels are not its positions."""
    line_and_signs: list[SomeOb] = [R, Finite("Sign", [1, -1])]
    return st.sampled_from(line_and_signs)


def polynomial_maps(dom: Ob[A], cod: Ob[B]) -> SearchStrategy[Arrow[EucCat, A, B]]:
    """Affine maps, and those with one product of two coordinates as well."""

    def built(matrix: Numbers, bend: bool) -> Arrow[EucCat, A, B]:
        def polynomial(element: A) -> B:
            xs = [*flattened(dom, element), 1]
            ys = [sum(a * x for a, x in zip(row, xs, strict=True)) for row in matrix.tolist()]
            if ys and bend:
                ys[0] += xs[0] * xs[len(xs) - 2]
            result: B = nested(cod, ys)
            return result

        return Euc.arrow(dom, cod, polynomial, "f")

    matrices = arrays((dimension(cod), dimension(dom) + 1), (0, 0, 1, -1, 2))
    return st.builds(built, matrices, st.booleans())


def gaussians(dom: Ob[A], cod: Ob[B]) -> SearchStrategy[Arrow[GaussCat, A, B]]:
    """The noise has any rank, so that many covariances are singular."""
    rows = dimension(cod)

    def built(matrix: Numbers, root: Numbers, spared: int) -> Arrow[GaussCat, A, B]:
        root[:, :spared] = 0
        return Gauss.affine(dom, cod, matrix[:, 1:], offset=matrix[:, 0], cov=root @ root.T)

    matrices = arrays((rows, dimension(dom) + 1))
    return st.builds(built, matrices, arrays((rows, rows)), st.integers(0, rows))


def noisy_maps(dom: Ob[A], cod: Ob[B]) -> SearchStrategy[Arrow[StochCat, A, B]]:
    """Affine maps of the input and a draw. Each finite result is chosen by the draw's sign."""
    import scipy.stats
    import sympy

    is_finite, coin = finite_rows(cod), ([-1, 2], [Fraction(1, 3), Fraction(2, 3)])

    def built(matrix: Numbers, noise: Law | None) -> Arrow[StochCat, A, B]:
        def function(element: A, draw: float = 0) -> B:
            xs, axes = [*flattened(dom, element), draw, 1], iter(finite_axes(cod))
            ys = [sum(a * x for a, x in zip(row, xs, strict=True)) for row in matrix.tolist()]
            for k in is_finite.nonzero()[0]:
                codes = next(axes)
                ys[k] = sympy.Piecewise((codes[0], draw > matrix[k, -1]), (codes[-1], True))
            result: B = nested(cod, ys)
            return result

        if noise is None:
            return Stoch.arrow(dom, cod, function, "f")
        return Stoch.arrow(dom, cod, function, "f", noise=noise)

    # A label that hung on continuous noise would leave no expectation in closed form.
    laws = (
        [None, coin] if is_finite.any() else [None, coin, scipy.stats.norm(), scipy.stats.expon()]
    )
    matrices = arrays((dimension(cod), dimension(dom) + 2), (0, 1, -1, 2))
    return st.builds(built, matrices, st.sampled_from(laws))
