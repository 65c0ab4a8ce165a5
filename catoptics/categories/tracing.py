"""Reading the formula of a Python function, for Set and for Euc.

The function is run on unknowns for its formula, on symbols that name each step for its program,
and on plain floats to see that nothing was missed.

>>> trace(lambda numbers: [(x := next(numbers)) / x], Unknown).expressions
[1]
>>> trace(lambda numbers: [float(np.isscalar(next(numbers)))], Unknown)
Traceback (most recent call last):
catoptics.core.errors.UndecidedError: a function departs from its formula at (0.0,)
"""

from __future__ import annotations

import cmath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from catoptics.categories import probes
from catoptics.categories.looks import unseen
from catoptics.categories.programs import Routine, Writer
from catoptics.categories.unknowns import Unknown, expression
from catoptics.core.errors import CatopticsError, UndecidedError
from catoptics.core.scalars import Numbers, is_symbolic

if TYPE_CHECKING:
    from sympy import Expr, Symbol

Run: TypeAlias = Callable[[Iterator[object]], Sequence[object]]
"""A function that takes as many real numbers as it needs, and gives a list of them."""

_JITTER = 1e-13
_LARGEST_FOR_NUMERIC, _LARGEST_FOR_COMPLEX = 50, 1e4
_SAMPLES = tuple(map(Fraction, ("3/7", "-3/7", "3", "-3", "2", "-2", "0")))


class Trace(NamedTuple):
    variables: list[Symbol]
    expressions: list[Expr]
    program: Routine


def trace(run: Run, kind: type[Unknown]) -> Trace:
    """The formula of a function. It raises `UndecidedError` if there is none."""
    import sympy

    variables: list[Symbol] = []

    def fresh() -> Iterator[Unknown]:
        for k in count():
            variables.append(sympy.Dummy(f"r{k}", real=True))
            yield kind(variables[-1])

    reached = probes.Reach(run)
    with unseen():
        expressions = list(map(expression, run(fresh())))
    if reached.has_drawn():
        raise UndecidedError("a function draws random numbers, so it is no formula")
    found = Trace(variables, expressions, _as_written(run, kind, variables, expressions))
    _require_agreement(run, found, probes.points(reached.constants, len(variables)))
    return found


def _as_written(
    run: Run, kind: type[Unknown], variables: list[Symbol], expressions: list[Expr]
) -> Routine:
    """Its steps, unless naming them changes the result, as it does under `sympy.diff`."""
    writer = Writer(variables)
    inputs = [kind(variable, writer) for variable in variables]
    with suppress(Exception):
        program = writer.finished(map(expression, run(iter(inputs))))
        replayed = program.replayed(variables)
        if all(map(_is_alike, replayed, expressions)):
            return program
    return Routine.of(variables, expressions)


def _is_alike(one: Expr, two: Expr) -> bool:
    """Whether two spellings, which may differ in their brackets and rounding, are one formula."""
    if one == two:
        return True
    point = samples(one.free_symbols | two.free_symbols)
    return cmath.isclose(complex(one.xreplace(point)), complex(two.xreplace(point)))


def samples(symbols: Iterable[Symbol]) -> dict[Symbol, Expr]:
    """A number for each symbol, which keeps its assumptions. Fractions differ between symbols."""
    import sympy

    def sample(position: int, symbol: Symbol) -> Expr:
        shrink = Fraction(11, 11 + position)
        choices = [expression(x if x.denominator == 1 else x * shrink) for x in _SAMPLES]
        return next((x for x in choices if sympy.check_assumptions(x, symbol)), choices[0])

    return {x: sample(k, x) for k, x in enumerate(sorted(symbols, key=str))}


def _require_agreement(run: Run, found: Trace, points: Numbers) -> None:
    """Compare the function with its program, wherever both can be run on floats."""
    parameters, calls = samples(found.program.symbols), found.program.calls
    unread = sorted({call.func for call in calls if not hasattr(call, "_imp_")}, key=str)
    if any(hasattr(call, "_imp_") for call in calls):
        points = points[:, (abs(points) <= _LARGEST_FOR_NUMERIC).all(axis=0)]
    fixed = partial(_fixed, parameters, unread)
    program = found.program.rewritten(fixed)
    try:
        expected, rounding, is_extreme = _estimated(program, points)
    except CatopticsError:
        return

    def in_float(value: object) -> object:
        exact = fixed(expression(value)) if is_symbolic(value) else value
        return np.nan if isinstance(exact, complex) else exact

    results = np.full_like(expected, np.nan)
    is_undefined = np.asarray(np.isnan(expected).any(axis=0))
    with np.errstate(all="ignore"):
        for k in np.flatnonzero(~is_extreme).tolist():
            point = points[:, k].tolist()
            try:
                given = np.fromiter(map(in_float, run(iter(point))), float)
                if is_undefined[k] and (np.isnan(expected[:, k]) & ~np.isnan(given)).any():
                    # SymPy's functions go on through complex numbers, and may come back.
                    at = dict(zip(found.variables, map(expression, point), strict=True))
                    values = (fixed(x.xreplace(at)) for x in found.expressions)
                    expected[:, k] = [x if x.is_extended_real else np.nan for x in values]
            except Exception:  # Where the function has no value, it contradicts nothing.
                continue
            results[:, k] = given
    if not (agrees := probes.agree(results, expected, rounding)).all():
        point = points[:, agrees.argmin()].tolist()
        raise UndecidedError(f"a function departs from its formula at {tuple(point)}")


def _fixed(parameters: dict[Symbol, Expr], unread: list[Expr], formula: Expr) -> Expr:
    """With numbers for its parameters, and an affine map for each uninterpreted function."""

    def called(call: Expr) -> Expr:
        return sum((x / k for k, x in enumerate(call.args, 2)), 1 + unread.index(call.func))

    formula = formula.xreplace(parameters)
    return formula.replace(lambda part: part.func in unread, called) if unread else formula


def _estimated(program: Routine, points: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Its values, how far rounding may move them, and the points where floats run out of range.

    There SymPy would not stop, but work out a number with billions of digits.
    """
    size, random = points.shape[1], np.random.default_rng(0)
    is_extreme = np.zeros(5 * size, bool)

    def watch(rule: Expr, result: Numbers, *operands: Numbers) -> Numbers:
        if np.result_type(result).kind == "b" or rule.is_Integer:
            return result
        if operands and rule.is_Pow:
            is_extreme[:] |= (result == 0) & (operands[0] != 0)
        if operands and not rule.is_Piecewise:
            is_extreme[:] |= np.isinf(result) & np.isfinite(sum(operands))
        shake = _JITTER * random.normal(size=2 * size)
        shaken: Numbers = result * (1 + np.concatenate([np.zeros(size), shake, -shake]))
        return shaken

    runs = program.run(np.tile(points, 5), watch).reshape(-1, 5, size)
    with np.errstate(invalid="ignore"):
        rounding = np.nan_to_num(abs(runs - runs[:, :1]), nan=0).max(axis=1)
    is_far = (abs(points) > _LARGEST_FOR_COMPLEX).any(axis=0)
    return runs[:, 0], rounding, is_extreme[:size] | is_far & np.isnan(runs[:, 0]).any(axis=0)
