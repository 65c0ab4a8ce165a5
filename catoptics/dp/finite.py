"""Solving a finite model: which criterion its discounts call for, and in which arithmetic.

Floats find an exact model's policy, and fractions confirm it. Where floats give a poor bound, the
policy is improved again by its advantages, and failing that a small model is solved in fractions.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from catoptics.core import limits
from catoptics.core.errors import ConvergenceError, ModelError, NoValueError
from catoptics.core.scalars import EPSILON, Mask, floats, fractions
from catoptics.core.tables import Table
from catoptics.dp import algorithms
from catoptics.dp.choices import Logit
from catoptics.dp.criteria.bracketed import Bracketed
from catoptics.dp.criteria.discounted import (
    Compensated,
    CompensatedRule,
    Discounted,
    Weighted,
    rounded_up,
)
from catoptics.dp.criteria.infinities import without_infinities
from catoptics.dp.criteria.total import Total
from catoptics.dp.solution import Optimum, Result
from catoptics.dp.solving import Run, short_of
from catoptics.models.pairs import is_model
from catoptics.numerics import graphs
from catoptics.numerics.layers import size
from catoptics.optics.backup import Backup
from catoptics.optics.sums import summands
from catoptics.semantics.tables.choice import Best
from catoptics.semantics.tables.tables import Tables, finite_part, unsolved_symbols

Pose: TypeAlias = Callable[[Tables], Discounted]

SMALL = 150
"""Pairs up to which exact policy iteration is quicker than loading the compiled kernels."""

_POOR = 1e-7
"""The share of the largest value past which a bound is worth more work."""

_STIFF = 1e-11
"""The same for a small model that only ends, as a flow's does. No rounded discount limits it."""


def criterion(model: Tables) -> Discounted:
    """The criterion that the model's discounts call for."""
    backup = model.backup
    # In floats, a chance of ending that is lost in the rounding of its row gives no bound.
    margin = backup.rounding if backup.is_float and not backup.is_uniform else 0
    if backup.fault or backup.discounts[1] < 1 - margin:
        return Discounted(model)
    if backup.is_linear and backup.grows:
        return Weighted(model)
    return Total(model) if model.is_standard else Bracketed(model)


def well_posed(model: Tables, may_gain: bool = False) -> Discounted:
    """The same, without the states whose value the graph alone decides."""
    goal = criterion(model)
    if isinstance(goal, Total):
        return without_infinities(goal, may_gain)
    if isinstance(goal, Weighted | Bracketed) and (is_over := _is_over(model)).any():
        return type(goal)(model.restricted(~model.states.spread(is_over), is_over))
    return goal


def _is_over(model: Tables) -> Mask:
    """The states from which nothing more is paid. A choice at random has a bonus of its own."""
    backup, states = model.backup, model.states
    paid = backup.payments if backup.is_linear else backup.gross(backup.zeros())
    pays = states.max(paid != 0) | (not model.choice.is_pure and states.sizes > 1)
    possible = backup.with_aggregators(lambda rows: rows.nominal.map(np.ones_like))
    return np.asarray(graphs.distances(possible.moves, states.owners, pays) == np.inf)


def solve_tables(model: Tables, run: Run, may_gain: bool = False) -> Result:
    pose, backup = partial(well_posed, may_gain=may_gain), model.backup
    if not (backup.is_float or backup.is_rational) and (free := model.step.symbols):
        raise unsolved_symbols(free)
    adds_up = type(model.choice) in (Best, Logit)  # The value of a product is then a sum.
    parts = summands(model.step) if adds_up and run.start is None and not run.algorithm else None
    if parts and all(map(is_model, parts)):
        with suppress(ConvergenceError, ModelError):  # Only a start. The joint model is judged.
            one, two = (solve_tables(Tables.of(part, model.choice), Run()).values for part in parts)
            run = replace(run, start=np.add.outer(floats(one), floats(two)).ravel())
    if not backup.is_rational:
        return _in_floats(model.in_floats, run, pose)
    if not run.tol:
        require_small_enough(backup)
    is_slow = backup.shape[0] > SMALL or not backup.is_linear
    if run.tol or (is_slow and run.max_iterations is None):
        try:
            advice = replace(run, tol=run.tol or None)(pose(model.in_floats))
        except ConvergenceError as failure:
            if run.is_spent(failure):
                raise
        except ModelError:  # Floats only advise. Fractions have the last word.
            pass
        else:
            if run.tol:
                return advice
            run = Run(start=None if backup.is_linear else advice, policy=advice.policy)
        run = replace(run, algorithm=algorithms.policy_iteration)
    return replace(run, tol=None)(pose(model))


