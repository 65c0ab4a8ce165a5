"""What the search may spend.

Compiled code cannot be interrupted. So the caller's own process takes only steps that are small,
and looks at the clock between them. Anything larger goes to a worker, which can be killed.
"""

import math
import time
from contextvars import ContextVar
from dataclasses import dataclass


class OutOfTime(Exception):
    """The deadline has passed."""


class TooLarge(Exception):
    """The next step is more than this process may attempt."""


@dataclass(frozen=True)
class Budget:
    deadline: float
    """On the clock of `time.monotonic`."""
    in_worker: bool = False


_UNTIMED = Budget(math.inf, in_worker=True)

BUDGET: ContextVar[Budget] = ContextVar("budget", default=_UNTIMED)
"""Outside a search, arithmetic takes as long as it needs."""


def seconds_left() -> float:
    left = BUDGET.get().deadline - time.monotonic()
    if left <= 0:
        raise OutOfTime
    return left


def afford(size: float, small: float, largest: float = float("inf")) -> None:
    """Allow a step of this `size`: anywhere if it is `small`, and up to `largest` in a worker."""
    seconds_left()
    if size > (largest if BUDGET.get().in_worker else small):
        raise TooLarge
