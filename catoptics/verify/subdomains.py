"""Parts of a domain, on which to decide formulas about the signs of a field's polynomials.

With one symbol a part is an interval, and isolating roots decides everything. Any other is put to
the prover.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import sympy
from flint import fmpq, fmpq_mpoly
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from catoptics.core.errors import ClaimError
from catoptics.prover import Verdict
from catoptics.prover.budget import seconds_left
from catoptics.prover.expressions import ANY_SIGN, NONZERO, ZERO, Signs
from catoptics.prover.function_fields import Field, factors
from catoptics.prover.parsing import OPERATORS
from catoptics.prover.ratios import Ratio
from catoptics.prover.semialgebraic import Atom, SignCondition, atom, both, has_sign, negation
from catoptics.verify.domains import Domain, Obligation
from catoptics.verify.intervals import Cells, Interval, intervals_of, joined


class Requirement(NamedTuple):
    formula: SignCondition
    failure: str


class Subdomain(ABC):
    field: Field

    @property
    @abstractmethod
    def sample(self) -> dict[object, Expr]:
        """One of its points."""

    @property
    @abstractmethod
    def point(self) -> list[fmpq] | None:
        """One of its points, if it is known to be connected."""

    @abstractmethod
    def where(self, formula: SignCondition) -> Sequence[Subdomain]:
        """The regions that make up the part on which `formula` holds."""

    @abstractmethod
    def shows(self, formula: SignCondition) -> bool:
        """Whether `formula` is known to hold throughout."""

    @abstractmethod
    def judge(self, requirements: Sequence[Requirement]) -> Verdict: ...

    def has_sign(self, value: Ratio, signs: Signs) -> SignCondition:
        """For a value with no pole here: on a connected region its denominator keeps its sign."""
        if value.bottom.is_one() or self.point is None:
            return has_sign(value, signs)
        return atom(value.top if value.bottom(*self.point) > 0 else -value.top, signs)

    def split(
        self, polynomials: Sequence[fmpq_mpoly]
    ) -> Iterator[tuple[Subdomain, list[fmpq_mpoly]]]:
        """Parts on which each polynomial is zero throughout or nowhere, with those that are."""
        pending: list[tuple[Subdomain, list[fmpq_mpoly], int]] = [(self, [], 0)]
        while pending:
            seconds_left()
            part, zeros, k = pending.pop()
            if k == len(polynomials):
                yield part, zeros
                continue
            on = part.where(atom(polynomials[k], ZERO))
            off = part.where(atom(polynomials[k], NONZERO)) if on else [part]
            pending += ((region, [*zeros, polynomials[k]], k + 1) for region in on)
            pending += ((region, zeros, k + 1) for region in off)


class Segment(Subdomain):
    def __init__(self, field: Field, interval: Interval) -> None:
        self.field, self.interval = field, interval

    @property
    def sample(self) -> dict[object, Expr]:
        return {self.field.atoms[0]: self.interval.sample.to_sympy()}

    @cached_property
    def point(self) -> list[fmpq] | None:
        sample = self.interval.sample.rational
        return None if sample is None else [sample]

    def where(self, formula: SignCondition) -> list[Segment]:
        return [Segment(self.field, part) for part in joined(Cells(formula, self.interval).true())]

    def shows(self, formula: SignCondition) -> bool:
        return next(Cells(negation(formula), self.interval).true(), None) is None

    def judge(self, requirements: Sequence[Requirement]) -> Verdict:
        for formula, failure in dict(requirements).items():
            if parts := self.where(negation(formula)):
                return Verdict("refuted", failure, parts[0].sample)
        return Verdict("proved", "it holds on the whole interval")


class SemialgebraicSet(Subdomain):
    def __init__(self, field: Field, domain: Domain, cut: Boolean = sympy.true) -> None:
        """`cut` is the condition that picks this set out of the caller's domain."""
        self.field, self.domain, self.cut = field, domain, cut
        self._signs: dict[str, Signs] = {}

    @cached_property
    def sample(self) -> dict[object, Expr]:
        return dict(self.domain.prove(False).witness)

    @cached_property
    def point(self) -> list[fmpq] | None:
        numbers = [self.sample.get(x) if x.is_Symbol else None for x in self.field.atoms]
        is_convex = all(map(is_linear, self.domain.facts)) and all(map(is_plain, self.field.atoms))
        if (
            not numbers
            or not is_convex
            or not all(x is not None and x.is_Rational for x in numbers)
        ):
            return None
        return [fmpq(x.p, x.q) for x in numbers if x is not None]

    def where(self, formula: SignCondition) -> list[SemialgebraicSet]:
        if self.domain.shows(~(fact := self.relation(formula)), share=1):
            return []
        return [SemialgebraicSet(self.field, self.domain.where(fact), self.cut & fact)]

    def shows(self, formula: SignCondition) -> bool:
        return formula is True or self.domain.shows(self.relation(formula))

    def judge(self, requirements: Sequence[Requirement]) -> Verdict:
        claims = [Obligation(self.relation(formula), failure) for formula, failure in requirements]
        return self.domain.judge(claims)

    def relation(self, formula: SignCondition) -> Boolean:
        """An equivalent SymPy condition on this region, without the factors of known sign."""
        if isinstance(formula, bool):
            return sympy.true if formula else sympy.false
        if not isinstance(formula, Atom):
            return (sympy.And if formula.every else sympy.Or)(*map(self.relation, formula.parts))
        scale, powers = factors(formula.polynomial)
        side, touching, crossing = (1 if scale > 0 else -1), [], []
        for factor, power in powers:
            signs, expression = self._signs_of(factor), self.field.polynomial(factor)
            if power % 2 and {-1, 1} <= signs:
                crossing.append(expression)
                continue
            side *= -1 if power % 2 and -1 in signs else 1
            if 0 in signs:
                touching.append(expression)
        signs = frozenset(side * sign for sign in formula.signs)
        rest = sympy.Rel(sympy.Mul(*crossing), 0, OPERATORS[signs], evaluate=not crossing)
        if 0 in signs:
            return sympy.Or(rest, *(sympy.Eq(f, 0, evaluate=False) for f in touching))
        return sympy.And(rest, *(sympy.Ne(f, 0, evaluate=False) for f in touching))

    def _signs_of(self, factor: fmpq_mpoly) -> Signs:
        if (key := str(factor)) not in self._signs:
            expression = self.field.polynomial(factor)
            seen = expression.xreplace(self.sample)
            self._signs[key] = ANY_SIGN
            for side in (1,) if seen.is_positive else (-1,) if seen.is_negative else (1, -1):
                if self.domain.shows(sympy.Ge(side * expression, 0, evaluate=False)):
                    is_strict = self.domain.shows(sympy.Ne(expression, 0, evaluate=False))
                    self._signs[key] = frozenset([side] if is_strict else [side, 0])
                    break
        return self._signs[key]


