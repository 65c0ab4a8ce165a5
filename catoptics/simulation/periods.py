"""A process that changes with time, read as one stage for each period."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import Arrow, SomeArrow
from catoptics.core.display import clipped
from catoptics.core.errors import WiringError
from catoptics.core.finite import as_product
from catoptics.core.scalars import Real, require_count
from catoptics.core.tables import Array
from catoptics.dp.continuous.grid_results import GridSolution
from catoptics.dp.solution import MixedSolution, Optimum, Solution
from catoptics.models.loops import check_periods, without_choices
from catoptics.models.stages import Model

A = TypeVar("A")
P = TypeVar("P")
X = TypeVar("X")
Chosen = TypeVar("Chosen", covariant=True)
Seen = TypeVar("Seen", contravariant=True)


class _Function(Protocol[Seen, Chosen]):
    """Given a `Callable` in its place, mypy would take the type of the states from the start."""

    def __call__(self, state: Seen, /) -> Chosen: ...


_Policy: TypeAlias = Arrow[MarkCat, X, A] | _Function[X, A] | Mapping[X, A] | Sequence[A] | Array
Decided: TypeAlias = (
    Solution[X, A] | GridSolution[X, A] | MixedSolution[X, A] | tuple[Model[X, A], _Policy[X, A]]
)
"""A period with a choice in it: one of a plan, or a model and its policy."""


class PeriodToRun(NamedTuple):
    stage: SomeArrow
    """From the period's states to those of the next, with no choice left."""
    model: SomeArrow | None = None
    """The model, if the stage begins with a policy's choice among its pairs."""
    terminal: Callable[..., Real] | None = None
    """The terminal value, if a plan ends here."""


def periods(given: Sequence[object], policy: object, steps: int | None) -> list[PeriodToRun]:
    """The periods of a plan or a list. It must have `steps` of them, if that is given."""
    found = read_periods(given, policy, steps, _period)
    check_periods([each.stage for each in found], [each.stage.dom.forward for each in found])
    return found


def read_periods(
    given: Sequence[object], policy: object, steps: int | None, read: Callable[[object], P]
) -> list[P]:
    """Those that so many steps need. One that repeats is read once."""
    if policy is not None:
        raise WiringError(
            "a list of periods takes no policy beside it. Give each period its own: "
            "[(step, policy), ...]"
        )
    if not given:
        raise WiringError("the list of periods is empty")
    if steps is not None and require_count(steps, "steps") > len(given):
        raise WiringError(f"steps is {steps}, but there are only {len(given)} periods")
    needed = given if steps is None else given[: max(steps, 1)]  # The first gives the states.
    found = {key: read(each) for key, each in {id(each): each for each in needed}.items()}
    return [found[id(each)] for each in needed]


def _period(given: object) -> PeriodToRun:
    match given:
        case Optimum():
            return PeriodToRun(given._stage, given._step, given._future if given._is_last else None)
        case GridSolution():
            return PeriodToRun(without_choices(given.chain))
        case (Arrow() as model, policy) if policy is not None:
            return PeriodToRun(without_choices(model, policy), model)
        case Arrow():
            stage = without_choices(given)
            pairs = as_product(stage.dom.forward)
            if pairs is not None and pairs.left == stage.cod.forward:
                raise WiringError(
                    f"{given.signature} is a model, and needs a policy: give its period as "
                    "(step, policy), or pass the plan that solve_horizon returns"
                )
            return PeriodToRun(stage)
    raise no_period(given)


def no_period(given: object) -> WiringError:
    return WiringError(
        f"{clipped(repr(given))} is no period. Give a chain, a loop, a pair (step, policy), or a "
        "period of a plan whose state is not hidden"
    )
