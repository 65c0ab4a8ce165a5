"""Solving a finite model for its average reward per step.

Floats first suppose that the gain is the same everywhere, which is quick and usual. Multichain
policy iteration goes on from their policy, in the model's own arithmetic.

>>> from catoptics import from_transitions
>>> rows = [("home", "rest", "home", 1, 1), ("home", "go", "away", 1, 0)]
>>> long = solve_average(from_transitions([*rows, ("away", "return", "home", 1, 3)]))
>>> print(long.gain("home"), long.bias("home"), long.policy("home"))
3/2 -3/4 go
"""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast, overload

import numpy as np

from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.errors import ConvergenceError, ModelError, WiringError
from catoptics.core.scalars import brief, floats, numbers
from catoptics.core.tables import Table
from catoptics.dp import finite, flows
from catoptics.dp.choices import Minimax, Pure
from catoptics.dp.criteria.average import Average
from catoptics.dp.criteria.laurent import Laurent
from catoptics.dp.criteria.multichain import Multichain
from catoptics.dp.long_run import Gains, LongRun
from catoptics.dp.problems import without_choice
from catoptics.dp.solution import Result
from catoptics.dp.solving import Run, short_of
from catoptics.models import policies
from catoptics.models.flows import DiffusionFlow, RateFlow, RateModel
from catoptics.models.flows.euclidean import SomeDiffusionFlow
from catoptics.models.flows.finite import SomeRateFlow
from catoptics.models.lifting import DISCRETISE
from catoptics.models.pairs import check_model, pair_name
from catoptics.models.policies import Policy
from catoptics.models.stages import Model, Stage
from catoptics.numerics import graphs
from catoptics.numerics.layers import size
from catoptics.optics.backup import WRITTEN, is_tabular
from catoptics.optics.construction import optics_of
from catoptics.prover.fixpoints import exact_fixpoint, guarded
from catoptics.semantics.tables.choice import BEST, ChoiceRule
from catoptics.semantics.tables.tables import Tables

A = TypeVar("A")
X = TypeVar("X")

_POOR = 1e-9
"""The share of the largest gain, or bias, past which an error is worth more work."""

_USELESS = 1e-6
"""The share of the largest payoff past which a bound is a failure, unless `tol` allows it."""


@overload
def solve_average(  # type: ignore[overload-overlap]
    step: Model[X, A] | RateModel[X, A], *, tol: float | None = None, choice: Pure[X] = BEST
) -> LongRun[X, A, Callable[[X], A]]: ...
@overload
def solve_average(
    step: Model[X, A] | RateModel[X, A], *, tol: float | None = None, choice: ChoiceRule
) -> LongRun[X, A, Arrow[MarkCat, X, A]]: ...
def solve_average(
    step: SomeArrow | SomeRateFlow, *, tol: float | None = None, choice: ChoiceRule = BEST
) -> object:
    """The greatest average reward per step, or the least cost, of a model that never discounts.

    With no `tol`, a rational model is solved exactly, and its policy has the best bias among those
    with the best gain. `tol` is an absolute bound on the error of the gain. The gain of a flow
    is per unit of time.
    """
    if isinstance(step, RateFlow):
        flows.require_actions(step, "evaluate_average")
        return flows.on_average(step, partial(solve_average, tol=tol, choice=choice))
    model, run = undiscounted(step, choice), Run(tol=tol)
    if free := step.symbols:
        raise ModelError(
            f"the model has free symbols ({', '.join(sorted(map(str, free)))}), so no action is "
            "best. Fix them with step.subs, or ask evaluate_average for the gain of one policy"
        )
    return _with_bias(model, run)


