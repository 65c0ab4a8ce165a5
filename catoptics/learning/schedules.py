"""Rates that change with a count, which starts at 1.

A step size counts the updates of one state and action. Exploration counts the learner's steps.

>>> [Power(0.5)(4), Linear(1, 0, over=4)(3), Exponential(1, ratio=0.5, floor=0.2)(9)]
[0.5, 0.5, 0.2]
"""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

from catoptics.core.inputs import require_function
from catoptics.core.scalars import require_count
from catoptics.learning.errors import LearningError

Schedule: TypeAlias = float | Callable[[int], float]
"""A constant, or any function of the count."""


@dataclass(frozen=True, slots=True)
class Rate:
    """The range of one kind of rate."""

    name: str
    most: float = sys.float_info.max

    def at(self, schedule: Schedule, count: int) -> float:
        value = schedule(count) if callable(schedule) else schedule
        try:
            if not getattr(value, "ndim", 0) and 0 <= value <= self.most:
                return value
        except TypeError:
            pass
        bounds = "a number in [0, 1]" if self.most == 1 else "a finite number, at least 0"
        origin = f", which {schedule!r} gives at count {count:,}" if callable(schedule) else ""
        raise LearningError(f"{self.name} must be {bounds}, not {value!r}{origin}")

    def first(self, schedule: Schedule) -> float:
        """The rate at count 1, which checks a schedule before it is used."""
        if callable(schedule):
            require_function(schedule, f"a schedule for {self.name}", "the count")
        return self.at(schedule, 1)

    def constant(self, value: object) -> float:
        if not isinstance(value, Real):
            raise LearningError(f"{self.name} must be one number, not {value!r}")
        return self.at(float(value), 1)


STEP_SIZE = Rate("the step size", 1)


@dataclass(frozen=True)
class Power:
    """`scale / (count + offset) ** exponent`. As a step size, `Power(1)` keeps a plain average."""

    exponent: float
    scale: float = 1
    offset: float = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            Rate(f"the {name} of a schedule").constant(value)

    def __call__(self, count: int) -> float:
        return self.scale * math.pow(count + self.offset, -self.exponent)


@dataclass(frozen=True)
class Linear:
    """From `start` to `end` in `over` equal moves, and then constant."""

    start: float
    end: float
    over: int

    def __post_init__(self) -> None:
        Rate("the start of a schedule").constant(self.start)
        Rate("the end of a schedule").constant(self.end)
        require_count(self.over, "over", 1, LearningError)

    def __call__(self, count: int) -> float:
        if count > self.over:
            return self.end
        return self.start + (self.end - self.start) * (count - 1) / self.over


@dataclass(frozen=True)
class Exponential:
    """`start`, multiplied by `ratio` at each count until it reaches `floor`."""

    start: float
    ratio: float
    floor: float = 0

    def __post_init__(self) -> None:
        Rate("the start of a schedule").constant(self.start)
        Rate("the ratio of a schedule", 1).constant(self.ratio)
        Rate("the floor of a schedule").constant(self.floor)

    def __call__(self, count: int) -> float:
        return max(self.floor, self.start * self.ratio ** (count - 1))
