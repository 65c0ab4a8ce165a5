"""A controller's graph, and a value over the beliefs about two states."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from catoptics.core.scalars import Numbers, floats, require_count
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.axes import axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from catoptics.hidden.pomdp.controllers import Controller
    from catoptics.hidden.pomdp.values import BeliefValue

A = TypeVar("A")
N = TypeVar("N")
O = TypeVar("O")
X = TypeVar("X")

_COLOURS = style.BLUE, style.RED, style.GREEN, "#b7791f", "#7c4dab", style.MUTED
_BEND = 0.16


def plot_beliefs(best: BeliefValue[X, A], *, ax: Axes | None = None) -> Axes:
    """The value against the chance of the second of two states, in the colour of each action.

    The α-vectors are the thin lines, of which the value is the envelope.
    """
    from catoptics.hidden.pomdp.values import BeliefValue  # Here, since it loads Numba.

    if not isinstance(best, BeliefValue):
        raise PictureError(
            "plot_beliefs needs the result of hidden.solve, or one period of "
            f"hidden.solve_horizon's, not a {type(best).__name__}"
        )
    if len(best.states) != 2:
        raise PictureError(
            f"plot_beliefs needs two states, and this model has {len(best.states):,}. For a line "
            "of its beliefs, use plot_value(lambda p: best.value({x: 1 - p, y: p}), chances)"
        )
    ax, ends, actions = axes(ax), floats(best.vectors), best.actions
    chances = np.linspace(0, 1, 2001)
    lines = ends @ np.stack([1 - chances, chances])
    leaders = (best.sign * lines).argmax(axis=0)
    envelope, shown = lines[leaders, np.arange(len(chances))], np.unique(leaders)
    for choice in np.unique(best.choices[shown]):
        own, colour = shown[best.choices[shown] == choice], _COLOURS[choice % len(_COLOURS)]
        ax.plot([0, 1], ends[own].T, color=colour, linewidth=0.6, alpha=0.35)
        is_best = np.isin(leaders, own)
        curve = np.where(is_best | np.append(False, is_best[:-1]), envelope, np.nan)
        ax.plot(chances, curve, color=colour, linewidth=2.4, label=plain(actions[own[0]]))
    low, high = envelope.min(), envelope.max()
    room = high - low or abs(high) or 1
    below, above = (0.4, 0.1)[:: best.sign]
    ax.set(xlim=(0, 1), ylim=(low - below * room, high + above * room))
    ax.set(xlabel=plain(f"chance of {best.states[1]}"), ylabel="value" if best.sign > 0 else "cost")
    ax.legend(
        loc="upper center" if best.sign > 0 else "lower center", framealpha=1, edgecolor="none"
    )
    return ax


def plot_controller(
    controller: Controller[N, A, O], *, arrows: int = 20, ax: Axes | None = None
) -> Axes:
    """Each node with its action, and an arrow for each observation. The start has a thick border.

    A large graph is cut to the nodes nearest the start that have at most so many `arrows` between
    them. A node with arrows to the rest is dashed.
    """
    from catoptics.hidden.pomdp.controllers import Controller  # Here, since it loads Numba.

    if not isinstance(controller, Controller):
        hint = ". Give its .controller" * hasattr(controller, "controller")
        raise PictureError(f"plot_controller needs a Controller, not {controller!r}{hint}")
    require_count(arrows, "arrows", 1, PictureError)
    graph, observations = controller.graph, list(controller.observations)
    reached = graph.reached(controller.nodes.index(controller.start))
    nodes = reached[: arrows + 1]
    links = graph.successors[nodes][:, None, :] == nodes[None, :, None]
    count = (links.any(axis=2).cumsum(axis=0).cumsum(axis=1).diagonal() <= arrows).sum()
    nodes, links = nodes[:count], links[:count, :count]
    points = _layout(links.any(axis=2))
    low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5
    ax = axes(ax, *(1.9 * (high - low)))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    if len(nodes) < len(reached):
        ax.set_title(f"{len(nodes)} of {len(reached):,} nodes", color=style.MUTED, size=9)
    boxes = []
    for k, node in enumerate(controller.nodes.labels(nodes)):
        colour = _COLOURS[graph.actions[nodes[k]] % len(_COLOURS)]
        border = "-" if links[k].any(axis=0).all() else "--"
        edge = {"ec": colour, "ls": border, "lw": 1.2 if k else 2.8}
        box = {"boxstyle": "round,pad=0.5", "fc": style.PANEL, **edge}
        (x, y), name = points[k], f"{plain(node)}\n{plain(controller.act(node))}"
        boxes.append(ax.text(x, y, name, ha="center", va="center", size=9, bbox=box, zorder=4))
    for source, target in np.argwhere(links.any(axis=2)):
        seen = [observations[k] for k in np.flatnonzero(links[source, target])]
        name = "any" if len(seen) == len(observations) > 1 else plain(", ".join(map(str, seen)))
        tail, head = points[source], points[target]
        if source == target:
            side = np.array([0, 1 if tail[1] >= points[:, 1].mean() else -1])
            tail, head = tail + 0.07 * np.array([[1, side[1]], [-1, side[1]]])
            bend, middle = 3.4 * side[1], points[source] + 0.38 * side
        else:
            bend = _BEND if links[target, source].any() else _BEND / 3
            middle = 0.55 * tail + 0.45 * head + bend / 2 * (head - tail)[::-1] * [1, -1]
        arrow = {"arrowstyle": "-|>", "color": style.MUTED, "connectionstyle": f"arc3,rad={bend}"}
        ends = {"patchA": boxes[source].get_bbox_patch(), "patchB": boxes[target].get_bbox_patch()}
        ax.annotate("", tuple(head), tuple(tail), arrowprops=arrow | ends, zorder=5)
        paper = {"fc": style.PAPER, "ec": "none", "pad": 1}
        ax.text(middle[0], middle[1], name, ha="center", va="center", size=8, bbox=paper, zorder=6)
    return ax


def _layout(links: Numbers) -> Numbers:
    """Points about as far apart as in the graph, by stress majorisation, and laid lengthwise."""
    from scipy.sparse.csgraph import shortest_path

    count = len(links)
    wanted = shortest_path(links.astype(float), directed=False)
    wanted *= max(1, np.sqrt(count) / (1 + wanted.max()))  # A dense graph needs more room.
    weights = (1 - np.eye(count)) / (wanted + np.eye(count)) ** 2
    settle = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    points = np.random.default_rng(0).normal(size=(12, count, 2))  # A dozen tries at once.
    for _ in range(200):
        offsets = points[:, :, None] - points[:, None]
        distances = np.linalg.norm(offsets, axis=3) + 1e-9
        points = settle @ ((weights * wanted / distances)[..., None] * offsets).sum(axis=2)
    best = points[(weights * (distances - wanted) ** 2).sum(axis=(1, 2)).argmin()]
    return np.asarray(best @ np.linalg.svd(best)[2].T)
