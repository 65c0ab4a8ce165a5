"""As printed, a fixpoint of value improvement is the value of the policy.

In Example 8, spending three times the balance has an affine fixpoint. Its totals swing without end.
"""

from fractions import Fraction

import catoptics as co
from catoptics.examples.gauss_savings import gauss_savings
from proofs._generic import x

SCOPE = "one policy"


def verdict() -> co.Verdict:
    step, slope = gauss_savings(), Fraction(600, 551)
    fixpoint = slope * x + 9 * slope
    return co.is_value(step, 3 * x, fixpoint, state=x)
