"""K under a piecewise linear risk, with symbols left free.

Which outcomes nature favours depends on the symbols. So K is run at one rational point, on numbers
that also carry their formulas and note each comparison. The formulas then hold wherever those
comparisons come out alike. The prover finds a point that no branch covers yet, until there is none.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias, TypeVar

import numpy as np
import sympy
from flint import fmpq
from sympy import Expr
from sympy.logic.boolalg import Boolean

from catoptics.categories.mark import Mark
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, UndecidedError
from catoptics.core.objects import Pair
from catoptics.core.scalars import Numbers, Real, is_symbolic, numbers
from catoptics.numerics.layers import Layer
from catoptics.numerics.risks import nominal
from catoptics.optics.backup import Backup, backup
from catoptics.optics.boundaries import risky_kernels
from catoptics.optics.stages import stages
from catoptics.prover.expressions import ANY_SIGN, NONNEGATIVE, NONZERO, POSITIVE, ZERO, Signs
from catoptics.prover.fixpoints import RationalLayer
from catoptics.prover.function_fields import Field
from catoptics.prover.parsing import OPERATORS
from catoptics.prover.proving import always, prove
from catoptics.prover.ratios import Ratio
from catoptics.prover.semialgebraic import Atom, atom

O = TypeVar("O")
X = TypeVar("X")

Loop: TypeAlias = Arrow[O, Pair[X, Real], Pair[X, Real]]
Number: TypeAlias = "Traced | Fraction | int"


class Traced:
    """A rational function, which is compared as its value at one point."""

    def __init__(self, trace: Branch, ratio: Ratio) -> None:
        self.trace, self.ratio = trace, ratio

    def __add__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self.trace.number(self.ratio + self.trace.read(other))

    def __mul__(self, other: Number) -> Number:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self.trace.number(self.ratio * self.trace.read(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Number:
        return self * -1

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __truediv__(self, other: Number) -> Number:
        return self * self.trace.number(self.trace.read(other) ** -1)

    def __rtruediv__(self, other: Number) -> Number:
        return self.trace.number(self.ratio**-1) * other

    def __abs__(self) -> Number:
        return -self if self < 0 else self

    def __lt__(self, other: Number) -> bool:
        return self.trace.is_positive(other - self)

    def __gt__(self, other: Number) -> bool:
        return self.trace.is_positive(self - other)

    def __le__(self, other: Number) -> bool:
        return not self > other

    def __ge__(self, other: Number) -> bool:
        return not self < other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traced | Fraction | int) and self.trace.is_zero(self - other)


class Branch(Field):
    """The rational functions of some symbols, a point, and the comparisons made there so far."""

    def __init__(self, expressions: Iterable[object]) -> None:
        super().__init__(expressions)
        if odd := [part for part in self.atoms if not part.is_Symbol]:
            raise UndecidedError(
                f"under a risk, numbers must be rational functions, unlike {odd[0]}"
            )
        self.point: list[fmpq] = []
        self.noted: dict[Atom, None] = {}

    def branch(self, point: Mapping[object, object], run: Callable[[], Numbers]) -> list[Ratio]:
        """What `run` gives at this point, and wherever the conditions that it has `noted` hold."""
        values = [sympy.sympify(point[symbol]) for symbol in self.atoms]
        if not all(x.is_Rational for x in values):
            raise UndecidedError(f"the model cannot be solved in fractions at {dict(point)}")
        self.point, self.noted = [fmpq(x.p, x.q) for x in values] or [fmpq()], {}
        return list(map(self.read, run()))

    def read(self, number: Number | Expr) -> Ratio:
        return number.ratio if isinstance(number, Traced) else super().read(number)

    def number(self, ratio: Ratio) -> Number:
        return Traced(self, ratio) if ratio.constant is None else self.expression(ratio)

    def traced(self, values: Numbers) -> Numbers:
        each = (self.number(self.read(x)) for x in values.ravel().tolist())
        return np.fromiter(each, object).reshape(values.shape)

    def sampled(self, values: Numbers) -> Numbers:
        each = (self.read(x).at(self.point) or fmpq() for x in values.ravel().tolist())
        return numbers(Fraction(int(x.p), int(x.q)) for x in each).reshape(values.shape)

    def note(self, ratio: Ratio, signs: Signs) -> None:
        """That it has no pole, and one of these signs, as at the point."""
        side = 1 if ratio.bottom(*self.point) > 0 else -1
        for found in atom(ratio.bottom * side, POSITIVE), atom(ratio.top * side, signs):
            if isinstance(found, Atom):
                self.noted[found] = None

    def is_positive(self, number: Number) -> bool:
        """At a tie either answer gives the same worth, so both branches may include it."""
        answer = bool(self.sampled(np.array([number])).item() > 0)
        self.note(self.read(number) * (1 if answer else -1), NONNEGATIVE)
        return answer

    def is_zero(self, number: Number) -> bool:
        answer = not self.sampled(np.array([number])).item()
        self.note(self.read(number), ZERO if answer else NONZERO)
        return answer

    def relation(self, condition: Atom) -> Boolean:
        side = 1 if condition.polynomial.coefficient(0) > 0 else -1
        signs = frozenset(side * sign for sign in condition.signs)
        polynomial = self.polynomial(condition.polynomial * side).primitive()[1]
        constant, rest = polynomial.as_coeff_Add()
        scale, rest = rest.as_coeff_Mul()
        return sympy.Rel(rest, -constant / scale, OPERATORS[signs])

    def operator(
        self, whole: Backup, convert: Callable[[Numbers], Numbers] | None = None
    ) -> Backup:
        """The same layers, on traced numbers or on others."""
        change = convert or self.traced

        def converted(layer: Layer) -> Layer:
            reward, leak = (x if x is None else change(x) for x in (layer.reward, layer.leak))
            discount = change(np.array([layer.discount], object)).item()
            return Layer(layer.matrix.map(change), reward, discount, leak)

        return replace(whole, layers=list(map(converted, whole.layers)))

    def require_discount(self, whole: Backup) -> None:
        """Then the Bellman equation has one solution, which is the value."""
        most = self.operator(whole).discounts[1]
        if not self.sampled(np.array([most])).item() < 1:
            raise UndecidedError(
                "with symbols or in a proof, a risk or a game needs a discount below 1"
            )
        self.note(self.read(1 - most), POSITIVE)

    def fixpoint(self, loop: Backup) -> Numbers:
        """The values of a loop: those under nature's choice at the point, where it stays best."""
        self.require_discount(loop)
        here = self.operator(loop, self.sampled).fixpoint(loop.zeros())
        traced, noted = self.operator(loop), dict(self.noted)
        ratios = RationalLayer.of(traced.linearised(here).written, self).fixpoint()
        self.noted = noted  # Those comparisons were of the values at this point alone.
        values = np.fromiter(map(self.number, ratios), object)
        for value, improved in zip(values, traced(values), strict=True):
            self.note(self.read(value - improved), ZERO)
        for ratio in ratios:
            self.note(ratio, ANY_SIGN)
        return values


