"""What a simulation returns. The arrays and labels of a run are made only when asked for."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np

from catoptics.core.arrows import Sense
from catoptics.core.frames import Columns, Tabular, stacked
from catoptics.dp.solution import Indices, Vector

A = TypeVar("A")
X = TypeVar("X")


class Trajectory(Tabular, Generic[X, A]):
    """One run. It has one more state than it has actions and rewards."""

    def __init__(self, total: float, ended: bool, sense: Sense | None) -> None:
        self.total = total
        """The discounted sum of the rewards, and of a plan's terminal value if the run reaches it.
        Its mean over long runs is the policy's value."""
        self.ended = ended
        """Whether the last step was an ending, rather than the last that was asked for."""
        self._sense = sense

    @property
    @abstractmethod
    def positions(self) -> Indices:
        """Where each state of the run stands among the model's."""

    @property
    @abstractmethod
    def states(self) -> Sequence[X]: ...

    @property
    @abstractmethod
    def actions(self) -> Sequence[A]:
        """A loop has no choice left, so each of its actions is `()`."""

    @property
    @abstractmethod
    def rewards(self) -> Vector:
        """What each step paid. A model with `cost=` reports costs."""

    @property
    def times(self) -> Vector:
        """When it came to each state. In discrete time that is 0, 1, 2, ..."""
        return np.arange(len(self.rewards) + 1, dtype=float)

    def columns(self) -> Columns:
        """The run as a table, one row for each step."""
        return {
            "state": self.states[:-1],
            "action": self.actions,
            "next_state": self.states[1:],
            (self._sense or Sense.REWARD).name.lower(): self.rewards.tolist(),
        }

    def __repr__(self) -> str:
        how = "ended after" if self.ended else "of"
        return f"<trajectory {how} {len(self.rewards):,} steps, with total {self.total:.6g}>"


class Runs(list[Trajectory[X, A]], Tabular):
    """A list of runs."""

    @property
    def totals(self) -> Vector:
        """The total of each run."""
        return np.array([run.total for run in self], float)

    def columns(self) -> Columns:
        """The runs as one table. `episode` and `period` count the runs and their steps from 0."""
        tables = ({"period": range(len(run.rewards))} | run.columns() for run in self)
        return stacked("episode", tables)
