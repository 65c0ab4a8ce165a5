"""The maximisation step of a linear-Gaussian model: three regressions on the smoothed states."""

from collections.abc import Collection, Iterable
from typing import TypeVar

import numpy as np

from catoptics.categories.euc.arrays import block_diagonal
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.core.arrows import Arrow
from catoptics.core.scalars import Numbers, Positions, floats
from catoptics.hidden.kalman.inference import FloatKalman
from catoptics.hidden.observations import groups
from catoptics.hidden.records import BEGINS, Record
from catoptics.hidden.regression import Cases, refitted

A = TypeVar("A")
B = TypeVar("B")
X = TypeVar("X")


def maximised(
    record: Record[GaussCat, X], expected: FloatKalman[X], hold: Collection[str]
) -> Record[GaussCat, X]:
    [move], [sense] = record.moves.distinct, record.senses.distinct
    assert isinstance(sense, Arrow)
    states, values, present = (
        expected.smoothed.means,
        floats(record.seen.values),
        record.seen.present,
    )
    firsts, later = (np.flatnonzero((record.moves.at == BEGINS) == x) for x in (True, False))

    def renewed(
        name: str, old: Arrow[GaussCat, A, B], cases: Iterable[Cases]
    ) -> Arrow[GaussCat, A, B]:
        if name in hold:
            return old
        new = refitted(Gauss.law(old).in_floats, cases, f"{name}.mean" in hold, f"the {name}")
        return Gauss.generator(old.dom, old.cod, new, str(old))

    def of_state(at: Positions, inputs: Numbers, spread: Numbers) -> list[Cases]:
        return [Cases(np.ones(len(at)), states[at], inputs, np.ones(states.shape[1], bool), spread)]

    def of_observation(at: Positions) -> Cases:
        spread = block_diagonal([np.zeros((values.shape[1],) * 2), expected.spread(at)])
        return Cases(np.ones(len(at)), values[at], states[at], present[at[0]], spread)

    lag = expected.lagged_spread(later)
    pairs = np.block([[expected.spread(later), lag.T], [lag, expected.spread(later - 1)]])
    return record.under(
        renewed("move", move, of_state(later, states[later - 1], pairs)),
        renewed("sense", sense, map(of_observation, groups(record.senses.at, present))),
        renewed(
            "start", record.start, of_state(firsts, states[firsts, :0], expected.spread(firsts))
        ),
    )
