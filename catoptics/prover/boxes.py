"""The sign of a polynomial on a box, read from its coefficients.

Each range is mapped onto t ≥ 0. If all the coefficients then have one sign, so has the polynomial.
This is quick, and settles most questions about probabilities and discounts.
"""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly

from catoptics.prover.algebraic import sign
from catoptics.prover.expressions import ANY_SIGN, Signs


class Endpoint(NamedTuple):
    value: fmpq
    closed: bool


class Range(NamedTuple):
    low: Endpoint | None = None
    high: Endpoint | None = None

    def meet(self, root: fmpq, signs: Signs) -> "Range":
        """The part of the range where `x - root` has one of `signs`, or a little more."""
        low, high, end = self.low, self.high, Endpoint(root, 0 in signs)
        if -1 not in signs and (low is None or (root, low.closed) > (low.value, end.closed)):
            low = end
        if 1 not in signs and (high is None or end < high):
            high = end
        return Range(low, high)

    def includes(self, x: fmpq) -> bool:
        low, high = self
        above = low is None or x > low.value or (low.closed and x == low.value)
        return above and (high is None or x < high.value or (high.closed and x == high.value))


def signs_on_box(polynomial: fmpq_mpoly, box: Mapping[int, Range]) -> Signs:
    """Signs among which are all those that `polynomial` takes on `box`."""
    ring = polynomial.context()
    degrees = {v: int(d) for v, d in enumerate(polynomial.degrees()) if d > 0}
    ranges = {v: box.get(v, Range()) for v in degrees}
    images, growth = list(ring.gens()), []
    for v, (low, high) in ranges.items():
        if low and high:
            images[v] = low.value + (high.value - low.value) * images[v]
        elif end := low or high:
            images[v] = end.value + (images[v] if low else -images[v])
        if (low and high) or any(end and end.value != 0 for end in (low, high)):
            growth.append(degrees[v] + 1)
    if prod(growth) * len(polynomial) > 100_000 or max(growth, default=0) > 1000:
        return ANY_SIGN
    shifted = polynomial.compose(*images)
    bounded = {v for v, (low, high) in ranges.items() if low and high}
    if bounded:  # x = 1 / (1 + t), which puts the upper end at t = 0 and the lower at infinity
        flipped = {
            tuple(degrees[v] - e if v in bounded else e for v, e in enumerate(monomial)): c
            for monomial, c in zip(shifted.monoms(), shifted.coeffs(), strict=True)
        }
        images = [x + 1 if v in bounded else x for v, x in enumerate(ring.gens())]
        shifted = ring.from_dict(flipped).compose(*images)

    signs, monomials = frozenset(map(sign, shifted.coeffs())), shifted.monoms()
    free = [v for v, (low, high) in ranges.items() if not (low or high)]
    if len(signs) > 1 or any(monomial[v] % 2 for monomial in monomials for v in free):
        return ANY_SIGN
    # The sign is strict if, at each corner of the closed ends, some term survives.
    surviving: dict[int, list[int]] = {}
    for v, (low, high) in ranges.items():
        near, far = (high, low) if v in bounded else (low or high, None)
        if powers := [0] * (not near or near.closed) + [degrees[v]] * bool(far and far.closed):
            surviving[v] = powers
    corners = {
        tuple(monomial[v] for v in surviving)
        for monomial in monomials
        if all(monomial[v] in powers for v, powers in surviving.items())
    }
    return signs if len(corners) == prod(map(len, surviving.values())) else signs | {0}
