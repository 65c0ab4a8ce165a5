"""Sets of real numbers that polynomials in one symbol cut out, as exact intervals."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile

import sympy
from flint import fmpq, fmpq_poly
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from catoptics.core.errors import ClaimError
from catoptics.prover.algebraic import Algebraic, between, may_vanish, real_roots, to_flint
from catoptics.prover.budget import seconds_left
from catoptics.prover.expressions import NEGATIVE, NONZERO, POSITIVE, ZERO, Signs
from catoptics.prover.function_fields import Field
from catoptics.prover.parsing import RELATIONS, assumed_signs
from catoptics.prover.ratios import univariate
from catoptics.prover.semialgebraic import (
    SignCondition,
    atom,
    atoms,
    both,
    either,
    holds,
    join,
    negation,
)

_TIGHT = fmpq(1, 2**20)


@dataclass(frozen=True)
class Interval:
    """An end that is `None` is infinite."""

    low: Algebraic | None = None
    high: Algebraic | None = None
    has_low: bool = False
    has_high: bool = False

    @staticmethod
    def at(point: Algebraic) -> Interval:
        return Interval(point, point, True, True)

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low == self.high

    @property
    def sample(self) -> Algebraic:
        """A simple rational inside it, unless it is one point."""
        if self.low is not None and self.is_point:
            return self.low
        return Algebraic.of(between(self.low, self.high))

    def __contains__(self, x: Algebraic) -> bool:
        is_above = self.low is None or self.low < x or (self.has_low and self.low == x)
        return is_above and (
            self.high is None or x < self.high or (self.has_high and self.high == x)
        )

    def meets(self, later: Interval) -> bool:
        """Whether nothing lies between the two."""
        return self.high == later.low and (self.has_high or later.has_low)

    def through(self, later: Interval) -> Interval:
        return replace(self, high=later.high, has_high=later.has_high)

    def without(self, other: Interval) -> Iterator[Interval]:
        """What is left on each side of an interval that overlaps this one."""
        if other.low is not None and other.low in self:
            yield from replace(self, high=other.low, has_high=not other.has_low)._if_any()
        if other.high is not None and other.high in self:
            yield from replace(self, low=other.high, has_low=not other.has_high)._if_any()

    def _if_any(self) -> Iterator[Interval]:
        if not self.is_point or (self.has_low and self.has_high):
            yield self

    @property
    def order(self) -> tuple[object, ...]:
        """A key that sorts intervals from left to right."""
        return self.low is not None, self.low, not self.is_point

    def condition(self, symbol: Symbol, known: Interval | None = None) -> Boolean:
        """As a relation, without the bounds that `known` has too."""
        known = known or Interval()
        if self.low is not None and self.is_point and not known.is_point:
            return sympy.Eq(symbol, self.low.to_sympy(), evaluate=False)
        bounds = []
        if self.low is not None and (self.low, self.has_low) != (known.low, known.has_low):
            bounds.append((sympy.Ge if self.has_low else sympy.Gt, self.low))
        if self.high is not None and (self.high, self.has_high) != (known.high, known.has_high):
            bounds.append((sympy.Le if self.has_high else sympy.Lt, self.high))
        return sympy.And(*(rel(symbol, end.to_sympy(), evaluate=False) for rel, end in bounds))


def joined(intervals: Iterable[Interval]) -> list[Interval]:
    """Disjoint intervals in order, with those that meet made one."""
    whole: list[Interval] = []
    for interval in sorted(intervals, key=lambda interval: interval.order):
        is_continued = whole and whole[-1].meets(interval)
        whole.append(whole.pop().through(interval) if is_continued else interval)
    return whole


class Cells:
    """An interval, cut at the roots of a formula's polynomials. Its truth is constant on each."""

    def __init__(self, formula: SignCondition, within: Interval) -> None:
        self._formula, self._within = formula, within
        self._polynomials = {part.key: univariate(part.polynomial) for part in atoms(formula)}

    def hold(self, cell: Interval) -> bool:
        point = cell.sample
        return holds(self._formula, lambda part: point.sign_of(self._polynomials[part.key]))

    def true(self) -> Iterator[Interval]:
        """The cells on which the formula holds, rising."""
        start = self._within.low
        if start is not None and self._within.has_low and self.hold(Interval.at(start)):
            yield Interval.at(start)
        yield from filter(self.hold, self._beyond(start, rising=True))

    def around(self, point: Algebraic) -> Interval:
        """The longest interval of truth that holds `point`, where the formula is true."""
        assert self.hold(Interval.at(point))
        first, last = (
            [Interval.at(point), *takewhile(self.hold, self._beyond(point, rising))][-1]
            for rising in (False, True)
        )
        return first.through(last)

    def _beyond(self, start: Algebraic | None, rising: bool) -> Iterator[Interval]:
        whole = self._within
        end, has_end = (whole.high, whole.has_high) if rising else (whole.low, whole.has_low)
        while start is None or start != end:
            ahead = Interval(start, end) if rising else Interval(end, start)
            cell = self._first_cell(ahead, rising)
            yield cell
            if (start := cell.high if rising else cell.low) is None:
                return
            if start != end or has_end:
                yield Interval.at(start)

    def _first_cell(self, cell: Interval, rising: bool) -> Interval:
        for polynomial in self._polynomials.values():
            seconds_left()
            lower = None if cell.low is None else cell.low.enclosure(_TIGHT)[0]
            upper = None if cell.high is None else cell.high.enclosure(_TIGHT)[1]
            if lower is not None and upper is not None and not may_vanish(polynomial, lower, upper):
                continue
            if roots := [x for x in real_roots(polynomial, lower=lower, upper=upper) if x in cell]:
                cell = Interval(cell.low, roots[0]) if rising else Interval(roots[-1], cell.high)
        return cell


