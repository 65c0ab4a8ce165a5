"""The optimal value as a function of one parameter, with the points where the policy changes."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from catoptics.core.scalars import Numbers
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import axes, plain
from catoptics.pictures.plots.inputs import (
    listed,
    pair,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from catoptics.verify.pieces import ParametricSolution, Piece

A = TypeVar("A")
X = TypeVar("X")

_STATES, _POINTS = 6, 300


def plot_parametric(
    solution: ParametricSolution[X, A],
    *,
    states: Iterable[X] | None = None,
    over: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The value of each of `states` in the range `over`, with a line at each breakpoint.

    The legend lists a state's best actions from left to right. By default there are six states,
    and those whose action changes come first.
    """
    if not hasattr(solution, "pieces"):
        raise PictureError(f"plot_parametric needs solve_parametric's result, not {solution!r}")
    low, high = _range(solution) if over is None else pair(over, "over")
    pieces = [p for p in solution.pieces if p.bounds[0] < high and p.bounds[1] > low]
    if not pieces or not 0 < high - low < math.inf:
        raise PictureError(f"the range from {low} to {high} is not a finite part of {solution!r}")
    even = np.linspace(low, high, _POINTS)
    samples = [np.unique(even.clip(*piece.bounds)) for piece in pieces]
    xs = np.concatenate([np.append(points, np.nan) for points in samples])  # No line over a hole.
    curves = {
        state: np.concatenate(
            [_values(p, state, at) for p, at in zip(pieces, samples, strict=True)]
        )
        for state in (_telling(pieces) if states is None else listed(states, "states"))
    }
    ax = axes(ax)
    for state, ys in curves.items():
        actions = (str(action) for action, _ in groupby(piece.policy(state) for piece in pieces))
        ax.plot(xs, ys, label=plain(f"{state}: {' → '.join(actions)}"))
    ax.set(xlim=(low, high), xlabel=plain(style.scalar(solution.parameter)), ylabel="optimal value")
    if any(np.isnan(ys[[0, -2]]).any() for ys in curves.values()):
        # A pole at an end would flatten everything else.
        inner = np.array(list(curves.values()))[:, np.abs(2 * xs - low - high) < 0.9 * (high - low)]
        bottom, top = np.nanmin(inner), np.nanmax(inner)
        ax.set_ylim(bottom - 0.05 * (top - bottom), top + 0.05 * (top - bottom))
    _mark(ax, [x for x in map(float, solution.breakpoints) if low < x < high], high - low)
    count = len(solution.states)
    title = f"{len(curves)} of {count:,} states" if states is None and len(curves) < count else None
    ax.legend(title=title, framealpha=1, edgecolor="none")
    return ax


def _telling(pieces: list[Piece[X, A]]) -> list[X]:
    is_steady = np.ptp([piece.policy.rows for piece in pieces], axis=0) == 0
    chosen = np.argsort(is_steady, kind="stable")[:_STATES]
    return pieces[0].policy.pairs.states.labels(np.sort(chosen))


def _range(solution: ParametricSolution[X, A]) -> tuple[float, float]:
    """All that was solved. An endless piece gets as much room as the rest together."""
    ends = [end for piece in solution.pieces for end in piece.bounds]
    finite = [end for end in ends if math.isfinite(end)] or [0.0]
    room = finite[-1] - finite[0] or abs(finite[0]) or 1
    return max(ends[0], finite[0] - room), min(ends[-1], finite[-1] + room)


def _values(piece: Piece[X, A], state: X, points: Numbers) -> Numbers:
    """One more than there are points, for the break. Floats would cancel at a high degree."""
    from flint import fmpq

    ratio = piece.ratios[piece.policy.pairs.states.index(state)]
    exact = (ratio.at([fmpq(*x.as_integer_ratio())]) for x in points.tolist())
    return np.array([math.nan if y is None else int(y.p) / int(y.q) for y in exact] + [math.nan])


def _mark(ax: Axes, breakpoints: list[float], width: float) -> None:
    """A line at each, and above it its value where there is room."""
    written = -math.inf
    for x in breakpoints:
        ax.axvline(x, color=style.MUTED, linestyle=":", linewidth=1)
        if x - written > width / 9:
            written, above = x, ax.get_xaxis_transform()
            ax.text(x, 1.015, f"{x:.4g}", transform=above, ha="center", color=style.MUTED, size=9)
