"""n composed steps give the n-term discounted sum.

    K(loopⁿ)(V)(x₀) = E [ Σ_{k<n} βᵏ U(xₖ, aₖ) + βⁿ V(xₙ) ]

In Euc, for uninterpreted functions and n up to 6. Over Mark and Conv, as a sum over paths, for all
entries with 3 states and 2 actions, any stochastic policy and n = 2.
"""

from functools import reduce
from itertools import product
from operator import rshift
from typing import Any

import catoptics as co
from catoptics import K, R
from proofs._generic import A, X, agree, all_of, beta, function, kernel, numbers, x

SCOPE = "n ≤ 6 in Euc; n = 2 on 3 states"


def total(rewards: list[Any], last: Any) -> Any:
    return sum(beta**k * reward for k, reward in enumerate([*rewards, last]))


def in_euc(n: int, steps: int) -> co.Verdict:
    f, U, pi, V = (
        function("f", R @ R, R),
        function("U", R @ R, R),
        function("pi", R, R),
        function("V", R, R),
    )
    step = co.stage(f, U, beta)
    state, rewards = x, []
    for _ in range(n):
        rewards.append(U((state, pi(state))))
        state = f((state, pi(state)))
    chain = reduce(rshift, [co.policy(step, pi) >> step] * steps)
    return agree(K(chain)(V), lambda _: total(rewards, V(state)))


def over_paths() -> co.Verdict:
    f, pi, U, V = kernel("f", X @ A, X), kernel("pi", X, A), numbers("U", X @ A), numbers("V", X)
    step = co.stage(f, U, beta)

    def expectation(x0: int) -> Any:
        return sum(
            pi(x0)[a0]
            * f((x0, a0))[x1]
            * pi(x1)[a1]
            * f((x1, a1))[x2]
            * total([U((x0, a0)), U((x1, a1))], V(x2))
            for a0, x1, a1, x2 in product(A, X, A, X)
        )

    loop = co.policy(step, pi) >> step
    return agree(K(loop >> loop)(V), expectation, on=X)


def verdict() -> co.Verdict:
    return all_of(*(in_euc(n, steps=n) for n in range(1, 7)), over_paths())


def near_miss() -> co.Verdict:
    """n + 1 steps give the n-term sum."""
    return in_euc(3, steps=4)
