"""Choosing the arithmetic: floats find an exact model's policy, fractions rescue a float one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import rshift
from typing import Any

import numpy as np

from catoptics.categories.conv import Conv
from catoptics.categories.mark import Mark, MarkCat
from catoptics.core import limits, terms
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError
from catoptics.core.scalars import Numbers, floats, fractions
from catoptics.core.tables import Table
from catoptics.dp import algorithms
from catoptics.dp.finite.discounted import Discounted, is_all_rational
from catoptics.dp.finite.undiscounted import Undiscounted, leaks
from catoptics.dp.representation import representation_in
from catoptics.dp.solution import Solution
from catoptics.dp.solving import converge, short_of, solve_as_given, solve_in
from catoptics.dp.tabular import size, unsolved_symbols
from catoptics.numerics.sparse import Matrix
from catoptics.optics.backup import backup
from catoptics.optics.construction import optic
from catoptics.optics.stages import stages

_SMALL = 150
"""Pairs up to which exact policy iteration is quicker than loading the compiled kernels."""

_RESCUED = 400, 20_000
"""The states and matrix entries up to which a float model is solved again in fractions."""


@representation_in.register(MarkCat)
def _(category: MarkCat, step: SomeArrow) -> Discounted[Any, Any]:
    return _represented(step)


def _represented(step: SomeArrow) -> Discounted[Any, Any]:
    update = backup(step)
    contracts = update.discounts[1] != 1 if update.is_uniform else leaks(update).all()
    return Discounted(step) if contracts else Undiscounted(step)


def summands(step: SomeArrow) -> list[SomeArrow]:
    """A view, in which `product` records the two models whose values add up to this one's."""
    return []


@solve_in.register(MarkCat)
def solve_finite(
    category: MarkCat, step: SomeArrow, tol: float | None, start: object
) -> Solution[Any, Any]:
    update = backup(step)
    if start is None and (parts := step.view(summands)) and not step.symbols:
        with suppress(ConvergenceError, ModelError):  # Only a start. The joint model is judged.
            one, two = (floats(solve_finite(category, part, None, None).values) for part in parts)
            start = np.add.outer(one, two).ravel()
    if update.is_float:
        return _solve_floats(step, tol, start)
    if not is_all_rational(update):
        if free := step.symbols:
            raise unsolved_symbols(free)
        return _solve_floats(step.view(in_floats), tol, start)
    if not tol:
        limits.EXACT_ENTRIES.check(update.cost, "Solving this model exactly")
    guess = None
    if tol or update.shape[0] > _SMALL:
        with suppress(
            ConvergenceError, ModelError
        ):  # Floats only advise. Fractions have the last word.
            guess = solve_as_given(step.view(in_floats), tol, start)
            if tol:
                return guess
    return _solve_exactly(step, guess)


def _solve_exactly(step: SomeArrow, guess: Solution[Any, Any] | None) -> Solution[Any, Any]:
    model = _represented(step)
    policy = None if guess is None else guess.policy
    estimates = algorithms.policy_iteration(model, model.value(None), policy)
    return converge(model, estimates, None, is_policy_iteration=True)


def _solve_floats(step: SomeArrow, tol: float | None, start: object) -> Solution[Any, Any]:
    update = backup(step)
    is_small = update.shape[1] <= _RESCUED[0] and update.cost <= _RESCUED[1]
    try:
        best = solve_as_given(step, tol, start)
    except ConvergenceError as failure:
        if not is_small or failure.error_bound < np.inf:
            raise
    else:
        if not is_small or tol is not None or best.error_bound <= 1e-7 * size(best.values):
            return best
    rescued = _rescued(step)
    if tol is not None and rescued.error_bound > tol:
        raise short_of(tol, "floats", rescued)
    return rescued


def _rescued(step: SomeArrow) -> Solution[Any, Any]:
    """Solve the model that the floats spell. The bound allows for their own rounding."""
    twin = _converted(step, fractions, _normalised_exactly)
    best, model = _solve_exactly(twin, None), _represented(twin)
    exposure = model.exposure(best)
    value = Table(model.pairs.states, floats(best.values))
    return replace(best, value=value, error_bound=2 * model.rounding * size(exposure), _step=step)


def in_floats(step: SomeArrow) -> SomeArrow:
    return _converted(step, floats, lambda matrix: matrix.map(floats))


def _normalised_exactly(matrix: Matrix) -> Matrix:
    if matrix.is_function:
        return matrix
    exact = matrix.sparse().map(fractions)
    return exact.reweighted(exact.weights / np.repeat(exact.row_sums(exact.weights), exact.lengths))


def _converted(
    step: SomeArrow,
    convert: Callable[[Numbers], Numbers],
    convert_matrix: Callable[[Matrix], Matrix],
) -> SomeArrow:
    """The same optic in another arithmetic."""

    def kernel(part: SomeArrow) -> SomeArrow:
        if not isinstance(part.content, Matrix):
            return part
        return Mark.generator(part.dom, part.cod, convert_matrix(part.content), str(part))

    converted = (
        optic(
            Mark.graph(terms.rebuilt(moves, kernel)),
            Conv.from_affine(payoff.map(convert), step.sense),
        )
        for moves, payoff in stages(step)
    )
    whole: SomeArrow = reduce(rshift, converted)
    return whole.named(str(step))
