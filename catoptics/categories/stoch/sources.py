"""Reading what a user gives as noise: a law of `scipy.stats`, or nodes and weights.

>>> import scipy.stats
>>> nodes, weights = Draw(scipy.stats.uniform()).rule(0)
>>> round(float(weights @ nodes[0] ** 3), 12)
0.25
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard

import numpy as np

from catoptics.categories.euc.arrays import Entries, read, require_covariance
from catoptics.categories.euc.formulas import Formula, expression, unknowns
from catoptics.categories.euc.maps import Gaussian, Map
from catoptics.categories.stoch.noise import FiniteNoise, Noise, Outcomes, repeated
from catoptics.categories.stoch.quadrature import Quadrature, gauss_rule, normal_rule
from catoptics.categories.stochastic import distributions
from catoptics.core import limits
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.finite import I
from catoptics.core.scalars import EPSILON, Numbers, is_float, number
from catoptics.numerics.sparse import Sparse

if TYPE_CHECKING:
    from sympy import Expr, Symbol


class SciPyLaw(Protocol):
    @property
    def cdf(self) -> object: ...


Law: TypeAlias = SciPyLaw | tuple[Entries, Entries]
"""A law of `scipy.stats`, or nodes and weights."""

_FEW_VALUES = 200
"""A discrete law on more values than this has a Gauss rule for its coarsest."""

_VALUES = limits.Limit(3_000_000, "values", "Give it as nodes and weights, without its tail.")

_MOMENTS: dict[str, Callable[..., Expr]] = {
    "uniform": lambda rising, n: rising(1, n) / rising(2, n),
    "expon": lambda rising, n: rising(1, n),
    "gamma": lambda rising, n, a: rising(a, n),
    "beta": lambda rising, n, a, b: rising(a, n) / rising(a + b, n),
}
"""The n-th moment of each standard law, from the rising factorial."""


class Draw(Noise):
    """One number from a law of `scipy.stats`, of either of its two interfaces."""

    def __init__(self, law: Any) -> None:
        self._law, self._rules = law, dict[int, Quadrature]()
        is_classic = hasattr(law, "ppf")
        self._quantile: Callable[[Numbers], Numbers] = law.ppf if is_classic else law.icdf
        self._from_top: Callable[[Numbers], Numbers] = law.isf if is_classic else law.iccdf
        self.family, self.parameters = _described(law)
        self.is_float = not self.parameters or any(map(is_float, self.parameters.values()))
        try:
            self._middle = middle = self._quantile(np.array(0.5))
        except TypeError:
            raise ModelError(
                f"SciPy's laws take only integers and floats, not {self.parameters}. Draw from the "
                "standard law, and scale the draw in the function"
            ) from None
        if np.shape(middle) != ():
            raise WiringError("a law with arrays for parameters is several laws: give a list")
        if np.isnan(middle):
            raise ModelError(f"there is no law {self.family} with the parameters {self.parameters}")
        self.support: tuple[float, ...] = tuple(map(float, law.support()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Draw) or not self.parameters:
            return isinstance(other, Draw) and self._law is other._law
        return (self.family, self.parameters) == (other.family, other.parameters)

    def __repr__(self) -> str:
        return f"{self.family}({sorted(self.parameters.items())})"

    @cached_property
    def _is_discrete(self) -> bool:
        return hasattr(self._law, "pmf") and bool(self._law.pmf(self._middle) > 0)

    def _atoms(self, fineness: int) -> Quadrature:
        """A discrete law itself, but for its least likely values. Each level has more of those."""
        law = self._law
        if hasattr(listed := getattr(law, "dist", law), "xk"):
            values, chances, least = listed.xk - listed.xk.min() + self.support[0], listed.pk, 0.0
        else:
            least, further = EPSILON ** (1 + fineness) / 16, fineness
            for reach in (2**k for k in count(4)):
                _VALUES.check(2 * reach, f"Summing over the law {self.family}")
                chances = law.pmf(values := self._middle + np.arange(-reach, reach + 1))
                if chances.sum() > 0.999 and (edge := chances[[0, -1]].max()) * reach < EPSILON:
                    # A tail that falls like a power is only doubled at each level.
                    if edge <= least or not further:
                        break
                    further -= 1
        is_kept = chances > least
        return Quadrature(values[None, is_kept] * 1.0, chances[is_kept] / chances.sum())

    @cached_property
    def is_continuous(self) -> bool:
        return not self._is_discrete or not np.array_equal(self.rule(0).nodes, self.rule(1).nodes)

    def rule(self, fineness: int) -> Quadrature:
        if fineness not in self._rules:
            rule = self._atoms(fineness) if self._is_discrete else self._quadrature(fineness)
            is_many = fineness == 0 and len(rule.weights) > _FEW_VALUES
            self._rules[fineness] = gauss_rule(rule) if is_many else rule
        return self._rules[fineness]

    def limits(self, noise: list[Symbol]) -> list[Expr]:
        """The ends of its support, rounded outwards, since SciPy gives them as floats."""
        import sympy

        [draw], (low, high) = noise, self.support
        below = sympy.Le if self._is_discrete else sympy.Lt
        lower = [below(math.floor(low), draw)] if math.isfinite(low) else []
        return lower + ([below(draw, math.ceil(high))] if math.isfinite(high) else [])

    @property
    def quantile(self) -> Callable[[Numbers], Numbers] | None:
        return None if self._is_discrete else self._at_scores

    def _at_scores(self, scores: Numbers) -> Numbers:
        from scipy.special import ndtr

        tails = ndtr(-abs(scores))  # Each from its own end, where floats are fine.
        return np.where(scores < 0, self._quantile(tails), self._from_top(tails))

    def _quadrature(self, fineness: int) -> Quadrature:
        if fineness == 0 and np.isfinite(self.support).all():
            return gauss_rule(self.rule(4))
        [scores], weights = normal_rule(fineness)
        nodes = self._at_scores(scores)
        return Quadrature(nodes[None, np.isfinite(nodes)], weights[np.isfinite(nodes)])

    def outcomes(self, inputs: Numbers, fineness: int) -> Outcomes:
        return repeated(self.rule(fineness), inputs.shape[1])

    def drawn(self, inputs: Numbers, random: np.random.Generator) -> Numbers:
        law, shape = self._law, (1, inputs.shape[1])
        if hasattr(law, "rvs"):
            return np.asarray(law.rvs(size=shape, random_state=random), float)
        return np.asarray(law.sample(shape, rng=random), float)

    def expected(self, formula: Expr, noise: list[Symbol], inputs: Sequence[Expr]) -> Expr | None:
        import sympy

        if self.family not in _MOMENTS or not formula.is_polynomial(*noise):
            return None
        shapes = {name: expression(value) for name, value in self.parameters.items()}
        standard = formula.xreplace({noise[0]: shapes.pop("loc") + shapes.pop("scale") * noise[0]})
        terms = sympy.Poly(standard, *noise).terms()
        return sympy.Add(*(c * _MOMENTS[self.family](sympy.rf, n, **shapes) for (n,), c in terms))


def _described(law: Any) -> tuple[str, dict[str, Any]]:
    """The name of a law's family and its parameters, if it is one of SciPy's own classic ones."""
    import scipy.stats

    family: Any = getattr(law, "dist", law)
    name = getattr(family, "name", None) or type(law).__name__
    if type(getattr(scipy.stats, name, None)) is not type(family):
        return type(family).__name__, {}
    names = [*(getattr(family, "shapes", None) or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(names, getattr(law, "args", ()), strict=False)) | getattr(law, "kwds", {})
    if missing := [shape for shape in names[:-2] if shape not in given]:
        raise WiringError(f"the law {name} needs its parameters: {name}({', '.join(missing)})")
    return name, {"loc": 0, "scale": 1} | given


def sources(law: Any) -> tuple[int, list[Map]]:
    """The size of a draw, and the generators that make it in turn, from no input."""
    import sympy

    if isinstance(law, type):
        raise WiringError(f"{law.__name__} is a family of laws. Call it with its parameters")
    if hasattr(law, "ppf") or hasattr(law, "icdf"):
        if (draw := Draw(law)).family not in ("norm", "lognorm"):
            return 1, [draw]
        given = {name: number(value) for name, value in draw.parameters.items()}
        if draw.family == "norm":
            return 1, [_normal([given["loc"]], [[given["scale"] ** 2]])]
        [score] = unknowns(1)
        exponential = Formula([score], [given["loc"] + given["scale"] * sympy.exp(score)])
        return 1, [_normal([0], [[given["s"] ** 2]]), exponential]
    if type(law).__name__ == "multivariate_normal_frozen":
        return law.dim, [_normal(law.mean, law.cov)]
    if isinstance(law, Mapping):
        law = list(law), list(law.values())
    if not isinstance(law, tuple | list) or len(law) != 2 or not all(map(np.ndim, law)):
        raise WiringError(
            "noise is a law of scipy.stats on the line, a multivariate_normal, a pair (nodes, "
            f"weights), or a list of such for independent draws. It cannot be {law!r}"
        )
    length, size = len(law[0]), int(np.prod(np.shape(np.array(law[0], object))[1:]))
    nodes = read(law[0], (length, size), "the nodes of the noise")
    weights = read(law[1], (length,), "the weights of the noise")
    row = Sparse(length, np.arange(length), np.array([0, length]), weights)
    return size, [FiniteNoise(I, distributions(row, lambda _: "the noise"), nodes.T)]


def _normal(mean: Entries, covariance: Entries) -> Gaussian:
    size = len(np.array(mean, object))
    spread = require_covariance(read(covariance, (size, size), "the covariance"), "the noise")
    return Gaussian(np.zeros((size, 0), object), read(mean, (size,), "the mean"), spread)


def is_list_of_laws(noise: object) -> TypeGuard[Sequence[object]]:
    """Weights are a flat list of numbers, and no law is."""
    if not isinstance(noise, list | tuple) or not noise:
        return False
    last = noise[-1]
    is_pair = isinstance(last, list | tuple) and len(last) == 2 and np.ndim(last[-1]) > 0
    return is_pair or hasattr(last, "cdf") or isinstance(last, Mapping)
