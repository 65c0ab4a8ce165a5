"""A diagram means what its arrow means, and nothing in it overlaps."""

from functools import reduce
from itertools import combinations, pairwise
from operator import matmul, rshift
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from matplotlib.transforms import Bbox

import catoptics as co
from catoptics import Conv, I, Mark, Ob, Set
from catoptics.categories.kleisli import Kleisli
from catoptics.core.objects import Boundary, Product
from catoptics.optics.construction import comb
from catoptics.pictures import PictureError, style
from catoptics.pictures.diagrams.graph import Kind, Role, entering, leaving
from catoptics.pictures.diagrams.outline import outline
from catoptics.pictures.diagrams.scene import staged, text_width
from catoptics.pictures.diagrams.unfolding import arranged
from catoptics.pictures.diagrams.untangling import crossings
from tests.pictures import gallery
from tests.pictures.gallery import GALLERY, A, X, f

W = Ob("W")
"""A wire that carries the history of its value, as text. One name for all hides no mix-up."""


def labels(diagram):
    texts = ElementTree.fromstring(diagram.svg).iter("{http://www.w3.org/2000/svg}text")
    return [text.text for text in texts]


def flat(ob, element):
    if isinstance(ob, Product):
        return flat(ob.left, element[0]) + flat(ob.right, element[1])
    return [] if ob == I else [element]


def nested(ob, values):
    if isinstance(ob, Product):
        return nested(ob.left, values), nested(ob.right, values)
    return () if ob == I else next(values)


def results(name, inputs):
    return (f"{name}{k}({','.join(inputs)})" for k in range(99))


def box(dom, cod, name):
    return Set.arrow(dom, cod, lambda x: nested(cod, results(name, flat(dom, x))), name)


objects = st.recursive(
    st.sampled_from([W, W, I]), lambda ob: st.builds(matmul, ob, ob), max_leaves=3
)


@st.composite
def arrows(draw, dom, cod, depth=2):
    how = draw(st.sampled_from(["box", "wire", ">>", ">>", "@"][: 5 if depth else 2]))
    if how == ">>":
        middle = draw(objects)
        return draw(arrows(dom, middle, depth - 1)) >> draw(arrows(middle, cod, depth - 1))
    if how == "@" and isinstance(dom, Product) and isinstance(cod, Product):
        left = draw(arrows(dom.left, cod.left, depth - 1))
        return left @ draw(arrows(dom.right, cod.right, depth - 1))
    if how == "wire" and W in dom.factors():
        source = st.integers(0, dom.factors().count(W) - 1)
        picks = [draw(source) for _ in cod.factors()]
        return Set.wire(dom, cod, lambda x: nested(cod, (flat(dom, x)[k] for k in picks)))
    return box(dom, cod, draw(st.sampled_from("fghk")))


@st.composite
def optics(draw, dom=None, depth=2):
    dom = dom or Boundary(draw(objects), draw(objects))
    how = draw(st.sampled_from(["passes", ">>", "@", "swap"][: 4 if depth else 1]))
    if how == ">>":
        first = draw(optics(dom, depth - 1))
        return first >> draw(optics(first.cod, depth - 1))
    if how != "passes" and isinstance(dom.forward, Product) and isinstance(dom.backward, Product):
        one = draw(optics(Boundary(dom.forward.left, dom.backward.left), depth - 1))
        two = draw(optics(Boundary(dom.forward.right, dom.backward.right), depth - 1))
        return one @ two >> one.category.swap(one.cod, two.cod) if how == "swap" else one @ two
    residual, there, back = draw(objects), draw(objects), draw(objects)
    forward = draw(arrows(dom.forward, residual @ there, 1))
    return co.optic(forward, draw(arrows(residual @ back, dom.backward, 1)))


