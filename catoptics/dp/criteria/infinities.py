"""Setting aside the states whose total is infinite, so that the others can be solved.

Value iteration would find wrong finite values beside such a state, by risking it in the last
period. So they are found on the graph: a state that cannot surely end, or come to idle, is caught
in an end component that keeps paying, and the sign of that component's gain is that of its value.
"""

import numpy as np

from catoptics.core.errors import ConvergenceError, NoValueError
from catoptics.core.scalars import Mask, Numbers
from catoptics.dp import algorithms
from catoptics.dp.criteria.total import Total, undefined, unsettled
from catoptics.numerics import graphs
from catoptics.numerics.solvers import chains
from catoptics.prover.fixpoints import exact_fixpoint


def without_infinities(goal: Total, may_gain: bool) -> Total:
    """`may_gain` is for a model with no choice, whose infinite gains are values too."""
    if not (is_lost := goal.steps_to_end == np.inf).any():
        return goal
    model, moves = goal.model, goal.model.backup.moves
    while True:
        is_kept = graphs.avoiding(moves, model.states.owners, is_lost)
        is_lost, was_lost = goal.distances(is_kept) == np.inf, is_lost
        if np.array_equal(is_lost, was_lost):
            break
    labels, loops = goal.end_components(model.states.spread(is_lost))
    if is_lost.all():
        raise NoValueError(
            "the total is unbounded or undefined at discount 1: "
            f"{model.pairs.state(int(np.argmax(labels >= 0)))} lies on a loop that never stops "
            "paying, and no state is sure to escape such loops"
        )
    if may_gain:
        infinite = _signed_infinities(goal, labels)
    else:
        _require_losses(goal, loops)
        infinite = np.where(is_lost, -np.inf, 0)
    return Total(model.restricted(is_kept, is_lost, infinite))


def _require_losses(goal: Total, loops: Mask) -> None:
    """Every way round these end components loses just when, given leave to stop, none ties."""
    model = goal.model
    if (model.backup.payments[loops] > 0).any():
        stopping = Total(model.restricted(loops, np.ones(len(model.states), bool)))
        try:
            *_, best = algorithms.policy_iteration(stopping, model.backup.zeros(), None)
        except ConvergenceError:
            raise unsettled() from None
        if not model.backup.is_float:  # In floats, a tie would have left the error uncertified.
            stopping.refuse_swings(best.value, best.value >= 0)


def _signed_infinities(goal: Total, labels: Numbers) -> Numbers:
    """For a chain: the infinity that each state can reach, in the closed classes of `labels`."""
    backup, name = goal.model.backup, goal.model.pairs.state
    paid, states = backup.payments, np.arange(len(labels))
    wins, loses = ((labels >= 0) & np.isin(labels, labels[side]) for side in (paid > 0, paid < 0))
    if (is_mixed := wins & loses).any():
        chain, mass = chains.weighted(backup.moves, backup.is_float), backup.zeros()
        mass[is_mixed] = 1
        flows = chains.long_run(chain, labels, mass, exact_fixpoint) * paid
        gains, gross = backup.zeros(), backup.zeros()
        np.add.at(gains, labels[is_mixed], flows[is_mixed])
        np.add.at(gross, labels[is_mixed], abs(flows[is_mixed]))
        doubt = 1e-7 * gross[labels] if backup.is_float else 0
        if (is_level := is_mixed & (abs(gains[labels]) <= doubt)).any():
            raise unsettled() if backup.is_float else undefined(name(int(is_level.argmax())))
        wins, loses = np.where(is_mixed, [gains[labels] > 0, gains[labels] < 0], [wins, loses])
    wins, loses = (graphs.distances(backup.moves, states, side) < np.inf for side in (wins, loses))
    if (wins & loses).any():
        raise NoValueError(
            f"the total is undefined at discount 1: from {name(int(np.argmax(wins & loses)))}, "
            "the process may gain for ever or lose for ever"
        )
    return np.where(wins, np.inf, np.where(loses, -np.inf, 0))