@overload
def evaluate_average(
    loop: Stage[X, X] | RateFlow[X, X], /, *, tol: float | None = None
) -> Gains[X]: ...
@overload
def evaluate_average(
    step: Model[X, A] | RateModel[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    tol: float | None = None,
) -> Gains[X]: ...
def evaluate_average(
    optic: SomeArrow | SomeRateFlow, policy: Any = None, /, *, tol: float | None = None
) -> object:
    """The gain and the bias of a policy, or of a loop. Symbols may be left free."""
    if isinstance(optic, RateFlow):
        return flows.on_average(optic.closed(policy), partial(evaluate_average, tol=tol))
    _require_finite(optic)
    loop = optic if policy is None else policies.policy(optic, policy) >> optic
    model, run = undiscounted(without_choice(loop), BEST), Run(tol=tol)
    if model.step.symbols:
        return _with_symbols(model)
    long = cast("Gains[object]", _with_bias(model, run))
    return Gains(long.gain, long.error_bound, _find_bias=long._find_bias)


def _require_finite(model: SomeArrow | SomeDiffusionFlow) -> None:
    if isinstance(model, DiffusionFlow):
        raise WiringError(
            f"average reward needs finite states, and {model} is a diffusion. Give it a small "
            "discount_rate: that rate times the value is then near the average"
        )
    optics_of(model)
    if not is_tabular(model):
        raise WiringError(
            f"average reward needs a finite model, and {model.signature} is not one. {DISCRETISE}"
        )


def undiscounted(step: SomeArrow, choice: ChoiceRule) -> Tables:
    """The model on tables, if its average reward has a meaning and a method."""
    _require_finite(step)
    check_model(step)
    backup = (model := Tables.of(step, choice)).backup
    if backup.fault:
        raise ModelError(f"the model has no average reward: {backup.fault}")
    if backup.is_leaky.any():
        pair = step.dom.forward.label(row := int(backup.is_leaky.argmax()))
        place = f"state {pair[0]!r}" if pair[1] == () else pair_name(pair)
        if (weight := brief(1 - backup.leaks[row])) == "1":
            weight = f"1 - {brief(backup.leaks[row])}"
        raise ModelError(
            f"average reward is for a model that neither discounts nor ends, but after {place} the "
            f"future counts for {weight}. Leave the discount at 1. An ending "
            "could mean that nothing is paid ever after, or that the process starts again: lead it "
            "to a state that stays put and pays 0, or to the start. For the total, use solve"
        )
    if not (model.is_convex or _is_multichain(model)):
        beside = "" if backup.is_linear else " beside a risk"
        raise WiringError(
            f"average reward has no method for choice={choice!r}{beside}. "
            "Use solve, with a discount near 1"
        )
    return model


def _is_multichain(model: Tables) -> bool:
    """Whether there is a method for gains that differ from state to state."""
    return model.is_standard or (isinstance(model.choice, Minimax) and model.backup.is_linear)


def _with_bias(model: Tables, run: Run) -> Result:
    """Where floats get the gain and lose the bias, a small model is solved again in fractions."""
    best = solve_gains(model, run)
    if best.error_bound and _is_multichain(model) and model.is_rescuable:
        rough = replace(model, backup=model.backup.in_floats)
        if not Laurent(rough.following(rough.read_policy(best.policy))).doubt <= _POOR:
            exact = _rescued(rough, best)
            return exact if exact.error_bound <= (run.tol or np.inf) else best
    return best


def solve_gains(model: Tables, run: Run) -> Result:
    backup, tol = model.backup, run.tol
    rough, best = replace(model, backup=backup.in_floats), None
    if not _is_multichain(model):
        return _with_one_gain(rough, run)
    if is_exact := backup.is_rational and not tol:
        finite.require_small_enough(backup)
    if model.is_convex and not (is_exact and backup.shape[0] <= finite.SMALL):
        best, failure = finite.attempt(run, lambda: replace(run, tol=tol or None)(Average(rough)))
        if best and not (failure or is_exact) and (tol or _is_decisive(rough, best, tol)):
            return best
    onward = Run(policy=best.policy if best else run.policy)
    if is_exact:
        return onward(Multichain(model))
    found, failure = finite.attempt(onward, lambda: onward(Multichain(rough)))
    # Only this method looks to the bias, so it is preferred wherever its bound will do.
    if found and not failure and _will_do(found, tol):
        return found
    results = [each for each in (found, best) if each]
    if model.is_rescuable:
        results.append(_rescued(rough, found))
    if not results:
        raise cast(ConvergenceError, failure)
    best = min(results, key=lambda each: each.error_bound)
    if best.error_bound > (_USELESS * _largest_payoff(rough) if tol is None else tol):
        raise short_of(tol, "floats", best)
    return best


def _will_do(result: Result, tol: float | None) -> bool:
    return result.error_bound <= (_POOR * size(result.values) if tol is None else tol)


def _is_decisive(model: Tables, best: Result, tol: float | None) -> bool:
    """With one closed class and no ties, no other policy has a better bias."""
    if not _will_do(best, tol):
        return False
    states, policy = model.states, model.read_policy(best.policy)
    q = model.backup(model.read(best._relative, model.pairs.states))
    if (q >= states.spread(states.max(q)) - 100 * best.error_bound).sum() > len(states):
        return False
    if (loop := model.following(policy)).entries > WRITTEN.most:
        return True  # There is no other method for so large a chain.
    classes = graphs.closed_classes(loop.moves, loop.is_leaky)
    return bool(np.ptp(classes[classes >= 0]) == 0)


def _largest_payoff(model: Tables) -> float:
    return size(model.backup.gross(model.backup.zeros()))


def _with_one_gain(model: Tables, run: Run) -> Result:
    best, failure = finite.attempt(run, lambda: run(Average(model)))
    if best and best.error_bound > (run.tol or 0):
        scale = _largest_payoff(model) + size(best.values)
        if best.error_bound > _USELESS * scale:
            means = model.choice if model.backup.is_linear else "a risk"
            raise ConvergenceError(
                f"the bounds on the gain stay {2 * best.error_bound:.3g} apart, so it may differ "
                f"from state to state. With {means}, only one gain for all states can be found. "
                "Solve each closed class as a model of its own",
                best,
                best.error_bound,
            )
    if failure:
        raise failure
    return cast(Result, best)


def _rescued(model: Tables, near: Result | None) -> Result:
    """Solve the model that the floats spell, and allow for their own rounding.

    By the Markov chain tree theorem, each share of the long run is a ratio of sums of products of
    fewer chances than there are states. So its relative error is at most twice that many roundings.
    """
    run, states = Run(policy=near and near.policy), model.pairs.states
    exact = run(Multichain(model.in_fractions))
    assert isinstance(exact, LongRun)
    return replace(
        exact,
        value=Table(states, floats(exact.values)),
        error_bound=2 * (len(states) + 1) * model.rounding * _largest_payoff(model),
        _find_bias=lambda: Table(states, floats(list(map(exact.bias, states)))),
    )


def _with_symbols(model: Tables) -> Gains[object]:
    """The formulas fail where the chain falls into more classes than it has in general.

    There the deviation matrix has a pole, and so has its product with any vector but a special few.
    """
    if not model.backup.is_linear:
        raise ModelError("the gain under a risk needs numbers. Fix the symbols with step.subs")
    series, states = (
        Laurent(model.backup, partial(exact_fixpoint, marks_poles=False)),
        model.pairs.states,
    )
    draw = random.Random(0).getrandbits
    generic = numbers(draw(60) for _ in range(len(states)))
    witness = series.deviation(generic - series.limit(generic))
    chances = model.backup.moves.weights

    def bias() -> Table[object]:
        return model.write(guarded(series.bias, series.deviation(witness), chances), states)

    return Gains(model.write(guarded(series.gain, witness, chances), states), 0.0, _find_bias=bias)
