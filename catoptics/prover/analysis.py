"""Inequalities by calculus: a term is at least its least value along a line.

A `Goal` that algebra leaves open comes down to inequalities `f >= 0` or `f > 0`. Each follows from
the goals of any one *argument* about a symbol x, the others being held fixed:

- f falls until some point and rises after it, and is not negative there. If the point is an end of
  the interval, f is monotone, and its limit may stand for its value. If the sign of f′ is shown in
  the same way, f is convex;
- f is concave, or rises and then falls, and is not negative at either end;
- x is a whole number, f is not negative at the first, and no step lowers it;
- another term of the same sign, such as the difference of the logs of two sides, is not negative.

Points are sampled only to pass over the arguments that cannot work. No proof rests on them.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, product, tee
from math import inf
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly

from catoptics.prover import expressions as e
from catoptics.prover.ends import Limiting
from catoptics.prover.ratios import Ratio, factored, variables
from catoptics.prover.regions import Bound, Region, Section, new_symbol
from catoptics.prover.rewriting import equivalents, zeros
from catoptics.prover.semialgebraic import Atom, SignCondition, atoms, negation
from catoptics.prover.splitting import is_impossible
from catoptics.prover.subdivision import subdivide
from catoptics.prover.terms import at, defined, derivative, minus, number, total, unknowns_in
from catoptics.prover.translation import Case
from catoptics.prover.valuation import enclose

Argument: TypeAlias = "Sequence[Goal]"

_DEEPEST = 10
"""The most derivatives and rewritings, one within another."""


class _Spent(Exception):
    """The time allowed for calculus has been used."""


@dataclass(eq=False)
class Goal:
    """That `claim` holds throughout `region`."""

    claim: e.Claim
    region: Region
    cost: int = 1
    """How much deeper it takes the search: 0 if it has fewer symbols than the goal it serves."""

    def is_reached(self, seconds: float) -> bool | None:
        """Whether a proof is found, the shallowest first; `None` if `seconds` of work do not tell.

        A second call goes on from where the first stopped.
        """
        until = time.thread_time() + seconds
        try:
            return any(self.holds(depth, until) for depth in range(2, _DEEPEST + 1))
        except _Spent:
            return None

    def holds(self, depth: int, until: float) -> bool:
        if time.thread_time() > until:
            raise _Spent
        return self.is_plausible and all(
            any(inequality.holds(depth - self.cost, until) for inequality in alternatives)
            for alternatives in self._open
        )

    @cached_property
    def is_plausible(self) -> bool:
        return self.region.is_plausible(self.claim)

    @cached_property
    def _open(self) -> list[list[Inequality]]:
        """What algebra and intervals leave to be shown: one inequality from each list."""
        found: list[list[Inequality]] = []
        for case, formula in self.region.cases(self._read):
            if formula is True or is_impossible(case, negation(formula), self.region.patience):
                continue
            if formula is False or case.undefined or case.unsupported:
                return [[]]
            region = Region(self.region.unknowns, case.claims(), self.region.patience)
            is_curve = len(unknowns_in(self.claim)) == 1
            if not (is_curve and subdivide(self.claim, region.facts, case.ranges(), 200) is True):
                found += _inequalities(case, formula, region, self.claim)
        return found

    def _read(self, case: Case) -> SignCondition:
        """The claim, on a case where each factor without logs or the like keeps one sign."""
        case.undefined = case.unsupported = ""
        formula = case.formula(self.claim, in_doubt=False)
        for atom in atoms(formula):
            if not _is_algebraic(case, atom.polynomial):
                for factor, _ in factored(atom.polynomial)[1]:
                    if _is_algebraic(case, factor) and not case.has(Ratio(factor), e.POSITIVE):
                        case.has(Ratio(factor), e.ZERO)
        return formula


def _is_algebraic(case: Case, polynomial: fmpq_mpoly) -> bool:
    return all(case.operation(v) is None for v in variables(polynomial))


def _inequalities(
    case: Case, formula: SignCondition, region: Region, source: e.Claim | None = None
) -> list[list[Inequality]]:
    """Lists of inequalities such that `formula` follows from any one of each."""
    if isinstance(formula, bool):
        return [] if formula else [[]]
    if isinstance(formula, Atom):
        ways = [(Ratio(formula.polynomial), formula.signs)]
        if isinstance(source, e.Relation) and not case.value(source.term).bottom.is_one():
            # With its denominator, a term often has the simpler derivative.
            ways.insert(0, (case.value(source.term), source.signs))
        if formula.signs == e.ZERO:
            return [[Inequality(case, ways[0][0] * side, False, region)] for side in (1, -1)]
        return [
            [
                Inequality(case, value * side, 0 not in signs, region)
                for value, signs in ways
                for side in sorted(signs - e.ZERO)
            ]
        ]
    if formula.every:
        return [found for part in formula.parts for found in _inequalities(case, part, region)]
    alternatives: list[Inequality] = []
    for k, part in enumerate(formula.parts):
        others = (case.claim(negation(other)) for j, other in enumerate(formula.parts) if j != k)
        if len(lists := _inequalities(case, part, region.where(*others))) == 1:
            alternatives += lists[0]
    return [alternatives]


class Inequality:
    """That a value of a case is positive, or not negative, on a region.

    It has a value on the case, so the points of the region where it has none do not matter.
    """

    def __init__(self, case: Case, value: Ratio, strict: bool, region: Region) -> None:
        self.f, self.region = case.expression(value), region
        self.signs = e.POSITIVE if strict else e.NONNEGATIVE
        self._forms = equivalents(case, value.top) if value.bottom.is_one() else iter(())
        self._is_proved = False
        plausible = (goals for goals in self._arguments() if all(g.is_plausible for g in goals))
        (self._found,) = tee(plausible, 1)  # Copies of it repeat no work.

    def holds(self, depth: int, until: float) -> bool:
        if depth > 0 and not self._is_proved:
            arguments = copy(self._found)
            self._is_proved = any(all(g.holds(depth, until) for g in goals) for goals in arguments)
        return self._is_proved

    def _arguments(self) -> Iterator[Argument]:
        if not self.region.is_plausible(e.Relation(self.f, self.signs)):
            return
        lines = []
        for symbol in self.region.unknowns:
            if symbol in unknowns_in(self.f) and not symbol.args:
                with suppress(e.Unsupported):
                    lines.append(Line(self.f, self.signs, self.region, symbol))
        for line in lines:
            if pinned := line.pinned():
                yield pinned
                return
        for kind in Line.monotone, Line.quasiconvex, Line.quasiconcave, Line.inductive:
            for line in lines:
                yield from kind(line)
        for form in self._forms:
            yield [Goal(e.Relation(form, self.signs), self.region)]


class Line:
    """The arguments for an inequality that vary one symbol."""

    def __init__(
        self, f: e.Expression, signs: e.Signs, region: Region, symbol: e.Uninterpreted
    ) -> None:
        self.section, self.signs, self.is_whole = Section(region, symbol), signs, symbol.integer
        self.x, self.base, self.bounds = self.section.x, self.section.base, self.section.bounds
        self.f = at(f, symbol, self.x)
        self.slope = derivative(self.f, self.x)

    def pinned(self) -> Argument:
        """An equation among the facts gives x."""
        values = (bound.value for bound in self.bounds[-1] if bound in self.bounds[1])
        return [self._value_at(value, self.signs) for value in values][:1]

    def monotone(self) -> Iterator[Argument]:
        for side in -1, 1:
            for end in self._ends(side):
                inside = self._beyond(end and end.value, -side)
                for end_signs, slope_signs in self._strictness(end):
                    falls = self._slopes(inside, self.slope, -side, slope_signs)
                    if all(goal.is_plausible for goal in falls):
                        with suppress(e.Unsupported):
                            yield [*falls, *self._end(end, side, inside, end_signs)]

    def quasiconvex(self) -> Iterator[Argument]:
        inside = self._interior
        others = (u for u in self.base.unknowns if u in unknowns_in(self.f))
        for least in number(0), number(1), *others, *zeros(inside, self.slope, self.x):
            if self.base.is_plausible(e.Relation(at(self.slope, self.x, least), e.ZERO)):
                sides = (self._slopes(self._beyond(least, s), self.slope, s) for s in (1, -1))
                value = self._value_at(least, self.signs)
                yield [*chain(*sides), value]

    def quasiconcave(self) -> Iterator[Argument]:
        for ends in product(self._ends(-1), self._ends(1)):
            sided = list(zip(ends, (-1, 1), strict=True))
            inside = self.section.between([(s, end.value) for end, s in sided if end], self.x)
            for end_signs, signs in self._strictness(*ends):
                for shape in self._one_peak(inside, signs):
                    if all(goal.is_plausible for goal in shape):
                        with suppress(e.Unsupported):
                            values = (self._end(end, s, inside, end_signs) for end, s in sided)
                            yield [*shape, *chain(*values)]

    def _one_peak(self, inside: Region, signs: e.Signs) -> Iterator[Argument]:
        """That f is concave, or else that it rises until a zero of its slope and falls after."""
        curvature = derivative(self.slope, self.x)
        yield [*self._slopes(inside, curvature, -1, signs), Goal(defined(self.slope), inside)]
        for peak in zeros(inside, self.slope, self.x):
            sides = {
                s: inside.where(e.Relation(minus(peak, self.x), frozenset({s}))) for s in (1, -1)
            }
            slopes = (self._slopes(part, self.slope, s, signs) for s, part in sides.items())
            yield [*chain(*slopes), Goal(defined(total(self.f, peak)), inside)]

    def inductive(self) -> Iterator[Argument]:
        for bound in self.bounds[-1] if self.is_whole else []:
            if near := enclose(bound.value):
                first, n = fmpq(near[0].ceil()), new_symbol(integer=True)
                left_out = e.NONNEGATIVE if bound.is_strict else e.POSITIVE
                if self.base.shows(e.Relation(minus(bound.value, number(first)), left_out)):
                    first += 1
                step = minus(at(self.f, self.x, total(n, number(1))), at(self.f, self.x, n))
                later = self.section.between([], n).where(
                    e.Relation(minus(n, number(first)), e.NONNEGATIVE)
                )
                start = self._value_at(number(first), self.signs)
                yield [start, Goal(e.Relation(step, e.NONNEGATIVE), later)]

    def _ends(self, side: int) -> Sequence[Bound | None]:
        """Each bound serves as an end, and `None` is the end at infinity."""
        return self.bounds[side] or [None]

    def _strictness(self, *ends: Bound | None) -> Iterator[tuple[e.Signs, e.Signs]]:
        """Signs for the ends and for the derivative. An end that is never reached may be zero."""
        yield self.signs, e.NONNEGATIVE
        if self.signs == e.POSITIVE and all(end is None or end.is_strict for end in ends):
            yield e.NONNEGATIVE, e.POSITIVE

    def _beyond(self, start: e.Expression | None, side: int) -> Region:
        """The open interval from `start` to the bounds on one `side`."""
        if start is None:
            return self._interior
        # A bound behind the start is kept only if it cuts nothing off.
        ahead = frozenset({0, side})
        behind = (bound.value for bound in self.bounds[-side] if bound.value is not start)
        kept = (
            value for value in behind if self.base.shows(e.Relation(minus(start, value), ahead))
        )
        limits = [(-side, value) for value in (*kept, start)]
        return self.section.between(
            [*limits, *((side, b.value) for b in self.bounds[side])], self.x
        )

    @cached_property
    def _interior(self) -> Region:
        limits = [(side, bound.value) for side in (-1, 1) for bound in self.bounds[side]]
        return self.section.between(limits, self.x)

    def _slopes(
        self, inside: Region, slope: e.Expression, sign: int, signs: e.Signs = e.NONNEGATIVE
    ) -> Argument:
        wanted = frozenset(s * sign for s in signs)
        return [Goal(e.Relation(slope, wanted), inside), Goal(defined(self.f), inside)]

    def _value_at(self, x: e.Expression, signs: e.Signs) -> Goal:
        return Goal(e.Relation(at(self.f, self.x, x), signs), self.base, cost=0)

    def _end(self, end: Bound | None, side: int, inside: Region, signs: e.Signs) -> Argument:
        """That f has one of `signs` at an end, or in the limit if it has no value there."""
        if end:
            value = at(self.f, self.x, end.value)
            if not end.is_strict or self.base.is_plausible(defined(value)):
                return [self._value_at(end.value, signs)]
        limit = Limiting(inside, self.x, end.value if end else side * inf).limit(self.f)
        if isinstance(limit, float):
            return [] if limit > 0 else [Goal(e.Junction(False, ()), self.base, cost=0)]
        return [Goal(e.Relation(limit, signs), self.base, cost=0)]
