"""The search for a proof or a witness.

The domain is cut into cases on which every term is a rational function. Each conjunct of the claim
is proved when no case has a point at which it fails. A point that a solver offers, or that is tried
at random, refutes the claim only after it has been put into the claim as written.
What algebra leaves open goes to `calculus`.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from random import Random

from catoptics.prover.analysis import Goal
from catoptics.prover.budget import BUDGET, TooLarge
from catoptics.prover.expressions import (
    Claim,
    Constant,
    Finding,
    Point,
    Problem,
    conjuncts,
    relations,
)
from catoptics.prover.hypotheses import RingFull
from catoptics.prover.regions import Region
from catoptics.prover.satisfiability import Query, completed
from catoptics.prover.semialgebraic import Assignment, NoAssignment, SignCondition, negation
from catoptics.prover.splitting import FIRST_LAWS, cases, domain, samples
from catoptics.prover.subdivision import subdivide
from catoptics.prover.terms import defined
from catoptics.prover.translation import Case
from catoptics.prover.valuation import Truth, Valuation
from catoptics.prover.witnesses import on_the_boundary

_FIRST_PATIENCE = 0.05  # seconds for each of z3's tactics; each later round allows more
_FIRST_CALCULUS = 1.0  # seconds of calculus in the first round
_ROUNDS_OF_CALCULUS = 2  # beyond which calculus alone does not keep the search going
_BOXES = 2000


def search(problem: Problem) -> Finding:
    size = 1 << (len(problem.unknowns) + 1).bit_length()
    while True:
        try:
            return _Search(problem).run(Case(problem.unknowns, size, len(problem.unknowns) <= 1))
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
        self.round = 0
        self.goals: dict[tuple[Claim, float], Goal] = {}
        """The first two rounds have the same patience, so calculus goes on where it stopped."""
        self.subdivided: set[Claim] = set()
        self.inhabited = False
        self.doubts: dict[Claim, str] = {}
        """Why algebra cannot settle a part of the claim, however long it goes on."""
        self.pole: Finding | None = None
        """A point where the claim has no value. One where it is plainly false is preferred."""
        self.random = Random(0)

    def run(self, everywhere: Case) -> Finding:
        whole = domain(everywhere, self.problem.given, self.patience)
        if not self._may_be_inhabited(whole):
            return Finding("empty")
        pending = [(case, part) for part in conjuncts(self.problem.claim) for case in whole]
        self.patience, is_hopeful = _FIRST_PATIENCE, False
        while pending or is_hopeful:
            pending = [(left, part) for case, part in pending for left in self._attempt(case, part)]
            if self.pole:
                return self.pole
            hard = [part for case, part in pending if case.is_transcendental]
            outcomes = {p: self._analyse(p, whole) for p in dict.fromkeys([*hard, *self.doubts])}
            pending = [(case, part) for case, part in pending if not outcomes.get(part)]
            self.doubts = {part: why for part, why in self.doubts.items() if not outcomes[part]}
            is_hopeful = None in outcomes.values() and self.round < _ROUNDS_OF_CALCULUS
            self.patience = _FIRST_PATIENCE * 4**self.round
            self.round += 1
        if self.doubts:
            return self.pole or Finding("undecided", [*self.doubts.values()][-1])
        caveat = "" if self.inhabited else ", though no point of the domain was found"
        return Finding("proved", "it holds on the whole domain" + caveat)

    def _may_be_inhabited(self, cover: list[Case]) -> bool:
        pending = list(cover)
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
                cover.remove(case)
            elif answer is NoAssignment.GAVE_UP:
                pending.append(case)
                self.patience *= 2
        return bool(cover)

    def _attempt(self, whole: Case, part: Claim) -> Iterator[Case]:
        """Settle `part` on `whole`, and yield the cases that need more patience."""
        try:
            read = partial(Case.formula, claim=part, in_doubt=False)
            for case, formula in cases(whole, read, self.patience):
                if formula is not True and not self._settle(case, part, negation(formula)):
                    yield case
        except TooLarge:
            if not BUDGET.get().large_steps:
                raise
            self._sample(whole, part, 100)
            self.doubts[part] = "the claim is too large to expand"

    def _settle(self, case: Case, part: Claim, failure: SignCondition) -> bool:
        # With nothing left of the claim, the question is whether the case has a point at all.
        query = Query(case, failure, range(len(case.variables)) if failure is True else ())
        if len(query.variables) > 1:
            self._sample(case, part, 100 if self.round else 6)
        answer: Assignment | NoAssignment = NoAssignment.GAVE_UP
        # At first, calculus has its turn before the costly laws of exp.
        is_brief = case.is_transcendental and self.round == 0
        for attempt, answer in enumerate(query.models(self.patience), 1):
            if isinstance(answer, dict):
                answer = completed(case, answer, query.variables, self.patience)
            if answer is NoAssignment.IMPOSSIBLE:
                return True
            if isinstance(answer, dict):
                self._try(self._point(case, answer), part, case if case.exact else None)
                if self.pole:
                    break
            if is_brief and attempt == FIRST_LAWS:
                return False
        if answer is NoAssignment.GAVE_UP and not self.pole:
            return False
        self._sample(case, part, 20 if self.pole else 400)
        self.doubts[part] = case.unsupported or "no proof was found, and no counterexample"
        if case.undefined:
            self.doubts[part] = (
                f"{case.undefined}, on a part of the domain that could not be ruled out"
            )
        return True

    def _analyse(self, part: Claim, whole: list[Case]) -> bool | None:
        """Whether calculus or intervals prove `part`, or `None` if they might, given longer."""
        region = Region(self.problem.unknowns, conjuncts(self.problem.given), self.patience)
        seconds = _FIRST_CALCULUS * 4**self.round
        try:
            if self.round == 0 and (point := on_the_boundary(part, region)):
                witness = tuple(point[unknown] for unknown in self.problem.unknowns)
                raise _Refuted(Finding("refuted", "it is false", witness))
            goal = self.goals.setdefault((part, self.patience), Goal(part, region, cost=0))
            outcome = goal.is_reached(seconds)
            # Intervals are slow to fail, so they are tried once, after calculus has had a turn.
            if not outcome and (outcome is False or self.round) and part not in self.subdivided:
                self.subdivided.add(part)
                return self._by_intervals(part, whole, region) or outcome
            return outcome
        except (RingFull, TooLarge):
            if not BUDGET.get().large_steps:
                raise TooLarge from None
            return False

    def _by_intervals(self, part: Claim, whole: list[Case], region: Region) -> bool:
        for case in whole:
            found = subdivide(part, region.facts, case.ranges(), _BOXES)
            if isinstance(found, dict):
                self._try(next(self._samples(case)) | found, part)
            if found is not True:
                return False
        return all(region.shows(defined(relation.term)) for relation in relations(part))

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
        witness = tuple(Constant(at.point[unknown]) for unknown in self.problem.unknowns)
        if truth is Truth.FALSE:
            raise _Refuted(Finding("refuted", "it is false", witness))
        if truth is Truth.UNDEFINED and not self.pole:
            self.pole = Finding("refuted", at.undefined, witness, undefined=True)
        return True

    def _point(self, case: Case, model: Assignment) -> Point:
        point = next(self._samples(case))
        return point | {unknown: model[v] for unknown, v in case.unknowns.items() if v in model}

    def _samples(self, case: Case) -> Iterator[Point]:
        return samples(case, self.problem.unknowns, self.random)
