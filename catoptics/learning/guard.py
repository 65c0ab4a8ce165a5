"""Stopping a run that diverges, long before its numbers overflow.

>>> guard = Guard(discount=0.9)
>>> guard.paid(2)
>>> guard.check(15)
>>> for _ in range(10):
...     guard.check(1e6)
Traceback (most recent call last):
catoptics.learning.errors.LearningError: learning diverged: ...
"""

from dataclasses import dataclass

from catoptics.learning.errors import LearningError

_WINDOW = 100
"""About how many of the latest estimates are averaged."""
_OUTLIER = 20
"""No estimate counts for more than this many times the limit: a rare state may extrapolate."""
_OVERFLOW = 1e12


@dataclass
class Guard:
    """Compares estimates with what the rewards so far could add up to. It holds plain data."""

    discount: float
    start: float = 0.0
    """The size of the estimates before any learning."""
    reward: float = 0.0
    """The size of the largest reward."""
    horizon: float = 0.0
    """The sum of `discount ** t` over the steps so far, which is finite at discount 1 too."""
    margin: float = 100.0
    """How many times too large the estimates may be, on average."""
    level: float = 0.0
    """Their recent average, as a share of that limit."""

    def paid(self, reward: float) -> None:
        """Count one step."""
        self.horizon = 1 + self.discount * self.horizon
        if abs(reward) > self.reward:
            self.reward = abs(reward)

    def widen(self, ratio: float) -> None:
        """Allow estimates this many times as large, as when a larger input extrapolates."""
        self.start += (ratio - 1) * (self.start + self.reward * self.horizon)

    def check(self, estimate: float) -> None:
        """Raise `LearningError` if the estimates have grown far too large, or this one is NaN."""
        scale = self.start + self.reward * self.horizon
        share = abs(estimate) / (self.margin * scale or 1)
        self.level += ((share if share < _OUTLIER else _OUTLIER) - self.level) / _WINDOW
        if (self.level > 1 and share > 1) or not share < _OVERFLOW:
            raise LearningError(
                f"learning diverged: an estimate is {estimate:.3g}, where the rewards and the "
                f"first estimates account for at most {scale:.3g}. Lower the step size. If that "
                "only delays this, the cause is bootstrapping off the policy that is followed, and "
                "Sarsa or MonteCarlo avoids it"
            )
