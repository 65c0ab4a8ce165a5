"""Is there a point of a case at which a formula holds?

Only the facts that bear on the formula are consulted. One variable is decided by looking at each
root, and at one point between each root and the next. Several go to z3.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

from flint import fmpq

from catoptics.prover.algebraic import Algebraic, between, real_roots
from catoptics.prover.budget import afford, seconds_left
from catoptics.prover.ratios import univariate
from catoptics.prover.semialgebraic import (
    Assignment,
    Atom,
    NoAssignment,
    SignCondition,
    atoms,
    both,
    holds,
)
from catoptics.prover.translation import Case

_REFINEMENTS = 10


class Query:
    """A `goal`, with the facts and laws of a case that are linked to it by their variables."""

    def __init__(self, case: Case, goal: SignCondition, also: Iterable[int] = ()) -> None:
        self._case = case
        reach = self._reach([*also, *_variables(goal)])
        linked: list[SignCondition] = [goal, False not in case.facts]
        rest = [(fact, self._reach(_variables(fact))) for fact in case.facts]
        while near := [(fact, its) for fact, its in rest if its & reach]:
            rest = [(fact, its) for fact, its in rest if not its & reach]
            reach = reach.union(*(its for _, its in near))
            linked += (fact for fact, _ in near)
        self.variables, self._facts = reach, linked

    def _reach(self, start: Iterable[int]) -> frozenset[int]:
        reach, pending = set[int](), set(start)
        while pending:
            reach |= pending
            pending = {v for u in pending for v in self._case.variables[u].inputs} - reach
        return frozenset(reach)

    def models(self, patience: float) -> Iterator[Assignment | NoAssignment]:
        """An answer after each added law of exp, each within about `patience` seconds."""
        variables = self._case.variables
        formula = both(*self._facts, *(variables[v].law for v in sorted(self.variables)))
        integers = {v for v in self.variables if variables[v].integer}
        laws = (law for law in self._case.laws_of_exp(self.variables) if law is not True)
        refinements = iter(range(1, _REFINEMENTS + 1))
        while True:
            if isinstance(formula, bool):
                answer: Assignment | NoAssignment = {} if formula else NoAssignment.IMPOSSIBLE
            elif len(self.variables) == 1:
                answer = _on_the_line(formula, min(self.variables), bool(integers))
            else:
                afford(1, 0)  # z3 cannot be interrupted, so any call of it is a large step.
                from catoptics.prover.smt import satisfy

                answer = satisfy(formula, integers, patience)
            yield answer
            if answer is NoAssignment.IMPOSSIBLE:
                return
            law: SignCondition | None = next(laws, None)
            if law is None and isinstance(answer, dict) and next(refinements, None):
                values = (answer.get(v, 0) for v in range(self._case.ring.nvars()))
                point = [Algebraic.of(x).enclosure(fmpq(1, 2**32))[0] for x in values]
                law = self._case.tangents(self.variables, point)
            if law is None or law is True:
                return
            formula = both(formula, law)


def completed(
    case: Case, model: Assignment, known: frozenset[int], patience: float
) -> Assignment | NoAssignment:
    """Extend a model of the `known` variables by the parts of the case that are free of them."""
    needed = {v for fact in case.facts for v in _variables(fact)} - known
    while needed:
        query = Query(case, True, [min(needed)])
        part = next(query.models(patience))
        if isinstance(part, NoAssignment):
            return part
        model, needed = part | model, needed - query.variables
    return model


def _variables(formula: SignCondition) -> set[int]:
    return {v for atom in atoms(formula) for v in atom.variables}


def _on_the_line(formula: SignCondition, variable: int, integer: bool) -> Assignment | NoAssignment:
    polynomials = {atom.key: univariate(atom.polynomial, variable) for atom in atoms(formula)}
    afford(sum(p.degree() ** 2 * (8 + p.numer().height_bits()) for p in polynomials.values()), 2e4)
    roots = real_roots(*polynomials.values())
    if integer:
        floors = [root.enclosure(fmpq(1, 2))[0].floor() for root in roots]
        points = [fmpq(0), *(fmpq(n + k) for n in floors for k in range(-1, 3))]
    else:
        points = [between(low, high) for low, high in pairwise([None, *roots, None])]
        points += (root.rational for root in roots if root.rational is not None)

    def sign_at(point: Algebraic, atom: Atom) -> int:
        return point.sign_of(polynomials[atom.key])

    simplest_first = map(Algebraic.of, sorted(points, key=lambda x: (x.q + abs(x.p), x < 0)))
    irrational = (root for root in reversed(roots) if root.rational is None and not integer)
    for point in [*simplest_first, *irrational]:
        seconds_left()
        if holds(formula, partial(sign_at, point)):
            return {variable: point if point.rational is None else point.rational}
    return NoAssignment.IMPOSSIBLE
