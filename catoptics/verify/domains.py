"""The points that a question is about, and the time that it may take.

A model's domain is what the caller gives, checked to keep its probabilities and discounts in
[0, 1]. With nothing given it is where they are valid, and each symbolic discount is below 1.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy

from catoptics.categories.affine import Affine
from catoptics.categories.mark import Mark
from catoptics.categories.matrices.sparse import Matrix, row_of
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ClaimError, LimitError, ModelError, UndecidedError
from catoptics.core.objects import SomeOb
from catoptics.core.scalars import is_float, is_symbolic
from catoptics.optics.construction import Representative
from catoptics.prover import Verdict, prove
from catoptics.prover.budget import BUDGET, Budget, OutOfTime, TooLarge, seconds_left
from catoptics.prover.proving import EmptyDomainError, check_time_limit

_ASIDE = 2.0
"""Seconds for a question whose answer would only save work."""


class Claim(NamedTuple):
    statement: Any
    failure: str
    """What it means where the statement is false."""


@dataclass(frozen=True)
class Domain:
    facts: tuple[Any, ...]
    symbols: frozenset[Any]
    """A witness has a number for each of these."""

    @staticmethod
    def of(given: object, symbols: Iterable[object] = ()) -> Domain:
        """The caller's conditions. Floats, clashing names and an empty domain are refused."""
        facts = tuple(_conjuncts(True if given is None else given))
        free = (fact.free_symbols for fact in facts if is_symbolic(fact))
        domain = Domain(facts, frozenset(symbols).union(*free))
        domain.prove(True, _ASIDE)
        return domain

    def where(self, *facts: object) -> Domain:
        return replace(self, facts=(*self.facts, *_conjuncts(facts)))

    def prove(self, statement: object, most: float = math.inf) -> Verdict:
        mentions = [defined(symbol) for symbol in sorted(self.symbols, key=str)]
        return prove([statement, *mentions], self.facts, time_limit=min(seconds_left(), most))

    def shows(self, statement: object) -> bool:
        """Whether a proof comes quickly."""
        try:
            return self.prove(statement, _ASIDE).proved
        except EmptyDomainError:
            return True

    def judge(self, claims: Sequence[Claim]) -> Verdict:
        """The verdict on all the claims. A refutation says which fails."""
        claims = list({claim.statement: claim for claim in reversed(claims)}.values())[::-1]
        verdict = self.prove([claim.statement for claim in claims])
        if not verdict.refuted:
            return verdict
        there = Domain((*(equal(*pair) for pair in verdict.witness.items()),), frozenset())
        while len(claims) > 1:
            first, second = claims[: len(claims) // 2], claims[len(claims) // 2 :]
            if (half := there.prove([claim.statement for claim in first])).undecided:
                return verdict
            claims = first if half.refuted else second
        cause = "" if verdict.reason == "it is false" else f", as {verdict.reason}"
        return replace(verdict, reason=claims[0].failure + cause)

    def require(self, claims: Sequence[Claim]) -> None:
        """Refuse a model that breaks one of these anywhere on the domain."""
        verdict = self.judge(claims)
        if verdict.refuted:
            raise ModelError(f"{verdict.explanation}. Keep such points out with given=")
        if verdict.undecided:
            raise UndecidedError(f"the model may not be valid on the domain: {verdict.reason}")


def equal(left: object, right: object) -> Any:
    """The equation as written: SymPy would cancel a pole that both sides have."""
    return sympy.Eq(exact(left), exact(right), evaluate=False)


def defined(expression: object) -> Any:
    return equal(expression, expression)


def exact(number: object) -> Any:
    return sympy.sympify(number, strict=True)


def _conjuncts(given: object) -> Iterator[Any]:
    if isinstance(given, sympy.And):
        yield from given.args
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes | dict):
        for part in given:
            yield from _conjuncts(part)
    else:
        yield given


@contextmanager
def time_limited(seconds: float) -> Iterator[None]:
    """All the work inside shares one deadline, and raises `UndecidedError` once that is past."""
    check_time_limit(seconds)
    token = BUDGET.set(Budget(time.monotonic() + seconds, in_worker=True))
    try:
        yield
    except OutOfTime:
        raise UndecidedError(f"the time limit of {seconds:g} s ran out") from None
    except TooLarge:
        raise LimitError("the polynomials are too large. Fix more symbols with subs") from None
    finally:
        BUDGET.reset(token)


