"""Cutting a domain into cases on which an expression can be read, and picking points of a case."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, islice
from random import Random
from typing import TypeVar

from flint import fmpq

from catoptics.prover.boxes import Range
from catoptics.prover.expressions import Claim, Point, Uninterpreted, conjuncts
from catoptics.prover.hypotheses import Split
from catoptics.prover.satisfiability import Query
from catoptics.prover.semialgebraic import NoAssignment, SignCondition, negation
from catoptics.prover.translation import Case

T = TypeVar("T")

FIRST_LAWS = 3
"""The attempts of a query that take in no more than that exp rises."""

_FRACTIONS = [fmpq(*f) for f in ((1, 2), (1, 3), (2, 3), (1, 10), (9, 10), (1, 1000), (999, 1000))]
_STEPS = [fmpq(1), fmpq(2), fmpq(3), fmpq(5), fmpq(10), fmpq(1000), *_FRACTIONS]


def domain(everywhere: Case, given: Claim, patience: float) -> list[Case]:
    """The cases of `given`. Its simple parts go first, as they often settle the others."""
    awkward = []
    for part in conjuncts(given):
        try:
            everywhere.assume(everywhere.formula(part, in_doubt=True))
        except Split:
            awkward.append(part)
    found = [everywhere]
    for part in awkward:
        read = partial(Case.formula, claim=part, in_doubt=True)
        pairs = [pair for case in found for pair in cases(case, read, patience)]
        for case, formula in pairs:
            case.assume(formula)
        found = [case for case, _ in pairs]
    return [case for case in found if False not in case.facts]


def cases(whole: Case, read: Callable[[Case], T], patience: float) -> Iterator[tuple[Case, T]]:
    """Cases that cover `whole`, on each of which `read` asks for no split, with what it gives."""
    stack = [whole]
    while stack:
        case = stack.pop()
        try:
            yield case, read(case)
        except Split as split:
            sides = [negation(split.condition), split.condition]
            if is_impossible(case, sides[0], patience):
                del sides[0]
            elif is_impossible(case, sides[1], patience):
                del sides[1]
            for side in sides:
                stack.append(case.fork() if len(sides) == 2 else case)
                stack[-1].assume(side)


def is_impossible(case: Case, formula: SignCondition, patience: float) -> bool:
    """Whether it is soon shown that `formula` holds nowhere on the case."""
    answers = islice(Query(case, formula).models(patience), FIRST_LAWS)
    return next((a for a in answers if not isinstance(a, dict)), None) is NoAssignment.IMPOSSIBLE


def samples(case: Case, unknowns: Sequence[Uninterpreted], random: Random) -> Iterator[Point]:
    """Simple points within the bounds of the case; the simplest of all comes first."""
    ranges = case.ranges()
    yield {u: next(_simple_values(u, ranges.get(u, Range()))) for u in unknowns}
    values = {u: list(_simple_values(u, ranges.get(u, Range()))) for u in unknowns}
    for attempt in count(3):
        yield {u: random.choice(them[:attempt]) for u, them in values.items()}


def _simple_values(unknown: Uninterpreted, within: Range) -> Iterator[fmpq]:
    def candidates() -> Iterator[fmpq]:
        low, high = within
        if low and high:
            yield from (low.value + (high.value - low.value) * share for share in _FRACTIONS)
        ends = [end.value for end in within if end] or [fmpq(0)]
        for step in [*_STEPS[:2], fmpq(0), *_STEPS[2:]]:
            yield from (end + side * step for end in ends for side in (1, -1))

    whole = (fmpq(x.floor()) if unknown.integer else x for x in candidates())
    suitable = (x for x in whole if within.includes(x) and unknown.admits(x))
    yield next(suitable, fmpq(0))
    yield from suitable
