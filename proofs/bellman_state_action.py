"""K(step >> policy) is the state-action update.

    q′(x, a) = U(x, a) + β E q(x′, a′),   where x′ ~ f(x, a) and a′ ~ π(x′)

For all entries with 3 states and 2 actions, any stochastic policy and any discount. In Euc, for
uninterpreted functions.
"""

from typing import Any

import catoptics as co
from catoptics import K, R
from proofs._generic import A, X, a, agree, all_of, beta, function, kernel, numbers, x

SCOPE = "3 states, 2 actions; any functions in Euc"

f, pi, U, q = kernel("f", X @ A, X), kernel("pi", X, A), numbers("U", X @ A), numbers("q", X @ A)


def update(pair: tuple[int, int]) -> Any:
    return U(pair) + beta * sum(f(pair)[y] * pi(y)[b] * q((y, b)) for y, b in X @ A)


def in_euc() -> co.Verdict:
    f, U, q = (function(name, R @ R, R) for name in "fUq")
    pi, step = function("pi", R, R), co.stage(f, U, beta)
    improved = K(step >> co.policy(step, pi))(q)
    return agree(improved, lambda pair: U(pair) + beta * q((f(pair), pi(f(pair)))), on=[(x, a)])


def verdict() -> co.Verdict:
    step = co.stage(f, U, beta)
    return all_of(agree(K(step >> co.policy(step, pi))(q), update, on=X @ A), in_euc())


def near_miss() -> co.Verdict:
    """The next action is drawn at the state that is left."""
    step = co.stage(f, U, beta)

    def stale(pair: tuple[int, int]) -> Any:
        return U(pair) + beta * sum(f(pair)[y] * pi(pair[0])[b] * q((y, b)) for y, b in X @ A)

    return agree(K(step >> co.policy(step, pi))(q), stale, on=X @ A)
