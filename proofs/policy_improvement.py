"""The policy improvement step does not lower the value.

Let V be the value of a policy π, and V′ that of a policy π′ that is greedy for q = K(step)(V).

1. In each state, max q(x, ·) >= K(π)(q)(x), which is V(x).
2. Take the state x where V′ - V is least, and the action a that π′ takes there. Then
   V′(x) = K(step)(V′)(x, a) and, by 1, q(x, a) >= V(x). It follows that V′(x) - V(x) >= 0.

For all probabilities, rewards and values, with 3 states and 2 actions, any stochastic π and any
discount in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import K
from catoptics.verify import where_valid
from catoptics.verify.domains import equal
from proofs._generic import OFF, A, X, all_of, beta, kernel, numbers

SCOPE = "3 states, 2 actions"


def holds(slack: sp.Expr) -> co.Verdict:
    step = co.stage(kernel("f", X @ A, X), numbers("U", X @ A), beta)
    old = co.policy(step, kernel("pi", X, A))
    V, gain, any_q = numbers("V", X), numbers("d", X), numbers("q", X @ A)
    averaged = K(old)(any_q)
    greedy_is_no_worse = [sp.Max(*(any_q((s, b)) for b in A)) >= averaged(s) for s in X]

    q, new_q = K(step)(V), K(step)(lambda s: V(s) + gain(s))

    def least_gain_is_no_loss(s: int, b: int) -> co.Verdict:
        is_least = [gain(s) <= gain(other) for other in X]
        is_taken = [equal(new_q((s, b)), V(s) + gain(s)), q((s, b)) >= V(s) - slack]
        return co.prove(gain(s) >= 0, [*where_valid(step), *is_least, *is_taken])

    return all_of(
        co.prove(greedy_is_no_worse, where_valid(old)),
        *(least_gain_is_no_loss(s, b) for s, b in X @ A),
    )


def verdict() -> co.Verdict:
    return holds(sp.S.Zero)


def near_miss() -> co.Verdict:
    """An action that is nearly as good as the old policy does not lower the value."""
    return holds(OFF - 1)
