"""A set of points, the quick questions that algebra answers there, and its sections by lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, islice, product
from random import Random
from typing import NamedTuple, TypeVar

from catoptics.prover import expressions as e
from catoptics.prover.semialgebraic import negation
from catoptics.prover.splitting import cases, domain, is_impossible, samples
from catoptics.prover.terms import at, derivative, minus, negative, number, over, unknowns_in
from catoptics.prover.translation import Case
from catoptics.prover.valuation import Truth, Valuation

T = TypeVar("T")

_RING = 64
"""The most variables, logs and exponentials among them, that a case of a region may have."""

_new_symbols = count(-1, -1)


@dataclass(eq=False)
class Region:
    """The points where all the `facts` hold."""

    unknowns: Sequence[e.Uninterpreted]
    facts: Sequence[e.Claim]
    patience: float

    def where(self, *facts: e.Claim) -> Region:
        return Region(self.unknowns, [*self.facts, *facts], self.patience)

    def cases(self, read: Callable[[Case], T]) -> Iterator[tuple[Case, T]]:
        for whole in self._domain:
            yield from cases(whole.fork(), read, self.patience)

    def is_plausible(self, claim: e.Claim) -> bool:
        """Whether `claim` survives a few points. This only steers the search."""
        return all(point.truth(claim) >= Truth.UNKNOWN for point in self.points)

    def shows(self, claim: e.Claim) -> bool:
        """Whether algebra soon proves `claim` at every point."""
        return self.is_plausible(claim) and all(
            formula is True or is_impossible(case, negation(formula), self.patience)
            for case, formula in self.cases(partial(Case.formula, claim=claim, in_doubt=False))
        )

    def sign(self, term: e.Expression) -> int:
        """The one sign that `term` has throughout, or `Unsupported`."""
        for sign in 0, 1, -1:
            if self.shows(e.Relation(term, frozenset({sign}))):
                return sign
        raise e.Unsupported("its sign is not known")

    def simplified(self, term: e.Expression) -> e.Expression:
        """`term` in lowest terms, if one formula serves throughout, or `Unsupported`."""
        try:
            found = list(islice(self.cases(lambda case: case.expression(case.value(term))), 2))
        except e.Undefined:
            found = []
        if len(found) != 1:
            raise e.Unsupported("it has no one formula")
        return found[0][1]

    @cached_property
    def points(self) -> list[Valuation]:
        def is_inside(point: Valuation) -> bool:
            return all(point.truth(fact) is Truth.TRUE for fact in self.facts)

        found: list[Valuation] = []
        for case in self._domain:
            tried = map(Valuation, islice(samples(case, self.unknowns, Random(0)), 150))
            found += islice(filter(is_inside, tried), 16)
        return found

    @cached_property
    def _domain(self) -> list[Case]:
        everywhere = Case(self.unknowns, _RING, splits_maxima=True)
        return domain(everywhere, e.Junction(True, tuple(self.facts)), self.patience)


class Bound(NamedTuple):
    value: e.Expression
    is_strict: bool


class Section:
    """A region as an interval of one symbol above each point of a `base`, which is free of it.

    Facts that are not linear in the symbol are dropped, and `x` stands for the symbol without its
    assumptions. So this describes the region or a larger one.
    """

    def __init__(self, region: Region, symbol: e.Uninterpreted) -> None:
        self.x = new_symbol()
        self.bounds: dict[int, list[Bound]] = {-1: [], 1: []}
        """Those below the interval, and those above it."""
        others = [u for u in region.unknowns if symbol not in unknowns_in(u)]
        rest = [fact for fact in region.facts if symbol not in unknowns_in(fact)]
        for fact in region.facts:
            if isinstance(fact, e.Relation) and fact not in rest:
                self._add_bound(region, symbol, fact)
        # Fourier and Motzkin: the interval has a point only if no lower bound passes an upper one.
        gaps = (
            e.Relation(minus(high.value, low.value), _above(low.is_strict or high.is_strict))
            for low, high in product(self.bounds[-1], self.bounds[1])
        )
        self.base = Region(others, [*rest, *gaps], region.patience)

    def between(self, limits: Iterable[tuple[int, e.Expression]], x: e.Uninterpreted) -> Region:
        """The points above the base where `x` is strictly within limits, each with its side."""
        facts = (e.Relation(minus(value, x), frozenset({side})) for side, value in limits)
        return Region([x, *self.base.unknowns], [*self.base.facts, *facts], self.base.patience)

    def _add_bound(self, region: Region, symbol: e.Uninterpreted, fact: e.Relation) -> None:
        try:
            slope = derivative(fact.term, symbol)
            if symbol in unknowns_in(slope) or not (sign := region.sign(slope)):
                return
        except e.Unsupported:
            return
        root = negative(over(at(fact.term, symbol, number(0)), slope))
        bound = Bound(root, 0 not in fact.signs)
        for side in -1, 1:
            if side * sign not in fact.signs:
                self.bounds[side].append(bound)


def new_symbol(integer: bool = False) -> e.Uninterpreted:
    return e.Uninterpreted(next(_new_symbols), (), e.ANY_SIGN, integer, None)


def _above(strictly: bool) -> e.Signs:
    return e.POSITIVE if strictly else e.NONNEGATIVE
