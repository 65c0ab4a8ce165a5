"""The meanings of a Stoch arrow on symbols: its mean in closed form, and its equality in law."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, TypeVar

from catoptics.categories.euc import Euc, EucCat, equality
from catoptics.categories.euc.coordinates import dimension
from catoptics.categories.euc.formulas import Formula, column, expression, unknowns
from catoptics.categories.euc.reading import Shock, arithmetic, is_noisy, law, run
from catoptics.categories.exact import are_close
from catoptics.categories.stoch.noise import FiniteNoise, Noise, noise_in
from catoptics.core.arrows import Arrow
from catoptics.core.errors import UndecidedError
from catoptics.core.objects import R, Space
from catoptics.core.scalars import Real

if TYPE_CHECKING:
    from sympy import Expr, Symbol

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")


def written(arrow: Arrow[C, A, B], point: Sequence[Expr]) -> tuple[list[Expr], list[Shock]]:
    """Its outputs at a symbolic point, in terms of its shocks."""
    shocks: list[Shock] = []
    return list(map(expression, run(arrow, column(point), shocks)[:, 0])), shocks


def closed_mean(arrow: Arrow[C, A, B]) -> Formula | None:
    arithmetic(arrow)
    point, shocks, needs = unknowns(dimension(arrow.dom)), list[Shock](), list["Expr"]()
    outputs = list(map(expression, run(arrow, column(point), shocks, needs)[:, 0]))
    for shock in reversed(shocks):
        if isinstance(shock.source, FiniteNoise):  # A mean of real numbers is real.
            needs = [expected(need, [shock]) for need in needs]
            continue
        needs = [_essential(need) if need.has(*shock.variables) else need for need in needs]
        if any(need.has(*shock.variables) for need in needs):
            return None
    means = [expected(output, shocks) for output in outputs]
    return None if None in means else Formula.where(point, means, needs)


def expected(formula: Expr, shocks: Sequence[Shock]) -> Expr | None:
    for variables, source, inputs in reversed(shocks):
        if formula is not None and formula.has(*variables):
            formula = noise_in(source).expected(formula, variables, inputs)
    return formula


def _essential(need: Expr) -> Expr:
    """An expression that is real just where this one is: `log(k)`, for `log(exp(e) * k)`."""
    import sympy

    terms = [term for term in sympy.Add.make_args(need.expand()) if not term.is_real]
    if len(terms) != 1:
        return sympy.Add(*terms)
    return sympy.Mul(*(x for x in sympy.Mul.make_args(terms[0]) if not x.is_positive))


def same_law(f: Arrow[C, A, B], g: Arrow[C, A, B], tolerances: tuple[float, float] | None) -> bool:
    """For arrows from a space. The same formula of the same noise proves it, and moments refute."""
    import sympy

    def same(one: Arrow[D, A, Real], two: Arrow[D, A, Real]) -> bool:
        return equality.close(one, two, *tolerances) if tolerances else equality.equal(one, two)

    if not is_noisy(f) and not is_noisy(g):
        return equality.close(f, g, *tolerances) if tolerances else equality.equal(f, g)
    if (one := law(f)) and (two := law(g)):
        if tolerances:
            return equality.close_coefficients(one, two, *tolerances)
        return equality.same_coefficients(one, two)
    point = unknowns(dimension(f.dom))
    (ours, our_noise), (theirs, their_noise) = (_tested(h, point) for h in (f, g))
    if our_noise == their_noise and (
        (ours - theirs).expand() == 0 or (tolerances and are_close([ours], [theirs], *tolerances))
    ):
        return True
    calls = (ours - theirs).atoms(sympy.core.function.AppliedUndef)
    if not (tolerances or our_noise or their_noise) and all(
        x.is_Number for call in calls for x in call.args
    ):
        # The results are plain numbers, so the laws are equal just where their chances are.
        space, chances = Space[A]("inputs", len(point)), Space[Real]("chances", len(calls))
        sides = (Formula(point, [side.diff(call) for call in calls]) for side in (ours, theirs))
        return same(*(Euc.generator(space, chances, side, "the chances") for side in sides))
    for ours, theirs in zip(_moments(f, point), _moments(g, point), strict=True):
        with suppress(UndecidedError):
            if ours and theirs and not same(ours, theirs):
                return False
    raise UndecidedError(f"no mean or covariance tells {f} from {g}, but their formulas differ")


def _tested(arrow: Arrow[C, A, B], point: list[Symbol]) -> tuple[Expr, list[Noise]]:
    """An arbitrary function of the result, averaged over the lotteries; and the other noise that
    is left in it, which is named by the part that it plays, whenever it is drawn."""
    import sympy

    shocks, needs = list[Shock](), list["Expr"]()
    outputs = [expression(x).expand() for x in run(arrow, column(point), shocks, needs)[:, 0]]
    lotteries = [shock for shock in shocks if isinstance(shock.source, FiniteNoise)]
    tested = sympy.Function("test")(*outputs) + sum(map(sympy.Function("defined"), set(needs)))
    tested = expected(tested, lotteries)
    assert tested is not None
    kept = [x for x in shocks if tested.has(*x.variables) and not isinstance(x.source, FiniteNoise)]
    blank = {variable: sympy.Symbol("other") for shock in kept for variable in shock.variables}

    def part(shock: Shock) -> tuple[str, str]:
        own = {x: sympy.Symbol(f"own {k}") for k, x in enumerate(shock.variables)}
        return repr(noise_in(shock.source)), str(tested.xreplace(blank | own))

    kept.sort(key=part)
    noise = [variable for shock in kept for variable in shock.variables]
    names = {x: sympy.Symbol(f"noise {k}", real=True) for k, x in enumerate(noise)}
    return tested.xreplace(names), [noise_in(shock.source) for shock in kept]


def _moments(arrow: Arrow[C, A, B], point: list[Symbol]) -> Iterator[Arrow[EucCat, A, Real] | None]:
    """The means of its outputs and of their products, where those have closed forms."""
    outputs, shocks = written(arrow, point)
    space = Space[A]("inputs", len(point))
    for formula in *outputs, *(x * y for x, y in combinations_with_replacement(outputs, 2)):
        mean = expected(formula, shocks)
        yield None if mean is None else Euc.generator(space, R, Formula(point, [mean]), "E")
