"""The search for a proof or a witness.

The domain is cut into cases on which every term is a rational function. Each conjunct of the claim
is proved when no case has a point at which it fails. A point that a solver offers, or that is tried
at random, refutes the claim only after it has been put into the claim as written.
"""

from collections.abc import Iterator
from itertools import count, islice
from random import Random

from flint import fmpq

from catoptics.prover.boxes import Range
from catoptics.prover.budget import BUDGET, TooLarge
from catoptics.prover.expressions import Claim, Finding, Point, Problem, Uninterpreted, conjuncts
from catoptics.prover.hypotheses import RingFull, Split
from catoptics.prover.satisfiability import Query, completed
from catoptics.prover.semialgebraic import Assignment, NoAssignment, SignCondition, negation
from catoptics.prover.translation import Case
from catoptics.prover.valuation import Truth, Valuation

_FIRST_PATIENCE = 0.05  # seconds for each of z3's tactics; each later round allows more
_FRACTIONS = [fmpq(*f) for f in ((1, 2), (1, 3), (2, 3), (1, 10), (9, 10), (1, 1000), (999, 1000))]
_STEPS = [fmpq(1), fmpq(2), fmpq(3), fmpq(5), fmpq(10), fmpq(1000), *_FRACTIONS]


def search(problem: Problem) -> Finding:
    size = 1 << (len(problem.unknowns) + 1).bit_length()
    while True:
        try:
            return _Search(problem).run(Case(problem, size))
        except RingFull:
            size *= 4
        except _Refuted as refuted:
            return refuted.finding


class _Refuted(Exception):
    def __init__(self, finding: Finding) -> None:
        self.finding = finding