def trace_of(whole: Backup, also: Iterable[object] = ()) -> Branch:
    if whole.is_float:
        raise ModelError("this needs an exact model, and its numbers are floats")
    parts = (x for f in whole.layers for x in (f.matrix.entries, f.reward, f.discount))
    return Branch({*also, *(x for part in parts for x in np.ravel(np.asarray(part, object)))})


def formulas(loop: Loop[O, X]) -> Numbers:
    """Each state's value, by cases that cover the points where the model is valid."""
    for risky in risky_kernels(loop):
        if not risky.risk.is_exact:
            raise ModelError(f"{risky.risk} is solved in floats, so fix the symbols with subs")
    trace, facts = trace_of(backup(loop), loop.symbols), list(_validity(loop))
    cases: list[tuple[Boolean, Sequence[Ratio]]] = []
    mentions = [sympy.Lt(symbol, sympy.oo, evaluate=False) for symbol in trace.atoms]
    while not (gap := prove([sympy.Or(*(case[0] for case in cases)), *mentions], facts)):
        values = trace.branch(gap.witness, lambda: trace.fixpoint(backup(loop)))
        kept = sorted(set(map(trace.relation, trace.noted)), key=sympy.default_sort_key)
        for relation in reversed(kept.copy()):
            if always(relation, [*facts, *(other for other in kept if other != relation)]):
                kept.remove(relation)
        cases.append((sympy.And(*kept), values))
    for case in cases.copy():
        if always(sympy.Or(*(other[0] for other in cases if other is not case)), facts):
            cases = [other for other in cases if other is not case]

    def by_cases(state: int) -> object:
        where: dict[Expr, Boolean] = {}
        for condition, values in cases:
            formula = trace.expression(values[state])
            where[formula] = where.get(formula, sympy.false) | condition
        return sympy.Piecewise(*where.items()) if len(where) > 1 else next(iter(where))

    return np.fromiter(map(by_cases, range(len(loop.dom.forward))), object)


def _validity(loop: Loop[O, X]) -> Iterator[Boolean]:
    """Chances are not negative, symbolic discounts are below 1, and no number is at a pole."""
    for risky in risky_kernels(loop):
        yield from filter(is_symbolic, (fact for fact, _ in risky.risk.conditions(str)))
    for kernel, payoff in stages(loop):
        for factor in nominal(Mark.factors(kernel)):
            yield from (chance >= 0 for chance in set(filter(is_symbolic, factor.entries)))
        yield from ((x >= 0) & (x < 1) for x in set(filter(is_symbolic, payoff.discounts)))
        yield from (
            sympy.Lt(x, sympy.oo, evaluate=False) for x in set(filter(is_symbolic, payoff.rewards))
        )
