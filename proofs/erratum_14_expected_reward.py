"""As printed, replacing a reward by its expectation loses nothing.

It keeps every value, but changes the optic. A coin of any bias pays any prize for heads.
"""

import sympy as sp

import catoptics as co
from catoptics import I, Mark
from catoptics.verify import is_equal
from proofs._generic import A

SCOPE = "one coin"

p, prize = sp.symbols("p prize", positive=True)


def verdict() -> co.Verdict:
    toss = Mark.from_matrix(I, A, [[1 - p, p]])
    bet = co.stage(toss) >> co.stage(Mark.id(A), reward=[0, prize])
    return is_equal(bet, co.stage(toss, reward=p * prize))
