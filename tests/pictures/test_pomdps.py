"""What the pictures of a partially observed model show, read back from their axes."""

from collections import Counter

import numpy as np
import pytest
from matplotlib.figure import Figure

from catoptics import hidden, pictures
from catoptics.examples.tiger import counting, tiger
from tests.hidden.pomdps import drawn


def test_each_action_is_drawn_where_it_is_best():
    [period] = hidden.solve_horizon([tiger()])
    ax = pictures.plot_beliefs(period, ax=Figure().subplots())
    spans = {}
    for line in ax.get_legend_handles_labels()[0]:
        chances, values = line.get_xydata()[np.isfinite(line.get_ydata())].T
        assert values == pytest.approx(np.maximum(-1, 10 - 110 * np.minimum(chances, 1 - chances)))
        spans[line.get_label()] = round(chances[0], 2), round(chances[-1], 2)
    assert spans == {"open right": (0, 0.1), "listen": (0.1, 0.9), "open left": (0.9, 1)}


def test_a_controller_shows_its_nodes_and_links():
    ax = pictures.plot_controller(counting(), ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    nodes = dict.fromkeys(
        ["-2\nopen right", "-1\nlisten", "0\nlisten", "1\nlisten", "2\nopen left"], 1
    )
    texts = Counter(text.get_text() for text in ax.texts if text.get_text())
    assert texts == nodes | {"left": 3, "right": 3, "any": 2}


def test_a_large_controller_is_cut():
    ax = pictures.plot_controller(counting(50), arrows=8, ax=Figure().subplots())
    assert ax.get_title() == "5 of 101 nodes"


def test_what_cannot_be_drawn_is_refused():
    plan = hidden.solve_horizon([drawn(0, 3, 2, 2, ["1"]).step()])
    with pytest.raises(pictures.PictureError, match="this model has 3"):
        pictures.plot_beliefs(plan[0])
    with pytest.raises(pictures.PictureError, match="one period"):
        pictures.plot_beliefs(plan)
    with pytest.raises(pictures.PictureError, match="needs a Controller"):
        pictures.plot_controller(tiger())
