"""The graph of beliefs is a finite model, in which each successor is the mixture that bounds it.

Its optimal value is an upper bound. Near discount 1, sweeps approach that slowly, and the finite
solver does not.
"""

import numpy as np

from catoptics.core.finite import Finite
from catoptics.core.scalars import Numbers, Positions
from catoptics.dp.methods import solve
from catoptics.hidden.pomdp.problem import Dynamics, as_near_as_possible, discounted
from catoptics.hidden.pomdp.store import Store
from catoptics.numerics.layers import size
from catoptics.numerics.sparse import Sparse, starts_of


def settle(model: Dynamics, store: Store, tol: float) -> None:
    """Lower each belief's bound to its value in that model."""
    beliefs = store.beliefs[: store.state[0].beliefs]
    choices = store.choices[: len(beliefs)].ravel()
    edges = store.edges[_spans(choices)]
    parts = store.parts[_spans(edges)]
    mixtures = Sparse.of_rows(len(beliefs), edges["count"], parts["belief"], parts["share"])
    # Where the fast informed bound is the lower, it stays as a constant.
    mixed = edges["rest"] + mixtures.row_sums(parts["share"] * beliefs["upper"][parts["belief"]])
    is_mixed = mixed <= edges["upper"] + tol * edges["mass"]
    mixtures = mixtures.keeping(is_mixed[mixtures.rows])
    owners = np.repeat(np.arange(len(choices)), choices["count"])
    rests = np.bincount(owners, np.where(is_mixed, edges["rest"], edges["upper"]), len(choices))
    rewards = np.where(
        choices["first"] < 0, choices["upper"], choices["reward"] + choices["noise"] + rests
    )
    starts = mixtures.starts[starts_of(choices["count"])]
    moves = Sparse(len(beliefs), mixtures.columns, starts, mixtures.weights)
    states = Finite[int]("Belief", range(len(beliefs)))
    step = discounted(
        states @ Finite[int]("Action", range(model.rewards.shape[1])), states, moves, rewards
    )
    best = as_near_as_possible(lambda: solve(step, tol=tol, start=beliefs["upper"].copy()))
    rounding = model.rounding * size(best.values) / (1 - model.discount)
    upper: Numbers = np.minimum(beliefs["upper"], best.values + best.error_bound + rounding)
    beliefs["gain"] += beliefs["upper"] - upper
    beliefs["upper"] = upper


def _spans(owners: Numbers) -> Positions:
    """The positions that each record owns, one after another."""
    starts = starts_of(owners["count"])
    return np.asarray(
        np.repeat(owners["first"] - starts[:-1], owners["count"]) + np.arange(starts[-1])
    )
