"""Held steps compose if the same action is held again, and not if it is chosen afresh.

    policy >> hold(t) >> policy >> hold(t) = policy >> hold(2t)

holds for a policy that takes one action everywhere, for all payoffs and times.
"""

import sympy as sp

import catoptics as co
from catoptics.verify import is_equal
from proofs._two_states import interval, lasting

SCOPE = "2 states, rates of 1 or 2, a discount rate of 1"

w = sp.Symbol("w", positive=True)  # exp(-t)


def composes(policy: list[int]) -> co.Verdict:
    """The action is the rate at which the state flips."""

    def closed(worth: sp.Expr) -> co.Stage[int, int]:
        held = {a: interval((a, a), 1, worth ** (2 * a), worth) for a in (1, 2)}
        hold = co.from_options({a: lasting(*parts, worth) for a, parts in held.items()})
        return co.policy(hold, policy) >> hold

    return is_equal(closed(w) >> closed(w), closed(w**2), given=w < 1)


def verdict() -> co.Verdict:
    return composes([2, 2])


def near_miss() -> co.Verdict:
    """The action depends on the state, so that it is chosen again half way."""
    return composes([1, 2])
