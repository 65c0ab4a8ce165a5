"""One Bellman step bounds the gain.

If `low <= K(loop)(h) - h <= high` in every state, for any h at all, then the policy's gain lies
between `low` and `high`. The gain of a closed class is `μ · r`, for its stationary distribution μ.

So `max (T h - h)` bounds the gain of every policy, and the greedy one earns `min (T h - h)`. The
proof is that `μ · (K(loop)(h) - h)` is `μ · r`, whatever h is, and that a mean lies within bounds.
"""

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.verify import where_valid
from catoptics.verify.domains import equal
from proofs._generic import OFF, X, all_of, chances, kernel, numbers

SCOPE = "3 states"


def bounds_the_gain(discount: sp.Expr) -> co.Verdict:
    chain, reward, h = kernel("f", X, X), numbers("U", X), numbers("h", X)
    stepped, mu = K(co.stage(chain, reward, discount))(h), chances("mu", len(X))
    is_stationary = [equal(sum(mu[s] * chain(s)[t] for s in X), mu[t]) for t in X]
    gain, mean_move = (sum(mu[s] * f(s) for s in X) for f in (reward, lambda s: stepped(s) - h(s)))
    move, (low, high) = numbers("d", X), sp.symbols("low high", real=True)
    mean = sum(mu[s] * move(s) for s in X)
    within = [claim for s in X for claim in (mu[s] >= 0, low <= move(s), move(s) <= high)]
    return all_of(
        co.prove(equal(mean_move, gain), [*is_stationary, *where_valid(chain)]),
        co.prove([low <= mean, mean <= high], within),
    )


def verdict() -> co.Verdict:
    return bounds_the_gain(sp.S.One)


def near_miss() -> co.Verdict:
    """The step may discount by a thousandth."""
    return bounds_the_gain(1 / OFF)
