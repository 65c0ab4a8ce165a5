"""How an algorithm nears the optimum: a solver's error under its bound, and a learner's curves."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Literal, TypeVar

import numpy as np

from catoptics.core.scalars import Real, require_count
from catoptics.core.tables import Table
from catoptics.dp.criteria.interface import Estimate
from catoptics.dp.solution import Evaluation
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import axes, plain
from catoptics.pictures.plots.inputs import listed, plotted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from catoptics.learning import Comparison

A = TypeVar("A")
X = TypeVar("X")

_FIGURES = {
    "gap": "gap to the optimum",
    "return": "return of an episode",
    "reward": "reward of a step",
}


def plot_convergence(
    estimates: Iterable[Estimate[Callable[[X], Real], A]],
    best: Evaluation[X] | None = None,
    *,
    iterations: int = 50,
    states: Iterable[X] | None = None,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The error bound of each estimate from `iterates`, and its largest error if `best` is given.

    The error is over `states`, by default all. The scale is logarithmic, so a triangle on the axis
    marks where a line reaches zero.
    """
    require_count(iterations, "iterations", 1, PictureError)
    truth = {} if best is None else _values(best, states)
    bounds, errors = [], []
    first = islice(estimates, min(iterations, sys.maxsize)) if np.iterable(estimates) else [None]
    for estimate in first:
        if not isinstance(estimate, Estimate):
            raise PictureError(
                "plot_convergence needs estimates with bounds, "
                "such as those of iterates.value_iteration(step)"
            )
        bounds.append(estimate.error_bound)
        misses = plotted((estimate.value(x) - v for x, v in truth.items()), "the errors")
        errors.append(np.abs(misses).max(initial=0))
    if not bounds:
        raise PictureError("there are no estimates: an iterator can be plotted only once")
    ax, colour = axes(ax), None
    lines = [("error", errors, "-")] * bool(truth) + [("bound", bounds, "--")]
    for what, series, dashes in lines:
        sizes, counts = plotted(series, f"the {what}s"), np.arange(1, len(series) + 1)
        label = plain(f"{name}: {what}" if name else what)
        marker = "." if len(series) <= 30 else ""
        shown = np.where(sizes > 0, sizes, np.nan)
        [line] = ax.plot(counts, shown, dashes, marker=marker, color=colour, label=label)
        colour = line.get_color()
        if (sizes == 0).any():
            floor = ax.get_xaxis_transform()
            ax.plot(counts[sizes == 0][0], 0, "v", color=colour, transform=floor, clip_on=False)
    ax.set(xlabel="iteration", ylabel="distance from the optimal value", yscale="log")
    ax.locator_params("x", integer=True)
    ax.legend(frameon=False)
    return ax


def _values(best: Evaluation[X], states: Iterable[X] | None) -> dict[X, Real]:
    if not isinstance(best, Evaluation):
        raise PictureError(f"best must be the result of solve or evaluate, not {style.label(best)}")
    if states is None and not isinstance(best.value, Table):
        raise PictureError("this model has no list of states, so give states= to measure it at")
    return {x: best.value(x) for x in (best.states if states is None else listed(states, "states"))}


def plot_learning(
    comparison: Comparison,
    figure: Literal["gap", "return", "reward"] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each learner's mean over the seeds, in its confidence band.

    By default the figure is the first of "gap", "return" and "reward" that was measured.
    """
    if not hasattr(comparison, "figures"):
        raise PictureError(f"plot_learning needs the result of compare, not {comparison!r}")
    measured = [known for known in _FIGURES if known in comparison.figures]
    chosen = measured[0] if figure is None else str(figure)
    if chosen not in measured:
        raise PictureError(f"{figure!r} was not measured. This comparison has {measured}")
    ax = axes(ax)
    for name, curve in comparison.figures[chosen].items():
        mean, low, high = (plotted(y, chosen) for y in (curve.mean, curve.low, curve.high))
        low = low.clip(0) if chosen == "gap" else low
        [line] = ax.plot(curve.steps, mean, label=plain(name))
        ax.fill_between(curve.steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.set(xlabel="steps", ylabel=_FIGURES[chosen])
    ax.margins(x=0)
    ax.legend(frameon=False)
    return ax
