"""A claim on a box, by interval arithmetic on ever smaller boxes, unbounded ones included.

The ends of an interval are floats, rounded outward, and Arb bounds the elementary functions. An
interval holds the values of a term at those points of a box where it has one.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from math import inf, nextafter
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from catoptics.prover import expressions as e
from catoptics.prover.algebraic import Algebraic
from catoptics.prover.boxes import Range
from catoptics.prover.budget import seconds_left
from catoptics.prover.terms import unknowns_in
from catoptics.prover.valuation import precision

_MOST_SYMBOLS = 3
_FINEST = 40
"""How often one side of a box may be halved."""


class Enclosure(NamedTuple):
    low: float
    high: float


Box: TypeAlias = Mapping[e.Uninterpreted, Enclosure]

_LINE = Enclosure(-inf, inf)


def subdivide(
    claim: e.Claim,
    facts: Sequence[e.Claim],
    ranges: Mapping[e.Uninterpreted, Range],
    boxes: int,
) -> bool | e.Point:
    """True if `claim` holds where the facts do and its terms have values, or a suspect point.

    It is false if neither is found within this many `boxes`.
    """
    symbols = [u for u in ranges if u in unknowns_in(claim) and not u.args]
    if len(symbols) > _MOST_SYMBOLS:
        return False
    whole = {u: _hull(within) for u, within in ranges.items() if not u.args}
    queue = deque([(0, whole)])
    while queue:
        seconds_left()
        cuts, box = queue.popleft()
        over = Enclosures(box)
        if over.is_true(claim) or any(map(over.is_false, facts)):
            continue
        middle = {u: _middle(side) for u, side in box.items()}
        there = Enclosures({u: Enclosure(x, x) for u, x in middle.items()})
        if there.is_false(claim) and all(map(there.is_true, facts)):
            return {u: fmpq(*x.as_integer_ratio()) for u, x in middle.items()}
        boxes -= 2
        if boxes < 0 or cuts >= _FINEST * len(symbols):
            return False
        u = symbols[cuts % len(symbols)]
        for half in Enclosure(box[u].low, middle[u]), Enclosure(middle[u], box[u].high):
            queue.append((cuts + 1, {**box, u: half}))
    return True


class Enclosures:
    def __init__(self, box: Box) -> None:
        self._values = dict[e.Expression, Enclosure](box.items())

    def is_true(self, claim: e.Claim) -> bool:
        if isinstance(claim, e.Junction):
            return (all if claim.every else any)(map(self.is_true, claim.parts))
        return self._signs(claim.term) <= claim.signs

    def is_false(self, claim: e.Claim) -> bool:
        if isinstance(claim, e.Junction):
            return (any if claim.every else all)(map(self.is_false, claim.parts))
        return not self._signs(claim.term) & claim.signs

    def _signs(self, term: e.Expression) -> set[int]:
        low, high = self.value(term)
        return {s for s, has in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if has}

    def value(self, term: e.Expression) -> Enclosure:
        if term not in self._values:
            self._values[term] = self._enclose(term)
        return self._values[term]

    def _enclose(self, term: e.Expression) -> Enclosure:
        match term:
            case e.Constant(number) if number is not None:
                return _constant(number)
            case e.Call("pow", (base, e.Constant(fmpq() as n))) if n.q == 1:
                return _whole_power(self.value(base), int(n.p))
            case e.Call(operation, args):
                return _call(operation, [self.value(arg) for arg in args])
            case e.Conditional(when, unless, then, otherwise):
                pairs = (unless, then), (when, otherwise)
                taken = [self.value(branch) for other, branch in pairs if not self.is_true(other)]
                if taken:
                    return Enclosure(min(x.low for x in taken), max(x.high for x in taken))
        return _LINE


def _call(operation: e.Builtin, args: list[Enclosure]) -> Enclosure:
    match operation, args:
        case "add", _:
            return reduce(_sum, args)
        case "mul", _:
            return reduce(_product, args)
        case "max", _:
            return Enclosure(max(x.low for x in args), max(x.high for x in args))
        case "pi", _:
            return Enclosure(math.pi, nextafter(math.pi, inf))
        case "abs", [x]:
            return Enclosure(max(x.low, -x.high, 0), max(-x.low, x.high))
        case "floor", [x]:
            return _sum(x, Enclosure(-1, 0))
        case "pow", [base, exponent] if base.low >= 0:
            return _call("exp", [_product(exponent, _call("log", [base]))])
        case "exp", [x]:
            return _rising(arb.exp, x, Enclosure(0, inf))
        case "log", [x] if x.high > 0:
            return _rising(arb.log, Enclosure(x.low if x.low > 0 else -inf, x.high), _LINE)
        case "atan", [x]:
            return _rising(arb.atan, x, Enclosure(-1.5707963267949, 1.5707963267949))
        case "erf", [x]:
            return _rising(arb.erf, x, Enclosure(-1, 1))
        case "sin" | "cos", [x]:
            with precision():
                ball = arb(x.low).union(arb(x.high))
                low, high = _outward(ball.sin() if operation == "sin" else ball.cos())
            return Enclosure(max(low, -1), min(high, 1))
    return _LINE


def _sum(x: Enclosure, y: Enclosure) -> Enclosure:
    def rounded(a: float, b: float, toward: float) -> float:
        return nextafter(a + b, toward) if a and b and a + b else a + b

    return Enclosure(rounded(x.low, y.low, -inf), rounded(x.high, y.high, inf))


def _product(x: Enclosure, y: Enclosure) -> Enclosure:
    def corners(toward: float) -> list[float]:
        return [nextafter(a * b, toward) if a and b else 0.0 for a in x for b in y]

    return Enclosure(min(corners(-inf)), max(corners(inf)))


def _whole_power(x: Enclosure, n: int) -> Enclosure:
    if n < 0:
        low, high = _whole_power(x, -n)
        if low < 0 < high or low == high == 0:
            return _LINE
        return Enclosure(
            (nextafter(1 / high, -inf) if high < inf else 0.0) if high else -inf,
            (nextafter(1 / low, inf) if low > -inf else 0.0) if low else inf,
        )
    if n < 2:
        return x if n else Enclosure(1, 1)
    root = _call("abs", [_whole_power(x, n // 2)])
    low, high = _product(root, root)
    square = Enclosure(max(low, 0), high)
    return _product(square, x) if n % 2 else square


def _rising(function: Callable[[arb], arb], x: Enclosure, image: Enclosure) -> Enclosure:
    with precision():
        low = _outward(function(arb(x.low))).low if x.low > -inf else -inf
        high = _outward(function(arb(x.high))).high if x.high < inf else inf
    return Enclosure(max(low, image.low), min(high, image.high))


def _outward(ball: arb) -> Enclosure:
    if not ball.is_finite():
        return _LINE
    low, high = float(ball.lower()), float(ball.upper())
    return Enclosure(
        low if low < inf and arb(low) <= ball else nextafter(low, -inf),
        high if high > -inf and arb(high) >= ball else nextafter(high, inf),
    )


@lru_cache(maxsize=1024)
def _constant(number: fmpq | Algebraic) -> Enclosure:
    low, high = Algebraic.of(number).enclosure(fmpq(1, 2**60))
    return Enclosure(_rounded(low).low, _rounded(high).high)


def _rounded(number: fmpq) -> Enclosure:
    with precision():
        return _outward(arb(number))


def _hull(within: Range) -> Enclosure:
    low, high = within
    return Enclosure(
        _rounded(low.value).low if low else -inf, _rounded(high.value).high if high else inf
    )


def _middle(side: Enclosure) -> float:
    """A point of the interval. Toward infinity, such points double."""
    low, high = side
    if low == -inf:
        guess = 0.0 if high == inf else high - max(1, abs(high))
    else:
        guess = low + max(1, abs(low)) if high == inf else low / 2 + high / 2
    return min(max(guess, low, nextafter(-inf, 0)), high, nextafter(inf, 0))
