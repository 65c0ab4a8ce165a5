"""Equality of arrows and optics with symbols in them, on a domain.

`f == g` asks about all values of the symbols, and answers yes or no. `is_equal` takes a domain, and
says where two arrows part.

>>> from sympy import Eq, symbols
>>> from catoptics import Finite, Set, stage
>>> b, c = symbols("b c")
>>> stay = Set.id(Finite("X", [0]))
>>> twice, once = stage(stay, 1, b) >> stage(stay, 1, b), stage(stay, 1 + b, c)
>>> is_equal(twice, once).refuted
True
>>> is_equal(twice, once, given=[0 <= b, b <= 1, Eq(c, b**2)])
proved: they are equal on the whole domain
"""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from catoptics.categories.conv import Conv
from catoptics.categories.euc import Euc
from catoptics.categories.euc.category import Euclidean
from catoptics.categories.euc.coordinates import is_euclidean
from catoptics.categories.euc.maps import Coefficients
from catoptics.categories.euc.reading import is_noisy
from catoptics.categories.exact import is_real
from catoptics.categories.gauss import Gauss
from catoptics.categories.linear import MatrixCategory
from catoptics.categories.mark import Mark
from catoptics.categories.sets import Set, SetCat, formulas
from catoptics.categories.stoch import Stoch
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.errors import UndecidedError, WiringError
from catoptics.core.objects import Ob
from catoptics.numerics.sparse import Sparse
from catoptics.optics.blocks import blocks, transfer
from catoptics.optics.construction import Optics, SomeOptics, comb, optics_between, optics_of
from catoptics.optics.continuous import GaussStochOptics
from catoptics.optics.costates import costate, function_of
from catoptics.optics.linear_quadratic import matrix_normal_form
from catoptics.optics.stages import pays_reals
from catoptics.prover import Verdict
from catoptics.verify.domains import Obligation, decided, equal, first_failure
from catoptics.verify.execution import definedness, require_formulas, results
from catoptics.verify.validity import domain_of
from catoptics.verify.variables import fresh

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


def is_equal(
    f: Arrow[C, A, B], g: Arrow[C, A, B], *, given: object = None, time_limit: float = 30.0
) -> Verdict:
    """Are two arrows, or two optics, equal wherever their symbols satisfy `given`?"""
    if not isinstance(f, Arrow):
        raise WiringError(f"is_equal compares two arrows, and {f!r} is not one")
    f.category.require(g, f"A comparison with {f}")
    for ours, theirs in (f.dom, g.dom), (f.cod, g.cod):
        if ours != theirs:
            raise WiringError(
                f"{f.signature} and {g.signature} are not parallel: {difference(ours, theirs)}"
            )
    if f.sense and g.sense and f.sense is not g.sense:
        return Verdict("refuted", "one has a reward and the other a cost")
    return decided(lambda: _compared([(f, g)], given, "they are equal"), time_limit)


def round_trips(
    arrow: Arrow[C, A, B], *, given: object = None, time_limit: float = 30.0
) -> Verdict:
    """Does the costate isomorphism bring a function, or a costate, back to itself both ways?"""
    if not isinstance(arrow, Arrow):
        raise WiringError(f"round_trips takes a costate or an arrow, not {arrow!r}")
    success = "both round trips are the identity"
    return decided(lambda: _compared(_round_trips(arrow), given, success), time_limit)


def _round_trips(start: SomeArrow) -> list[tuple[SomeArrow, SomeArrow]]:
    if isinstance(start.category, Optics):
        optics, optic, function = optics_of(start), start, function_of(start)
    else:
        optics = _optics_for(start)
        optic, function = costate(optics, start), start
    return [
        (function_of(costate(optics, function)), function),
        (costate(optics, function_of(optic)), optic),
    ]


def _optics_for(function: SomeArrow) -> SomeOptics:
    category = function.category
    forward = {Conv: Mark if function.dom.size else Conv, Stoch: Gauss}.get(category, category)
    return optics_between(forward, category)


def _compared(pairs: Sequence[tuple[SomeArrow, SomeArrow]], given: object, success: str) -> Verdict:
    domain = domain_of([arrow for pair in pairs for arrow in pair], given)
    claims = [claim for f, g in pairs for claim in equations(f, g)]
    return first_failure([domain.judge(claims)], f"{success} on the whole domain")


