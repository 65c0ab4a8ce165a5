"""The first-order and envelope conditions of a model, derived from its formulas.

A period is a choice `s = g(x, a)`, which pays `F(x, s)`, and then nature, `x' = h(s)`, which pays
`G(s)`. The marginal value is pulled back along the derivative of nature,

    W'(s) = E[G'(s) + β h'(s) V'(h(s))],

and the choice then has the first-order condition `F_s + W' = 0` and the envelope `V' = F_x`.

Whatever depends on neither `x` nor `a` is a coefficient: a number, a label or a shock. Conditions
are derived with a symbol for each, so a new calibration of a model derives nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy
from sympy import Expr, Symbol

from catoptics.categories.euc.inverses import FixedPower, inverses
from catoptics.core.scalars import Numbers

x, a, s, w = sympy.symbols("x a s w", real=True)

Compiled: TypeAlias = Callable[..., Numbers]


class Unsuited(Exception):
    """Endogenous grids are not shown valid. Its text is the reason."""


class CoefficientNames:
    """Names the parts of formulas that are free of the state and the action."""

    def __init__(self, state: Symbol, action: Symbol, shocks: Iterable[Symbol]) -> None:
        self._live, self._shocks = {state: x, action: a}, set(shocks)
        self.now: dict[Expr, Symbol] = {}
        """Those that are known at the choice."""
        self.later: dict[Expr, Symbol] = {}

    def is_fixed(self, formula: Expr) -> bool:
        return self._live.keys().isdisjoint(formula.free_symbols)

    def lifted(self, formula: Expr) -> Expr:
        if formula in self._live:
            return self._live[formula]
        if self.is_fixed(formula):
            return self._named(formula)
        join, parts = formula.func, formula.args
        if formula.is_Add or formula.is_Mul:
            fixed, live = sympy.sift(parts, self.is_fixed, binary=True)
            now, later = sympy.sift(fixed, self._is_known, binary=True)
            parts = join(*now), join(*later), *live
        elif formula.is_Pow:
            base, exponent = map(self.lifted, parts)
            if exponent.has(x, a):
                return sympy.exp(exponent * sympy.log(base))
            return base**exponent if exponent.is_Integer else FixedPower(base, exponent)
        elif not isinstance(formula, sympy.exp | sympy.log):
            raise Unsuited(f"the model uses {join.__name__}, and is not known to be concave")
        return join(*map(self.lifted, parts))

    def _is_known(self, formula: Expr) -> bool:
        return self._shocks.isdisjoint(formula.free_symbols)

    def _named(self, formula: Expr) -> Expr:
        if formula.is_Number and abs(formula) <= 4 and float(2 * formula).is_integer():
            return sympy.Rational(int(2 * formula), 2)  # As a power, it is quicker than any other.
        if formula.could_extract_minus_sign():
            return -self._named(-formula)
        known, letter = (self.now, "k") if self._is_known(formula) else (self.later, "m")
        return known.setdefault(formula, Symbol(f"{letter}{len(known)}", real=True))


class Summand(NamedTuple):
    coefficient: Compiled
    odd: tuple[int, ...]
    """The bases whose signs it takes. One that it divides by to an even power is listed twice,
    since that must not cross 0 either."""


class Claim(NamedTuple):
    """That a sum is nowhere negative, as it is not if none of its terms is."""

    failure: str
    terms: list[Summand]
    is_strict: bool


class Conditions(NamedTuple):
    """Each formula takes `x` or `w`, then `s`, and then the coefficients that are known at once.
    Nature's and the claims' also take the later ones."""

    action: Compiled
    ends: tuple[Compiled, Compiled]
    """`s` at the least and the greatest action."""
    f_x: Compiled
    f_s: Compiled
    f_xs: Compiled
    inverse: Compiled | None
    """The `x` at which `F_s + w = 0`, if undoing one operation at a time finds it."""
    nature: tuple[Compiled, Compiled, Compiled]
    """`h`, `h'` and `G'`."""
    bases: list[Compiled]
    """Each is affine in `s`, so its sign within a range shows at the two ends."""
    claims: list[Claim]


@lru_cache(256)
def derived(
    move: Expr, payoff: Expr, low: Expr, high: Expr, now: tuple[Symbol], later: tuple[Symbol]
) -> Conditions | str:
    """The conditions of a model whose coefficients are named, or why there are none."""
    for choice in sorted(_choices(move, later), key=sympy.count_ops):
        if (rate := choice.diff(a)).has(a) or rate == 0:
            continue
        action = (s - choice.xreplace({a: 0})) / rate
        if not (h := _in_terms(move, action)).has(x):
            break
    else:
        return "the next state depends on more than one amount that is saved"
    terms = [_in_terms(term, action) for term in sympy.Add.make_args(payoff)]
    g, f = (sympy.Add(*part) for part in sympy.sift(terms, lambda t: t.has(*later), binary=True))
    if g.has(x):
        return "a shock changes the payoff of the choice after it is made"
    f_x, f_s = f.diff(x), f.diff(s)
    f_xx, f_xs, f_ss = f_x.diff(x), f_s.diff(x), f_s.diff(s)

    def compiled(formula: Expr, first: Symbol = x, more: Sequence[Symbol] = ()) -> Compiled:
        return _compiled((first, s, *now, *more), formula)

    bases: dict[Expr, Symbol] = {}
    raised = (
        FixedPower(p.args[0], 1)
        for p in sympy.Tuple(f, g, h).atoms(FixedPower)
        if p.args[0].has(x, s)
    )
    claims = [
        Claim(failure, list(_terms(formula, bases, (*now, *later))), is_strict)
        for formula, is_strict, failure in (
            (-f_ss, True, "the payoff is not shown strictly concave in the action"),
            (f_xs, True, "saving is not shown to rise with the state"),
            (f_xx * f_ss - f_xs**2, False, "the payoff is not shown concave in the pair"),
            (f_x, False, "the payoff is not shown to rise with the state"),
            (-h.diff(s, 2), False, "the next state is not shown concave in what is saved"),
            (-g.diff(s, 2), False, "the later payoff is not shown concave in what is saved"),
            *((base, False, "the base of a power is not shown positive") for base in raised),
        )
    ]
    if any(base.diff(s).has(s) for base in bases):
        return "the signs of the model's second derivatives are not known"
    [inverse] = inverses(f_s, x, -w) or [None]
    least, most = (compiled(choice.xreplace({a: end}).expand(deep=False)) for end in (low, high))
    h_of, h_s, g_s = (compiled(each, x, later) for each in (h, h.diff(s), g.diff(s)))
    return Conditions(
        compiled(action),
        (least, most),
        compiled(f_x),
        compiled(f_s),
        compiled(f_xs),
        None if inverse is None else compiled(inverse, w),
        (h_of, h_s, g_s),
        [compiled(base, x, later) for base in bases],
        claims,
    )


def _choices(move: Expr, later: Sequence[Symbol]) -> Iterator[Expr]:
    """What might be `s`: each part of the move that has the action and no shock."""
    for part in sympy.postorder_traversal(move):
        if part.is_Add or part.is_Mul:
            part = part.func(*(each for each in part.args if not each.has(*later)))
        if part.has(a) and not part.has(*later):
            yield part


def _in_terms(formula: Expr, action: Expr) -> Expr:
    """With `s` in place of the action, and whatever then cancels gone."""
    return sympy.factor(formula.xreplace({a: action}), deep=True) if formula.has(a) else formula


def _terms(
    formula: Expr, bases: dict[Expr, Symbol], symbols: Sequence[Symbol]
) -> Iterator[Summand]:
    """Multiplied out over positive factors and whole powers of `bases`, which it adds to."""

    positive: dict[tuple[Expr, Expr], Symbol] = {}

    def hidden(part: Expr) -> Expr:
        if not part.has(x, s):
            return part
        if part.is_Add or part.is_Mul:
            return part.func(*map(hidden, part.args))
        base, power = part.args if isinstance(part, FixedPower) else part.as_base_exp()
        is_affine = base.has(s) and not base.diff(s).has(s)
        if part.is_Pow and power.is_Integer and not is_affine and (power > 0 or not base.is_Add):
            return hidden(base) ** power
        found = sympy.S.One
        for term in sympy.Add.make_args(power.expand()):
            times, rest = term.as_coeff_Mul()
            if rest == 1:
                whole, times = sympy.floor(times), times % 1
                name = bases.setdefault(base, sympy.Dummy(real=True)) if base.has(x, s) else base
                found *= name**whole
            # This power is positive if its base is, which is a claim of its own.
            found *= positive.setdefault((base, rest), sympy.Dummy(positive=True)) ** times
        return found

    expanded = hidden(formula).expand()
    sums: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(expanded) if expanded != 0 else ():
        coefficient, monomial = term.as_independent(
            *bases.values(), *positive.values(), as_Add=False
        )
        sums[monomial] = sums.get(monomial, 0) + coefficient
    for monomial, coefficient in sums.items():
        powers = monomial.as_powers_dict()
        each = enumerate(powers.get(base, 0) for base in bases.values())
        odd = (k for k, power in each for _ in range(power % 2 or 2 * bool(power < 0)))
        yield Summand(_compiled((x, s, *symbols), sympy.factor(coefficient)), tuple(odd))


class _Lambdified(partial[Numbers]):
    """It is pickled as its formula, since the function that SymPy writes cannot be."""

    source: tuple[Sequence[Symbol], Expr]

    def __reduce__(self) -> tuple[Callable[..., Compiled], tuple[object, ...]]:
        return _compiled, self.source


def _compiled(arguments: Sequence[Symbol], formula: Expr) -> Compiled:
    quick = sympy.sympify(formula).replace(
        lambda part: part.is_Pow and part.exp != -1, lambda part: FixedPower(*part.args)
    )
    function = _Lambdified(
        sympy.lambdify(arguments, quick, [{"FixedPower": _power}, "numpy"], cse=True)
    )
    function.source = arguments, formula
    return function


def _power(base: Numbers, exponent: Numbers | float) -> Numbers:
    """Whole and half powers by products and a root, which are ten times as quick as `pow`."""
    if isinstance(exponent, np.ndarray) or (2 * exponent) % 1 or not 0 < abs(exponent) <= 6:
        return np.power(base, exponent * 1.0)
    result = np.sqrt(base) if exponent % 1 else base
    for _ in range(int(abs(exponent) - 0.5)):
        result = result * base
    return result if exponent > 0 else np.divide(1.0, result)
