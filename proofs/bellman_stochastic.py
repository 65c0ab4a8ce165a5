"""K(policy >> step) is the stochastic Bellman update, equation (8).

For all entries with 3 states, 2 actions and 2 rewards that are drawn together with the next state,
any stochastic policy and any discount.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import sympy as sp

import catoptics as co
from catoptics import K
from proofs._generic import A, X, agree, beta, chances, kernel, numbers

SCOPE = "3 states, 2 actions, 2 rewards"

REWARDS = sp.symbols("r:2", real=True)
pi, V = kernel("pi", X, A), numbers("V", X)


def f(s: int, b: int) -> dict[tuple[int, Any], Any]:
    """The joint law of the next state and the reward."""
    return dict(zip(product(X, REWARDS), chances(f"f{s}{b}", 6), strict=True))


def update(s: int) -> Any:
    return sum(pi(s)[b] * p * (r + beta * V(y)) for b in A for (y, r), p in f(s, b).items())


def holds(claimed: Callable[[int], Any]) -> co.Verdict:
    step = co.mdp(
        X, A, lambda s, b: {co.Outcome(*drawn): p for drawn, p in f(s, b).items()}, 0, beta
    )
    return agree(K(co.policy(step, pi) >> step)(V), claimed, on=X)


def verdict() -> co.Verdict:
    return holds(update)


def near_miss() -> co.Verdict:
    """The reward is discounted too."""
    return holds(lambda s: update(s).subs({r: beta * r for r in REWARDS}))
