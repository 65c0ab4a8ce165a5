"""As printed, backing up with the old policy is a step of value iteration.

Value iteration backs up with the new, greedy one. One state and two actions, for any rewards,
any q and any β in (0, 1).
"""

import sympy as sp

import catoptics as co
from catoptics import I, K, Set
from catoptics.verify.domains import equal
from proofs._generic import A, beta, numbers

SCOPE = "1 state, 2 actions"


def verdict() -> co.Verdict:
    step = co.stage(Set.arrow(I @ A, I, lambda pair: ()), numbers("U", I @ A), beta)
    q = numbers("q", I @ A)
    fused = K(step >> co.policy(step, lambda _: 0))(q)
    greedy = K(step)(lambda s: sp.Max(*(q((s, b)) for b in A)))
    return co.prove([equal(fused(pair), greedy(pair)) for pair in I @ A], given=beta < 1)
