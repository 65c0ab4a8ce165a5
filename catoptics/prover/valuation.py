"""A claim at one point, as it was written: in rationals where possible, and else in intervals.

This shares no algebra with the search, so it is an independent check on every witness.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import reduce
from operator import add, mul
from threading import RLock
from typing import TypeAlias

import flint
from flint import acb, arb, fmpq

from catoptics.prover import expressions as e
from catoptics.prover.algebraic import Algebraic, sign
from catoptics.prover.budget import seconds_left

Enclosure: TypeAlias = fmpq | acb

_BITS = 320
_LONGEST_RATIONAL = 50_000  # bits
_AT_ZERO = {"exp": 1, "cos": 1, "sin": 0, "atan": 0, "erf": 0}
_precision_lock = RLock()  # flint has one precision for all threads


class Truth(IntEnum):
    """Ordered so that "and" is the minimum and "or" the maximum."""

    FALSE = 0
    UNDEFINED = 1
    UNKNOWN = 2
    TRUE = 3


class Valuation:
    def __init__(self, point: e.Point) -> None:
        self.point = dict(point)
        """A function's values are amended here, so that it has only one at each argument."""
        self.undefined = ""
        self._values: dict[e.Expression, Enclosure] = {}
        self._not_real: set[e.Expression] = set()
        self._tables: dict[int, list[tuple[list[Enclosure], e.Uninterpreted]]] = {}

    def truth(self, claim: e.Claim) -> Truth:
        seconds_left()
        if isinstance(claim, e.Junction):
            truths = map(self.truth, claim.parts)
            if claim.every:
                return min(truths, default=Truth.TRUE)
            return max(truths, default=Truth.FALSE)
        try:
            with precision():
                value = self.value(claim.term)
        except e.Undefined as cause:
            self.undefined = str(cause)
            return Truth.UNDEFINED
        except e.Unsupported:
            return Truth.UNKNOWN
        signs = _signs(value)
        if claim.term in self._not_real:
            # A witness must also fail when SymPy reads it, with complex roots and logs.
            self.undefined = e.NOT_REAL
            complex_ = isinstance(value, acb) and not value.imag.contains(0)
            fails = claim.signs != e.NONZERO if complex_ else not signs & claim.signs
            return Truth.UNDEFINED if fails else Truth.UNKNOWN
        if signs <= claim.signs:
            return Truth.TRUE
        return Truth.UNKNOWN if signs & claim.signs else Truth.FALSE

    def is_consistent(self) -> bool:
        """Whether each function has been given one value at each of its arguments."""
        with precision():
            for unknown in self.point:
                try:
                    self.value(unknown)
                except e.Undefined:
                    continue
                except e.Unsupported:
                    return False
        return True

    def value(self, term: e.Expression) -> Enclosure:
        if term not in self._values:
            seconds_left()
            value = self._evaluate(term)
            if isinstance(value, fmpq) and value.height_bits() > _LONGEST_RATIONAL:
                value = acb(value)
            if isinstance(value, acb) and not value.is_finite():
                raise e.Unsupported
            self._values[term] = value
        return self._values[term]

    def _evaluate(self, term: e.Expression) -> Enclosure:
        match term:
            case e.Constant(number) if number is not None:
                return _value_of(number)
            case e.Uninterpreted():
                return self._look_up(term)
            case e.Call(operation, args):
                values = [self.value(arg) for arg in args]
                if _leaves_the_reals(operation, values) or self._not_real.intersection(args):
                    self._not_real.add(term)
                return _call(operation, values)
            case e.Conditional(when, unless, then, otherwise):
                for condition, branch in (when, then), (unless, otherwise):
                    truth = self.truth(condition)
                    if truth is Truth.UNKNOWN:
                        raise e.Unsupported
                    if truth is Truth.TRUE:
                        value = self.value(branch)
                        if branch in self._not_real:
                            self._not_real.add(term)
                        return value
            case e.Foreign():
                raise e.Unsupported
        raise e.Undefined(e.NO_VALUE)

    def _look_up(self, unknown: e.Uninterpreted) -> Enclosure:
        args = [self.value(arg) for arg in unknown.args]
        if unknown not in self.point or self._not_real.intersection(unknown.args):
            raise e.Unsupported
        table = self._tables.setdefault(unknown.function, [])
        for those, other in table:
            gaps = [a - b for a, b in zip(args, those, strict=True)]
            if self.point[other] != self.point[unknown] and all(0 in _signs(gap) for gap in gaps):
                if any(isinstance(gap, acb) for gap in gaps):
                    raise e.Unsupported
                self.point[unknown] = self.point[other]
        if not unknown.admits(self.point[unknown]):
            raise e.Unsupported
        table.append((args, unknown))
        return _value_of(self.point[unknown])


