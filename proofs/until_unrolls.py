"""`until` is the fixpoint of unrolling a loop once.

    until(loop, stop) = if stop then id else loop >> until(loop, stop)

The two sides are equal as optics, so they agree on where the run stops, and on its mean reward and
discount given that. For all chances, rewards and discounts at which the formulas are defined.
"""

import catoptics as co
from catoptics.verify import is_equal
from proofs._generic import OFF, X, all_of, beta, kernel, numbers

SCOPE = "3 states, of which 1 or 2 stop"

loop = co.stage(kernel("f", X, X), numbers("U", X), beta)


def unrolls(step: co.Stage[int, int], stop: set[int]) -> co.Verdict:
    trace = co.until(loop, stop)
    either = co.from_options({True: co.stage(co.Mark.id(X)), False: step >> trace})
    return is_equal(trace, co.policy(either, lambda x: x in stop) >> either)


def verdict() -> co.Verdict:
    return all_of(unrolls(loop, {0}), unrolls(loop, {0, 2}))


def near_miss() -> co.Verdict:
    """The step that is unrolled discounts by a thousandth more."""
    return unrolls(loop.subs(beta, beta / OFF), {0, 2})