def read_off(columns, forward, backward):
    """What leaves on the right and on the left, by following the wires as a reader would."""
    left, right = entering(columns[0]), leaving(columns[-1])
    going = [wire for wire in left if wire.role is Role.FORWARD]
    coming = [wire for wire in right if wire.role is Role.BACKWARD]
    known = dict(zip(going + coming, forward + backward, strict=True))
    nodes = [node for column in columns for node in column]
    for node in nodes + nodes[::-1]:
        if node.kind is Kind.BOX:
            is_forward = node.role is Role.FORWARD
            ins, outs = (node.left, node.right) if is_forward else (node.right, node.left)
            turned = [wire for wire in ins if wire.role is Role.RESIDUAL]
            ins = [turned.pop() if wire.role is Role.RESIDUAL else wire for wire in ins]
            if all(wire in known for wire in ins):
                known |= zip(outs, results(node.label, [known[w] for w in ins]), strict=False)
        elif node.kind is Kind.BEND:
            for high, low in zip(node.left[: len(node.left) // 2], node.left[::-1], strict=False):
                known[low] = known[high]
        elif values := {known[wire] for wire in node.left + node.right if wire in known}:
            [value] = values
            known |= dict.fromkeys(node.left + node.right, value)
    return (
        [known[wire] for wire in right if wire not in coming],
        [known[wire] for wire in left if wire not in going],
    )


def assert_nothing_overlaps(scene):
    texts = [
        Bbox.from_extents(t.x - half, t.y - 0.8 * t.size, t.x + half, t.y + 0.25 * t.size)
        for t in scene.texts
        for half in [text_width(t.text, t.size) / 2]
    ]
    for one, two in combinations(texts, 2):
        assert not one.overlaps(two)
    for text in texts:
        assert scene.extent.count_contains(text.corners()) == 4
    outlined = [shape for shape in scene.shapes if shape.stroke and shape.fill]
    boxes = [shape.path.get_extents() for shape in outlined if shape.fill != style.PANEL]
    frames = [shape.path.get_extents() for shape in outlined if shape.fill == style.PANEL]
    for one, two in [*combinations(boxes, 2), *combinations(frames, 2)]:
        assert not one.overlaps(two)
    curves = [
        (code, curve(np.linspace(0, 1, 30)))
        for shape in scene.shapes
        if not shape.fill
        for curve, code in shape.path.iter_bezier()
    ]
    on_wires = np.concatenate([np.empty((0, 2)), *(points for _, points in curves)])
    bending = np.concatenate([np.empty((0, 2)), *(p for code, p in curves if code == Path.CURVE4)])
    for outer in boxes:
        assert outer.padded(-0.1).count_contains(bending) == 0
    for text in texts:
        if around := [outer for outer in boxes if outer.overlaps(text)]:
            assert around[0].count_contains(text.corners()) == 4
        else:
            assert text.padded(0.75).count_contains(on_wires) == 0


def inputs(ob, letter):
    return [f"{letter}{k}" for k in range(ob.factors().count(W))]


@given(st.data(), objects, objects)
def test_an_arrow_can_be_read_off_its_diagram(data, dom, cod):
    arrow = data.draw(arrows(dom, cod, 3))
    columns, xs = arranged(outline(arrow, 40, True)), inputs(dom, "x")
    assert read_off(columns, xs, []) == (flat(cod, arrow(nested(dom, iter(xs)))), [])
    assert_nothing_overlaps(staged(columns))


@given(st.one_of(optics(), optics(Boundary(W @ W, W @ W))))
def test_an_optic_can_be_read_off_its_diagram(optic):
    columns, both = arranged(outline(optic, 40, True)), comb(optic)
    xs, rs = inputs(optic.dom.forward, "x"), inputs(optic.cod.backward, "r")
    there, back = both(nested(both.dom, iter(xs + rs)))
    assert read_off(columns, xs, rs) == (flat(both.cod.left, there), flat(both.cod.right, back))
    assert_nothing_overlaps(staged(columns))


@pytest.mark.parametrize("example", GALLERY)
def test_nothing_overlaps_in_the_examples(example):
    assert_nothing_overlaps(staged(arranged(outline(example(), 8, True))))


@pytest.mark.parametrize(
    ("example", "copied"),
    [(gallery.loop, 1), (gallery.lens, 1), (gallery.hand_built, 2), (gallery.savings, 3)],
)
def test_wires_cross_only_as_copying_several_demands(example, copied):
    columns = arranged(outline(example(), 8, True))
    count = sum(len(crossings(*two)) for two in pairwise(columns))
    assert count == copied * (copied - 1) // 2


def test_forward_runs_right_above_backward_running_left():
    scene = staged(arranged(outline(gallery.lens(), 8, True)))
    at = {text.text: text for text in scene.texts}
    assert at["get"].y < at["put"].y
    heads = [s for s in scene.shapes if not s.stroke and len(s.path.vertices) == 5]
    ways = {
        (s.fill, *np.sign((2 * v[0] - v[1] - v[3]).round()))
        for s in heads
        for v in [s.path.vertices]
    }
    right, left, down = (1, 0), (-1, 0), (0, 1)
    assert ways == {
        (style.BLUE, *right), (style.RED, *left), (style.GREEN, *right), (style.GREEN, *down)
    }  # fmt: skip


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        (gallery.loop, "π|gridworld|next|reward|× 0.9 or 0|+|Cell|Move|Outcome|R"),
        (gallery.hand_built, "λ|f|reward|× 0.9|+|X|A|R"),
        (gallery.savings, "save|wait|shock|reward|× 0.96|+|Assets|Income|R"),
        (gallery.gauss, "π|save|reward|× 0.9|+|Balance|Spending|R"),
    ],
)
def test_a_stage_is_drawn_as_reward_discount_and_sum(example, expected):
    assert set(labels(co.draw(example()))) == set(expected.split("|"))


