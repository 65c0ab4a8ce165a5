"""Noisy: the composites of Euc's arrows and Gauss's, in which quadratic payoffs travel back.

A costate of Optic(Gauss) is affine, so it cannot be a quadratic value. Gauss also acts on this
larger category, where a value is read by its expectation.

>>> from catoptics import R
>>> square = Noisy.embed(Euc.arrow(R, R, lambda x: x**2))
>>> Noisy.mean(Noisy.embed(Gauss.arrow(R, R, lambda x: x, var=3)) >> square)(2)
Fraction(7, 1)
"""

from __future__ import annotations

from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from catoptics.categories.euc import equality
from catoptics.categories.euc.category import Euc, EucCat, Euclidean
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.formulas import Formula, column, expression, unknowns
from catoptics.categories.euc.reading import arithmetic, form, is_noisy, law, run
from catoptics.categories.exact import in_time
from catoptics.categories.gauss.category import Gauss, GaussCat
from catoptics.core import terms
from catoptics.core.actegories import TensorAction
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, UndecidedError, WiringError
from catoptics.core.scalars import Numbers

if TYPE_CHECKING:
    from sympy import Expr, Symbol

A = TypeVar("A")
B = TypeVar("B")
D = TypeVar("D")


def retagged(arrow: Arrow[Any, A, B], category: Euclidean[D]) -> Arrow[D, A, B]:
    """The same generators, in another category that holds them."""
    return terms.rebuilt(
        arrow, lambda f: category.generator(f.dom, f.cod, f.content, str(f), f.sense)
    )


class NoisyCat(Euclidean["NoisyCat"]):
    def embed(self, arrow: Arrow[EucCat, A, B] | Arrow[GaussCat, A, B]) -> Arrow[NoisyCat, A, B]:
        if not isinstance(arrow, Arrow) or not isinstance(arrow.category, Euclidean):
            raise WiringError(f"Noisy.embed needs an arrow of Euc or of Gauss, not {arrow!r}")
        return retagged(arrow, self)

    def mean(self, arrow: Arrow[NoisyCat, A, B]) -> Arrow[EucCat, A, B]:
        """The expected value, which is known wherever the arrow is a polynomial in its noise."""
        self.require(arrow, "Noisy.mean")
        if not is_noisy(arrow):
            return retagged(arrow, Euc)
        if dimension(arrow.cod) == 1 and (quadratic := form(arrow)):
            return Euc.generator(arrow.dom, arrow.cod, quadratic, f"E {arrow}")
        arithmetic(arrow)
        point = unknowns(dimension(arrow.dom))
        noises: list[tuple[list[Symbol], Numbers]] = []
        needs: list[Expr] = []
        outputs = list(map(expression, run(arrow, column(point), noises, needs)[:, 0]))
        for noise, covariance in noises:
            is_polynomial = all(output.is_polynomial(*noise) for output in outputs)
            if not is_polynomial or any(need.has(*noise) for need in needs):
                raise ModelError(
                    f"the expectation of {arrow} over normal noise has no closed form: "
                    "values and payoffs must be polynomials in whatever is random"
                )
            outputs = [_expected(output, noise, covariance) for output in outputs]
        return Euc.generator(
            arrow.dom, arrow.cod, Formula.where(point, outputs, needs), f"E {arrow}"
        )

    @in_time
    def equal(self, f: Arrow[NoisyCat, A, B], g: Arrow[NoisyCat, A, B]) -> bool:
        """Equality in distribution."""
        equality.require_exact(f, g)
        if (one := law(f)) and (two := law(g)):
            return equality.same_coefficients(one, two)
        return self.mean(f) == self.mean(g) and _means_suffice(f, g)

    def close(
        self, f: Arrow[NoisyCat, A, B], g: Arrow[NoisyCat, A, B], rtol: float, atol: float
    ) -> bool:
        if (one := law(f)) and (two := law(g)):
            return equality.close_coefficients(one, two, rtol, atol)
        return self.mean(f).isclose(self.mean(g), rtol=rtol, atol=atol) and _means_suffice(f, g)


def _means_suffice(f: Arrow[NoisyCat, A, B], g: Arrow[NoisyCat, A, B]) -> bool:
    if f is not g and (is_noisy(f) or is_noisy(g)):
        raise UndecidedError(f"{f} and {g} have the same mean, but their laws are not known")
    return True


def _expected(polynomial: Expr, noise: list[Symbol], covariance: Numbers) -> Expr:
    """Isserlis's theorem: the expectation is `exp(½ ∂ᵀ Σ ∂)` of the polynomial, at zero."""
    pairs = [(noise[i], noise[j], covariance[i, j]) for i, j in np.argwhere(covariance != 0)]
    total = term = polynomial
    for order in count(2, 2):
        term = expression(sum(weight * term.diff(a, b) for a, b, weight in pairs)) / order
        if term == 0:
            break
        total += term
    return total.xreplace(dict.fromkeys(noise, expression(0)))


Noisy = NoisyCat()


class GaussOnNoisy(TensorAction[GaussCat, NoisyCat]):
    def __init__(self) -> None:
        super().__init__(Gauss, Noisy)

    def embed(self, arrow: Arrow[GaussCat, A, B]) -> Arrow[NoisyCat, A, B]:
        return Noisy.embed(arrow)
