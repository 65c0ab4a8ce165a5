"""As printed, C + βr takes the sum of βʲ Cⱼ over j > k to the sum over j >= k.

The weights must be β^(j-k). At k = 1 of four steps, for any costs and any β in (0, 1).
"""

from typing import Any

import catoptics as co
from catoptics import Finite, K, Set
from catoptics.verify.domains import equal
from proofs._generic import beta, numbers

SCOPE = "4 steps"

Time = Finite[int]("Time", range(4))
cost = numbers("C", Time)


def tail(k: int) -> Any:
    return sum(beta**j * cost(j) for j in range(k, 4))


def verdict() -> co.Verdict:
    tick = co.stage(Set.arrow(Time, Time, lambda k: min(k + 1, 3)), cost=cost, discount=beta)
    return co.prove(equal(K(tick)(tail)(1), tail(1)), given=beta < 1)
