"""Bayesian inversion, in whichever category a kernel belongs to."""

from typing import TypeVar

from catoptics.core.arrows import Arrow
from catoptics.core.categories import Conditionals
from catoptics.core.errors import WiringError
from catoptics.core.finite import Unit

C = TypeVar("C")
X = TypeVar("X")
Y = TypeVar("Y")


def invert(kernel: Arrow[C, X, Y], prior: Arrow[C, Unit, X]) -> Arrow[C, Y, X]:
    """Bayes' rule: the arrow from what `kernel` gave to the posterior of what `prior` drew.

    Calling it on an output that cannot occur raises `ModelError`.

    >>> from catoptics import Gauss, R
    >>> invert(Gauss.arrow(R, R, lambda x: x, var=1), Gauss.normal(R, 0, var=3))(4)
    Normal(mean=3, var=3/4)
    """
    return conditionals_of(kernel, "invert").invert(kernel, prior)


def conditionals_of(kernel: Arrow[C, X, Y], user: str) -> Conditionals[C]:
    """The category of `kernel`, which must have conditionals."""
    if not isinstance(kernel, Arrow) or not isinstance(kernel.category, Conditionals):
        raise WiringError(
            f"{user} needs an arrow of a category with conditionals, such as Mark or Gauss, "
            f"not {kernel!r}"
        )
    return kernel.category
