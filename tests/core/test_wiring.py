import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics import Conv, Finite, I, Mark, R, Set, WiringError, wire

X, Y, Z = (Finite(name, range(size)) for name, size in zip("XYZ", (2, 3, 4), strict=True))
PICKS = [
    (X, lambda w: w[0][0]),
    (Y, lambda w: w[0][1]),
    (Z, lambda w: w[1]),
    (X @ Y, lambda w: w[0]),
    (I, lambda w: ()),
]


def paired(one, two):
    return one[0] @ two[0], lambda w: (one[1](w), two[1](w))


@given(st.recursive(st.sampled_from(PICKS), lambda s: st.builds(paired, s, s), max_leaves=5))
def test_a_wiring_is_the_function_that_it_was_traced_from(pick):
    cod, shuffle = pick
    dom = (X @ Y) @ Z
    assert list(map(wire(dom, cod, shuffle), dom)) == list(map(shuffle, dom))
    matrix = Mark.matrix(Mark.wire(dom, cod, shuffle))
    assert cod.labels(matrix.columns) == list(map(shuffle, dom))


@given(st.permutations(PICKS[:3]), st.booleans())
def test_a_permutation_has_an_inverse(picks, leans_left):
    a, b, c = picks
    cod, shuffle = (
        paired(paired(a, b), c) if leans_left else paired(a, paired(b, (paired(c, PICKS[4]))))
    )
    dom = (X @ Y) @ Z
    route = Conv.wire(dom, cod, shuffle).content
    assert [route.inverse(dom)(route(element)) for element in dom] == list(dom)


def three_at_once(wires):
    x, y, z = wires
    return x, (y, z)


@pytest.mark.parametrize(
    "shuffle",
    [
        lambda w: w[0] + 1,
        lambda w: 0,
        lambda w: w[0] if w[1] else w[1],
        lambda w: w[0] if w[0] == 1 else w[1],
        lambda w: max(w[0], w[1]),
        lambda w: {0: 1, 1: 0}[w[0]],
        lambda w: w[0].real,
        three_at_once,
    ],
)
def test_a_wiring_may_not_compute(shuffle):
    with pytest.raises(WiringError, match="may only rearrange, copy and drop"):
        wire(X @ X, X, shuffle)


@pytest.mark.parametrize(
    ("shuffle", "message"),
    [
        (lambda w: w[1], "takes X @ Y to Y, not to X"),
        (lambda w: w[2], "has no part 2"),
        (lambda w: w[0][0], "X is one wire"),
        (lambda w: (w[0], w[0], w[0]), "not a list of 3. Nest the pairs"),
        (lambda x, y: x, "A pair comes as one tuple"),
        (None, "must be a function"),
    ],
)
def test_a_wiring_must_fit_its_objects(shuffle, message):
    with pytest.raises(WiringError, match=message):
        wire(X @ Y, X, shuffle)


def test_only_a_markov_category_copies_and_drops():
    assert Set.wire(R, R @ R, lambda r: (r, r))(3) == (3, 3)
    assert Conv.wire(I @ R, R, lambda w: w[1])(((), 3)) == 3
    with pytest.raises(WiringError, match="Conv cannot copy or drop"):
        Conv.wire(R, R @ R, lambda r: (r, r))
    with pytest.raises(WiringError, match="Conv cannot copy or drop"):
        Conv.wire(R @ R, R, lambda w: w[0])


def test_legal_pairs_come_apart_like_any_others():
    legal = (X @ Y).where(lambda pair: pair[0] < pair[1])
    assert Mark.matrix(Mark.wire(legal, Y, lambda w: w[1])).columns.tolist() == [1, 2, 2]
