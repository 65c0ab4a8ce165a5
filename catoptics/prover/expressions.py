"""Claims as the prover holds them: a graph of plain expressions, exactly as they were written.

Nothing here simplifies, so no pole is lost, and an expression reaches another process unchanged.
Expressions compare by identity.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from flint import fmpq

from catoptics.prover.algebraic import Algebraic, sign

Signs: TypeAlias = frozenset[int]
NEGATIVE, ZERO, POSITIVE = frozenset({-1}), frozenset({0}), frozenset({1})
NONNEGATIVE, NONZERO, NONPOSITIVE = ZERO | POSITIVE, NEGATIVE | POSITIVE, NEGATIVE | ZERO
ANY_SIGN = NEGATIVE | ZERO | POSITIVE

Builtin: TypeAlias = Literal[
    "add", "mul", "pow", "abs", "max", "floor", "exp", "log", "sin", "cos", "atan", "erf", "pi"
]


@dataclass(eq=False)
class Uninterpreted:
    """A symbol, or an uninterpreted function at `args`, with what is assumed of its value."""

    function: int
    args: tuple[Expression, ...]
    signs: Signs
    integer: bool
    parity: int | None

    def admits(self, value: fmpq | Algebraic) -> bool:
        if isinstance(value, Algebraic):
            return not self.integer and (1 if value > 0 else -1) in self.signs
        whole = value.q == 1 and self.parity in (None, value.p % 2)
        return sign(value) in self.signs and (whole or not self.integer)


@dataclass(eq=False)
class Call:
    operation: Builtin
    args: tuple[Expression, ...]


@dataclass(eq=False)
class Conditional:
    """`then` where `when` is true, `otherwise` where its negation `unless` is true."""

    when: Claim
    unless: Claim
    then: Expression
    otherwise: Expression


@dataclass(eq=False)
class Constant:
    """A rational, an irrational algebraic number, or `None` for no value at all."""

    value: fmpq | Algebraic | None


@dataclass(eq=False)
class Foreign:
    """An expression that the prover has no rules for."""

    name: str


@dataclass(eq=False)
class Relation:
    """True where `term` has a real value with one of `signs`."""

    term: Expression
    signs: Signs


@dataclass(eq=False)
class Junction:
    """True where `every` part is, or else where some part is."""

    every: bool
    parts: tuple[Claim, ...]


Expression: TypeAlias = Uninterpreted | Call | Conditional | Constant | Foreign
Claim: TypeAlias = Relation | Junction
Point: TypeAlias = dict[Uninterpreted, fmpq | Algebraic]


@dataclass
class Problem:
    """Is `claim` true wherever `given` is?"""

    terms: list[Expression]
    """All the terms, each after its own parts, so that pickling does not recurse deeply."""
    unknowns: list[Uninterpreted]
    given: Claim
    claim: Claim


@dataclass
class Finding:
    """What the search found; a witness lists the values of the problem's unknowns."""

    status: Literal["proved", "refuted", "undecided", "empty"]
    reason: str = ""
    witness: tuple[Expression, ...] = ()
    undefined: bool = False


def conjuncts(claim: Claim) -> list[Claim]:
    if isinstance(claim, Junction) and (claim.every or len(claim.parts) == 1):
        return [conjunct for part in claim.parts for conjunct in conjuncts(part)]
    return [claim]


def relations(claim: Claim) -> list[Relation]:
    if isinstance(claim, Relation):
        return [claim]
    return [relation for part in claim.parts for relation in relations(part)]


class Undefined(Exception):
    """A term has no real value; the message says why."""


class Unsupported(Exception):
    """The prover cannot tell what a term's value is."""


POLE = "it divides by zero"
NOT_REAL = "a root, power or log in it has no real value"
NO_VALUE = "an expression in it has no value"
