"""One case of the domain, held as facts about the variables of a polynomial ring.

A variable stands for a symbol, or for a value that is no rational function of the others: a root,
say, or a log. Each has a value on the *whole* case, and no denominator is zero there. Where that
cannot be told at a glance, `Split` asks for the case to be cut in two.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from catoptics.prover.algebraic import sign
from catoptics.prover.boxes import Range, signs_on_box
from catoptics.prover.budget import afford
from catoptics.prover.expressions import (
    ANY_SIGN,
    NONZERO,
    POSITIVE,
    ZERO,
    Builtin,
    Expression,
    Signs,
)
from catoptics.prover.ratios import Ratio, factored, times, variables
from catoptics.prover.semialgebraic import (
    Atom,
    Compound,
    SignCondition,
    atom,
    atoms,
    has_sign,
    join,
)


class Split(Exception):
    """Start again where `condition` is true, and where it is false."""

    def __init__(self, condition: Atom) -> None:
        self.condition = condition


class RingFull(Exception):
    """Start again with a ring of more variables."""


Meaning: TypeAlias = Expression | tuple[Builtin, *tuple[Ratio, ...]]
"""What a variable stands for: an expression, or an operation on values of earlier variables."""


@dataclass
class Variable:
    inputs: frozenset[int]
    """The variables that its law mentions."""
    state_law: Callable[[], SignCondition]
    integer: bool
    meaning: Meaning

    @cached_property
    def law(self) -> SignCondition:
        """What is true of the variable. It is built on demand, as identities need none."""
        return self.state_law()


class Hypotheses:
    """The variables of a case, and what is known of them there."""

    def __init__(self, size: int) -> None:
        self.ring = fmpq_mpoly_ctx.get(("x", size))
        self.variables: list[Variable] = []
        self.facts: list[SignCondition] = []
        self.box: dict[int, Range] = {}
        self.exact = True
        """Whether every solution of the facts and laws is a point of the user's domain."""
        self._signs: dict[str, Signs] = {}
        self._box_signs: dict[str, Signs] = {}
        self._zeros: list[fmpq_mpoly] = []
        self._rewrites: list[tuple[fmpq_mpoly, fmpq_mpoly]] = []

    def fork(self) -> Self:
        twin = copy(self)
        vars(twin).update({k: copy(v) for k, v in vars(self).items() if isinstance(v, list | dict)})
        return twin

    def number(self, value: fmpq | int) -> Ratio:
        return Ratio(self.ring.constant(value))

    def variable(
        self,
        inputs: Iterable[Ratio] = (),
        law: Callable[[Ratio], SignCondition] = lambda _: True,
        *,
        signs: Signs = ANY_SIGN,
        integer: bool = False,
        meaning: Meaning,
    ) -> Ratio:
        """A new variable with one of `signs`, which `law` relates to the `inputs`."""
        if len(self.variables) == self.ring.nvars():
            raise RingFull
        new = Ratio(self.ring.gen(len(self.variables)))
        mentioned = frozenset[int]().union(*(value.variables for value in inputs))
        self.variables.append(Variable(mentioned, lambda: law(new), integer, meaning))
        self.assume(has_sign(new, signs))
        return new

    def rewrite(self, power: Ratio, replacement: Ratio) -> None:
        """From now on, write a polynomial in place of this power of a variable."""
        self._rewrites.append((power.top, replacement.top))

    def reduced(self, value: Ratio) -> Ratio:
        if not self._rewrites:
            return value
        top, bottom = self._rewritten(value.top), self._rewritten(value.bottom)
        if bottom.is_zero() or (top is value.top and bottom is value.bottom):
            return value
        return Ratio(top, bottom)

    def _rewritten(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        while True:
            before = polynomial
            for power, replacement in self._rewrites:
                quotient, rest = divmod(polynomial, power)
                if not quotient.is_zero():
                    polynomial = times(quotient, replacement) + rest
            if polynomial is before:
                return polynomial

    def assume(self, fact: SignCondition) -> None:
        if isinstance(fact, Compound) and fact.every:
            for part in fact.parts:
                self.assume(part)
        elif fact is not True:
            self.facts.append(fact)
        if isinstance(fact, Atom):
            polynomial = fact.polynomial
            signs = self._signs[fact.key] = self._signs.get(fact.key, ANY_SIGN) & fact.signs
            if signs == ZERO:
                self._zeros.append(polynomial)
            if len(fact.variables) == 1 and polynomial.total_degree() == 1:
                (v,), slope = fact.variables, polynomial.coefficient(0)
                root = -polynomial.coefficient(1) / slope if len(polynomial) > 1 else fmpq(0)
                self.box[v] = self.box.get(v, Range()).meet(root, _times(signs, {sign(slope)}))
                self._box_signs = {}

    def condition(self, value: Ratio, signs: Signs) -> SignCondition:
        """That `value` has one of `signs`, without the factors whose signs are plain."""
        value = self.reduced(value)
        if self._vanishes(value.top):
            return 0 in signs
        scale, possible, rest = 1, POSITIVE, self.ring.constant(1)
        symmetric = (1 in signs) == (-1 in signs)
        for polynomial, allowed in [(value.top, ANY_SIGN), (value.bottom, NONZERO)][
            : 2 - symmetric
        ]:
            content, factors = factored(polynomial)
            scale *= sign(content)
            for factor, power in factors:
                known = self._quick_signs(factor) & allowed
                power = 1 if symmetric else 2 - power % 2
                known = frozenset(s**power for s in known)
                if len(known) == 1 and known != ZERO:
                    scale *= min(known)
                elif not (symmetric and known == NONZERO):
                    possible, rest = _times(possible, known), times(rest, factor**power)
        wanted = _times(signs, {scale})
        possible &= self._signs.get(str(rest), ANY_SIGN)
        if possible <= wanted or not possible & wanted:
            return possible <= wanted
        return atom(rest, wanted)

    def decide(self, formula: SignCondition) -> bool:
        """The truth of a condition, which must be the same throughout the case."""
        if isinstance(formula, bool):
            return formula
        raise Split(next(atoms(formula)))

    def has(self, value: Ratio, signs: Signs) -> bool:
        return self.decide(self.condition(value, signs))

    def is_nonzero(self, value: Ratio) -> bool:
        """Like `has`, but by factors, so that the answer serves wherever a factor recurs."""
        content, factors = factored(value.top)
        each = (self.condition(Ratio(factor), NONZERO) for factor, _ in factors)
        return content != 0 and self.decide(join(True, each))

    def _quick_signs(self, factor: fmpq_mpoly) -> Signs:
        key = str(factor)
        if key not in self._box_signs:
            self._box_signs[key] = signs_on_box(factor, self.box)
        return self._box_signs[key] & self._signs.get(key, ANY_SIGN)

    def _vanishes(self, polynomial: fmpq_mpoly) -> bool:
        for zero in self._zeros:
            if variables(zero) & variables(polynomial):
                degree = min(int(polynomial.total_degree()), 64)
                afford(len(polynomial) * len(zero) ** degree, 1e6)
                afford(int(polynomial.total_degree()), 64)
                polynomial %= zero
        return polynomial.is_zero()


def _times(these: Iterable[int], those: Iterable[int]) -> Signs:
    return frozenset(a * b for a in these for b in those)
