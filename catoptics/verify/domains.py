"""The points that a question is about, and the time that it may take."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import sympy

from catoptics.core.errors import LimitError, ModelError, UndecidedError
from catoptics.core.scalars import is_symbolic
from catoptics.prover import Verdict, prove
from catoptics.prover.budget import BUDGET, Budget, OutOfTime, TooLarge, seconds_left
from catoptics.prover.proving import EmptyDomainError, check_time_limit

_ASIDE = 0.2
"""The share of the time left that goes to a question which the work can do without."""

_LONGEST = 3600.0


class Obligation(NamedTuple):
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
        facts = tuple(conjuncts(True if given is None else given))
        free = (fact.free_symbols for fact in facts if is_symbolic(fact))
        domain = Domain(facts, frozenset(symbols).union(*free))
        domain.prove(True)
        return domain

    def where(self, *facts: object) -> Domain:
        return replace(self, facts=(*self.facts, *conjuncts(facts)))

    def mentioning(self, symbols: Sequence[Any]) -> list[Any]:
        return [fact for fact in self.facts if is_symbolic(fact) and fact.has(*symbols)]

    def prove(self, statement: object, share: float = 1) -> Verdict:
        mentions = [defined(symbol) for symbol in sorted(self.symbols, key=str)]
        return prove(
            [statement, *mentions], self.facts, time_limit=min(seconds_left(), _LONGEST) * share
        )

    def shows(self, statement: object, share: float = _ASIDE) -> bool:
        """Whether a proof comes within a share of the time left."""
        try:
            return self.prove(statement, share).proved
        except EmptyDomainError:
            return True

    def judge(self, claims: Sequence[Obligation]) -> Verdict:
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

    def require(self, claims: Sequence[Obligation]) -> None:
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


def conjuncts(given: object) -> Iterator[Any]:
    if isinstance(given, sympy.And):
        yield from given.args
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes | dict):
        for part in given:
            yield from conjuncts(part)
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
