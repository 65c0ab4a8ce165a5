"""The limit of a term at an end of an interval, by continuity and by l'Hôpital's rule."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf, prod
from typing import TypeAlias

from flint import fmpq

from catoptics.prover import expressions as e
from catoptics.prover.regions import Region
from catoptics.prover.terms import (
    call,
    derivative,
    minus,
    number,
    over,
    power,
    product,
    total,
    unknowns_in,
)

Extended: TypeAlias = e.Expression | float
"""A real number, or one of the two infinities."""

_REWRITES = 4


class Limiting:
    """`x` tends to `end` through `region`. Each term must have a value throughout the region."""

    def __init__(self, region: Region, x: e.Uninterpreted, end: Extended) -> None:
        self.region, self.x, self.end = region, x, end

    def limit(self, term: e.Expression, rewrites: int = _REWRITES) -> Extended:
        """The limit at every point of the other symbols, or `Unsupported`."""
        if self.x not in unknowns_in(term):
            return term
        if term is self.x:
            return self.end
        if not isinstance(term, e.Call):
            raise e.Unsupported
        limits = [self.limit(arg, rewrites) for arg in term.args]
        match term.operation, term.args:
            case "add", terms:
                return self._sum(terms, limits, rewrites)
            case "mul", factors:
                return self._product(factors, limits, rewrites)
            case "pow", (_, e.Constant(fmpq() as exponent)):
                return self._power(term, limits[0], exponent)
        return self._function(term.operation, limits[0])

    def _function(self, operation: e.Builtin, u: Extended) -> Extended:
        if not isinstance(u, float):
            if operation == "log":
                return call("log", u) if self.region.sign(u) else -inf
            if operation in ("exp", "sin", "cos", "atan", "erf"):
                return call(operation, u)
        elif operation == "exp" or (operation == "log" and u > 0):
            return inf if u > 0 else number(0)
        elif operation == "atan":
            return product(number(self._sign(u), 2), call("pi"))
        elif operation == "erf":
            return number(self._sign(u))
        raise e.Unsupported

    def _power(self, term: e.Expression, base: Extended, exponent: fmpq) -> Extended:
        if exponent == 0:
            return number(1)
        if isinstance(base, float):
            return number(0) if exponent < 0 else inf * self._sign(base) ** int(exponent.p)
        if exponent > 0 or self.region.sign(base):
            return power(base, exponent)
        return inf * self.region.sign(term)

    def _sum(self, terms: Sequence[e.Expression], limits: list[Extended], left: int) -> Extended:
        infinities = {u for u in limits if isinstance(u, float)}
        if len(infinities) < 2:
            return infinities.pop() if infinities else total(*_finite(limits))
        unbounded = [term for term, u in zip(terms, limits, strict=True) if isinstance(u, float)]
        return self._sum((), [*_finite(limits), self._difference(unbounded, left)], left)

    def _difference(self, terms: Sequence[e.Expression], left: int) -> Extended:
        """∞ - ∞, as the log of a quotient, or with a large factor taken out."""
        if not left:
            raise e.Unsupported
        simplified = self.region.simplified
        if all(map(_is_multiple_of_log, terms)):
            quotient = simplified(call("exp", total(*terms)))
            return self._function("log", self.limit(quotient, left - 1))
        pole = self.x if isinstance(self.end, float) else power(minus(self.x, self.end), -1)
        for large in pole, terms[0], terms[-1]:
            with suppress(e.Unsupported):
                rest = total(*(simplified(over(term, large)) for term in terms))
                return self.limit(product(large, rest), left - 1)
        raise e.Unsupported

    def _product(
        self, factors: Sequence[e.Expression], limits: list[Extended], left: int
    ) -> Extended:
        if not any(isinstance(u, float) for u in limits):
            return product(*_finite(limits))
        signs = list(map(self._sign, limits))
        if all(signs):
            return inf * prod(signs)
        small = product(*(f for f, sign in zip(factors, signs, strict=True) if not sign))
        large = product(*(f for f, u in zip(factors, limits, strict=True) if isinstance(u, float)))
        rest = [u for u, sign in zip(limits, signs, strict=True) if sign]
        for top, bottom in [(large, small), (small, large)] if left else []:
            with suppress(e.Unsupported):
                # `simplified` shows that the quotient has a value, so its divisor is never zero.
                slopes = derivative(top, self.x), derivative(power(bottom, -1), self.x)
                found = self.limit(self.region.simplified(over(*slopes)), left - 1)
                return self._product((), [found, *_finite(rest)], 0)
        raise e.Unsupported

    def _sign(self, u: Extended) -> int:
        return (1 if u > 0 else -1) if isinstance(u, float) else self.region.sign(u)


def _finite(limits: Sequence[Extended]) -> Iterator[e.Expression]:
    return (u for u in limits if not isinstance(u, float))


def _is_multiple_of_log(term: e.Expression) -> bool:
    """Whether it is a number times one log or one symbol, so that its exponential is simple."""
    match term:
        case e.Call("mul", (e.Constant(), rest)):
            return _is_multiple_of_log(rest)
    return not isinstance(term, e.Call) or term.operation == "log"