def test_costs_and_varying_discounts_are_called_so():
    assert {"cost", "× discount"} < set(labels(co.draw(co.stage(f, cost=sum, discount=min))))
    assert "cost" in labels(co.draw(gallery.pendulum()))


def test_a_symbolic_discount():
    assert "× β/2" in labels(co.draw(co.stage(f, discount=sympy.Symbol("beta") / 2)))


def test_a_user_s_own_category():
    class Worst(Kleisli):
        def unit(self, element):
            return {element}

        def bind(self, outcomes, follow):
            return set().union(*map(follow, outcomes))

    step = co.stage(Worst().generator(X @ A, X, set, "slip"), cost=sum, discount=0.5)
    shown = labels(co.draw(co.policy(step, abs) >> step))
    assert set(shown) == {"abs", "slip", "cost", "× 0.5", "+", "X", "A", "R"}


def test_only_a_kernel_that_keeps_its_input_is_drawn_as_a_copy():
    def dots(function):
        columns = arranged(outline(co.stage(Set.arrow(X, X @ A, function)), 8, True))
        return sum(node.kind is Kind.DOT for column in columns for node in column)

    assert dots(lambda x: (x, 0)) == 1
    assert dots(lambda x: (1 - x, 0)) == 0


def test_until_feeds_its_loop_back_into_its_test():
    columns = arranged(outline(gallery.feedback(), 8, False))
    nodes = [node for column in columns for node in column]
    test, choose, move = (node for node in nodes if node.kind is Kind.BOX)
    opening, closing = (node.left + node.right for node in nodes if node.kind is Kind.BEND)
    assert (test.label, test.right[:2]) == ("at_top?", choose.left)
    assert (closing[2:], closing[:2], opening[2:]) == (move.right, opening[:2], test.left[:2])
    assert [wire.runs_left for wire in closing] == [False, True, False, True]
    assert labels(co.draw(gallery.feedback().named("climb"))).count("at_top?") == 0


def test_a_name_makes_one_box():
    g = Mark.discard(X) >> Mark.kernel(I, X, lambda _: {0: 1}, name="g")
    assert set(labels(co.draw((f >> g).named("both") >> Mark.copy(X).named("Δ")))) == {
        "both", "Δ", "X", "A"
    }  # fmt: skip
    assert set(labels(co.draw(gallery.loop().named("loop")))) == {"loop", "Cell", "R"}
    paid = co.optic(Mark.graph(f), Conv.affine(X @ A, sum, name="pay"))
    assert set(labels(co.draw(paid))) == {"λ", "f", "pay", "X", "A", "R"}


def test_without_passes_each_optic_is_one_box():
    shown = labels(co.draw(gallery.loop(), passes=False))
    assert set(shown) == {"π", "gridworld", "Cell", "Move", "R"}


@pytest.mark.parametrize("length", [8, 9, 20_000])
@pytest.mark.parametrize("lean", ["left", "right"])
def test_a_long_chain_keeps_its_ends(length, lean):
    steps = [box(W, W, f"f{k}") for k in range(length)]
    chain = reduce(rshift, steps) if lean == "left" else reduce(lambda g, f: f >> g, steps[::-1])
    names = [step.name for step in steps]
    expected = names if length == 8 else [*names[:4], f"… {length - 8:,} more …", *names[-4:]]
    assert [text for text in labels(co.draw(chain)) if text != "W"] == expected


def repeated(arrow, combine, times):
    for _ in range(times):
        arrow = combine(arrow, arrow)
    return arrow


def test_astronomical_arrows_are_drawn_small():
    g = box(W, W, "g")
    assert "… 1.15e+602 more …" in labels(co.draw(repeated(g, rshift, 2000)))
    assert len(labels(co.draw(repeated(Set.id(W), rshift, 60)))) < 20
    for factor in g, box(I, I, "s"):
        assert labels(co.draw(repeated(factor, matmul, 60)))[::2] == ["many wires"] * 2
    assert len(labels(co.draw(repeated(gallery.lens(), matmul, 60)))) == 5
    merge = box(W @ W, W, "merge")
    tree = repeated(g, lambda one, two: Set.copy(W) >> one @ two >> merge, 3000)
    assert len(labels(co.draw(tree))) < 200


def test_an_empty_diagram():
    assert labels(co.draw(Set.id(I))) == []


def test_bad_arguments():
    with pytest.raises(co.WiringError, match="needs an arrow"):
        co.draw(abs)
    with pytest.raises(PictureError, match="at least 2"):
        co.draw(f, longest=1)
    with pytest.raises(co.LimitError, match="limit is 40"):
        co.draw(f, longest=10_000)
