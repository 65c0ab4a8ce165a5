"""Values and policies on a grid, and the paper's Figure 1.

A state is a cell `(column, row)`, with row 0 at the top, unless `cell=` says where it lies.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np

from catoptics.core.scalars import Real, require_count
from catoptics.core.tables import Table
from catoptics.dp.solution import Evaluation, Solution
from catoptics.dp.updates import improve_policy, improve_value
from catoptics.models.pairs import Pairs, check_model
from catoptics.models.stages import Model
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import axes
from catoptics.pictures.plots.boards import Board, Moves
from catoptics.pictures.plots.inputs import (
    plotted,
    require_function,
)
from catoptics.simulation.mass import Mass

if TYPE_CHECKING:
    from matplotlib.axes import Axes

A = TypeVar("A")
X = TypeVar("X")

_Stage: TypeAlias = tuple[str, Callable[[X], A], Callable[[X], Real]]


def plot_grid(
    value: Evaluation[X] | Callable[[X], Real],
    policy: Callable[[X], A] | Callable[[X], Mapping[A, Real]] | None = None,
    *,
    states: Iterable[X] | None = None,
    cell: Callable[[X], tuple[float, float]] | None = None,
    moves: Moves[A] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each cell's value, and its action: as an arrow if it is a direction, or else by name.

    A solution brings its states and policy, and a distribution its states.
    A plain function needs `states`.
    """
    if policy is None and isinstance(value, Solution):
        policy = value.policy
    function = value.value if isinstance(value, Evaluation) else value
    require_function(function, "the value")
    if states is None and isinstance(function, Mass):
        states = function.states
    if states is None:
        if not isinstance(function, Table):
            raise PictureError(f"give states=, since {function!r} has no list of them")
        states = function.dom
    grid = Board(states, cell)
    values, side = grid.values(function), max(grid.shape)
    actions = None if policy is None else grid.actions(policy, moves)
    height, width = np.clip(0.6 * side, 3, 6.5) * np.maximum(np.divide(grid.shape, side), 0.25)
    ax = axes(ax, width + (0.4 if grid.has_numbers else 1.4), height + 0.4)
    image = grid.shade(ax, values, among=values)
    grid.annotate(ax, values, actions)
    if not grid.has_numbers:
        ax.figure.colorbar(image, ax=ax, label="value", shrink=0.8)
    for axis, coordinates in (ax.xaxis, grid.columns), (ax.yaxis, grid.rows):
        ticks = range(0, len(coordinates), math.ceil(side / 10))
        axis.set_ticks(ticks, [f"{coordinates[k]:g}" for k in ticks])
    ax.tick_params(length=0, labelcolor=style.MUTED)
    ax.spines[:].set_visible(False)
    return ax


def plot_iterations(
    step: Model[X, A],
    policy: Callable[[X], A],
    value: Callable[[X], Real],
    *,
    updates: int = 5,
    cell: Callable[[X], tuple[float, float]] | None = None,
    moves: Moves[A] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The paper's Figure 1: policy iteration above value iteration, from one policy and value.

    The arrows between the grids are improvements of the value (V) or of the policy (π).
    """
    require_count(updates, "updates", 1, PictureError)
    require_function(policy, "the policy")
    require_function(value, "the value")
    check_model(step)
    grid = Board(Pairs.of(step).states, cell)
    runs = [
        list(islice(_stages(step, policy, value, mixed), min(updates + 1, sys.maxsize)))
        for mixed in (False, True)
    ]
    tables = [[grid.values(value) for _, _, value in run] for run in runs]
    actions = [[grid.actions(chosen, moves) for _, chosen, _ in run] for run in runs]
    (height, width), gap = grid.shape, 0.3 * max(grid.shape)
    across, down = max(map(len, runs)) * (width + gap) - gap, height + gap
    ax = axes(ax, 0.45 * across / gap, 0.45 * 2 * down / gap)
    ax.set(xlim=(-0.55, across - 0.45), ylim=(down + height - 0.45, -0.5 - 0.7 * gap))
    ax.set_axis_off()
    for row, title in enumerate(["Policy iteration", "Value iteration"]):
        top = row * down
        ax.text(-0.5, top - 0.5 - 0.2 * gap, title, color=style.INK, weight="bold")
        for k, (update, _, _) in enumerate(runs[row]):
            left = k * (width + gap)
            grid.shade(ax, tables[row][k], np.concatenate(tables[0] + tables[1]), (left, top))
            grid.annotate(ax, tables[row][k], actions[row][k], (left, top))
            if update:
                x, y = left - 0.5 - gap / 2, top + (height - 1) / 2
                arrow = {"arrowstyle": "->", "color": style.INK}
                ax.annotate("", (x + 0.45 * gap, y), (x - 0.45 * gap, y), arrowprops=arrow)
                ax.text(x, y - 0.2 * gap, update, ha="center", color=style.INK)
    return ax


def _stages(
    step: Model[X, A], policy: Callable[[X], A], value: Callable[[X], Real], is_interleaved: bool
) -> Iterator[_Stage[X, A]]:
    """Each update that changes something. Policy iteration lets the value settle first."""
    states = Pairs.of(step).states
    yield "", policy, value
    while True:
        old_policy, old_value, made = policy, value, []
        value = improve_value(step, policy, value)
        old, new = (plotted(map(v, states), "the values") for v in (old_value, value))
        if np.abs(new - old).max() > 1e-9 * np.abs(new).max():
            made.append("V")
        if is_interleaved or not made:
            policy = improve_policy(step, value, keep=policy)
            made += ["π"] * any(policy(state) != old_policy(state) for state in states)
        if not made:
            return
        yield "V, π" if is_interleaved else made[0], policy, value
