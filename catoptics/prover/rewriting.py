"""Other ways to write an inequality, and guesses at where a term is zero."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from flint import fmpq, fmpq_mpoly

from catoptics.prover import expressions as e
from catoptics.prover.ratios import Ratio, factored, variables
from catoptics.prover.regions import Region
from catoptics.prover.terms import (
    at,
    call,
    derivative,
    minus,
    negative,
    number,
    over,
    power,
    total,
    unknowns_in,
)
from catoptics.prover.translation import Case


def equivalents(case: Case, polynomial: fmpq_mpoly) -> Iterator[e.Expression]:
    """Terms that have the sign of `polynomial` wherever they have a value."""
    kinds = {v: case.operation(v) for v in sorted(variables(polynomial))}
    for v, kind in kinds.items():
        slope = Ratio(polynomial.derivative(v))
        if kind in ("log", "atan", "erf") and v not in slope.variables:
            sizes = (size for size in (slope, -slope) if case.condition(size, e.POSITIVE) is True)
            if size := next(sizes, None):
                # With its coefficient divided out, one derivative removes the function.
                alone = case.expression(Ratio(polynomial, size.top))
                if size.constant is None:
                    yield alone
                if kind == "log" and _has_constant_slopes(case, Ratio(polynomial, size.top)):
                    yield minus(call("exp", alone), number(1))
                    break
    exponentials = [v for v, kind in kinds.items() if kind == "exp"]
    if exponentials and (sides := _sides(case, polynomial, exponentials)):
        yield minus(*(call("log", side) for side in sides))


def _has_constant_slopes(case: Case, value: Ratio) -> bool:
    """Whether each log in `value` has a rational coefficient."""
    logs = (v for v in value.variables if case.operation(v) == "log")
    return all(Ratio(value.top.derivative(v), value.bottom).constant is not None for v in logs)


def _sides(case: Case, polynomial: fmpq_mpoly, exponentials: list[int]) -> list[e.Expression]:
    """Two sums of positive terms whose difference is `polynomial`, if that is plain."""
    groups: dict[tuple[int, ...], Ratio] = defaultdict(lambda: case.number(0))
    for monomial, c in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
        groups[tuple(monomial[v] for v in exponentials)] += Ratio(case.ring.term(c, monomial))
    sides = [
        [term for term in (g * side for g in groups.values()) if _is_plus(case, term)]
        for side in (1, -1)
    ]
    if not all(sides) or sum(map(len, sides)) != len(groups):
        return []
    return [total(*map(case.expression, side)) for side in sides]


def _is_plus(case: Case, term: Ratio) -> bool:
    return case.condition(term, e.POSITIVE) is True


def zeros(region: Region, term: e.Expression, x: e.Uninterpreted) -> Iterator[e.Expression]:
    """Guesses at the x where `term` is zero: those of each factor that can be solved for x."""
    with suppress(e.Undefined, e.Unsupported):
        for case, value in region.cases(lambda case: case.value(term)):
            for factor, _ in factored(value.top)[1]:
                if solutions := list(_solved(case, factor, x)):
                    yield from solutions
                elif x in unknowns_in(case.expression(Ratio(factor))):
                    for form in equivalents(case, factor):
                        for inner, other in region.cases(partial(Case.value, term=form)):
                            for part, _ in factored(other.top)[1]:
                                yield from _solved(inner, part, x)


def _solved(case: Case, polynomial: fmpq_mpoly, x: e.Uninterpreted) -> Iterator[e.Expression]:
    """The root of `a uⁿ + b`, where only u depends on x."""
    varying = [v for v in variables(polynomial) if x in unknowns_in(case.meaning(v))]
    if len(varying) == 1:
        (v,) = varying
        degree = int(polynomial.degrees()[v])
        a, b = divmod(polynomial, case.ring.gen(v) ** degree)
        if v not in variables(b):
            root = power(case.expression(Ratio(-b, a)), fmpq(1, degree))
            yield from _inverted(case.meaning(v), root, x)


def _inverted(u: e.Expression, value: e.Expression, x: e.Uninterpreted) -> Iterator[e.Expression]:
    """Guesses at the x where `u` equals `value`."""
    match u:
        case e.Call("exp", (arg,)):
            yield from _inverted(arg, call("log", value), x)
        case e.Call("log", (arg,)):
            yield from _inverted(arg, call("exp", value), x)
        case e.Call("pow", (arg, e.Constant(fmpq() as exponent))):
            yield from _inverted(arg, power(value, 1 / exponent), x)
        case e.Call("sin" | "cos" | "atan" as name, (arg,)):
            for angle in _angles(name, value):
                yield from _inverted(arg, angle, x)
        case _ if x not in unknowns_in(slope := derivative(u, x)):
            yield over(minus(value, at(u, x, number(0))), slope)
        case e.Call("mul", factors):
            varying = [factor for factor in factors if x in unknowns_in(factor)]
            if len(varying) == 1:
                rest = (power(factor, -1) for factor in factors if factor is not varying[0])
                yield from _inverted(varying[0], call("mul", value, *rest), x)


def _angles(name: e.Builtin, value: e.Expression) -> Iterator[e.Expression]:
    """The multiples of π/12, within a turn of 0, at which the sine or cosine may be `value`."""
    if name == "atan":
        yield over(call("sin", value), call("cos", value))
    elif not unknowns_in(value):
        for twelfths in sorted(range(-24, 25), key=lambda k: (k < 0, abs(k))):
            angle = call("mul", number(twelfths, 12), call("pi"))
            gap = total(call(name, angle), negative(value))
            if Region((), (), 0).is_plausible(e.Relation(gap, e.ZERO)):
                yield angle
