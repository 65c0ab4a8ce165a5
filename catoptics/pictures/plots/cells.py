"""States laid out as the cells of a grid, with their values and actions painted on."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.models.pairs import Choice
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import plain, plotted, require_function

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

A = TypeVar("A")

Moves: TypeAlias = Mapping[A, tuple[float, float]]
"""How far each action goes, in columns to the right and rows down."""

Corner: TypeAlias = tuple[float, float]
"""The centre of a grid's top left cell."""

_COMPASSES = ["L R U D", "LEFT RIGHT UP DOWN", "W E N S", "WEST EAST NORTH SOUTH", "← → ↑ ↓"]
_MOST_NUMBERS, _MOST_ARROWS = 12, 30
"""The most of each along one side."""


class Grid:
    """Where each state lies. Cells that are no state stay grey."""

    def __init__(self, states: Iterable[Any], cell: Callable[[Any], object] | None) -> None:
        self.states = list(states)
        if not self.states:
            raise PictureError("there are no states to plot")
        cells = list(map(cell, self.states)) if cell else self.states
        try:
            at = np.array(cells, dtype=float)
        except (TypeError, ValueError):
            at = np.empty(0)
        if at.shape != (len(cells), 2):
            raise PictureError(
                f"states such as {cells[0]!r} are not all cells (column, row). Say where each lies "
                "with cell=, such as cell=lambda state: (state % 4, state // 4)"
            )
        (self.columns, self.x), (self.rows, self.y) = map(_lanes, at.T)
        self.shape = len(self.rows), len(self.columns)
        self.has_numbers = max(self.shape) <= _MOST_NUMBERS
        limits.ELEMENTS.check(math.prod(self.shape), "Plotting this grid")
        places = self.y * len(self.columns) + self.x
        if (counts := np.bincount(places)).max() > 1:
            one, two, *_ = (self.states[k] for k in np.flatnonzero(places == counts.argmax()))
            raise PictureError(f"{one!r} and {two!r} lie in one cell. Pick a layer with states=")

    def values(self, function: Callable[[Any], Real]) -> Numbers:
        table = np.full(self.shape, np.nan)
        require_function(function)
        table[self.y, self.x] = plotted(map(function, self.states), "the values")
        return table

    def shade(self, ax: Axes, values: Numbers, among: Numbers, at: Corner = (0, 0)) -> AxesImage:
        """Colour the cells, on the scale of the values `among`."""
        from matplotlib.colors import LinearSegmentedColormap

        (height, width), left, top = self.shape, at[0] - 0.5, at[1] - 0.5
        known = among[~np.isnan(among)]
        image = ax.imshow(
            values,
            LinearSegmentedColormap.from_list("values", style.SHADES).with_extremes(
                bad=style.MUTED
            ),
            extent=(left, left + width, top + height, top),
            origin="upper",
            interpolation="none",
        )
        if known.size:
            image.set_clim(known.min(), known.max())
        if max(self.shape) <= _MOST_ARROWS:
            ax.vlines(left + np.arange(width + 1), top, top + height, style.RULE, linewidth=0.7)
            ax.hlines(top + np.arange(height + 1), left, left + width, style.RULE, linewidth=0.7)
        return image

    def annotate(
        self,
        ax: Axes,
        values: Numbers,
        policy: Callable[[Any], Any] | None,
        moves: Moves[Any] | None,
        at: Corner = (0, 0),
    ) -> None:
        """Write numbers above actions, sized for the axes' limits. Large grids show only some."""
        x, y = self.x + at[0], self.y + at[1]
        lift = 0.2 if policy and self.has_numbers else 0
        if self.has_numbers:
            numbers = ["" if np.isnan(v) else _short(v) for v in values[self.y, self.x]]
            _write(ax, x, y - lift, numbers, 1, style.INK)
        if policy is None:
            return
        require_function(policy)
        moves = moves or _compass(policy, self.states)
        stride = math.ceil(max(self.shape) / (_MOST_ARROWS if moves else _MOST_NUMBERS))
        down, across = (min(stride, side) // 2 for side in self.shape)
        shown = np.flatnonzero((self.x % stride == across) & (self.y % stride == down))
        actions = [policy(self.states[k]) for k in shown]
        x, y = x[shown], y[shown] + lift
        steps = np.array([moves.get(action, (0, 0)) for action in actions], float).reshape(-1, 2)
        lengths = np.hypot(*steps.T)
        goes, size = lengths > 0, stride * (0.42 if lift else 0.7)
        _write(
            ax, x[~goes], y[~goes], [actions[k] for k in np.flatnonzero(~goes)], stride, style.RED
        )
        if goes.any():
            ax.quiver(
                x[goes], y[goes], *(size * steps[goes].T / lengths[goes]),
                angles="xy", scale_units="xy", scale=1, units="x", width=size / 9, pivot="middle",
                headwidth=4, headlength=4, headaxislength=3.4, color=style.RED,
            )  # fmt: skip


def _lanes(coordinates: Numbers) -> tuple[Numbers, Positions]:
    """The columns or the rows, and each state's. A wall right across the grid keeps its own."""
    lanes = np.unique(coordinates)
    if (lanes % 1 == 0).all() and 1 in np.diff(lanes) and np.ptp(lanes) < 3 * len(lanes):
        lanes = np.arange(lanes[0], lanes[-1] + 1)
    return lanes, lanes.searchsorted(coordinates)


def _short(value: float) -> str:
    """About three digits."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value + 0:.{3 - (abs(value) < 1)}g}"


def _write(
    ax: Axes, xs: Numbers, ys: Numbers, names: Sequence[object], cells: int, colour: str
) -> None:
    """Texts of one size, at which the longest fits into so many cells."""
    box, (left, right), (bottom, top) = ax.get_window_extent(), ax.get_xlim(), ax.get_ylim()
    points = min(box.width / abs(right - left), box.height / abs(top - bottom)) * 72 / ax.figure.dpi
    longest = max([4, *(len(style.label(name)) for name in names)])
    size = min(11, 1.4 * cells * points / longest)
    for x, y, name in zip(xs, ys, names, strict=True):
        ax.text(x, y, plain(name), size=size, color=colour, ha="center", va="center")


def _compass(policy: Callable[[Any], Any], states: list[Any]) -> Moves[Any]:
    """The actions as directions, if nearly all belong to one set of names, in either case."""
    actions = set(policy.pairs.actions if isinstance(policy, Choice) else map(policy, states))
    for names in _COMPASSES:
        compass = dict(zip(names.split(), [(-1, 0), (1, 0), (0, -1), (0, 1)], strict=True))
        spelled = {a: str(getattr(a, "name", a)).upper() for a in actions}
        moves = {a: compass[name] for a, name in spelled.items() if name in compass}
        if 2 * len(moves) > len(actions):
            return moves
    return {}
