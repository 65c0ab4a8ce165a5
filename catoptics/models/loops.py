"""A loop `(X, R) -> (X, R)`: a process with no choice left in it, and tests on its states."""

from collections.abc import Callable, Sequence
from collections.abc import Set as AbstractSet
from typing import TypeAlias, TypeVar, cast

import numpy as np

from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow, SomeArrow, difference
from catoptics.core.display import clipped
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.inputs import require_function
from catoptics.core.objects import Ob, SomeOb
from catoptics.core.scalars import Mask
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import check_loop, is_model, shape_advice
from catoptics.models.policies import Policy, policy
from catoptics.models.stages import Stage, stage

X = TypeVar("X")

Loop: TypeAlias = Stage[X, X] | Arrow[MarkCat, X, X] | Arrow[SetCat, X, X]
"""A process with no choice left in it."""

Test: TypeAlias = Callable[[X], bool | np.bool_] | AbstractSet[X]
"""Some of the states: a function that is true of them, or the set of them."""


def closed(optic: SomeArrow, choose: object = None) -> SomeArrow:
    """The loop that a model makes with a policy. A kernel `X -> X` is a loop that pays nothing."""
    if hasattr(optic, "policy"):
        raise WiringError(
            "this needs the model and its policy, and was given a solution alone. "
            "After best = solve(step), pass step and best.policy"
        )
    check_loop(loop := without_choices(optic, choose))
    return loop


def without_choices(optic: SomeArrow, choose: object = None) -> SomeArrow:
    """The same, where the next states may be another set."""
    if choose is not None:
        chosen = cast("Policy[MarkCat, object, object]", choose)  # `policy` checks it.
        optic = policy(over_mark(optic), chosen) >> over_mark(optic)
    elif isinstance(optic, Arrow) and optic.category in (Mark, Set):
        optic = optic.view(stage)
    return over_mark(optic)


def check_periods(periods: Sequence[SomeArrow], starts: Sequence[SomeOb]) -> None:
    """Each period must end in the states that the next starts from, and pay as the others do."""
    for period, (step, states) in enumerate(zip(periods, starts[1:], strict=False)):
        if step.cod.forward != states:
            is_repeated = step is periods[period + 1] and not is_model(step)
            raise WiringError(
                f"period {period}, {step.signature}, does not end where the next begins: "
                f"{difference(step.cod.forward, states)}{shape_advice(step) * is_repeated}"
            )
    if len({step.sense for step in periods} - {None}) > 1:
        raise WiringError("some periods have a reward and some a cost. Negate one kind")


def passing(states: Ob[X], test: Test[X], what: str) -> Mask:
    """The states that pass a test."""
    if isinstance(test, AbstractSet):
        passes = np.zeros(len(states), bool)
        passes[states.positions(list(test), lambda _: f", yet {what} has it")] = True
        return passes
    require_function(test, what, "a state", otherwise="For given states, pass a set: {x, y}")
    answers = list(map(test, states))
    for k, answer in enumerate(answers):
        if not isinstance(answer, int | np.bool_ | np.integer) or answer not in (0, 1):
            raise ModelError(
                f"{what} gives {clipped(repr(answer))} at {states.label(k)!r}, not True or False"
            )
    return np.array(answers, bool)