def intervals_of(facts: Iterable[Boolean], field: Field) -> list[Interval]:
    """Where SymPy conditions on the field's one symbol hold, and its assumptions."""
    [symbol], [x] = field.atoms, field.ring.gens()

    def has(polynomial: fmpq_poly, signs: Signs) -> SignCondition:
        return atom(sum((c * x**k for k, c in enumerate(polynomial.coeffs())), x * 0), signs)

    def formula(fact: Boolean, true: bool) -> SignCondition:
        if isinstance(fact, bool | sympy.logic.boolalg.BooleanAtom):
            return bool(fact) == true
        if isinstance(fact, sympy.And | sympy.Or):
            return join(isinstance(fact, sympy.And) == true, (formula(f, true) for f in fact.args))
        if isinstance(fact, sympy.Not):
            return formula(fact.args[0], not true)
        if isinstance(fact, sympy.Contains):
            return formula(fact.args[1].as_relational(fact.args[0]), true)
        if not isinstance(fact, Relational):
            return formula(fact.to_nnf(simplify=False), true)
        for size in fact.atoms(sympy.Abs):
            sides = (size.args[0], -size.args[0])
            return formula(sympy.Or(*((s >= 0) & fact.xreplace({size: s}) for s in sides)), true)
        return relation(fact, RELATIONS[(fact if true else fact.negated).rel_op])

    def relation(fact: Relational, signs: Signs) -> SignCondition:
        if fact.lhs == symbol and fact.rhs.is_number and not fact.rhs.is_Rational:
            return beside(fact.rhs, signs)
        if fact.rhs == symbol and fact.lhs.is_number and not fact.lhs.is_Rational:
            return beside(fact.lhs, frozenset(-sign for sign in signs))
        (a, b), (c, d) = to_flint(fact.lhs, symbol), to_flint(fact.rhs, symbol)
        return both(has(b * d, NONZERO), has((a * d - c * b) * b * d, signs))

    def beside(number: Expr, signs: Signs) -> SignCondition:
        """`symbol - number` has one of these signs."""
        if number.is_infinite:
            return (-1 if number > 0 else 1) in signs
        root = algebraic(number)
        polynomial, (lower, upper) = fmpq_poly(root.polynomial), root.enclosure()
        if root.rational is not None:
            return has(polynomial, signs)
        rising = polynomial if polynomial(upper) > 0 else -polynomial
        near = both(atom(x - lower, POSITIVE), atom(x - upper, NEGATIVE))
        far = atom(x - (lower + upper) / 2, signs - ZERO)
        return either(both(near, has(rising, signs)), both(negation(near), far))

    whole = both(atom(x, assumed_signs(symbol)), *(formula(fact, True) for fact in facts))
    return joined(Cells(whole, Interval()).true())


def algebraic(number: Expr) -> Algebraic:
    """A real algebraic SymPy number."""
    if number.is_Rational:
        return Algebraic.of(fmpq(number.p, number.q))
    if not (number.is_number and number.is_algebraic and number.is_real):
        raise ClaimError(f"{number} is no exact algebraic number, such as 2/3 or sqrt(2).")
    least = sympy.minimal_polynomial(number, polys=True).all_coeffs()
    roots = real_roots(fmpq_poly([fmpq(c.p, c.q) for c in reversed(least)]))
    walls = (between(low, high) for low, high in pairwise(roots))
    return roots[sum(bool(number > sympy.Rational(int(w.p), int(w.q))) for w in walls)]
