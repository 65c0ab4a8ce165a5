"""Real algebraic numbers, exactly: each is an irreducible polynomial and an interval with one root.

>>> from flint import fmpq_poly
>>> low, high = real_roots(fmpq_poly([-25, 90, 81]))
>>> high.to_sympy()
-5/9 + 5*sqrt(2)/9
>>> low < 0 < high, high.sign_of(fmpq_poly([-1, 4])), between(high, 1)
(True, -1, 1/2)
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import total_ordering
from itertools import count, pairwise
from typing import TYPE_CHECKING

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from catoptics.core.errors import ClaimError

if TYPE_CHECKING:
    from sympy import Expr, Symbol


@total_ordering
class Algebraic:
    """The one root of an irreducible `polynomial` from `lower` to `upper`. See `real_roots`."""

    def __init__(
        self, polynomial: fmpz_poly, lower: fmpq, upper: fmpq, index: int | None = None
    ) -> None:
        self.polynomial = polynomial
        self._bounds = lower, upper
        self._index = index  # How many real roots are smaller, if that is known.

    @staticmethod
    def of(number: Algebraic | fmpq | int) -> Algebraic:
        if isinstance(number, Algebraic):
            return number
        value = fmpq(number)
        return Algebraic(fmpz_poly([-value.p, value.q]), value, value)

    @property
    def rational(self) -> fmpq | None:
        """The number itself, if it is rational."""
        return self._bounds[0] if self.polynomial.degree() == 1 else None

    def enclosure(self, width: fmpq | None = None) -> tuple[fmpq, fmpq]:
        """Rationals below and above the number, at most `width` apart."""
        lower, upper = self._bounds
        if width is not None and upper - lower > width:
            rising = self.polynomial(lower) < 0
            while upper - lower > width:
                middle = (lower + upper) / 2
                below = (self.polynomial(middle) < 0) == rising
                lower, upper = (middle, upper) if below else (lower, middle)
            self._bounds = lower, upper
        return lower, upper

    def sign_of(self, polynomial: fmpq_poly | fmpz_poly) -> int:
        """The sign, -1, 0 or 1, that `polynomial` takes at this number."""
        if self.rational is not None:
            return sign(polynomial(self.rational))
        if (fmpq_poly(polynomial) % self.polynomial).is_zero():
            return 0
        while _sign_changes(polynomial, *self._bounds):
            self._narrow()
        return sign(polynomial((self._bounds[0] + self._bounds[1]) / 2))

    def to_sympy(self) -> Expr:
        """A rational, a radical for degree 2, and a `CRootOf` beyond."""
        import sympy

        coefficients = [int(c) for c in reversed(self.polynomial.coeffs())]
        if len(coefficients) == 2:
            return sympy.Rational(-coefficients[1], coefficients[0])
        index = self._index
        if index is None:
            index = list(_isolate(self.polynomial, None, None)).index(self)
        if len(coefficients) == 3:
            a, b, c = coefficients
            return (-b + (2 * index - 1) * sympy.sqrt(b * b - 4 * a * c)) / (2 * a)
        return sympy.CRootOf(sympy.Poly(coefficients, sympy.Symbol("x")), index)

    def _narrow(self) -> None:
        lower, upper = self._bounds
        self.enclosure((upper - lower) / 16)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Algebraic | fmpq | int):
            return NotImplemented
        other = Algebraic.of(other)
        if self.polynomial != other.polynomial:
            return False
        (a, b), (c, d) = self._bounds, other._bounds
        lower, upper = max(a, c), min(b, d)
        return lower <= upper and self.polynomial(lower) * self.polynomial(upper) <= 0

    def __lt__(self, other: Algebraic | fmpq | int) -> bool:
        other = Algebraic.of(other)
        if self == other:
            return False
        while self._bounds[1] > other._bounds[0] and other._bounds[1] > self._bounds[0]:
            self._narrow()
            other._narrow()
        return self._bounds[1] <= other._bounds[0]

    def __hash__(self) -> int:
        return hash(tuple(self.polynomial.coeffs()) if self.rational is None else self.rational)

    def __getstate__(self) -> tuple[list[fmpz], tuple[fmpq, fmpq], int | None]:
        return self.polynomial.coeffs(), self._bounds, self._index  # fmpz_poly does not pickle.

    def __setstate__(self, state: tuple[list[fmpz], tuple[fmpq, fmpq], int | None]) -> None:
        coefficients, self._bounds, self._index = state
        self.polynomial = fmpz_poly(coefficients)

    def __float__(self) -> float:
        while self._bounds[1] - self._bounds[0] > abs(self._bounds[0]) / 2**64:
            self._narrow()
        return int(self._bounds[0].p) / int(self._bounds[0].q)

    def __repr__(self) -> str:
        if self.rational is not None:
            return str(self.rational)
        return f"<root of {self.polynomial} near {float(self):.10g}>"


def sign(number: fmpq) -> int:
    return (number > 0) - (number < 0)


def real_roots(
    *polynomials: fmpq_poly | fmpz_poly,
    lower: fmpq | int | None = None,
    upper: fmpq | int | None = None,
) -> list[Algebraic]:
    """The distinct roots of the polynomials from `lower` to `upper` inclusive, in rising order.

    A constant, even zero, contributes none.
    """
    factors = {
        tuple(factor.coeffs()): factor
        for polynomial in polynomials
        for factor, _ in fmpq_poly(polynomial).numer().factor()[1]
    }
    return sorted(root for factor in factors.values() for root in _isolate(factor, lower, upper))


def may_vanish(polynomial: fmpq_poly, lower: fmpq, upper: fmpq, depth: int = 3) -> bool:
    """A quick test, with no factoring: if false, no root lies strictly between the bounds."""
    changes, middle = _sign_changes(polynomial, lower, upper), (lower + upper) / 2
    if changes == 0 or changes % 2 or depth == 0 or polynomial(middle) == 0:
        return changes > 0
    return any(
        may_vanish(polynomial, *half, depth - 1) for half in pairwise((lower, middle, upper))
    )


def between(low: Algebraic | fmpq | int | None, high: Algebraic | fmpq | int | None) -> fmpq:
    """A rational of small denominator strictly between two numbers; `None` is no bound."""
    if low is None:
        return fmpq(0) if high is None else min(fmpq(0), fmpq(_ends(high)[0].ceil() - 1))
    if high is None:
        return max(fmpq(0), fmpq(_ends(low)[1].floor() + 1))
    low, high = Algebraic.of(low), Algebraic.of(high)
    if not low < high:
        raise ValueError(f"No number lies above {low} and below {high}.")
    while True:
        (a, b), (c, d) = low.enclosure(), high.enclosure()
        if 8 * max(b - a, d - c) < c - b:
            return _simplest(b, c)
        low._narrow()
        high._narrow()


def to_flint(expression: object, symbol: Symbol) -> tuple[fmpq_poly, fmpq_poly]:
    """A rational function of `symbol`, as a numerator and a denominator.

    Nothing is cancelled: the denominator is zero wherever the expression divides by zero.

    >>> from sympy.abc import x
    >>> to_flint((x**2 - 1) / (x - 1), x)
    (x^2 + (-1), x + (-1))
    """
    import sympy

    def convert(node: Expr) -> tuple[fmpq_poly, fmpq_poly]:
        if node == symbol:
            return fmpq_poly([0, 1]), fmpq_poly(1)
        if node.is_Rational:
            return fmpq_poly(fmpq(node.p, node.q)), fmpq_poly(1)
        if node.is_Pow and node.exp.is_Integer:
            (top, bottom), n = convert(node.base), int(node.exp)
            if n > 0:
                return top**n, bottom**n
            return bottom ** (1 - n), top**-n * bottom
        if not (node.is_Add or node.is_Mul):
            raise ClaimError(f"{node} is no rational function of {symbol} with exact coefficients.")
        top, bottom = convert(node.args[0])
        for above, below in map(convert, node.args[1:]):
            if node.is_Mul:
                top, bottom = top * above, bottom * below
            else:
                common = bottom.gcd(below)
                top = top * (below / common) + above * (bottom / common)
                bottom *= below / common
        return top, bottom

    return convert(sympy.sympify(expression, strict=True))


def _ends(number: Algebraic | fmpq | int) -> tuple[fmpq, fmpq]:
    return Algebraic.of(number).enclosure(fmpq(1, 16))


def _isolate(
    factor: fmpz_poly, lower: fmpq | int | None, upper: fmpq | int | None
) -> Iterator[Algebraic]:
    """The roots of an irreducible `factor`, rising: bisect until Descartes' rule counts one."""
    degree = factor.degree()
    if degree == 1:
        root = fmpq(-factor[0], factor[1])
        if (lower is None or lower <= root) and (upper is None or root <= upper):
            yield Algebraic.of(root)
        return
    lead = factor[degree].bit_length()  # Fujiwara's bound on the roots, as a power of two
    bits = max((factor[k].bit_length() - lead) // (degree - k) for k in range(degree))
    reach = fmpq(2) ** (max(bits, 0) + 2)
    pending = [(-reach if lower is None else fmpq(lower), reach if upper is None else fmpq(upper))]
    indices = count()
    while pending:
        a, b = pending.pop()
        changes = _sign_changes(factor, a, b) if a < b else 0
        if changes == 1:
            yield Algebraic(factor, a, b, next(indices) if lower is None else None)
        elif changes > 1:
            pending += ((a + b) / 2, b), (a, (a + b) / 2)


def _sign_changes(polynomial: fmpq_poly | fmpz_poly, lower: fmpq, upper: fmpq) -> int:
    """Descartes' bound on the number of roots in an open interval; it is exact when 0 or 1."""
    on_unit_interval = fmpq_poly(polynomial)(fmpq_poly([lower, upper - lower])).numer()
    on_half_line = fmpz_poly(on_unit_interval.coeffs()[::-1])(fmpz_poly([1, 1]))
    return sum(a != b for a, b in pairwise(c > 0 for c in on_half_line.coeffs() if c))


def _simplest(low: fmpq, high: fmpq) -> fmpq:
    """The simplest rational in an open interval, by its continued fraction."""
    if high <= 0:
        return -_simplest(-high, -low)
    if low < 0:
        return fmpq(0)
    wholes = []
    while (whole := low.floor()) + 1 >= high and low != whole:
        wholes.append(whole)
        low, high = 1 / (high - whole), 1 / (low - whole)
    result = fmpq(whole + 1) if whole + 1 < high else whole + 1 / between(1 / (high - whole), None)
    for whole in reversed(wholes):
        result = whole + 1 / result
    return result
