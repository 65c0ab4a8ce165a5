"""The points that a question is about, and the time that it may take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import sympy
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from catoptics.core.errors import LimitError, ModelError, UndecidedError
from catoptics.core.processes import ChildStopped
from catoptics.core.scalars import is_symbolic
from catoptics.prover import Verdict, prove
from catoptics.prover.budget import TooLarge, seconds_left, within
from catoptics.prover.proving import EmptyDomainError

T = TypeVar("T")

_ASIDE = 0.2
"""The share of the time left that goes to a question which the work can do without."""

_LONGEST = 3600.0
"""Seconds for one proof, so that a share of unlimited time is still a limit."""


class Obligation(NamedTuple):
    """A statement to be proved."""

    statement: Boolean
    failure: str
    """What it means where the statement is false."""


@dataclass(frozen=True)
class Domain:
    facts: tuple[Boolean, ...]
    symbols: frozenset[Symbol]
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

    def prove(self, statement: object, share: float = 1) -> Verdict:
        # Each symbol is mentioned, so that a witness has a number for it.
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
        # Bisect the claims at the witness, to find one that fails there.
        there = Domain((*(equal(*pair) for pair in verdict.witness.items()),), frozenset())
        while len(claims) > 1:
            first, second = claims[: len(claims) // 2], claims[len(claims) // 2 :]
            if (half := there.prove([claim.statement for claim in first])).undecided:
                return verdict
            claims = first if half.refuted else second
        cause = f", as {verdict.reason}" if verdict.undefined else ""
        return replace(verdict, reason=claims[0].failure + cause)

    def require(self, claims: Sequence[Obligation]) -> None:
        """Refuse a model that breaks one of these anywhere on the domain."""
        verdict = self.judge(claims)
        if verdict.refuted:
            raise ModelError(f"{verdict.explanation}. Keep such points out with given=")
        if verdict.undecided:
            raise UndecidedError(f"the model may not be valid on the domain: {verdict.reason}")


def equal(left: object, right: object) -> Boolean:
    """The equation as written: SymPy would cancel a pole that both sides have."""
    return sympy.Eq(exact(left), exact(right), evaluate=False)


def defined(expression: object) -> Boolean:
    """That it has a real value."""
    return sympy.Lt(exact(expression), sympy.oo, evaluate=False)


def exact(number: object) -> Expr:
    return sympy.sympify(number, strict=True)


def conjuncts(given: object) -> Iterator[Boolean]:
    if isinstance(given, sympy.And):
        yield from given.args
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes | dict | sympy.Set):
        for part in given:
            yield from conjuncts(part)
    else:
        yield given


def mentioning(facts: Iterable[Boolean], symbols: Sequence[Symbol]) -> list[Boolean]:
    return [fact for fact in facts if is_symbolic(fact) and fact.has(*symbols)]


def replaced(formula: Basic, bindings: Mapping[Symbol, Expr]) -> Basic:
    """A substitution as written: SymPy would cancel poles, and fail to compare what is not real."""
    with sympy.evaluate(False):
        return formula.xreplace(bindings)


def time_limited(work: Callable[[], T], seconds: float) -> T:
    """All the work shares one deadline, and raises `UndecidedError` once that is past."""
    try:
        return within(seconds, work)
    except ChildStopped as how:
        raise UndecidedError(f"the process that does the algebra {how}") from None
    except TooLarge:
        raise LimitError("the polynomials are too large. Fix more symbols with subs") from None


def decided(question: Callable[[], Verdict], seconds: float) -> Verdict:
    """The answer, or an undecided verdict that says what stood in the way."""

    def answer() -> Verdict:
        try:
            verdict = question()
        except UndecidedError as obstacle:
            verdict = Verdict("undecided", str(obstacle))
        if verdict.undecided:
            seconds_left()  # If time has run out, that is the reason to give.
        return verdict

    try:
        return time_limited(answer, seconds)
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


def in_turn(*checks: Callable[[], Iterator[Verdict]]) -> Iterator[Verdict]:
    """Each check takes those before it as proved, so none follows one that is in doubt."""
    for check in checks:
        is_sure = True
        for verdict in check():
            is_sure &= verdict.proved
            yield verdict
        if not is_sure:
            return