def require_small_enough(backup: Backup) -> None:
    entries = sum(layer.matrix.count for layer in backup.layers)
    limits.EXACT_ENTRIES.check(entries, "Solving this model exactly")


def _in_floats(model: Tables, run: Run, pose: Pose) -> Result:
    backup = model.backup

    def doubt(result: Result | None) -> float:
        """The bound, as a share of the largest value or of the largest bet."""
        if result is None or not result.error_bound:
            return math.inf if result is None else 0
        return result.error_bound / (size(finite_part(result.values)) + backup.cancelled(0) or 1)

    best, failure = attempt(run, lambda: run(pose(model)))
    poor = _POOR if backup.factors or not model.is_rescuable else _STIFF
    if best and not failure and (run.tol is not None or doubt(best) <= poor):
        return best
    is_served = backup.is_linear and model.choice.is_lawful and not backup.is_uniform
    careful = Compensated if model.is_standard else CompensatedRule if is_served else None
    if careful and backup.leaks.min() > 8 * EPSILON * bool(backup.factors):
        again = Run(tol=run.tol, start=best, policy=best and best.policy)
        refined, _ = attempt(again, lambda: again(careful(model)))
        if refined and doubt(refined) < 1:
            return _within(run.tol, refined)
    if best and not model.is_standard and backup.is_uniform and backup.discounts[1] < 1:
        levelled, _ = attempt(Run(), partial(_levelled, model, best))
        if levelled and levelled._relative and doubt(levelled) < 1:
            return _within(run.tol, levelled)
    if model.is_standard and model.is_rescuable and doubt(best) > _POOR:
        return _within(run.tol, _rescued(model, pose))
    if doubt(best) > _POOR and isinstance(goal := pose(model), Total):
        hurried = None
        with suppress(ConvergenceError, NoValueError):  # Its toll makes it another model.
            hurried = goal.solution(goal.hurried(), 1)
        if hurried and doubt(hurried) < min(doubt(best), 1):
            return _within(run.tol, hurried)
    if failure:
        raise failure
    assert best is not None
    if doubt(best) >= 1:
        raise short_of(None, "floats", best)
    return best


def _levelled(model: Tables, best: Result) -> Result:
    """Near discount 1, solve for the values less a constant, in which their differences drown.

    Adding `c` to the values adds `βc` to their image, so `v - c` is the value of the same model
    with `(1 - β)c` taken from each reward.
    """
    backup, sign, found = model.backup, model.step.sign, best
    leak, level, last = 1 - float(backup.discounts[1]), 0.0, math.inf
    while abs(shift := sign * found.values.mean()) < last / 2:
        level, last = level + shift, abs(shift)
        found = Run()(Discounted(replace(model, backup=backup.adding(-leak * level))))
    # Each discount is itself rounded, and that now makes most of the bound.
    bound = found.error_bound + (backup.factors + 2) * EPSILON * abs(level) / leak
    if bound >= best.error_bound:
        return best
    value = Table(model.pairs.states, found.values + sign * level)
    return replace(
        found,
        value=value,
        error_bound=bound,
        _relative=found.value,
        _relative_bound=found.error_bound,
    )


def _within(tol: float | None, best: Result) -> Result:
    if tol is not None and best.error_bound > tol:
        raise short_of(tol, "floats", best)
    return best


def attempt(run: Run, job: Callable[[], Result]) -> tuple[Result | None, ConvergenceError | None]:
    """How far a job got, and why no further."""
    try:
        return job(), None
    except ConvergenceError as failure:
        if run.is_spent(failure):
            raise
        return failure.best if isinstance(failure.best, Optimum) else None, failure


def _rescued(model: Tables, pose: Pose) -> Result:
    """Solve the model that the floats spell. The bound allows for their own rounding."""
    twin = pose(model.in_fractions)
    *_, best = algorithms.policy_iteration(twin, twin.model.backup.zeros(), None)
    loop = twin.model.following(best.policy).stopped
    exposure = loop.paying(loop.gross(best.value)).fixpoint(loop.zeros()).max()
    found = twin.solution(best, 1)
    value = Table(model.pairs.states, floats(found.values))
    bound = rounded_up(2 * fractions(model.rounding).item() * exposure)
    return replace(found, value=value, error_bound=bound)
