"""Gauss's constructors, and the distributions that its arrows give."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from catoptics.categories.euc import equality
from catoptics.categories.euc.arrays import Entries, Floats, read, require_covariance
from catoptics.categories.euc.category import Euc, EucCat, Euclidean, point_for
from catoptics.categories.euc.coordinates import dimension, flattened, nested
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.euc.reading import arithmetic, law
from catoptics.categories.gauss.conditionals import Posterior, conditioned, inverted
from catoptics.core.arrows import Arrow
from catoptics.core.categories import Conditionals, Functor
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, SomeOb, Space
from catoptics.core.scalars import Numbers, Real, floats, is_rational, is_symbolic
from catoptics.core.tables import is_constant

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


class Normal(Generic[B]):
    """A normal distribution on a space."""

    def __init__(self, space: Ob[B], mean: B, cov: Floats) -> None:
        self.space, self.mean, self.cov = space, mean, cov

    @property
    def var(self) -> Real:
        """The variance, on a line."""
        if len(self.cov) != 1:
            raise WiringError(f"{self.space} is not a line, so it has a covariance matrix: use cov")
        return self.cov.item()

    def sample(self, random: "np.random.Generator | int") -> B:
        """One draw, from a generator or a seed."""
        mean = floats(np.array(flattened(self.space, self.mean), object))
        drawn = np.random.default_rng(random).multivariate_normal(
            mean, floats(self.cov), check_valid="ignore"
        )
        element: B = nested(self.space, drawn.tolist())
        return element

    def __repr__(self) -> str:
        mean, cov, sign = self.mean, self.cov, "="
        if cov.dtype == object:
            centre = np.array(flattened(self.space, mean), object)
            entries = np.append(centre, cov)
            if is_rational(entries) and any(x.denominator > 10**30 for x in entries):
                mean, cov, sign = nested(self.space, floats(centre).tolist()), floats(cov), "≈"
        spread = f"var{sign}{cov.item()}" if len(cov) == 1 else f"cov{sign}{cov}"
        return f"Normal(mean{sign}{mean}, {spread})"


class GaussCat(Euclidean["GaussCat"], Conditionals["GaussCat"]):
    def arrow(
        self,
        dom: Ob[A],
        cod: Ob[B],
        mean: Callable[[A], B],
        *,
        var: Entries | None = None,
        std: Entries | None = None,
        cov: Entries | None = None,
        name: str | None = None,
    ) -> Arrow["GaussCat", A, B]:
        """An affine function, plus noise.

        `var` and `std` are one number, or one for each coordinate, and `cov` is a matrix.
        """
        return self._noised(Euc.arrow(dom, cod, mean, name), var, std, cov)

    def affine(
        self,
        dom: Ob[A],
        cod: Ob[B],
        *matrices: Entries,
        offset: Entries | None = None,
        var: Entries | None = None,
        std: Entries | None = None,
        cov: Entries | None = None,
        name: str = "f",
    ) -> Arrow["GaussCat", A, B]:
        """`x -> M x + offset + noise`, with M given as for `Euc.affine`."""
        return self._noised(
            Euc.affine(dom, cod, *matrices, offset=offset, name=name), var, std, cov
        )

    def normal(
        self,
        cod: Ob[B],
        mean: Entries | None = None,
        *,
        var: Entries | None = None,
        std: Entries | None = None,
        cov: Entries | None = None,
        name: str = "N",
    ) -> Arrow["GaussCat", Unit, B]:
        """A normal distribution, as an arrow with no input."""
        self.check(cod)
        nothing = np.zeros((dimension(cod), 0), object)
        return self.affine(I, cod, nothing, offset=mean, var=var, std=std, cov=cov, name=name)

    def _noised(
        self,
        mean: Arrow[EucCat, A, B],
        var: Entries | None,
        std: Entries | None,
        cov: Entries | None,
    ) -> Arrow["GaussCat", A, B]:
        affine, name = _affine(mean), str(mean)
        if sum(spread is not None for spread in (var, std, cov)) > 1:
            raise WiringError(f"give {name} only one of var=, std= and cov=")
        size, covariance = len(affine.mean), None
        if cov is not None:
            covariance = read(cov, (size, size), f"the covariance of {name}")
            covariance = require_covariance(covariance, name)
        elif var is not None:
            covariance = np.diag(_spreads(var, size, f"the variance of {name}"))
        elif std is not None:
            with np.errstate(over="ignore"):
                squares = _spreads(std, size, f"the standard deviation of {name}") ** 2
            covariance = np.diag(read(squares, (size,), f"the variance of {name}"))
        return self.of(mean.dom, mean.cod, Gaussian(affine.matrix, affine.mean, covariance), name)

    @property
    def embedding(self) -> Functor[EucCat, "GaussCat"]:
        """Defined on the arrows whose generators are affine."""
        return Functor(Euc, self, self._certain)

    def embed(self, arrow: Arrow[EucCat, A, B]) -> Arrow["GaussCat", A, B]:
        """An affine Euc arrow, as one without noise."""
        Euc.require(arrow, "Gauss.embed")
        try:
            return self.embedding(arrow)
        except WiringError:
            return self._certain(arrow)

    def _certain(self, arrow: Arrow[EucCat, A, B]) -> Arrow["GaussCat", A, B]:
        return self.generator(arrow.dom, arrow.cod, _affine(arrow), str(arrow), arrow.sense)

    def law(self, arrow: Arrow["GaussCat", A, B]) -> Gaussian:
        """The arrow, multiplied out: its `matrix`, `mean` and `covariance`."""
        self.require(arrow, "Gauss.law")
        return arrow.view(_affine)

    def mean(self, arrow: Arrow["GaussCat", A, B]) -> Arrow[EucCat, A, B]:
        """The arrow without its noise."""
        self.require(arrow, "Gauss.mean")
        whole = self.law(arrow)
        return Euc.generator(arrow.dom, arrow.cod, Gaussian(whole.matrix, whole.mean), f"E {arrow}")

    def conditional(
        self, joint: Arrow["GaussCat", A, tuple[C, B]]
    ) -> Arrow["GaussCat", tuple[A, B], C]:
        other, seen = self._outputs(joint)
        given = conditioned(self.law(joint), dimension(other)).given
        return self.generator(joint.dom @ seen, other, given, "conditional")

    def disintegrate(
        self, joint: Arrow["GaussCat", A, tuple[C, B]]
    ) -> tuple[Arrow["GaussCat", A, tuple[object, B]], Arrow["GaussCat", object, C]]:
        other, seen = self._outputs(joint)
        draw, locate, rest = conditioned(self.law(joint), dimension(other))
        noise = Space[object]("noise", len(locate.mean) - dimension(joint.dom))
        support: SomeOb = joint.dom @ noise
        return (
            self.generator(joint.dom, support @ seen, draw, "marginal"),
            self.generator(support, other, rest, "conditional"),
        )

    def _inverted(
        self, kernel: Arrow["GaussCat", A, B], prior: Arrow["GaussCat", Unit, A]
    ) -> Arrow["GaussCat", B, A]:
        return self.of(kernel.cod, kernel.dom, inverted(self.law(kernel), self.law(prior)), "Bayes")

    def apply(self, arrow: Arrow["GaussCat", A, B], element: A) -> Normal[B]:
        content = arrow.content
        if isinstance(content, Posterior) and not content.admits(point_for(arrow, element)):
            raise ModelError(f"{element!r} cannot be observed, so it has no posterior")
        return Normal(arrow.cod, self.mean(arrow)(element), self.law(arrow).covariance.copy())

    def equal(self, f: Arrow["GaussCat", A, B], g: Arrow["GaussCat", A, B]) -> bool:
        equality.require_exact(f, g)
        return equality.same_coefficients(self.law(f), self.law(g))

    def close(
        self, f: Arrow["GaussCat", A, B], g: Arrow["GaussCat", A, B], rtol: float, atol: float
    ) -> bool:
        return equality.close_coefficients(self.law(f), self.law(g), rtol, atol)


def _affine(arrow: Arrow[C, A, B]) -> Gaussian:
    if (whole := law(arrow)) is None:
        fault = "is not affine. Keep it in Euc, or linearise it"
        if arithmetic(arrow).is_opaque:
            fault = "is a numeric function. Write it with arithmetic alone, or keep it in Euc"
        raise WiringError(f"Gauss holds affine maps with noise, and {arrow.signature} {fault}")
    return whole


def _spreads(given: Entries, size: int, what: str) -> Numbers:
    if np.shape(np.array(given, object)) == (size, size) != (1, 1):
        raise ModelError(f"{what} is one number, or one for each coordinate. Give a matrix as cov=")
    each = (
        read(given, (1,), what).repeat(size) if is_constant(given) else read(given, (size,), what)
    )
    for spread in each:
        if spread.is_negative if is_symbolic(spread) else spread < 0:
            raise ModelError(f"{what} is {spread}, so the covariance is not positive semidefinite")
    return each


Gauss = GaussCat()
