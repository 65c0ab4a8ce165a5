"""SymPy expressions as rational functions of their atoms, for arithmetic at flint's speed.

An atom is a symbol, or anything else that is no sum, product or whole power, such as `log(x)`.

>>> from sympy.abc import x
>>> field = Field([x])
>>> field.expression(field.read(1 / (1 - x)) - 1)
x/(1 - x)
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import cmp_to_key, reduce
from operator import add, mul

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from sympy import Expr

from catoptics.core.errors import ModelError
from catoptics.core.scalars import is_symbolic
from catoptics.prover.ratios import Ratio, factored

_READABLE = 40
"""The degree up to which a polynomial is written in factors."""

_SYMPYS_ORDER = cmp_to_key(sympy.Basic.compare)
"""The order in which SymPy keeps a sum's terms. A sum in another order is not `==` to it."""


class Field:
    """The rational functions in which some expressions lie."""

    def __init__(self, expressions: Iterable[object]) -> None:
        seen: set[Expr] = set()
        pending = set(filter(is_symbolic, expressions))
        while pending:
            seen |= pending
            pending = {part for node in pending for part in _operands(node)} - seen
        atoms = (node for node in seen if not _operands(node) and not node.is_Rational)
        self.atoms: list[Expr] = sorted(atoms, key=sympy.default_sort_key)
        self.ring = fmpq_mpoly_ctx.get(("x", max(len(self.atoms), 1)))
        self._read: dict[object, Ratio] = dict(
            zip(self.atoms, map(Ratio, self.ring.gens()), strict=False)
        )
        # Among symbols SymPy has nothing to combine, so its slow constructors can be skipped.
        self._is_free = all(atom.is_Symbol for atom in self.atoms)
        self._monomials: dict[tuple[int, ...], Expr] = {}
        self._divisor: tuple[fmpq_mpoly, fmpq, Expr] | None = None
        """The last denominator that was written, which the next value usually shares."""

    def __reduce__(self) -> tuple[object, ...]:
        return Field, (self.atoms,)

    def read(self, number: Expr | Fraction | int) -> Ratio:
        """The number in lowest terms. That may cancel a pole, so look for poles beforehand."""
        if number not in self._read:
            self._read[number] = self._converted(number)
        return self._read[number]

    def _converted(self, number: Expr) -> Ratio:
        parts = [self.read(part) for part in _operands(number)]
        if not parts:
            return Ratio(self.ring.constant(fmpq(int(number.numerator), int(number.denominator))))
        if not number.is_Pow:
            return reduce(add if number.is_Add else mul, parts)
        if number.exp < 0 and not parts[0]:
            raise ModelError(f"{number} divides by zero everywhere")
        return parts[0] ** int(number.exp)

    def expression(self, value: Ratio) -> Expr:
        """A `Fraction` if it is constant, and else a SymPy expression, factored if it is small."""
        if (constant := value.constant) is not None:
            return Fraction(int(constant.p), int(constant.q))
        if self._divisor is None or self._divisor[0] != value.bottom:
            below, bottom = self._product(value.bottom)
            self._divisor = value.bottom, below, 1 / bottom
        (above, top), (_, below, inverse) = self._product(value.top), self._divisor
        return sympy.Mul(rational(above / below), top, inverse)

    def _product(self, polynomial: fmpq_mpoly) -> tuple[fmpq, Expr]:
        if polynomial.total_degree() <= _READABLE and len(polynomial) <= 10 * _READABLE:
            scale, powers = factors(polynomial)
            return scale, sympy.Mul(*(self.polynomial(factor) ** n for factor, n in powers))
        coefficients = fmpq_poly(polynomial.coeffs())
        scale = fmpq(coefficients.numer().content(), coefficients.denom())
        return scale, self.polynomial(polynomial / scale)

    def polynomial(self, polynomial: fmpq_mpoly) -> Expr:
        """The polynomial in SymPy, multiplied out."""
        terms = []
        # SymPy sorts terms by their coefficients, which is quickest when they come sorted.
        for c, powers in sorted(zip(polynomial.coeffs(), polynomial.monoms(), strict=True)):
            if powers not in self._monomials:
                self._monomials[powers] = sympy.Mul(*map(pow, self.atoms, map(int, powers)))
            terms.append(self._term(rational(c), self._monomials[powers]))
        if not self._is_free:
            return sympy.Add(*terms)
        return sympy.Add(*sorted(terms, key=_SYMPYS_ORDER), evaluate=False)

    def _term(self, coefficient: Expr, monomial: Expr) -> Expr:
        if coefficient is sympy.S.One or monomial is sympy.S.One or not self._is_free:
            return coefficient * monomial
        return sympy.Mul(coefficient, *sympy.Mul.make_args(monomial), evaluate=False)


def factors(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """A constant and irreducible factors, each with its lowest term positive, as in `1 - x`."""
    scale, found = factored(polynomial)
    powers = []
    for factor, power in found:
        side = 1 if factor.coefficient(len(factor) - 1) > 0 else -1
        scale *= side**power
        powers.append((factor * side, power))
    return scale, powers


def rational(number: fmpq) -> Expr:
    if number.q == 1:
        return sympy.Integer(int(number.p))
    return sympy.Rational(int(number.p), int(number.q))


def _operands(node: Expr) -> tuple[Expr, ...]:
    if not is_symbolic(node):
        return ()
    if node.is_Pow and node.exp.is_Integer:
        return (node.base,)
    return tuple(node.args) if node.is_Add or node.is_Mul else ()