def decided(question: Callable[[], Verdict], seconds: float) -> Verdict:
    """The answer, or an undecided verdict that says what stood in the way."""
    try:
        with time_limited(seconds):
            verdict = question()
            if verdict.undecided:
                seconds_left()
            return verdict
    except UndecidedError as obstacle:
        return Verdict("undecided", str(obstacle))


def first_failure(verdicts: Iterable[Verdict], success: str) -> Verdict:
    """A refutation if there is one, or else a doubt, or else `success`."""
    doubt = None
    for verdict in verdicts:
        if verdict.refuted:
            return verdict
        if verdict.undecided and doubt is None:
            doubt = verdict
    return Verdict("proved", success) if doubt is None else doubt


def domain_of(arrows: Sequence[SomeArrow], given: object, also: Iterable[object] = ()) -> Domain:
    """Where these arrows are valid, or `given` once it is checked to lie within that."""
    entries = [entry for arrow in arrows for entry in _entries(arrow)]
    shares = [entry for entry in entries if entry.kind != "payoff"]
    ranges = [entry.claim(entry.is_share, "leaves [0, 1]") for entry in shares]
    if given is None:
        discounts = (entry.number for entry in shares if entry.kind == "discount")
        given = [*(claim.statement for claim in ranges), *(number < 1 for number in discounts)]
        given, ranges = list(dict.fromkeys(given)), []
    domain = Domain.of(given, frozenset(also).union(*(arrow.symbols for arrow in arrows)))
    payoffs = [entry for entry in entries if not entry.number.is_polynomial()]
    domain.require([*ranges, *(e.claim(defined(e.number), "has no value") for e in payoffs)])
    return domain


class _Entry(NamedTuple):
    kind: str
    number: Any
    place: str

    @property
    def is_share(self) -> Any:
        ends = sympy.Ge(self.number, 0, evaluate=False), sympy.Le(self.number, 1, evaluate=False)
        return sympy.And(*ends)

    def claim(self, statement: Any, fault: str) -> Claim:
        return Claim(statement, f"the {self.kind} {self.number}{self.place} {fault}")


def _entries(arrow: SomeArrow) -> Iterator[_Entry]:
    """The symbolic numbers of an arrow's matrices and backward passes, as they were written."""
    for part in terms.generators(arrow):
        content = part.content
        if isinstance(content, Representative):
            yield from _entries(content.forward)
            yield from _entries(content.backward)
        elif isinstance(content, Affine):
            yield from _symbolic("payoff", content.reward, content.residual)
            yield from _symbolic("discount", content.discount, content.residual)
        elif isinstance(content, Matrix) and not content.is_function:
            is_kernel = part.category == Mark or bool(part.dom.size and part.cod.size)
            moves = content.sparse()
            kind, dom = ("probability", part.dom) if is_kernel else ("payoff", None)
            yield from _symbolic(kind, moves.weights, dom, moves.starts)
        elif isinstance(inner := getattr(content, "function", None), Arrow):
            yield from _entries(inner)


def _symbolic(kind: str, numbers: Any, dom: SomeOb | None, starts: Any = None) -> Iterator[_Entry]:
    if is_float(numbers):
        raise float_in_model()
    listed = np.ravel(np.asarray(numbers, object)).tolist()
    firsts = {x: k for k, x in reversed(list(enumerate(listed))) if is_symbolic(x)}
    for number, k in sorted(firsts.items(), key=lambda item: item[1]):
        if number.free_symbols:
            row = k if starts is None else row_of(starts, k)
            is_placed = dom is not None and isinstance(numbers, np.ndarray)
            yield _Entry(kind, number, f" for {dom.label(row)!r}" if dom and is_placed else "")


def float_in_model(holder: str = "model") -> ClaimError:
    return ClaimError(
        f"The {holder} holds a float, which is not exact, so nothing can be proved of it. "
        "Write its numbers as integers, Fractions or sympy.Rationals."
    )
