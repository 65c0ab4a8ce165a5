"""What the observations say of the hidden state."""

import math
from abc import abstractmethod
from fractions import Fraction
from typing import Generic, TypeVar

from catoptics.core import limits
from catoptics.core.display import short
from catoptics.core.frames import Columns, Tabular
from catoptics.core.objects import Ob
from catoptics.core.scalars import Real, is_symbolic

B = TypeVar("B")
X = TypeVar("X")

EXACT_TIMES = limits.Limit(
    2_000, "observations", "Fractions grow with each one: write one number as a float."
)
KEPT = limits.ENTRIES._replace(instead="hidden.Filter keeps only the latest belief.")


class Inference(Tabular, Generic[X, B]):
    """The beliefs at each time, as `B`. The smoother and the path are computed when first read."""

    states: Ob[X]

    times: int
    """How many observations there were, with the missing ones."""

    log_likelihood: Real
    """The logarithm of the observations' chance, or of their density."""

    @property
    @abstractmethod
    def filtered(self) -> B:
        """The state at each time, given the observations up to that time."""

    @property
    @abstractmethod
    def smoothed(self) -> B:
        """The state at each time, given all the observations."""

    @property
    @abstractmethod
    def likeliest(self) -> list[X]:
        """The likeliest whole path. It need not pass through each time's likeliest state."""

    @abstractmethod
    def columns(self) -> Columns:
        """The smoothed beliefs as a table, one row for each time."""

    def __repr__(self) -> str:
        return (
            f"<beliefs on {self.states} up to time {self.times - 1:,}, "
            f"log-likelihood {short(self.log_likelihood)}>"
        )


def log(value: Real) -> Real:
    """Of an exact number, which may lie far outside the range of floats. A formula stays one."""
    if is_symbolic(value):
        import sympy

        formula: Real = sympy.log(value)
        return formula
    ratio = Fraction(value)
    shift = ratio.numerator.bit_length() - ratio.denominator.bit_length()
    return math.log(ratio / Fraction(2) ** shift) + shift * math.log(2) if ratio else -math.inf
