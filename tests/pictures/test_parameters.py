"""A parametrised optic is drawn with its parameters as vertical wires."""

from functools import reduce
from itertools import combinations
from operator import matmul, rshift

import numpy as np
import pytest
from matplotlib.transforms import Bbox

import catoptics as co
from catoptics.learning import Para, QLearning, transition
from catoptics.pictures import style
from catoptics.pictures.diagrams.scene import text_width
from tests.pictures.test_diagrams import labels

X = co.Ob("X")
sample = transition(X)
mix = Para.lift(
    co.optic(
        co.Set.copy(X @ X),
        co.Set.discard(X @ X) @ co.Set.id(co.R @ co.R)
        >> co.Set.wire(co.I @ (co.R @ co.R), co.R @ co.R, lambda w: w[1]),
        "mix",
    )
)
PICTURES = {
    "learner": QLearning(discount=1),
    "mixed": (sample @ (sample >> sample)) >> mix >> (sample @ sample),
    "long": reduce(rshift, [sample] * 12),
    "wide": reduce(matmul, [sample] * 8),
}


def test_a_table_and_a_linear_model_differ_in_one_box():
    table, linear = (
        labels(co.draw(QLearning(discount=1, features=features))) for features in (None, sorted)
    )
    assert {"table", "descent", "squared error", "target"} <= set(table)
    assert ["linear" if name == "table" else name for name in table] == linear


def test_parameters_run_down_from_the_top_and_their_feedback_up():
    scene = co.draw(QLearning(discount=1))._scene
    wires = [(s.stroke, s.path.vertices) for s in scene.shapes if s.thickness == 1.5]
    top = min(points[:, 1].min() for _, points in wires)
    leaving = sorted((p[0, 0], colour, np.ptp(p[:, 0])) for colour, p in wires if top in p[:, 1])
    colours = [style.BLUE, style.RED, style.BLUE, style.BLUE, style.BLUE]  # The table; the sample.
    assert [wire[1:] for wire in leaving] == [(colour, 0) for colour in colours]
    at = {text.text: text for text in scene.texts}
    assert at["descent"].y < at["table"].y == at["squared error"].y > at["target"].y


@pytest.mark.parametrize("name", PICTURES)
def test_nothing_overlaps(name):
    scene = co.draw(PICTURES[name])._scene
    boxes = [s.path.get_extents() for s in scene.shapes if s.stroke and s.fill]
    texts = [
        Bbox.from_bounds(t.x - (w := text_width(t.text, t.size)) / 2, t.y - t.size, w, t.size)
        for t in scene.texts
    ]
    for group in boxes, texts:
        assert not any(one.overlaps(two) for one, two in combinations(group, 2))
    assert all(scene.extent.contains(*corner) for box in boxes + texts for corner in box.corners())
    for wire in (s.path for s in scene.shapes if s.thickness == 1.5):
        assert not any(wire.intersects_bbox(box.padded(-1), filled=False) for box in boxes)


def test_a_long_chain_loses_its_middle():
    names = labels(co.draw(PICTURES["long"], longest=4))
    assert names.count("sample") == 4 and "… 8 more …" in names
    assert "mix" in co.draw(PICTURES["mixed"]).tikz
