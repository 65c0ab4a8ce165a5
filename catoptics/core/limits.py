"""The sizes past which a job is refused, before anything is allocated."""

from decimal import Decimal
from typing import NamedTuple

from catoptics.core.errors import LimitError


class Limit(NamedTuple):
    """A largest size, and what to do about a job that is larger."""

    most: int
    unit: str
    instead: str

    def check(self, size: float, job: str) -> None:
        if size > self.most:
            shown = size if size < 1e300 else Decimal(size)  # A larger integer is no float.
            raise LimitError(
                f"{job} takes {shown:.3g} {self.unit}, and the limit is {self.most:,}. "
                f"{self.instead}"
            )


ELEMENTS = Limit(
    100_000_000,
    "elements",
    "Use a coarser set, or solve independent parts apart and add their values.",
)
ENTRIES = Limit(
    200_000_000,
    "matrix entries",
    "Keep the model as a composite: K and solve apply one factor at a time.",
)
EXACT_ENTRIES = Limit(
    5_000_000, "exact matrix entries", "Write one number as a float, or give solve a tol."
)
EXACT_UNKNOWNS = Limit(
    2_000, "mutually dependent states", "Write one number as a float, or give solve a tol."
)
POSITIONS = Limit(2**62, "elements", "Work with its factors one at a time.")
GENERATORS = Limit(20_000_000, "generators", "Apply K repeatedly, or solve for the fixpoint.")
