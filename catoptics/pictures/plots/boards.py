"""States laid out as the cells of a grid, with their values and actions painted on."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from catoptics.core import limits
from catoptics.core.scalars import Numbers, Positions, Real
from catoptics.models.pairs import Decisions
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import plain
from catoptics.pictures.plots.inputs import (
    likeliest,
    listed,
    pair,
    plotted,
    require_function,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

A = TypeVar("A")
X = TypeVar("X")

Moves: TypeAlias = Mapping[A, tuple[float, float]]
"""How far each action goes, in columns to the right and rows down."""

Corner: TypeAlias = tuple[float, float]
"""The centre of a grid's top left cell."""

_COMPASSES = ["L R U D", "LEFT RIGHT UP DOWN", "W E N S", "WEST EAST NORTH SOUTH", "← → ↑ ↓"]
_MOST_NUMBERS, _MOST_ARROWS = 12, 30
"""The most of each along one side."""


class Actions(NamedTuple):
    """The actions of the states at the positions `shown`, which lie `stride` cells apart."""

    shown: Positions
    names: list[object]
    steps: Numbers
    stride: int


class Board(Generic[X]):
    """Where each state lies. Cells that are no state stay grey."""

    def __init__(self, states: Iterable[X], cell: Callable[[X], object] | None) -> None:
        self.states = listed(states, "states")
        if cell is not None:
            require_function(cell, "cell")
        cells = self.states if cell is None else list(map(cell, self.states))
        try:
            at = np.array([pair(place, "a cell") for place in cells])
        except PictureError as fault:
            raise PictureError(
                f"the states are not all cells (column, row): {fault}. Say where each lies "
                "with cell=, such as cell=lambda state: (state % 4, state // 4)"
            ) from None
        (self.columns, self.x), (self.rows, self.y) = map(_lanes, at.T)
        self.shape = len(self.rows), len(self.columns)
        self.has_numbers = max(self.shape) <= _MOST_NUMBERS
        limits.ELEMENTS.check(math.prod(self.shape), "Plotting this grid")
        places = self.y * len(self.columns) + self.x
        if (counts := np.bincount(places)).max() > 1:
            one, two, *_ = (self.states[k] for k in np.flatnonzero(places == counts.argmax()))
            raise PictureError(f"{one!r} and {two!r} lie in one cell. Pick a layer with states=")

    def values(self, function: Callable[[X], Real]) -> Numbers:
        table = np.full(self.shape, np.nan)
        require_function(function, "the value")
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

    def actions(self, policy: Callable[[X], object], moves: Moves[A] | None) -> Actions:
        """What to show of a policy: on a large grid, its actions in only some of the cells."""
        choose = likeliest(policy)
        if moves is not None and not isinstance(moves, Mapping):
            raise PictureError(f"moves must map actions to (right, down), not {style.label(moves)}")
        ways: Moves[object] = {a: pair(way, f"the move {a!r}") for a, way in (moves or {}).items()}
        if not ways:
            known = (
                policy.pairs.actions if isinstance(policy, Decisions) else map(choose, self.states)
            )
            ways = _compass({action for action in known if isinstance(action, Hashable)})
        stride = math.ceil(max(self.shape) / (_MOST_ARROWS if ways else _MOST_NUMBERS))
        down, across = (min(stride, side) // 2 for side in self.shape)
        shown = np.flatnonzero((self.x % stride == across) & (self.y % stride == down))
        names = [choose(self.states[k]) for k in shown]
        steps = [ways.get(a, (0, 0)) if isinstance(a, Hashable) else (0, 0) for a in names]
        return Actions(shown, names, np.array(steps, float).reshape(-1, 2), stride)

    def annotate(
        self, ax: Axes, values: Numbers, actions: Actions | None, at: Corner = (0, 0)
    ) -> None:
        """Write numbers above actions, sized for the axes' limits."""
        x, y = self.x + at[0], self.y + at[1]
        lift = 0.2 if actions and self.has_numbers else 0
        if self.has_numbers:
            numbers = ["" if np.isnan(v) else _short(v) for v in values[self.y, self.x]]
            _write(ax, x, y - lift, numbers, 1, style.INK)
        if actions is None:
            return
        shown, names, steps, stride = actions
        x, y = x[shown], y[shown] + lift
        lengths = np.hypot(*steps.T)
        goes, size = lengths > 0, stride * (0.42 if lift else 0.7)
        _write(ax, x[~goes], y[~goes], [names[k] for k in np.flatnonzero(~goes)], stride, style.RED)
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


def _compass(actions: set[object]) -> Moves[object]:
    """The actions as directions, if nearly all belong to one set of names, in either case."""
    for names in _COMPASSES:
        compass = dict(zip(names.split(), [(-1, 0), (1, 0), (0, -1), (0, 1)], strict=True))
        spelled = {a: str(getattr(a, "name", a)).upper() for a in actions}
        moves = {a: compass[name] for a, name in spelled.items() if name in compass}
        if 2 * len(moves) > len(actions):
            return moves
    return {}
