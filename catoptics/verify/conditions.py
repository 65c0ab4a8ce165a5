"""Writing the condition for optimality so that it can be read."""

from collections.abc import Sequence
from contextlib import suppress

import sympy
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from catoptics.prover.budget import OutOfTime
from catoptics.prover.function_fields import Field
from catoptics.prover.semialgebraic import SignCondition
from catoptics.verify.domains import Domain
from catoptics.verify.intervals import joined
from catoptics.verify.subdomains import Segment, SemialgebraicSet, Subdomain


def condition(
    parts: Sequence[tuple[Subdomain, SignCondition]], domain: Domain, payoffs: frozenset[Symbol]
) -> Boolean:
    """Where, on the regions that make up a domain, the formula of each holds.

    Inequalities are arranged as weighted sums of the symbols in `payoffs`.
    """
    if segments := [(part, formula) for part, formula in parts if isinstance(part, Segment)]:
        whole = joined(segment.interval for segment, _ in segments)
        true = joined(part.interval for segment, f in segments for part in segment.where(f))
        if true == whole:
            return sympy.true
        [symbol], hull = segments[0][0].field.atoms, whole[0].through(whole[-1])
        return sympy.Or(*(interval.condition(symbol, hull) for interval in true))
    sets = [
        (part, part.relation(formula))
        for part, formula in parts
        if isinstance(part, SemialgebraicSet)
    ]
    cases = [(part, _pruned(relation, part.domain)) for part, relation in sets]
    # The first region's condition often serves for others as well.
    general, special = cases[0][1], sympy.false
    exceptions = []
    for part, relation in cases[1:]:
        if not _shows(part.domain, sympy.Equivalent(general, relation)):
            exceptions.append(part.cut & relation)
            special |= part.cut
    whole = sympy.Or(general & ~special, *exceptions)
    # Often the exceptions only rule out one face, such as that where the discount is 1.
    faces = sorted(special.atoms(sympy.Eq), key=_length)
    shorter = (general & ~face for face in faces)
    whole = next((c for c in shorter if _shows(domain, sympy.Equivalent(c, whole))), whole)
    return whole.replace(lambda part: isinstance(part, Relational), lambda r: _balanced(r, payoffs))


def _shows(domain: Domain, statement: Boolean) -> bool:
    with suppress(OutOfTime):  # These proofs only shorten a condition that is right already.
        return domain.shows(statement)
    return False


def _pruned(statement: Boolean, domain: Domain) -> Boolean:
    """Without the conjuncts that the others imply, and the alternatives that the others cover."""
    if _shows(domain, ~statement):
        return sympy.false
    kept = sorted(sympy.And.make_args(statement), key=_length, reverse=True)
    for conjunct in list(kept):
        kept.remove(conjunct)
        rest = domain.where(*kept)
        if _shows(rest, conjunct):
            continue
        options = sorted(sympy.Or.make_args(conjunct), key=_length)
        for option in list(options):
            others = [other for other in options if other != option]
            if others and _shows(rest, sympy.Implies(option, sympy.Or(*others))):
                options = others
        kept.append(sympy.Or(*options))
    return sympy.And(*kept)


def _length(statement: Boolean) -> tuple[int, object]:
    return sympy.count_ops(statement), sympy.default_sort_key(statement)


def _balanced(relation: Relational, payoffs: frozenset[Symbol]) -> Boolean:
    """`a - b <= 0` as `a <= b`."""
    gap = relation.lhs - relation.rhs
    if not gap.is_Add:
        return relation
    weights = sympy.collect(gap, sorted(payoffs, key=str), evaluate=False) if payoffs else {}
    sides = [sympy.S.Zero, sympy.S.Zero]
    if len(weights) < 2:
        for term in gap.args:
            is_taken = term.could_extract_minus_sign()
            sides[is_taken] += -term if is_taken else term
    else:
        for payoff, weight in weights.items():
            is_taken = min(sympy.Add.make_args(weight), key=_degree).could_extract_minus_sign()
            sides[is_taken] += payoff * _factored(-weight if is_taken else weight)
    left, right = sides
    balanced = sympy.Rel(left, right, relation.rel_op, evaluate=False)
    return balanced.reversed if left.is_number else balanced


def _degree(term: Expr) -> int:
    return int(sympy.count_ops(term.as_coeff_Mul()[1])) + len(term.free_symbols)


def _factored(polynomial: Expr) -> Expr:
    field = Field([polynomial])
    return field.expression(field.read(polynomial))
