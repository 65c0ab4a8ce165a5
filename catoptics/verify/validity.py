"""The domain of a model: where its probabilities, discounts and covariances are what they claim.

What the caller gives is checked to lie within it. With nothing given it is all of it, except that
each symbolic discount stays below 1.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import sympy
from sympy import Expr

from catoptics.categories.affine import Affine
from catoptics.categories.euc.maps import Gaussian, Map
from catoptics.categories.mark import Mark
from catoptics.categories.stoch.noise import FiniteNoise
from catoptics.core import terms
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ClaimError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Positions, is_float, is_symbolic
from catoptics.core.tables import places
from catoptics.numerics.risks import Risky
from catoptics.numerics.sparse import Matrix
from catoptics.optics.representatives import Representative
from catoptics.verify.domains import Domain, Obligation, defined

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


class _Entry(NamedTuple):
    kind: str
    number: Expr
    place: str = ""

    @property
    def range(self) -> Obligation:
        if self.kind == "condition":  # A risk states its own, and what it means to break it.
            return Obligation(self.number, self.place)
        name = f"the {self.kind} {self.number}{self.place}"
        low, high = (
            sympy.Ge(self.number, 0, evaluate=False),
            sympy.Le(self.number, 1, evaluate=False),
        )
        if self.kind in ("probability", "discount"):
            return Obligation(low & high, f"{name} leaves [0, 1]")
        if self.kind == "payoff":
            return Obligation(defined(self.number), f"{name} has no value")
        return Obligation(low, f"{name} is negative")


def where_valid(*arrows: Arrow[C, A, B]) -> Sequence[object]:
    """The conditions that finite or Gauss arrows put on their symbols, to start a `given` from."""
    for arrow in arrows:
        if not isinstance(arrow, Arrow):
            raise WiringError(f"where_valid takes arrows or models, not {arrow!r}")
    return domain_of(arrows, None).facts


def domain_of(
    arrows: Sequence[SomeArrow],
    given: object,
    also: Iterable[object] = (),
    discounts: Iterable[object] = (),
) -> Domain:
    """`also` are further symbols, and `discounts` those that only a formula holds."""
    entries = [entry for arrow in arrows for entry in _entries(arrow)]
    entries += _symbolic("discount", list(discounts))
    poles = [e.range for e in entries if e.kind == "payoff" and not e.number.is_polynomial()]
    ranges = [entry.range for entry in entries if entry.kind != "payoff"]
    if given is None:
        below = (entry.number < 1 for entry in entries if entry.kind == "discount")
        given, ranges = list(dict.fromkeys([*(claim.statement for claim in ranges), *below])), []
    domain = Domain.of(given, frozenset(also).union(*(arrow.symbols for arrow in arrows)))
    if ranges or poles:
        domain.require([*ranges, *poles])
    return domain


def _entries(arrow: Arrow[C, A, B]) -> Iterator[_Entry]:
    """The symbolic numbers of an arrow's generators, as they were written."""
    for part in terms.generators(arrow):
        content = part.content
        if isinstance(content, Representative):
            yield from _entries(content.forward)
            yield from _entries(content.backward)
        elif isinstance(content, Affine):
            yield from _symbolic("payoff", content.reward, content.residual)
            yield from _symbolic("discount", content.discount, content.residual)
        elif isinstance(content, Risky):
            for factor in content.factors:
                yield from _symbolic("probability", factor.entries)
            if is_float(content.risk.parameters):
                raise float_in(repr(content.risk))
            for condition, fault in content.risk.conditions(places(part.dom)):
                yield from [_Entry("condition", condition, fault)] * is_symbolic(condition)
        elif isinstance(content, Matrix) and not content.is_function:
            moves = content.sparse()
            if part.category == Mark or (part.dom.size and part.cod.size):
                yield from _symbolic("probability", moves.weights, part.dom, moves.rows)
            else:
                yield from _symbolic("payoff", moves.weights)
        elif isinstance(content, Map):
            yield from _of_map(content, str(part))
        elif isinstance(inner := getattr(content, "function", None), Arrow):
            yield from _entries(inner)


def _of_map(content: Map, name: str) -> Iterator[_Entry]:
    if content.is_float:
        raise float_in(name)
    if isinstance(content, FiniteNoise):
        yield from _symbolic("probability", content.chances.weights)
    if isinstance(content, Gaussian) and content.symbols and content.is_noisy:
        spread = sympy.Matrix(content.covariance)
        entries = list(_symbolic("variance", content.covariance.diagonal()))
        for block in spread.connected_components():
            # A symmetric matrix is semidefinite just when none of these sums is negative.
            sums = (-spread[block, block]).charpoly().all_coeffs()[2:]
            entries += _symbolic("sum of principal minors", sums)
        yield from (entry._replace(place=f" of {name}") for entry in entries)


def _symbolic(
    kind: str, numbers: object, dom: Ob[A] | None = None, rows: Positions | None = None
) -> Iterator[_Entry]:
    if is_float(numbers):
        raise float_in(f"a {kind} of the model")
    seen = set()
    for k, number in enumerate(np.ravel(np.asarray(numbers, object)).tolist()):
        if is_symbolic(number) and number not in seen and number.free_symbols:
            seen.add(number)
            if dom is None or not isinstance(numbers, np.ndarray):
                yield _Entry(kind, number)
            else:
                yield _Entry(kind, number, f" for {dom.label(k if rows is None else rows[k])!r}")


def float_in(holder: str) -> ClaimError:
    return ClaimError(
        f"{holder} holds a float, which is not exact, so nothing can be proved of it. "
        "Write its numbers as integers, Fractions or sympy.Rationals."
    )
