"""Pushing a distribution along a loop: for some steps, for ever, and summed over all steps.

Each function takes a model and a policy, or a loop `(X, R) -> (X, R)`, or a kernel `X -> X`.
"""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import repeat
from typing import Any, TypeVar, overload

import numpy as np

from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import SomeArrow
from catoptics.core.errors import ModelError, NoValueError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.progress import Progress
from catoptics.core.scalars import (
    Numbers,
    Positions,
    Real,
    Scalar,
    floats,
    in_common,
    is_float,
    is_symbolic,
    numbers,
    require_count,
    symbols,
)
from catoptics.dp.continuous.grid_results import GridSolution
from catoptics.models.flows import RateFlow, RateModel
from catoptics.models.flows.finite import SomeRateFlow
from catoptics.models.flows.interface import require_flow
from catoptics.models.lifting import over_mark
from catoptics.models.loops import Loop, closed
from catoptics.models.policies import Policy
from catoptics.models.stages import Model, Stage
from catoptics.models.summaries import watched
from catoptics.numerics import exponentials, graphs
from catoptics.numerics.layers import Layer
from catoptics.numerics.solvers import chains
from catoptics.numerics.sparse import Sparse
from catoptics.optics.backup import WRITTEN, Backup
from catoptics.optics.costates import K
from catoptics.prover.fixpoints import exact_fixpoint
from catoptics.simulation.legs import legs
from catoptics.simulation.mass import Mass, Start, starting
from catoptics.simulation.periods import Decided, periods

A = TypeVar("A")
X = TypeVar("X")


@overload
def distribution_after(loop: Loop[X], /, *, start: Start[X], steps: int) -> Mass[X]: ...
@overload
def distribution_after(
    step: Model[X, A], policy: Policy[MarkCat, X, A], /, *, start: Start[X], steps: int
) -> Mass[X]: ...
@overload
def distribution_after(loop: RateFlow[X, X], /, *, start: Start[X], time: Scalar) -> Mass[X]: ...
@overload
def distribution_after(
    flow: RateModel[X, A], policy: Policy[MarkCat, X, A], /, *, start: Start[X], time: Scalar
) -> Mass[X]: ...
@overload
def distribution_after(
    periods: Sequence[Loop[X] | Decided[X, A]], /, *, start: Start[X], steps: int | None = None
) -> Mass[X]: ...
def distribution_after(
    process: SomeArrow | SomeRateFlow | Sequence[object],
    policy: object = None,
    /,
    *,
    start: Start[X],
    steps: int | None = None,
    time: Scalar | None = None,
) -> Mass[X]:
    """Where the process is after some steps. One that has ended stays where it landed.

    A plan, or a list with one entry for each period, is run to its end unless `steps` is given.
    A flow takes a `time` in place of steps.
    """
    require_flow(process, time)
    if isinstance(process, RateFlow):
        if time is None or steps is not None:
            raise WiringError("a flow has no steps. Give time= alone")
        return _at_time(process.closed(policy), start, time)
    if isinstance(process, Sequence):
        stages = [period.stage for period in periods(process, policy, steps)]
        first, is_inexact = _first(stages, start)
        if isinstance(best := process[0], GridSolution):  # Its chain would stop at the grid's edge.
            best._answerable(best._answer.problem.points[:, first.columns])
        moves = ((Backup.of(_moves(s), is_inexact), s.cod.forward) for s in stages[:steps])
        return _pushed(stages[0].dom.forward, first, moves, len(stages[:steps]))
    loop, steps = closed(process, policy), require_count(steps, "steps")
    states = loop.dom.forward
    first, is_inexact = _first([loop], start)
    move = Backup.of(_moves(loop), is_inexact)
    width = move.shape[1]
    if is_inexact and width**3 * steps.bit_length() < 20 * steps * move.cost and width <= 3000:
        return _folded(states, chains.after(_absorbing(move), _widened(first, width), steps))
    return _pushed(states, first, repeat((move, states), steps), steps)


def _at_time(loop: RateFlow[X, X], start: Start[X], time: Scalar) -> Mass[X]:
    states, span = loop.generator.cod, loop.span(time)
    rates = written(loop.uniformised(loop.pace), True).map(lambda p: floats(p) * float(loop.pace))
    first = _widened(chains.weighted(starting(states, start), True), rates.shape[0])
    return _folded(states, exponentials.after(rates, first, span))


def _pushed(
    states: Ob[X], first: Sparse, moves: Iterable[tuple[Backup, Ob[X]]], steps: int
) -> Mass[X]:
    """The start after these moves, each of which comes with the states that it leads to."""
    mass = _widened(first, len(states))
    ended: dict[Ob[X], Numbers] = {}
    with Progress("Stepping", steps) as progress:
        for move, states in moves:
            moved, size = _expanded(move.adjoint(mass)), len(states)
            mass = moved[:size]
            if len(moved) > size:
                ended[states] = ended.get(states, 0) + moved[size:]
            progress.advance()
    for earlier, stopped in ended.items():
        held = np.flatnonzero(stopped != 0)
        mass[held if earlier == states else _among(states, earlier.labels(held))] += stopped[held]
    return _folded(states, mass)


def _among(states: Ob[X], landings: Sequence[X]) -> Positions:
    return states.positions(
        landings, lambda _: ", yet the process may end there in an earlier period, and then stays"
    )