def enclose(term: e.Expression) -> tuple[fmpq, fmpq] | None:
    """Rationals just below and above a term without unknowns, if it is one, and of modest size."""
    try:
        with precision():
            value = acb(Valuation({}).value(term))
            if not (value.imag.is_zero() and abs(value) < 2**256):
                return None
            scaled = value.real * 2**48
            low, high = scaled.lower().floor().fmpz() - 1, scaled.upper().ceil().fmpz() + 1
    except (e.Undefined, e.Unsupported):
        return None
    return fmpq(low, 2**48), fmpq(high, 2**48)


@contextmanager
def precision() -> Iterator[None]:
    with _precision_lock, flint.ctx.workprec(_BITS):
        yield


def _value_of(number: fmpq | Algebraic) -> Enclosure:
    if isinstance(number, fmpq):
        return number
    low, high = number.enclosure(fmpq(1, 2**160))
    return acb(arb(low).union(arb(high)))


def _signs(value: Enclosure) -> e.Signs:
    """The signs that the real part may have."""
    if isinstance(value, fmpq):
        return frozenset({sign(value)})
    x = value.real
    return frozenset(s for s, out in ((-1, x >= 0), (0, not x.contains(0)), (1, x <= 0)) if not out)


def _leaves_the_reals(operation: e.Builtin, args: list[Enclosure]) -> bool:
    if operation == "log" or (operation == "pow" and not _is_integer(args[1])):
        signs = _signs(args[0])
        if -1 in signs and (len(signs) > 1 or any(isinstance(x, acb) for x in args[1:])):
            raise e.Unsupported
        return -1 in signs
    return False


def _is_integer(value: Enclosure) -> bool:
    return isinstance(value, fmpq) and value.q == 1


def _call(operation: e.Builtin, args: list[Enclosure]) -> Enclosure:
    if operation in ("add", "mul"):
        exact = [arg for arg in args if isinstance(arg, fmpq)]
        if operation == "mul" and 0 in exact:
            return fmpq(0)
        total: Enclosure = reduce(add if operation == "add" else mul, args)
        return total
    if operation == "pi":
        return acb.pi()
    if operation == "pow":
        return _power(*args)
    x = args[0]
    if operation == "abs":
        return abs(x) if isinstance(x, fmpq) else acb(abs(x))
    if operation == "max" and any(not acb(arg).imag.contains(0) for arg in args):
        raise e.Undefined(e.NOT_REAL)
    if operation in ("max", "floor") and any(not acb(arg).imag.is_zero() for arg in args):
        raise e.Unsupported
    if operation == "max":
        return reduce(_larger, args)
    if operation == "floor":
        if isinstance(x, fmpq):
            return fmpq(x.floor())
        if not abs(x) < 2**_BITS or (whole := x.real.floor().unique_fmpz()) is None:
            raise e.Unsupported
        return fmpq(whole)
    if isinstance(x, fmpq):
        if operation == "log" and x == 0:
            raise e.Undefined(e.NOT_REAL)
        if x == (1 if operation == "log" else 0):
            return fmpq(_AT_ZERO.get(operation, 0))
    result: acb = getattr(acb(x), operation)()
    return result


def _larger(a: Enclosure, b: Enclosure) -> Enclosure:
    signs = _signs(a - b)
    if signs >= e.NONZERO:
        return acb(acb(a).real.max(acb(b).real))
    return b if -1 in signs else a


def _power(base: Enclosure, exponent: Enclosure) -> Enclosure:
    if isinstance(base, fmpq) and base == 1:
        return base
    if isinstance(base, fmpq) and base == 0:
        signs = _signs(exponent)
        if len(signs) > 1 or not acb(exponent).imag.is_zero():
            raise e.Unsupported
        if signs == e.NEGATIVE:
            raise e.Undefined(e.POLE)
        return fmpq(int(signs == e.ZERO))
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.height_bits() < 16:
        root, n = base, int(exponent.q)
        if n > 1:
            root = fmpq(abs(base.p).root(n), base.q.root(n))
        if root**n == base and root.height_bits() * abs(exponent.p) <= _LONGEST_RATIONAL:
            return root ** int(exponent.p)
    return acb(base) ** acb(exponent)
