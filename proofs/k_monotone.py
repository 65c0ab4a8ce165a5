"""K is monotone.

    v <= w   implies   K(f)(v) <= K(f)(w),   where f is a step or a policy

So K of a loop is monotone too, as their composite.

For all probabilities, rewards and values, with 3 states and 2 actions, any stochastic policy and
any discount in (0, 1).
"""

import catoptics as co
from catoptics import K
from catoptics.core.arrows import SomeArrow
from catoptics.verify import where_valid
from proofs._generic import A, X, all_of, beta, kernel, numbers

SCOPE = "3 states, 2 actions"

step = co.stage(kernel("f", X @ A, X), numbers("U", X @ A), beta)


def keeps_order(f: SomeArrow, spared: object = None) -> co.Verdict:
    cod = f.cod.forward
    v, rise = numbers("v", cod), numbers("d", cod)
    low, high = K(f)(v), K(f)(lambda y: v(y) + rise(y))
    given = [*where_valid(f), *(rise(y) >= 0 for y in cod if y != spared)]
    return co.prove([low(element) <= high(element) for element in f.dom.forward], given)


def verdict() -> co.Verdict:
    return all_of(keeps_order(step), keeps_order(co.policy(step, kernel("pi", X, A))))


def near_miss() -> co.Verdict:
    """It is enough that v <= w in all states but one."""
    return keeps_order(step, spared=0)
