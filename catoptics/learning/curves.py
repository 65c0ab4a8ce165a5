"""Learning curves: a figure at each checkpoint of several runs, with a confidence interval.

>>> curve = Curve(steps=np.array([10, 20]), runs=np.array([[1.0, 4.0], [3.0, 4.0]]))
>>> curve.mean.tolist(), curve.high.round(1).tolist()
([2.0, 4.0], [14.7, 4.0])
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from catoptics.core.frames import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """One figure of one learner, over the seeds."""

    steps: NDArray[np.int64]
    """The number of steps taken at each checkpoint."""
    runs: NDArray[np.float64]
    """A row for each seed and a column for each checkpoint. NaN where a run has no figure yet."""
    confidence: float = 0.95
    seeds: Sequence[int] = ()
    """That of each row."""

    @property
    def mean(self) -> NDArray[np.float64]:
        return np.asarray(self.runs.mean(axis=0))

    @cached_property
    def margin(self) -> NDArray[np.float64]:
        """Half the width of Student's interval for the mean. One seed gives none, and so NaN."""
        from scipy.special import stdtrit

        seeds = len(self.runs)
        if seeds < 2:
            return np.full(len(self.steps), np.nan)
        with np.errstate(invalid="ignore"):  # An infinite gap has no spread.
            error = self.runs.std(axis=0, ddof=1) / np.sqrt(seeds)
        return np.asarray(error * stdtrit(seeds - 1, (1 + self.confidence) / 2))

    @property
    def low(self) -> NDArray[np.float64]:
        return self.mean - self.margin

    @property
    def high(self) -> NDArray[np.float64]:
        return self.mean + self.margin

    def __str__(self) -> str:
        margin = f" ± {self.margin[-1]:.2g}" if np.isfinite(self.margin[-1]) else ""
        return f"{self.mean[-1]:.4g}{margin}"

    def __repr__(self) -> str:
        return f"<Curve of {len(self.runs)} seeds: {self} after {self.steps[-1]:,} steps>"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """What `compare` measured. Each mapping goes from a learner's name to its curve."""

    seeds: Sequence[int]
    rewards: Mapping[str, Curve]
    """The mean reward of a step since the last checkpoint, exploration included."""
    returns: Mapping[str, Curve]
    """The mean undiscounted return of the episodes that ended since the last checkpoint, or else
    the figure before. It is empty if no episode ever ended."""
    gaps: Mapping[str, Curve]
    """How far the greedy policy's exact value is from `optimum`. It is empty without a model."""
    optimum: float | None = None
    """The model's optimal value, averaged over the start states."""
    interrupted: bool = False
    """If so, a curve has only the seeds that finished, and a learner with none has no curve."""

    @property
    def figures(self) -> dict[str, Mapping[str, Curve]]:
        """Those of "reward", "return" and "gap" that were measured."""
        named = {"reward": self.rewards, "return": self.returns, "gap": self.gaps}
        return {figure: curves for figure, curves in named.items() if curves}

    def columns(self) -> dict[str, Sequence[object]]:
        """The result as a table, with one row for each figure, learner and checkpoint."""
        rows = [
            (figure, name, *point)
            for figure, curves in self.figures.items()
            for name, c in curves.items()
            for point in zip(*(a.tolist() for a in (c.steps, c.mean, c.low, c.high)), strict=True)
        ]
        heads = "figure", "learner", "steps", "mean", "low", "high"
        return {head: tuple(row[k] for row in rows) for k, head in enumerate(heads)}

    def __repr__(self) -> str:
        if not self.rewards:
            return "Comparison, interrupted before any run finished"
        steps = next(iter(self.rewards.values())).steps[-1]
        optimum = "" if self.optimum is None else f", optimum {self.optimum:.4g}"
        lines = [f"Comparison after {steps:,} steps, over {len(self.seeds)} seeds{optimum}"]
        for name, curve in self.rewards.items():
            done = f" (interrupted, {len(curve.runs)} finished)" * self.interrupted
            last = (f"{figure} {curves[name]}" for figure, curves in self.figures.items())
            lines.append(f"  {name}{done}: {', '.join(last)}")
        return "\n".join(lines)
