"""Whether a Bellman fixpoint is the value, on states that are not bounded.

K is affine: `K(v) = K(0) + L v`. If V is a fixpoint then `Kⁿ(0) = V - LⁿV`, so V is the value
exactly where its tail `LⁿV` tends to 0. For the usual closed forms the tail obeys a linear
recurrence, and its fate is read from the roots.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy.polys.monomials import itermonomials

from catoptics.prover import Verdict
from catoptics.semantics.quadratic.convergence import is_stable
from catoptics.verify.domains import Domain, equal

_Z, _ONE = sympy.Dummy("z"), sympy.S.One

_LARGEST = 70
"""The most monomials on which L is written as a matrix."""


class Recurrence(NamedTuple):
    """The product of `factors`, taken at L, sends V to 0 on `domain`."""

    factors: list[list[Any]]
    """The coefficients of each, from the leading 1."""
    terms: list[Any]
    """The first terms of the tail, as many as the recurrence has roots."""
    domain: Domain


def tail_vanishes(
    value: Any, shift: Callable[[Any], Any], state: Sequence[Any], domain: Domain
) -> Verdict:
    """`shift` is L, on expressions in `state`. It must read them only within the domain."""
    found = _on_polynomials(value, shift, state, domain) or _by_scaling(value, shift, state, domain)
    if found is None:
        return Verdict(
            "undecided", "it is a fixpoint, but its tail could not be bounded: give bound="
        )
    factors, terms, wider = found
    doubtful = [k for k, factor in enumerate(factors) if not wider.shows(is_stable(factor))]
    if len(doubtful) > 5:
        return Verdict(
            "undecided", "it is a fixpoint, but the loop has too many modes that may grow"
        )
    verdict = wider.prove(sympy.Or(*_ways_to_vanish(factors, terms, doubtful)))
    if not verdict.refuted:
        return replace(verdict, reason=f"it is a fixpoint, but for its tail {verdict.reason}")
    # A factor may have roots on both sides of the circle. Rational terms cannot avoid just some.
    wide = [factors[k] for k in doubtful if len(factors[k]) > 2]
    are_rational = all(c.is_Rational for factor in wide for c in factor) and all(
        term.xreplace(verdict.witness).is_Rational for term in terms
    )
    if verdict.reason != "it is false" or (wide and not are_rational):
        return Verdict("undecided", "it is a fixpoint, but the loop has a mode that may grow")
    witness = {symbol: x for symbol, x in verdict.witness.items() if symbol in domain.symbols}
    return Verdict("refuted", "it is a fixpoint, but the totals do not tend to it", witness)


def _ways_to_vanish(factors: list[Any], terms: list[Any], doubtful: list[int]) -> Iterator[Any]:
    """Some factors are stable, and the tail has no part in the others."""
    for size in range(len(doubtful) + 1):
        for absent in combinations(doubtful, size):
            kept = (factor for k, factor in enumerate(factors) if k not in absent)
            weights = reduce(np.convolve, kept, np.array([_ONE]))[::-1]
            starts = range(len(terms) - len(weights) + 1)
            rests = (sum(map(sympy.Mul, weights, terms[start:])) for start in starts)
            yield sympy.And(
                *(is_stable(factors[k]) for k in doubtful if k not in absent),
                *(equal(rest, 0) for rest in rests),
            )


def _on_polynomials(
    value: Any, shift: Callable[[Any], Any], state: Sequence[Any], domain: Domain
) -> Recurrence | None:
    """Under affine dynamics L is a matrix on the monomials, and satisfies its own polynomial."""
    if not value.is_polynomial(*state):
        return None
    degree = sympy.Poly(value, *state).total_degree()
    if sympy.binomial(degree + len(state), degree) > _LARGEST:
        return None
    monomials = sorted(itermonomials(state, degree), key=sympy.default_sort_key)
    rows = []
    for image in value, *map(shift, monomials):
        polynomial = image.as_poly(*state)
        if polynomial is None or polynomial.total_degree() > degree:
            return None
        rows.append([polynomial.coeff_monomial(monomial) for monomial in monomials])
    row, matrix = sympy.Matrix(rows[:1]), sympy.Matrix(rows[1:])
    factors, terms = [], []
    for block in matrix.strongly_connected_components():
        if len(block) == 1:
            factors.append([_ONE, -matrix[block[0], block[0]]])
            continue
        characteristic = matrix[block, block].charpoly().as_expr(_Z)
        for factor, power in sympy.factor_list(characteristic)[1]:
            factors += (
                [sympy.Poly(factor, _Z).monic().all_coeffs()] * power if factor.has(_Z) else []
            )
    for _ in monomials:
        terms.append(row.dot(monomials))
        row = row * matrix
    return Recurrence(factors, terms, domain)


def _by_scaling(
    value: Any, shift: Callable[[Any], Any], state: Sequence[Any], domain: Domain
) -> Recurrence | None:
    """For logs and powers, `L V = ρ V + c`. Read ρ and c at a second state, and prove it."""
    shifted, discount = shift(value), shift(_ONE)
    varying = [x for x in state if value.has(x)]
    if not varying or discount.has(*state):
        return None
    other = {x: sympy.Dummy(x.name, **x.assumptions0) for x in state}
    rate = (shifted.diff(varying[0]) / value.diff(varying[0])).xreplace(other)
    wider = domain.where(*(fact.xreplace(other) for fact in domain.mentioning(state)))
    rest = shifted - rate * value
    if not wider.shows(equal(rest, rest.xreplace(other)), share=1):
        return None
    return Recurrence([[_ONE, -rate], [_ONE, -discount]], [value, shifted], wider)
