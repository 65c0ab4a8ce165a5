"""The whole distribution of a return, as a costate of Optic(Gauss).

>>> from catoptics.examples.gauss_savings import random_savings
>>> return_of(random_savings(), lambda balance: (2 * balance + 1) / 4)(0)
Normal(mean=1855/202, var=202500/193819)
"""

from fractions import Fraction
from typing import TypeVar

from catoptics.categories.euc.arrays import has_entries, tidied
from catoptics.categories.euc.maps import Gaussian
from catoptics.categories.euc.reading import law
from catoptics.categories.gauss import Gauss, GaussCat
from catoptics.core.arrows import Arrow
from catoptics.core.errors import ModelError, NoValueError, WiringError
from catoptics.core.objects import R
from catoptics.core.scalars import Real, brief, symbols
from catoptics.models import policies
from catoptics.models.pairs import check_model
from catoptics.models.policies import Policy, Step
from catoptics.optics.construction import optics_of
from catoptics.optics.costates import K
from catoptics.semantics.quadratic.convergence import where_it_sums
from catoptics.semantics.quadratic.forms import require_linear_quadratic
from catoptics.semantics.quadratic.totals import total

A = TypeVar("A")
D = TypeVar("D")
X = TypeVar("X")


def return_of(
    step: Step[GaussCat, D, X, A], policy: Policy[GaussCat, X, A]
) -> Arrow[GaussCat, X, Real]:
    """The normal distribution of the discounted total from each state, if payoffs are affine.

    With symbols, it has a value only where the sum converges.
    """
    check_model(step)
    action = optics_of(step).expectation
    if action.acting != Gauss:
        raise WiringError(f"{step!r} is no model over Gauss")
    loop = policies.policy(step, policy) >> step
    whole, states = require_linear_quadratic(loop), step.cod.forward
    value = total(whole)
    line = value.jet.affine
    mean = Gauss.generator(states, R, line, "E return")
    once = law(K(loop)(action.embed(mean)))
    if once is None or has_entries(value.matrix):
        raise ModelError(f"the payoff of {step} is not affine, so its return is not normal")
    variance = once.covariance
    if symbols(whole.discount) or whole.discount < 1:
        variance = tidied(variance / (Fraction(1) - whole.discount**2))
    elif whole.kernel.is_noisy or once.is_noisy:
        raise NoValueError(
            f"at discount {brief(whole.discount)} the noise never dies away, so the return has no "
            "limit. Use a discount below 1"
        )
    found = where_it_sums(Gaussian(line.matrix, line.mean, variance), whole)
    return Gauss.generator(states, R, found, "return")
