"""Roots, exponentials, logs, sines and cosines, as rational functions of a few more variables.

The log of a product is the sum of the logs of its irreducible factors, once their signs are known.
An exponent or an angle that is a rational combination of earlier ones needs no new variable. So
most identities reduce to 0 = 0. For inequalities, each variable brings a law that is true of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import combinations
from math import lcm
from typing import NamedTuple

from flint import fmpq

from catoptics.prover.budget import afford
from catoptics.prover.expressions import (
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Call,
    Constant,
    Expression,
    Unsupported,
)
from catoptics.prover.hypotheses import Hypotheses
from catoptics.prover.ratios import Ratio, coordinates, factored, times
from catoptics.prover.semialgebraic import SignCondition, both, either, has_sign, join
from catoptics.prover.valuation import enclose


class ExpPoint(NamedTuple):
    """`value = exp(log)`."""

    log: Ratio
    value: Ratio


class Rotation(NamedTuple):
    angle: Ratio
    cos: Ratio
    sin: Ratio


class Root(NamedTuple):
    """`value ** degree = base`, and `value ≥ 0`."""

    base: Ratio
    degree: int
    value: Ratio


class Elementary(Hypotheses):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self.graph: list[ExpPoint] = []
        """Points on the graph of exp."""
        self._exponentials: list[ExpPoint] = []
        self._rotations: list[Rotation] = []
        self._roots: list[Root] = []
        self._pi: Ratio | None = None

    def power(self, base: Ratio, exponent: fmpq) -> Ratio:
        """A rational power of a base that is positive, or may be zero if the power is positive."""
        result = self.number(1)
        for factor, multiplicity in self._magnitudes(base):
            result = self.reduced(result * self._root_power(factor, exponent * multiplicity))
        return result

    def log(self, value: Ratio) -> Ratio:
        """The log of a positive value."""
        result = self.number(0)
        for factor, multiplicity in self._magnitudes(value):
            result += self._log_of_factor(factor) * multiplicity
        self.graph.append(ExpPoint(result, value))
        return result

    def exp(self, log: Ratio) -> Ratio:
        weights = self._weights(log, [known.log for known in self._exponentials])
        if weights is None:
            self.exact = False
            value = self.variable(
                [log], lambda e: _alike(log, e - 1), signs=POSITIVE, meaning=("exp", log)
            )
            self._exponentials.append(ExpPoint(log, value))
        else:
            value = self.number(1)
            for known, weight in zip(self._exponentials, weights, strict=True):
                value = self.reduced(value * self._root_power(known.value, weight))
        self.graph.append(ExpPoint(log, value))
        return value

    def pi(self) -> Ratio:
        if self._pi is None:
            self.exact = False
            self._pi = self.variable(meaning=("pi",))
            self.pin(self._pi, Call("pi", ()))
            self._rotations.insert(0, Rotation(self._pi * fmpq(1, 2), *map(self.number, (0, 1))))
        return self._pi

    def rotation(self, angle: Ratio) -> Rotation:
        weights = self._weights(angle, [known.angle for known in self._rotations])
        if weights is None:
            self._rotations.append(self._new_rotation(angle))
            return self._rotations[-1]
        total = Rotation(self.number(0), self.number(1), self.number(0))
        for index, weight in enumerate(weights):
            if weight.q > 1:
                self._rotations[index] = self._divided(self._rotations[index], int(weight.q))
            total = self._turned(total, self._rotations[index], int(weight.p))
        return total

    def pin(self, value: Ratio, constant: Expression) -> None:
        """Bound `value` closely by rationals, if the expression that it stands for is constant."""
        if bounds := enclose(constant):
            self.assume(has_sign(value - bounds[0], POSITIVE))
            self.assume(has_sign(value - bounds[1], NEGATIVE))

    def laws_of_exp(self, reach: frozenset[int]) -> Iterator[SignCondition]:
        """Laws of the points on the graph of exp that lie in these variables, cheapest first.

        The quotient of two points is a point too, so to compare each with (0, 1) is to say that
        exp rises, and then that it is convex.
        """

        def within_reach(points: Iterable[ExpPoint]) -> list[ExpPoint]:
            near = (p for p in points if p.log.variables | p.value.variables <= reach)
            return list({(str(p.log.top), str(p.log.bottom)): p for p in near}.values())

        related = [p for p in self.graph if (p.log.variables | p.value.variables) & reach]
        points = within_reach(related)
        yield join(True, (_alike(p.log, p.value - 1) for p in points))
        pairs = combinations(related, 2)
        quotients = within_reach(ExpPoint(p.log - q.log, p.value * q.value**-1) for p, q in pairs)
        yield join(True, (_alike(p.log, p.value - 1) for p in quotients))
        yield join(True, map(_convex, points))
        yield join(True, map(_convex, quotients))

    def tangents(self, reach: frozenset[int], point: Sequence[fmpq]) -> SignCondition:
        """Bounds on exp from both sides, tight near `point`, if the point is off its graph."""
        bounds: list[SignCondition] = []
        for log, value in [*self._exponentials, *self.graph]:
            if not log.variables | value.variables <= reach:
                continue
            x, y = log.at(point), value.at(point)
            if x is None or y is None:
                continue
            # Take tangents at x and at log(y): far from the graph, either may be the tighter.
            height = enclose(Call("log", (Constant(y),)))
            for near in [x, *(height or ())[:1]]:
                near = fmpq((near * 4096).floor(), 4096)
                if ends := enclose(Call("exp", (Constant(near),))):
                    low, high, step = max(ends[0], fmpq(0)), ends[1], log - near
                    if y <= low * (1 + x - near) or y * (1 - x + near) >= high:
                        bounds.append(has_sign(value - (step + 1) * low, POSITIVE))
                        bounds.append(has_sign(value * (step - 1) + high, POSITIVE))
        return both(*bounds)

    def _magnitudes(self, value: Ratio) -> Iterator[tuple[Ratio, int]]:
        """Irreducible factors, none negative, with the powers that make `|value|` of them."""
        for polynomial, side in (value.top, 1), (value.bottom, -1):
            content, factors = factored(polynomial)
            for whole, place in (content.p, side), (content.q, -side):
                afford(whole.bit_length(), 1024)
                for prime, power in abs(whole).factor(trial_limit=1000):
                    yield self.number(fmpq(prime)), place * int(power)
            for factor, power in factors:
                upright = self.has(Ratio(factor), NONNEGATIVE)
                yield Ratio(factor if upright else -factor), side * power

    def _root_power(self, base: Ratio, exponent: fmpq) -> Ratio:
        if exponent.q == 1:
            return base ** int(exponent.p)
        last = next((root for root in reversed(self._roots) if root.base.top == base.top), None)
        degree = lcm(int(exponent.q), last.degree if last else 1)
        if last is None or last.degree != degree:
            coarser = [(last.value, degree // last.degree)] if last else []

            def law(root: Ratio) -> SignCondition:
                refines = (has_sign(root**n - old, ZERO) for old, n in coarser)
                return both(has_sign(root**degree - base, ZERO), *refines)

            signs = POSITIVE if self.condition(base, POSITIVE) is True else NONNEGATIVE
            inputs, share = [base, *(old for old, _ in coarser)], self.number(fmpq(1, degree))
            value = self.variable(inputs, law, signs=signs, meaning=("pow", base, share))
            self.rewrite(value**degree, base)
            for old, n in coarser:
                self.rewrite(old, value**n)
            self._roots.append(last := Root(base, degree, value))
        whole, part = divmod(int((exponent * degree).p), degree)
        return base**whole * last.value**part

    def _log_of_factor(self, factor: Ratio) -> Ratio:
        for root in self._roots:
            if root.value.top == factor.top:
                return self._log_of_factor(root.base) * fmpq(1, root.degree)
        for known in self._exponentials:
            if known.value.top == factor.top:
                return known.log
        self.exact = False
        log = self.variable([factor], lambda log: _alike(log, factor - 1), meaning=("log", factor))
        if factor.constant is not None:
            self.pin(log, Call("log", (Constant(factor.constant),)))
        self._exponentials.append(ExpPoint(log, factor))
        return log

    def _weights(self, target: Ratio, basis: Sequence[Ratio]) -> list[fmpq] | None:
        values = [self.reduced(value) for value in (target, *basis)]
        common = reduce(lambda a, b: times(a, Ratio(b, a).top), (v.bottom for v in values))
        tops = [self.reduced(Ratio(times(v.top, common / v.bottom))).top for v in values]
        return coordinates(tops[0], tops[1:])

    def _new_rotation(self, angle: Ratio) -> Rotation:
        self.exact = False
        earlier = list(self._rotations)
        half_turns = [self._pi] if self._pi else []
        cos = self.variable(meaning=("cos", angle))

        def law(sin: Ratio) -> SignCondition:
            return both(
                has_sign(sin * sin + cos * cos - 1, ZERO),
                has_sign(cos * 2 + angle * angle - 2, NONNEGATIVE),
                either(has_sign(angle, ZERO), has_sign(angle * angle - sin * sin, POSITIVE)),
                *(
                    either(has_sign(angle * angle - pi * pi, NONNEGATIVE), _alike(angle, sin))
                    for pi in half_turns
                ),
                *(congruence([angle], [r.angle], [cos - r.cos, sin - r.sin]) for r in earlier),
            )

        inputs = [angle, cos, *(part for r in earlier for part in r)]
        sin = self.variable(inputs, law, meaning=("sin", angle))
        # The pair's law is kept with the sine, so a query about the cosine must reach the sine.
        self.variables[-2].inputs = sin.variables
        self.rewrite(sin * sin, -cos * cos + 1)
        return Rotation(angle, cos, sin)

    def _divided(self, coarse: Rotation, parts: int) -> Rotation:
        fine = self._new_rotation(coarse.angle * fmpq(1, parts))
        whole = self._turned(fine, fine, parts - 1)
        for old, new in (coarse.cos, whole.cos), (coarse.sin, whole.sin):
            self.assume(has_sign(old - new, ZERO))
            if old.constant is None:
                self.rewrite(old, new)
        return fine

    def _turned(self, start: Rotation, step: Rotation, count: int) -> Rotation:
        if abs(count) > 1000:
            raise Unsupported("the angles are too far apart in size")
        cos, sin, rise = start.cos, start.sin, step.sin if count > 0 else -step.sin
        for _ in range(abs(count)):
            cos, sin = map(self.reduced, (cos * step.cos - sin * rise, sin * step.cos + cos * rise))
        return Rotation(start.angle + step.angle * count, cos, sin)


def congruence(
    these: Sequence[Ratio], those: Sequence[Ratio], gaps: Sequence[Ratio]
) -> SignCondition:
    """Where two lists of arguments agree, the `gaps` between a function's values are zero."""
    differ = (has_sign(a - b, NONZERO) for a, b in zip(these, those, strict=True))
    return either(*differ, join(True, (has_sign(gap, ZERO) for gap in gaps)))


def _alike(a: Ratio, b: Ratio) -> SignCondition:
    return join(False, (both(has_sign(a, s), has_sign(b, s)) for s in (NEGATIVE, ZERO, POSITIVE)))


def _convex(point: ExpPoint) -> SignCondition:
    """The point lies above the tangent at (0, 1), and (0, 1) above the tangent at the point."""
    log, value = point
    above = has_sign(value - log - 1, POSITIVE), has_sign(value * (log - 1) + 1, POSITIVE)
    return either(has_sign(log, ZERO), both(*above))
