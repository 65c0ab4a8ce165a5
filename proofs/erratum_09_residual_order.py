"""As printed, the forward pass may emit the next state before the residual.

With X = A = R the wires still fit, but K is then not the Bellman update. For uninterpreted
functions and any β in (0, 1).
"""

import catoptics as co
from catoptics import Euc, K, R
from catoptics.verify.domains import equal
from proofs._generic import a, beta, function, x

SCOPE = "any functions"


def verdict() -> co.Verdict:
    f, U, V = function("f", R @ R, R), function("U", R @ R, R), function("V", R, R)
    emit = Euc.arrow(R @ R, R @ R @ R, lambda pair: ((f(pair), pair[0]), pair[1]))
    pay = Euc.arrow(R @ R @ R, R, lambda wires: U(wires[0]) + beta * wires[1])
    q = K(co.optic(emit, pay))(V)
    return co.prove(equal(q((x, a)), U((x, a)) + beta * V(f((x, a)))), given=beta < 1)
