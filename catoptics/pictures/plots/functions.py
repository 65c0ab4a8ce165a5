"""Values and policies over a continuous state, and the states of a run over time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, overload

import numpy as np

from catoptics.core.scalars import Numbers, Real, Scalar
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import axes, plain
from catoptics.pictures.plots.inputs import (
    finite,
    likeliest,
    listed,
    plotted,
    require_function,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

X = TypeVar("X", bound=Real)
Y = TypeVar("Y", bound=Real)

Points: TypeAlias = Iterable[Scalar]
"""Where to call a function, such as `np.linspace(0, 1, 200)`."""


@overload
def plot_value(
    value: Callable[[X], Real], xs: Points, *, name: str | None = None, ax: Axes | None = None
) -> Axes: ...
@overload
def plot_value(
    value: Callable[[tuple[X, Y]], Real],
    xs: Points,
    ys: Points,
    *,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes: ...
def plot_value(
    value: Callable[[Any], Real],
    xs: Points,
    ys: Points | None = None,
    *,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The value as a curve over the states `xs`, or in colour over the states `(x, y)`."""
    require_function(value, "the value")
    return _plot_function(value, xs, ys, "value", name, ax)


@overload
def plot_policy(
    policy: Callable[[X], object], xs: Points, *, name: str | None = None, ax: Axes | None = None
) -> Axes: ...
@overload
def plot_policy(
    policy: Callable[[tuple[X, Y]], object],
    xs: Points,
    ys: Points,
    *,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes: ...
def plot_policy(
    policy: Callable[[Any], object],
    xs: Points,
    ys: Points | None = None,
    *,
    name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The action, as `plot_value` shows the value. Actions that are no numbers go by name."""
    return _plot_function(likeliest(policy), xs, ys, "action", name, ax)


def _plot_function(
    function: Callable[[Any], object],
    xs: Points,
    ys: Points | None,
    what: str,
    name: str | None,
    ax: Axes | None,
) -> Axes:
    across, up = _points(xs), None if ys is None else _points(ys)
    states = across if up is None else [(x, y) for y in up for x in across]
    results = list(map(function, states))
    results, names = _by_name(results) if what == "action" else (results, [])
    heights = _table(results, f"the {what}s")
    if up and heights.shape[1] > 1:
        raise PictureError(f"each {what} has several coordinates. Plot one, with a lambda")
    ax = axes(ax)
    if up is None:
        titles = [f"{name or what}[{k}]" for k in range(heights.shape[1])]
        lines = ax.plot(plotted(across, "the states"), heights, ds="steps-mid" if names else None)
        if name or len(lines) > 1:
            for line, title in zip(lines, titles if len(lines) > 1 else [name], strict=True):
                line.set_label(plain(title))
            ax.legend(frameon=False)
        ax.set(xlabel="state", ylabel=what)
        scale = ax.yaxis
    else:
        sides = (plotted(side, "the states") for side in (across, up))
        mesh = ax.pcolormesh(*sides, heights.reshape(len(up), -1), rasterized=True)
        ax.set(xlabel="state[0]", ylabel="state[1]")
        bands = np.arange(len(names) + 1) - 0.5 if names else None
        scale = ax.figure.colorbar(
            mesh, ax=ax, boundaries=bands, label=plain(name or what)
        ).ax.yaxis
    if names:
        scale.set_ticks(range(len(names)), [plain(action) for action in names])
    return ax


def _by_name(given: list[object]) -> tuple[list[object], list[str]]:
    """Numbers as they are. Anything else as a position among the names, which come second."""
    if all(hasattr(part, "__float__") for part in _coordinates(given)):
        return given, []
    names: dict[str, int] = {}
    return [names.setdefault(str(each), len(names)) for each in given], list(names)


def _points(given: Points) -> list[Scalar]:
    points = listed(given.tolist() if isinstance(given, np.ndarray) else given, "states")
    if len(points) < 3:
        raise PictureError(
            f"{given!r} is too few states to plot over. List them, as with np.linspace(0, 1, 200)"
        )
    try:
        return sorted(points, key=lambda x: finite(x, "a state"))
    except PictureError as fault:
        raise PictureError(
            f"the states are not all numbers: {fault}. For pairs, give xs and ys, or use plot_grid"
        ) from None


def plot_trajectory(
    states: Iterable[object],
    *,
    dt: float | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each coordinate of a run's states, against the step, or the time if each step takes `dt`."""
    states, levels = _by_name(listed(states, "states"))
    path = _table(states, "the states")
    count, names = path.shape[1], None if names is None else listed(names, "names")
    if (interval := 1 if dt is None else finite(dt, "dt")) <= 0:
        raise PictureError(f"dt is the time that a step takes, so it must be positive, not {dt}")
    if names is not None and len(names) != count:
        raise PictureError(f"a state has {count} coordinates, and there are {len(names)} names")
    ax = axes(ax)
    ax.axhline(0, color=style.RULE, linewidth=0.8)
    times = np.arange(len(path)) * interval
    for name, line in zip(names or [f"state[{k}]" for k in range(count)], path.T, strict=True):
        ax.plot(times, line, label=plain(name), ds="steps-post" if levels else None)
    ax.set(xlabel="time" if dt else "step", ylabel="state")
    ax.margins(x=0)
    if levels:
        ax.set_yticks(range(len(levels)), [plain(level) for level in levels])
    if names or 1 < count <= 10:
        ax.legend(frameon=False)
    return ax


def _table(points: list[object], what: str) -> Numbers:
    """A row for each point, and a column for each of its coordinates."""
    rows = [list(_coordinates(point)) for point in points]
    if len(counts := sorted(set(map(len, rows)))) > 1 or counts == [0]:
        raise PictureError(
            f"cannot plot {what}, which have {' or '.join(map(str, counts))} coordinates"
        )
    return plotted(chain.from_iterable(rows), what).reshape(len(rows), -1)


def _coordinates(state: object) -> Iterator[object]:
    if isinstance(state, tuple | list | np.ndarray) and np.iterable(state):
        for part in state:
            yield from _coordinates(part)
    else:
        yield state
