"""Boolean combinations of conditions on the signs of polynomials: what the solvers decide."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly

from catoptics.prover.algebraic import Algebraic, sign
from catoptics.prover.expressions import ANY_SIGN, Signs
from catoptics.prover.ratios import Ratio, times, variables


@dataclass(frozen=True)
class Atom:
    """`polynomial` has one of `signs`. Polynomials do not hash, so `key` stands for it."""

    key: str
    signs: Signs
    polynomial: fmpq_mpoly = field(compare=False)
    variables: frozenset[int] = field(compare=False)


@dataclass(frozen=True)
class Compound:
    every: bool
    parts: tuple[SignCondition, ...]


SignCondition: TypeAlias = bool | Atom | Compound

Assignment: TypeAlias = dict[int, fmpq | Algebraic]
"""A number for each variable."""


class NoAssignment(Enum):
    IMPOSSIBLE = "there is none"
    GAVE_UP = "none was found in the time allowed"


def atom(polynomial: fmpq_mpoly, signs: Signs) -> Atom | bool:
    if polynomial.is_constant():
        return (0 if polynomial.is_zero() else sign(polynomial.coefficient(0))) in signs
    if signs in (ANY_SIGN, frozenset()):
        return bool(signs)
    return Atom(str(polynomial), signs, polynomial, variables(polynomial))


def has_sign(value: Ratio, signs: Signs) -> SignCondition:
    symmetric = (1 in signs) == (-1 in signs)
    return atom(value.top if symmetric else times(value.top, value.bottom), signs)


def join(every: bool, parts: Iterable[SignCondition]) -> SignCondition:
    """The conjunction or disjunction of `parts`, which are read only until one settles it."""
    kept: list[SignCondition] = []
    for part in parts:
        if isinstance(part, bool):
            if part != every:
                return part
        else:
            kept.append(part)
    return Compound(every, tuple(kept)) if len(kept) > 1 else kept[0] if kept else every


def both(*parts: SignCondition) -> SignCondition:
    return join(True, parts)


def either(*parts: SignCondition) -> SignCondition:
    return join(False, parts)


def negation(formula: SignCondition) -> SignCondition:
    if isinstance(formula, bool):
        return not formula
    if isinstance(formula, Atom):
        return replace(formula, signs=ANY_SIGN - formula.signs)
    return Compound(not formula.every, tuple(map(negation, formula.parts)))


def atoms(formula: SignCondition) -> Iterator[Atom]:
    if isinstance(formula, Atom):
        yield formula
    elif isinstance(formula, Compound):
        for part in formula.parts:
            yield from atoms(part)


def holds(formula: SignCondition, sign_of: Callable[[Atom], int]) -> bool:
    if isinstance(formula, bool):
        return formula
    if isinstance(formula, Atom):
        return sign_of(formula) in formula.signs
    return (all if formula.every else any)(holds(part, sign_of) for part in formula.parts)
