"""Sums of polynomials times geometric terms, in closed form."""

from collections.abc import Callable
from itertools import product as combinations
from math import comb
from typing import NamedTuple

import sympy as sp

from catoptics.prover import expressions as e
from catoptics.prover.terms import by_sign, call, minus, number, over, power, product, total

_LONGEST = 1000
"""The most terms that are written out."""
_HIGHEST_DEGREE = 12

_UNKNOWN = e.Foreign("such a Sum")


class Summand(NamedTuple):
    """`∏ factors · j ** degree · (∏ ratios) ** j`, where j counts from 0, if `bases` are > 0."""

    factors: tuple[e.Expression, ...] = ()
    degree: int = 0
    ratios: tuple[e.Expression, ...] = ()
    bases: tuple[e.Expression, ...] = ()

    def times(self, other: "Summand") -> "Summand":
        factors, ratios = self.factors + other.factors, self.ratios + other.ratios
        return Summand(factors, self.degree + other.degree, ratios, self.bases + other.bases)


def summed(
    node: sp.Sum, read: Callable[[sp.Basic], e.Expression], indices: dict[sp.Dummy, sp.Expr]
) -> e.Expression:
    """The value of a sum, where `read` gives those of the parts that are free of its index.

    A term is written out with a new symbol for the index, whose value `read` finds in `indices`.
    Given the value itself, SymPy would cancel poles, and an inner sum could capture its symbols.
    """
    *inner, (k, first, last) = node.limits
    first, last = first.xreplace(indices), last.xreplace(indices)
    summand = sp.Sum(node.function, *inner) if inner else node.function
    if not first.is_integer or not (last.is_integer or last is sp.oo):
        return _UNKNOWN

    def term_at(value: sp.Expr) -> e.Expression:
        index = sp.Dummy(integer=True, nonnegative=value.is_nonnegative or None)
        indices[index] = value
        return read(summand.subs(k, index))

    length = last - first + 1
    if length.is_Integer and 0 <= length <= _LONGEST:
        return total(*(term_at(first + j) for j in range(length)))
    try:
        terms = _terms(summand, k, first, read)
    except e.Unsupported:
        return _UNKNOWN
    count = None if last is sp.oo else total(minus(read(last), read(first)), number(1))
    value = total(*(product(*term.factors, _series(term, count)) for term in terms))
    for base in dict.fromkeys(base for term in terms for base in term.bases):
        value = by_sign(base, e.POSITIVE, value, _UNKNOWN)
    if count is None:
        return value
    empty = by_sign(count, e.ZERO, number(0), _UNKNOWN)
    return by_sign(count, e.POSITIVE, value, empty)


def _terms(
    summand: sp.Expr, k: sp.Symbol, first: sp.Expr, read: Callable[[sp.Basic], e.Expression]
) -> list[Summand]:
    if not summand.has(k):
        return [Summand((read(summand),))]
    if summand == k:
        return [Summand((read(first),)), Summand(degree=1)]
    if summand.is_Add:
        return [term for part in summand.args for term in _terms(part, k, first, read)]
    base, exponent = summand.as_base_exp()
    if summand.is_Mul or (exponent.is_Integer and 1 < exponent <= _HIGHEST_DEGREE):
        factors = summand.args if summand.is_Mul else [base] * int(exponent)
        found = [Summand()]
        for factor in factors:
            pairs = combinations(found, _terms(factor, k, first, read))
            found = [a.times(b) for a, b in pairs]
            if len(found) > _LONGEST:
                raise e.Unsupported
        return found
    if base.has(k):
        raise e.Unsupported
    exponents = _terms(exponent, k, first, read)
    if any(term.degree > 1 or term.ratios for term in exponents):
        raise e.Unsupported
    start, step = (
        total(*(product(*t.factors) for t in exponents if t.degree == d)) for d in (0, 1)
    )
    root = read(base)
    # The law of exponents holds for any base if the exponents are natural numbers.
    is_natural = all(
        x.is_integer and x.is_nonnegative for x in (exponent.subs(k, first), exponent.diff(k))
    )
    bases = () if is_natural else (root,)
    return [Summand((call("pow", root, start),), 0, (call("pow", root, step),), bases)]


def _series(term: Summand, count: e.Expression | None) -> e.Expression:
    """Tₘ = Σ jᵐ rʲ over `count` terms, or over all. It comes from telescoping jᵐ rʲ."""
    r, geometric, plain = product(*term.ratios), list[e.Expression](), list[e.Expression]()
    for m in range(term.degree + 1):
        # (1 - r) Tₘ = [m = 0] - nᵐ rⁿ + r Σ_{i<m} C(m, i) Tᵢ
        lower = total(*(product(number(comb(m, i)), t) for i, t in enumerate(geometric)))
        end = product(power(count, m), call("pow", r, count)) if count else number(0)
        top = total(minus(number(int(m == 0)), end), product(r, lower))
        geometric.append(over(top, minus(number(1), r)))
        if count:  # At r = 1: Σ_{i≤m} C(m + 1, i) Tᵢ = nᵐ⁺¹
            lower = total(*(product(number(comb(m + 1, i)), t) for i, t in enumerate(plain)))
            plain.append(over(minus(power(count, m + 1), lower), number(m + 1)))
    if count:
        return by_sign(minus(r, number(1)), e.ZERO, plain[-1], geometric[-1])
    return by_sign(minus(power(r, 2), number(1)), e.NEGATIVE, geometric[-1], _UNKNOWN)
