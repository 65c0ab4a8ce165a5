"""Solving a model by the method that suits it, and evaluating a policy.

>>> from fractions import Fraction
>>> from catoptics.examples.gridworld import gridworld
>>> best = solve(gridworld(discount=Fraction(1, 2)))
>>> best.value((1, 2)), best.actions((1, 2)), best.error_bound
(Fraction(1, 8), ['L', 'U'], 0.0)
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import WiringError
from catoptics.core.finite import Unit
from catoptics.core.scalars import Real
from catoptics.core.tables import Table
from catoptics.dp.choices import Pure
from catoptics.dp.continuous.diffusion_results import DiffusionSolution
from catoptics.dp.continuous.diffusions import Barriers, solve_diffusion
from catoptics.dp.continuous.grid_results import GridSolution
from catoptics.dp.flows import totalling
from catoptics.dp.iterates import Start
from catoptics.dp.problems import prepared, solved, without_choice
from catoptics.dp.solution import Evaluation, JointEvaluation, MixedSolution, Solution
from catoptics.dp.solving import Algorithm, Run
from catoptics.models import policies
from catoptics.models.flows import DiffusionFlow, DiffusionModel, RateFlow, RateModel
from catoptics.models.flows.interface import Flow, SomeFlow
from catoptics.models.grids import Axes
from catoptics.models.pairs import check_model
from catoptics.models.policies import Beside, Policy, Step
from catoptics.models.ranges import Between, Extrapolation, OnGrid
from catoptics.optics.boundaries import has_risk
from catoptics.optics.construction import Optic, Optics
from catoptics.optics.finite import Finitary
from catoptics.optics.payoffs import Unrolled, pays_several
from catoptics.semantics.tables.choice import BEST, ChoiceRule

if TYPE_CHECKING:
    from catoptics.categories.euc import EucCat
    from catoptics.categories.gauss import GaussCat
    from catoptics.categories.mark import MarkCat
    from catoptics.categories.sets import SetCat
    from catoptics.dp.continuous import Regulator

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
FiniteCat = TypeVar("FiniteCat", bound="MarkCat | SetCat")
Several = TypeVar("Several", bound=tuple[object, ...])
U = TypeVar("U")
X = TypeVar("X")


# mypy words its complaint after the first overload, and Pyright after the last.
# The overloads overlap on purpose: a pure rule gives a function, and any other an arrow of Mark.
@overload
def solve(  # type: ignore[overload-overlap]
    step: Step[FiniteCat, D, X, A] | RateModel[X, A],
    *,
    tol: float | None = None,
    start: Start[X] = None,
    choice: Pure[X] = BEST,
) -> Solution[X, A]: ...
@overload
def solve(
    step: Step[C, D, X, A] | RateModel[X, A],
    *,
    tol: float | None = None,
    start: Start[X] = None,
    choice: ChoiceRule,
) -> MixedSolution[X, A]: ...
@overload
def solve(
    step: Step["EucCat", D, X, A] | Step["GaussCat", D, X, A] | DiffusionModel[D, X, A],
    *,
    tol: float | None = None,
    start: Start[X] = None,
    stable: bool | None = None,
) -> "Regulator[X, A]": ...
@overload
def solve(
    step: DiffusionModel[D, X, A],
    *,
    states: Axes,
    actions: Between[X] | Axes | None = None,
    edge: Barriers = None,
    tol: float | None = None,
    start: Start[X] | DiffusionSolution[X, A] = None,
) -> DiffusionSolution[X, A]: ...
@overload
def solve(
    step: Step[C, D, X, A],
    *,
    states: Axes,
    actions: Between[X] | None = None,
    edge: Extrapolation = None,
    tol: float | None = None,
    start: Start[X] | GridSolution[X, A] = None,
) -> GridSolution[X, A]: ...
@overload
def solve(
    step: Step[C, D, X, A],
    *,
    tol: float | None = None,
    start: Start[X] = None,
    choice: Pure[X] = ...,  # Pyright would count a default against this overload.
) -> Solution[X, A]: ...
def solve(
    step: SomeArrow | SomeFlow,
    *,
    tol: float | None = None,
    start: object = None,
    choice: ChoiceRule = BEST,
    stable: bool | None = None,
    states: Axes | None = None,
    actions: Between[X] | Axes | None = None,
    edge: Extrapolation | Barriers = None,
) -> object:
    """The optimal value and policy of a model `(X @ A, R) -> (X, R)`.

    With no `tol`, a rational finite model is solved exactly, and any other as accurately as floats
    allow. `tol` is an absolute bound on the error of the values, and trades accuracy for time.

    A model on spaces that is not linear-quadratic needs a grid of `states`, and the range of its
    `actions`. There `tol` is the relative change at which to stop.
    """
    return solved_by(
        step,
        None,
        tol=tol,
        start=start,
        choice=choice,
        stable=stable,
        states=states,
        actions=actions,
        edge=edge,
    )


@overload
def evaluate(
    loop: Optic[Optics[C, C, D], X, Real, X, Real] | RateFlow[X, X], /, *, tol: float | None = None
) -> Evaluation[X]: ...
@overload
def evaluate(
    step: Step[C, D, X, A], policy: Policy[C, X, A], /, *, tol: float | None = None
) -> Evaluation[X]: ...
@overload
def evaluate(
    loop: Optic[Optics[C, C, D], X, Real, X, Real],
    /,
    *,
    states: Axes,
    edge: Extrapolation = None,
    tol: float | None = None,
) -> GridSolution[X, Unit]: ...
@overload
def evaluate(
    step: Step[C, D, X, A],
    policy: Policy[C, X, A],
    /,
    *,
    states: Axes,
    edge: Extrapolation = None,
    tol: float | None = None,
) -> GridSolution[X, Unit]: ...
@overload
def evaluate(
    flow: RateModel[X, A], policy: Policy["MarkCat", X, A], /, *, tol: float | None = None
) -> Evaluation[X]: ...
@overload
def evaluate(flow: DiffusionFlow[D, X, X], /) -> Evaluation[X]: ...
@overload
def evaluate(
    flow: DiffusionFlow[D, X, X], /, *, states: Axes, edge: Barriers = None
) -> DiffusionSolution[X, Unit]: ...
@overload
def evaluate(flow: DiffusionModel[D, X, A], policy: Callable[[X], A], /) -> Evaluation[X]: ...
@overload
def evaluate(
    flow: DiffusionModel[D, X, A],
    policy: Callable[[X], A],
    /,
    *,
    states: Axes,
    edge: Barriers = None,
) -> DiffusionSolution[X, Unit]: ...
@overload
def evaluate(
    loop: Optic[Finitary, X, Several, X, Several], /, *, tol: float | None = None
) -> JointEvaluation[X, Several]: ...
@overload
def evaluate(
    step: Beside[X, A, U, B, Several],
    policy: Policy["MarkCat", tuple[X, U], tuple[A, B]],
    /,
    *,
    tol: float | None = None,
) -> JointEvaluation[tuple[X, U], Several]: ...
@overload
def evaluate(
    step: Optic[Finitary, tuple[X, A], Several, X, Several],
    policy: Policy["MarkCat", X, A],
    /,
    *,
    tol: float | None = None,
) -> JointEvaluation[X, Several]: ...
def evaluate(
    optic: SomeArrow | SomeFlow,
    policy: Any = None,
    /,
    *,
    tol: float | None = None,
    states: Axes | None = None,
    edge: Extrapolation | Barriers = None,
) -> object:
    """The value of a policy: the fixpoint of `K(policy >> step)`. Symbols may be left free.

    If a finite optic carries several payoffs back, as `s1 @ s2` does, each value has them all.
    On spaces, a loop that is not linear-quadratic needs a grid of `states`.
    """
    is_on_grid = states is not None or edge is not None
    if isinstance(optic, Flow) and is_on_grid:
        return solved_by(optic.closed(policy), None, tol=tol, states=states, edge=edge)
    if isinstance(optic, Flow):
        loop = (closed := optic.closed(policy)).step
        with totalling(closed):
            found = evaluate(loop, tol=tol)
        return closed.read(found)
    loop = optic if policy is None else policies.policy(optic, policy) >> optic
    if is_on_grid:
        return solved_by(without_choice(loop), None, tol=tol, states=states, edge=edge)
    if pays_several(loop) and loop.dom == loop.cod:
        each = loop.view(Unrolled)
        whole = evaluate(each.flat, tol=tol)
        return JointEvaluation(each.write(whole.values), whole.error_bound)
    step, space = without_choice(loop), loop.dom.forward
    if loop.symbols and has_risk(loop):
        from catoptics.dp.branches import formulas  # Here, since it loads SymPy.

        return Evaluation(Table(space, formulas(loop)), 0.0)
    if loop.symbols:
        model = prepared(step)
        zero, only = model.read(None, space), model.read_policy(lambda _: ())
        return Evaluation(model.write(model.following(only).fixpoint(zero), space), 0.0)
    best = solved(step, Run(tol=tol), may_gain=True)
    return Evaluation(best.value, best.error_bound)


def solved_by(
    step: SomeArrow | SomeFlow,
    algorithm: Algorithm | None,
    /,
    *,
    tol: float | None = None,
    start: object = None,
    policy: object = None,
    max_iterations: int | None = None,
    choice: ChoiceRule = BEST,
    stable: bool | None = None,
    states: Axes | None = None,
    actions: Between[X] | Axes | None = None,
    edge: Extrapolation | Barriers = None,
) -> object:
    run = Run(algorithm, tol, start, policy, max_iterations)
    if states is None and actions is None and edge is None:
        return solved(step, run, choice, stable=stable)
    if choice is not BEST or stable is not None:
        advice = (
            "Leave them out to solve on a grid"
            if isinstance(step, Flow)
            else "For a choice, discretise"
        )
        raise WiringError(f"states= goes with neither choice= nor stable=. {advice}")
    if isinstance(step, Flow):
        return solve_diffusion(step, run, OnGrid(states, actions, None), edge)
    from catoptics.dp.continuous.on_grids import solve_on_grid  # Here, since it loads SymPy.

    check_model(step)
    return solve_on_grid(step, run, OnGrid(states, actions, cast("Extrapolation", edge)))
