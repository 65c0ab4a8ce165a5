"""K(policy >> step) is the Bellman update, equation (2).

For uninterpreted f, U, π and V, and any discount: as a stage in Euc, and as the paper's λ in Set.
"""

from collections.abc import Callable
from typing import Any

import sympy as sp

import catoptics as co
from catoptics import Euc, K, R, Set
from proofs._generic import agree, all_of, beta

SCOPE = "any functions"

f, U, pi, V = (sp.Function(name, real=True) for name in ("f", "U", "pi", "V"))


def update(s: Any) -> Any:
    return U(s, pi(s)) + beta * V(f(s, pi(s)))


def holds(claimed: Callable[[Any], Any]) -> co.Verdict:
    step = co.stage(Euc.arrow(R @ R, R, lambda pair: f(*pair)), lambda pair: U(*pair), beta)
    by_hand = co.optic(
        Set.graph(Set.arrow(R @ R, R, lambda pair: f(*pair))),
        Set.arrow(R @ R @ R, R, lambda wires: U(*wires[0]) + beta * wires[1]),
    )
    return all_of(
        agree(K(co.policy(step, lambda s: pi(s)) >> step)(lambda s: V(s)), claimed),
        agree(K(co.policy(by_hand, lambda s: pi(s)) >> by_hand)(lambda s: V(s)), claimed),
    )


def verdict() -> co.Verdict:
    return holds(update)


def near_miss() -> co.Verdict:
    """The action is the policy's at the next state."""
    return holds(lambda s: U(s, pi(f(s, pi(s)))) + beta * V(f(s, pi(s))))
