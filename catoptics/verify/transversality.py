"""Whether a Bellman fixpoint is the value, on states that are not bounded.

K is affine: `K(v) = K(0) + L v`. If V is a fixpoint then `Kⁿ(0) = V - LⁿV`, so V is the value
exactly where the transversality condition holds: `LⁿV = βⁿ E V(xₙ)` tends to 0. For the usual
closed forms that sequence obeys a linear recurrence, and the recurrence's roots decide.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean
from sympy.polys.monomials import itermonomials

from catoptics.prover import Verdict
from catoptics.semantics.quadratic.convergence import is_stable
from catoptics.verify.domains import Domain, equal, mentioning, replaced

_Z, _ONE = sympy.Dummy("z"), sympy.S.One

_LARGEST = 70
"""The most monomials on which L is written as a matrix."""

Stability: TypeAlias = Callable[[list[Expr]], Boolean]
"""The condition on a polynomial's coefficients under which the modes of all its roots fade."""


class Recurrence(NamedTuple):
    """The product of `factors`, taken at L, sends V to 0 on `domain`."""

    factors: list[list[Expr]]
    """The coefficients of each, from the leading 1."""
    terms: list[Expr]
    """The first terms of `LⁿV`, as many as the recurrence has roots."""
    domain: Domain


def transversality(
    value: Expr,
    expect: Callable[[Expr], Expr],
    state: Sequence[Symbol],
    domain: Domain,
    fades: Stability = is_stable,
) -> Verdict:
    """`expect` is L, on expressions in `state`. It must read them only within the domain.

    In continuous time L is the generator, and a mode `fades` if its root is left of 0.
    """
    question = value, expect, state, domain
    found = _on_polynomials(*question) or _by_scaling(*question)
    if found is None:
        return Verdict(
            "undecided", "it is a fixpoint, but transversality could not be shown: give bound="
        )
    factors, terms, wider = found
    doubtful = [k for k, factor in enumerate(factors) if not wider.shows(fades(factor))]
    if len(doubtful) > 5:
        return Verdict(
            "undecided", "it is a fixpoint, but the loop has too many modes that may grow"
        )
    verdict = wider.prove(sympy.Or(*_ways_to_vanish(factors, terms, doubtful, fades)))
    if not verdict.refuted:
        return replace(verdict, reason=f"it is a fixpoint, but for transversality {verdict.reason}")
    # A factor of degree 2 or more may have stable and unstable roots, and the sequence might hold
    # only the stable ones. It cannot if both are rational, since the factor is irreducible.
    wide = [factors[k] for k in doubtful if len(factors[k]) > 2]
    are_rational = all(c.is_Rational for factor in wide for c in factor) and all(
        term.xreplace(verdict.witness).is_Rational for term in terms
    )
    if verdict.undefined or (wide and not are_rational):
        return Verdict("undecided", "it is a fixpoint, but the loop has a mode that may grow")
    witness = {symbol: x for symbol, x in verdict.witness.items() if symbol in domain.symbols}
    return Verdict("refuted", "it is a fixpoint, but the totals do not tend to it", witness)


def by_drift(value: Expr, expect: Callable[[Expr], Expr], bound: Expr, domain: Domain) -> Verdict:
    """If `|V| + L w <= w` for a `bound` `w >= 0`, then the sum of all `|LⁿV|` is at most w."""
    drift = sympy.Le(sympy.Abs(value, evaluate=False) + expect(bound), bound, evaluate=False)
    verdict = domain.prove([sympy.Ge(bound, 0, evaluate=False), drift])
    if verdict.proved:
        return verdict
    return Verdict("undecided", f"it is a fixpoint, but of the bound: {verdict.explanation}")


def _ways_to_vanish(
    factors: list[list[Expr]], terms: list[Expr], doubtful: list[int], fades: Stability
) -> Iterator[Boolean]:
    """Some factors are stable, and the sequence has no part in the others."""
    for size in range(len(doubtful) + 1):
        for absent in combinations(doubtful, size):
            kept = (factor for k, factor in enumerate(factors) if k not in absent)
            weights = reduce(np.convolve, kept, np.array([_ONE]))[::-1]
            starts = range(len(terms) - len(weights) + 1)
            rests = (sum(map(sympy.Mul, weights, terms[start:])) for start in starts)
            yield sympy.And(
                *(fades(factors[k]) for k in doubtful if k not in absent),
                *(equal(rest, 0) for rest in rests),
            )


def _on_polynomials(
    value: Expr, expect: Callable[[Expr], Expr], state: Sequence[Symbol], domain: Domain
) -> Recurrence | None:
    """Under affine dynamics L is a matrix on the monomials, and satisfies its own polynomial."""
    if not value.is_polynomial(*state) or (whole := value.as_poly(*state)) is None:
        return None
    degree = max(whole.total_degree(), 0)  # SymPy gives 0 the degree -oo.
    if sympy.binomial(degree + len(state), degree) > _LARGEST:
        return None
    monomials = sorted(itermonomials(state, degree), key=sympy.default_sort_key)
    rows = []
    for image in value, *map(expect, monomials):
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
    value: Expr, expect: Callable[[Expr], Expr], state: Sequence[Symbol], domain: Domain
) -> Recurrence | None:
    """For logs and powers, `L V = ρ V + c`. Read ρ and c at a second state, and prove it."""
    expected, discount = expect(value), expect(_ONE)
    varying = [x for x in state if value.has(x)]
    if not varying or discount.has(*state):
        return None
    other = {x: sympy.Dummy(x.name, **x.assumptions0) for x in state}
    rate = (expected.diff(varying[0]) / value.diff(varying[0])).xreplace(other)
    wider = domain.where(*(replaced(fact, other) for fact in mentioning(domain.facts, state)))
    rest = expected - rate * value
    if not wider.shows(equal(rest, rest.xreplace(other)), share=1):
        return None
    return Recurrence([[_ONE, -rate], [_ONE, -discount]], [value, expected], wider)
