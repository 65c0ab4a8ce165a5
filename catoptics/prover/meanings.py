"""The way back from a case: its values as expressions, and its facts as claims."""

from flint import fmpq_mpoly

from catoptics.prover import expressions as e
from catoptics.prover.hypotheses import Hypotheses
from catoptics.prover.ratios import Ratio
from catoptics.prover.semialgebraic import Atom, SignCondition
from catoptics.prover.terms import call, number, over, power, product, total, unknowns_in

_ALGEBRAIC = None, "pow", "max", "floor"


class Meanings(Hypotheses):
    def meaning(self, v: int) -> e.Expression:
        """The expression that a variable stands for."""
        variable = self.variables[v]
        if isinstance(variable.meaning, tuple):
            operation, *args = variable.meaning
            variable.meaning = call(operation, *map(self.expression, args))
        return variable.meaning

    def operation(self, v: int) -> e.Builtin | None:
        """The function that a variable is a value of, or `None` for an unknown."""
        meaning = self.variables[v].meaning
        if isinstance(meaning, tuple):
            return meaning[0]
        return meaning.operation if isinstance(meaning, e.Call) else None

    @property
    def is_transcendental(self) -> bool:
        return any(self.operation(v) not in _ALGEBRAIC for v in range(len(self.variables)))

    def expression(self, value: Ratio) -> e.Expression:
        top = self._polynomial(value.top)
        return top if value.bottom.is_one() else over(top, self._polynomial(value.bottom))

    def claim(self, formula: SignCondition) -> e.Claim:
        if isinstance(formula, bool):
            return e.Junction(formula, ())
        if isinstance(formula, Atom):
            return e.Relation(self._polynomial(formula.polynomial), formula.signs)
        return e.Junction(formula.every, tuple(map(self.claim, formula.parts)))

    def claims(self) -> list[e.Claim]:
        """The facts, without those that a new case would find by itself, such as exp(x) > 0."""
        return [self.claim(fact) for fact in dict.fromkeys(self.facts) if not self._is_plain(fact)]

    def _is_plain(self, fact: SignCondition) -> bool:
        if not isinstance(fact, Atom):
            return False
        if len(fact.polynomial) == 1 and {*map(self.operation, fact.variables)} <= {"exp", "pow"}:
            return True
        return not any(unknowns_in(self.meaning(v)) for v in fact.variables)

    def _polynomial(self, polynomial: fmpq_mpoly) -> e.Expression:
        terms = []
        for monomial, c in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
            powers = [power(self.meaning(v), int(n)) for v, n in enumerate(monomial) if n]
            terms.append(product(*powers) if c == 1 else product(number(c), *powers))
        return total(*terms)