def equations(f: SomeArrow, g: SomeArrow) -> Iterator[Obligation]:
    """Statements that all hold exactly where two parallel arrows are equal."""
    category = f.category
    if isinstance(category, Optics):
        yield from _of_optics(category, f, g)
    elif isinstance(category, MatrixCategory):
        yield from _of_matrices(category.matrix(f), category.matrix(g), "rows", f.dom)
    elif category == Gauss:
        yield from _of_coefficients(Gauss.law(f), Gauss.law(g), "matrices", "means", "covariances")
    elif isinstance(category, Euclidean) and not is_euclidean(f.dom):
        for pin in category.pins(f.dom):
            yield from equations(*(Stoch.embed(pin >> h) for h in (f, g)))
    elif category == Euc or (category == Stoch and not is_noisy(f) and not is_noisy(g)):
        require_formulas(f, g)
        point = fresh("x", f.dom, f.symbols | g.symbols)
        yield from (claim for h in (f, g) for claim in definedness(h, point))
        for pair in zip(results(f, point), results(g, point), strict=True):
            yield Obligation(equal(*pair), "their results differ")
    elif category == Set:
        yield from _of_functions(f, g)
    else:
        yield from _by_category(f, g)


def _of_optics(optics: SomeOptics, f: SomeArrow, g: SomeArrow) -> Iterator[Obligation]:
    if pays_reals(f):
        for ours, theirs, what in zip(
            blocks(f), blocks(g), ("probabilities", "payoffs", "discounts"), strict=True
        ):
            yield from _of_matrices(ours, theirs, what, f.dom.forward)
    elif (
        optics == GaussStochOptics
        and (one := matrix_normal_form(f))
        and (two := matrix_normal_form(g))
    ):
        whats = "transitions", "payoffs", "payoffs", "discounts"
        for left, right, what in zip(one, two, whats, strict=True):
            yield from _of_coefficients(left, right, *[what] * 3)
    elif not optics.combs_decide:
        yield from _by_category(f, g)
    elif isinstance(optics.backward.category, MatrixCategory):
        yield from _of_matrices(transfer(f), transfer(g), "combs", None)
    else:
        yield from equations(comb(f), comb(g))


def _by_category(f: Arrow[C, A, B], g: Arrow[C, A, B]) -> Iterator[Obligation]:
    is_same = f == g
    if not is_same and (f.symbols or g.symbols):
        raise UndecidedError(f"they differ somewhere, and {f.category} does not say where")
    yield Obligation(is_same, "they differ")


def _of_matrices(
    ours: Sparse, theirs: Sparse, what: str, dom: Ob[A] | None
) -> Iterator[Obligation]:
    def by_place(matrix: Sparse) -> dict[tuple[int, int], object]:
        places = zip(matrix.rows.tolist(), matrix.columns.tolist(), strict=True)
        return dict(zip(places, matrix.weights.tolist(), strict=True))

    left, right = by_place(ours.canonical()), by_place(theirs.canonical())
    for place in left | right:
        if (one := left.get(place, 0)) != (two := right.get(place, 0)):
            where = f" for {dom.label(place[0])!r}" if dom and dom.size else ""
            yield Obligation(equal(one, two), f"their {what} differ{where}")


def _of_coefficients(ours: Coefficients, theirs: Coefficients, *whats: str) -> Iterator[Obligation]:
    for left, right, what in zip(ours.arrays, theirs.arrays, whats, strict=True):
        for pair in zip(left.flat, right.flat, strict=True):
            yield Obligation(equal(*pair), f"their {what} differ")


def _of_functions(f: Arrow[SetCat, A, B], g: Arrow[SetCat, A, B]) -> Iterator[Obligation]:
    variables, results, program = formulas(f, g)
    for need in program.cancelled(variables, results):
        yield Obligation(is_real(need), f"{f} or {g} is not defined")
    for k in range(0, len(results), 2):
        where = f" for {f.dom.label(k * f.dom.size // len(results))!r}" if f.dom.size else ""
        yield Obligation(equal(results[k], results[k + 1]), f"their results differ{where}")