class _Search:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.patience = _FIRST_PATIENCE
        self.inhabited = False
        self.doubt = ""
        self.pole: Finding | None = None
        """A point where the claim has no value. One where it is plainly false is preferred."""
        self.random = Random(0)

    def run(self, everywhere: Case) -> Finding:
        domain = self._domain(everywhere)
        if not self._may_be_inhabited(domain):
            return Finding("empty")
        pending = [(case, part) for part in conjuncts(self.problem.claim) for case in domain]
        self.patience = _FIRST_PATIENCE
        while pending:
            pending = [(left, part) for case, part in pending for left in self._attempt(case, part)]
            self.patience *= 4
            if self.pole:
                return self.pole
        if self.doubt:
            return Finding("undecided", self.doubt)
        caveat = "" if self.inhabited else ", though no point of the domain was found"
        return Finding("proved", "it holds on the whole domain" + caveat)

    def _domain(self, everywhere: Case) -> list[Case]:
        """The cases of `given`. Its simple parts go first, as they often settle the others."""
        awkward = []
        for part in conjuncts(self.problem.given):
            try:
                everywhere.assume(everywhere.formula(part, in_doubt=True))
            except Split:
                awkward.append(part)
        cases = [everywhere]
        for part in awkward:
            found = [pair for case in cases for pair in self._cases(case, part, in_doubt=True)]
            for case, formula in found:
                case.assume(formula)
            cases = [case for case, _ in found]
        return [case for case in cases if False not in case.facts]

    def _may_be_inhabited(self, domain: list[Case]) -> bool:
        pending = list(domain)
        while pending:
            case = pending.pop(0)
            if any(self._try(point) for point in islice(self._samples(case), 8)):
                return True
            answer = completed(case, {}, frozenset(), self.patience)
            if isinstance(answer, dict) and (self._try(self._point(case, answer)) or case.exact):
                self.inhabited = True
                return True
            if any(self._try(point) for point in islice(self._samples(case), 100)):
                return True
            if answer is not NoAssignment.IMPOSSIBLE:
                whole = Query(case, True, range(len(case.variables)))
                answers = list(whole.models(self.patience))
                if answers[-1] is NoAssignment.IMPOSSIBLE:
                    answer = NoAssignment.IMPOSSIBLE
            if answer is NoAssignment.IMPOSSIBLE:
                domain.remove(case)
            elif answer is NoAssignment.GAVE_UP:
                pending.append(case)
                self.patience *= 2
        return bool(domain)

    def _cases(
        self, whole: Case, claim: Claim, in_doubt: bool
    ) -> Iterator[tuple[Case, SignCondition]]:
        """Cases that cover `whole`, with what the claim comes to on each."""
        stack = [whole]
        while stack:
            case = stack.pop()
            try:
                yield case, case.formula(claim, in_doubt)
            except Split as split:
                sides = [negation(split.condition), split.condition]
                if self._is_impossible(case, sides[0]):
                    del sides[0]
                elif self._is_impossible(case, sides[1]):
                    del sides[1]
                for side in sides:
                    stack.append(case.fork() if len(sides) == 2 else case)
                    stack[-1].assume(side)

    def _is_impossible(self, case: Case, formula: SignCondition) -> bool:
        answers = islice(Query(case, formula).models(self.patience), 2)
        return NoAssignment.IMPOSSIBLE in answers

    def _attempt(self, whole: Case, part: Claim) -> Iterator[Case]:
        """Settle `part` on `whole`, and yield the cases that need more patience."""
        try:
            for case, formula in self._cases(whole, part, in_doubt=False):
                if formula is not True and not self._settle(case, part, negation(formula)):
                    yield case
        except TooLarge:
            if not BUDGET.get().large_steps:
                raise
            self._sample(whole, part, 100)
            self.doubt = "the claim is too large to expand"

    def _settle(self, case: Case, part: Claim, failure: SignCondition) -> bool:
        # With nothing left of the claim, the question is whether the case has a point at all.
        query = Query(case, failure, range(len(case.variables)) if failure is True else ())
        if len(query.variables) > 1:
            self._sample(case, part, 6 if self.patience == _FIRST_PATIENCE else 100)
        answer: Assignment | NoAssignment = NoAssignment.GAVE_UP
        for answer in query.models(self.patience):
            if isinstance(answer, dict):
                answer = completed(case, answer, query.variables, self.patience)
            if answer is NoAssignment.IMPOSSIBLE:
                return True
            if isinstance(answer, dict):
                self._try(self._point(case, answer), part, case if case.exact else None)
                if self.pole:
                    break
        if answer is NoAssignment.GAVE_UP and not self.pole:
            return False
        self._sample(case, part, 20 if self.pole else 400)
        self.doubt = case.unsupported or "no proof was found, and no counterexample"
        if case.undefined:
            self.doubt = f"{case.undefined}, on a part of the domain that could not be ruled out"
        return True

    def _sample(self, case: Case, part: Claim, attempts: int) -> None:
        for point in islice(self._samples(case), attempts if self.problem.unknowns else 1):
            self._try(point, part)

    def _try(self, point: Point, part: Claim | None = None, solved: Case | None = None) -> bool:
        """Whether `point` is in the domain; if `part` is false there, the search is over.

        Intervals cannot confirm an equation at an irrational point. If the point exactly `solved`
        a case, it is enough that they do not contradict it.
        """
        at = Valuation(point)
        inside = at.truth(self.problem.given)
        if inside < (Truth.UNKNOWN if solved else Truth.TRUE):
            return False
        at.undefined = ""
        truth = at.truth(part or self.problem.claim)
        if not at.is_consistent():
            return False
        self.inhabited = True
        if solved and truth is Truth.UNKNOWN:
            at.undefined = solved.undefined
            truth = Truth.UNDEFINED if solved.undefined else Truth.FALSE
        witness = tuple(at.point[unknown] for unknown in self.problem.unknowns)
        if truth is Truth.FALSE:
            raise _Refuted(Finding("refuted", "it is false", witness))
        if truth is Truth.UNDEFINED and not self.pole:
            self.pole = Finding("refuted", at.undefined, witness, undefined=True)
        return True

    def _point(self, case: Case, model: Assignment) -> Point:
        point = next(self._samples(case))
        return point | {unknown: model[v] for unknown, v in case.unknowns.items() if v in model}

    def _samples(self, case: Case) -> Iterator[Point]:
        """Simple points within the bounds of the case; the simplest of all comes first."""
        ranges = {unknown: case.box.get(v, Range()) for unknown, v in case.unknowns.items()}
        unknowns = self.problem.unknowns
        yield {u: next(_simple_values(u, ranges.get(u, Range()))) for u in unknowns}
        values = {u: list(_simple_values(u, ranges.get(u, Range()))) for u in unknowns}
        for attempt in count(3):
            yield {u: self.random.choice(them[:attempt]) for u, them in values.items()}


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