def is_linear(fact: Boolean, *symbols: Symbol) -> bool:
    """Whether a condition cuts out a half-space or a plane, in these symbols or in all."""
    if fact is True or fact is sympy.true:
        return True
    if not isinstance(fact, Relational) or isinstance(fact, sympy.Ne):
        return False
    gap = fact.lhs - fact.rhs
    free = symbols or gap.free_symbols
    return not free or bool(gap.is_polynomial(*free) and sympy.total_degree(gap, *free) <= 1)


def is_plain(symbol: Expr) -> bool:
    """Whether it is a symbol whose assumptions leave it an interval."""
    if not symbol.is_Symbol or symbol.is_rational is not None or symbol.is_algebraic is not None:
        return False
    is_signed = symbol.is_positive is not None or symbol.is_negative is not None
    return symbol.is_integer is None and (symbol.is_zero is not False or is_signed)


def regions_of(domain: Domain, field: Field) -> Sequence[Subdomain]:
    if len(field.atoms) == 1 and set(field.atoms) == domain.symbols and is_plain(*field.atoms):
        with suppress(ClaimError):  # A bound such as `pi` is for the prover.
            return [Segment(field, part) for part in intervals_of(domain.facts, field)]
    return [SemialgebraicSet(field, domain)]


def all_of(requirements: Sequence[Requirement]) -> SignCondition:
    return both(*dict.fromkeys(formula for formula, _ in requirements))