@overload
def stationary(loop: Loop[X] | RateFlow[X, X], /, *, start: Start[X] | None = None) -> Mass[X]: ...
@overload
def stationary(
    step: Model[X, A] | RateModel[X, A],
    policy: Policy[MarkCat, X, A],
    /,
    *,
    start: Start[X] | None = None,
) -> Mass[X]: ...
def stationary(
    optic: SomeArrow | SomeRateFlow, policy: object = None, /, *, start: Any = None
) -> Mass[Any]:
    """The share of its time that the process spends in each state, in the long run.

    With several closed classes, that depends on `start`, which must then be given.
    """
    loop, _ = ticking(optic, policy)
    states = loop.dom.forward
    first, is_inexact = _first([loop], states.label(0) if start is None else start)
    chain = written(loop, is_inexact)
    classes = graphs.closed_classes(chain, np.zeros(chain.shape[0], bool))
    if start is None:
        # The copies in which ended processes stay count only if a process can end in them.
        entered = np.bincount(chain.columns[: chain.starts[len(states)]], minlength=len(classes))
        [members] = np.nonzero((classes >= 0) & (entered > 0))
        if (is_apart := classes[members] != classes[members[0]]).any():
            one, other = states.labels(members[[0, is_apart.argmax()]] % len(states))
            raise ModelError(
                f"{loop} has {len(set(classes[members].tolist())):,} closed classes, so where it "
                f"settles depends on where it begins: {one!r} and {other!r} never lead to each "
                "other. Give a start"
            )
        first = first.recolumned(len(classes), members[:1])
    return _folded(
        states, chains.long_run(chain, classes, _widened(first, len(classes)), exact_fixpoint)
    )


@overload
def occupancy(loop: Loop[X] | RateFlow[X, X], /, *, start: Start[X]) -> Mass[X]: ...
@overload
def occupancy(
    step: Model[X, A] | RateModel[X, A], policy: Policy[MarkCat, X, A], /, *, start: Start[X]
) -> Mass[X]: ...
def occupancy(
    optic: SomeArrow | SomeRateFlow, policy: object = None, /, *, start: Start[X]
) -> Mass[X]:
    """The expected number of steps taken from each state, each counted at its discount.

    At discount 1 it is infinite in each class of states that is reached and never left. For a flow
    it is the expected time in each state, likewise discounted.
    """
    if isinstance(optic, RateFlow):
        flow = optic.closed(policy)
        visits = occupancy(flow.step, start=start).values
        return _folded(flow.generator.cod, np.divide(*in_common(visits, flow.paces)))
    loop = closed(optic, policy)
    states = loop.dom.forward
    first, is_inexact = _first([loop], start)
    operator = K(loop).operator.nominal
    counts = (operator.in_floats if is_inexact else operator).occupancy(
        _widened(first, len(states))
    )
    if (counts == np.inf).all():
        raise NoValueError(
            f"the process may come back to state {states.label(0)!r} for ever, "
            "with no discount, so its occupancy is infinite. For shares of time, use stationary"
        )
    return _folded(states, counts)


def ticking(process: SomeArrow | SomeRateFlow, policy: object) -> tuple[SomeArrow, Real]:
    """The loop that a policy makes, and the time that each of its steps takes."""
    if not isinstance(process, RateFlow):
        return closed(process, policy), 1
    loop = process.closed(policy)
    return loop.uniformised(loop.pace), 1 / loop.pace


def on_policy(loop: Stage[X, X], start: Start[X]) -> Numbers:
    """How often a learner meets each state, up to a factor: the visits in an episode, with no
    discount, or the long-run shares if an episode may last for ever."""
    first, is_inexact = _first([loop], start)
    chain, size = written(loop, is_inexact), len(loop.dom.forward)
    mass = _widened(first, chain.shape[0])
    counts = Backup.of([Layer(chain)]).occupancy(mass)[:size]
    if not (counts == np.inf).any():
        return counts
    classes = graphs.closed_classes(chain, np.zeros(chain.shape[0], bool))
    return chains.long_run(chain, classes, mass, exact_fixpoint)[:size]


def written(loop: Stage[X, X], in_floats: bool = False) -> Sparse:
    """The loop's chances. If it can end, a copy of each state follows, in which it then stays."""
    moves = Backup.of(_moves(loop), in_floats)
    WRITTEN.check(moves.entries, f"Writing out the chain of {loop}")
    return _absorbing(moves)


def _first(stages: Sequence[Stage[X, X]], start: Start[X]) -> tuple[Sparse, bool]:
    """The start in the arithmetic of the whole job, and whether that is floats."""
    first = starting(stages[0].dom.forward, start)
    is_inexact = is_float(first.entries) or any(leg.is_float for s in stages for leg in legs(s))
    return chains.weighted(first, is_inexact), is_inexact


def _moves(stage: SomeArrow) -> Iterator[Layer]:
    """The step, without its payoffs. If it can end, it leads to X twice: running, then ended."""
    return (Layer(leg.matrix) for leg in legs(watched(over_mark(stage))))


def _absorbing(moves: Backup) -> Sparse:
    """The step as a square matrix, in which each ended copy of a state leads to itself."""
    matrix = chains.weighted(moves.written.matrix.sparse(), moves.is_float)
    return chains.stacked(matrix, Sparse(matrix.shape[1], np.arange(*matrix.shape)))


def _widened(first: Sparse, width: int) -> Numbers:
    mass: Numbers = first.recolumned(width, first.columns).array()[0]
    return mass if is_float(mass) else mass + Fraction(0)


def _expanded(mass: Numbers) -> Numbers:
    """Symbolic masses would otherwise double in length with each step."""
    return mass if is_float(mass) else numbers(x.expand() if is_symbolic(x) else x for x in mass)


def _folded(states: Ob[X], mass: Numbers) -> Mass[X]:
    """Running or ended alike, and with integers as fractions, so that dividing one stays exact."""
    both = mass.reshape(-1, len(states)).sum(axis=0)
    if symbols(both):
        import sympy

        both = numbers(sympy.together(sympy.piecewise_fold(sympy.S.One * x)) for x in both)
    return Mass(states, both if is_float(both) else both + Fraction(0))
