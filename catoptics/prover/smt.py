"""Formulas in several variables, put to z3. Only a worker imports this."""

from collections.abc import Collection

import z3
from flint import fmpq, fmpq_mpoly, fmpq_poly

from catoptics.prover import expressions as e
from catoptics.prover.algebraic import Algebraic, real_roots
from catoptics.prover.semialgebraic import Assignment, Atom, NoAssignment, SignCondition, atoms

_COMPARISONS = {
    e.NEGATIVE: "<",
    e.NONPOSITIVE: "<=",
    e.ZERO: "=",
    e.NONZERO: "distinct",
    e.NONNEGATIVE: ">=",
    e.POSITIVE: ">",
}


def satisfy(
    formula: SignCondition, integers: Collection[int], patience: float
) -> Assignment | NoAssignment:
    """Try each of z3's tactics for `patience` seconds: each is quick where another is hopeless."""
    variables = sorted({v for atom in atoms(formula) for v in atom.variables})
    text = "".join(f"(declare-const x{v} Real)" for v in variables) + f"(assert {_text(formula)})"
    assertions = z3.parse_smt2_string(text)
    wholeness = [z3.Real(f"x{v}") == z3.ToReal(z3.Int(f"n{v}")) for v in integers]
    shuffled = z3.With("qfnra-nlsat", shuffle_vars=True, seed=int(patience * 1000))
    for tactic, whole in (z3.Tactic("qfnra-nlsat"), []), (None, wholeness), (shuffled, []):
        solver = (
            z3.Then("simplify", "solve-eqs", "smt").solver() if tactic is None else tactic.solver()
        )
        solver.set(timeout=1 + int(1000 * patience))
        solver.add(assertions, *whole)
        answer = solver.check()
        if answer == z3.unsat:
            return NoAssignment.IMPOSSIBLE
        if answer == z3.sat:
            found = solver.model()
            model = {v: _number(found.eval(z3.Real(f"x{v}"), True)) for v in variables}
            values = (model[v] for v in integers if v in model)
            valid = all(z3.is_true(found.eval(assertion, True)) for assertion in assertions)
            if valid and all(isinstance(x, fmpq) and x.q == 1 for x in values):
                return model
    return NoAssignment.GAVE_UP


def _text(formula: SignCondition) -> str:
    if isinstance(formula, bool):
        return str(formula).lower()
    if isinstance(formula, Atom):
        return f"({_COMPARISONS[formula.signs]} {_sum(formula.polynomial)} 0.0)"
    return f"({'and' if formula.every else 'or'} {' '.join(map(_text, formula.parts))})"


def _sum(polynomial: fmpq_mpoly) -> str:
    terms = []
    for monomial, c in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        size = f"(/ {abs(c.p)}.0 {c.q}.0)"
        factors = "".join(f" x{v}" * int(power) for v, power in enumerate(monomial) if power)
        terms.append(f"(* {size if c > 0 else f'(- {size})'}{factors})")
    return f"(+ {' '.join(terms)})"


def _number(value: z3.ArithRef) -> fmpq | Algebraic:
    if z3.is_rational_value(value):
        return fmpq(value.as_string())
    polynomial = fmpq_poly([fmpq(c.as_string()) for c in value.poly()])
    root = real_roots(polynomial)[int(value.index()) - 1]
    return root if root.rational is None else root.rational
