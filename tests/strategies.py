"""Random objects, arrows, optics and tables."""

from fractions import Fraction

from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, Mark, Set

small_fractions = st.fractions(-4, 4, max_denominator=4)
unit_fractions = st.fractions(0, 1, max_denominator=5)


def sets(name, most=3):
    return st.integers(1, most).map(lambda size: Finite(name, range(size)))


def lists_of(values, size):
    return st.lists(values, min_size=size, max_size=size)


def distributions(size):
    counts = lists_of(st.sampled_from([0, 0, 1, 1, 2, 5]), size).map(
        lambda counts: counts if any(counts) else [1, *counts[1:]]
    )
    return counts.map(lambda counts: [Fraction(count, sum(counts)) for count in counts])


def functions(dom, cod):
    positions = lists_of(st.integers(0, len(cod) - 1), len(dom))
    return positions.map(lambda ks: Set.arrow(dom, cod, lambda x: cod.label(ks[dom.index(x)])))


def kernels(dom, cod):
    rows = lists_of(distributions(len(cod)), len(dom))
    return rows.map(lambda rows: Mark.from_matrix(dom, cod, rows))


def values_on(ob):
    return lists_of(small_fractions, len(ob)).map(lambda values: lambda x: values[ob.index(x)])


@st.composite
def composite_kernels(draw, dom, cod):
    """A kernel that goes through copies, tensors and swaps on its way."""
    left, right = draw(sets("L")), draw(sets("R"))
    first = draw(kernels(dom, left) | functions(dom, left).map(Mark.embed))
    fork = Mark.copy(dom) >> first @ draw(kernels(dom, right))
    middle = Mark.swap(left, right) >> Mark.id(right) @ draw(kernels(left, left))
    return fork >> middle >> draw(kernels(right @ left, cod))


@st.composite
def optics(draw, dom, cod):
    """An optic `(dom, R) -> (cod, R)`: a stage, or one built by hand with a hidden residual."""
    residual = draw(st.just(dom) | sets("M"))
    reward = draw(st.just(0) | lists_of(small_fractions, len(residual)))
    discount = draw(unit_fractions | lists_of(unit_fractions, len(residual)))
    if residual is dom:
        arrow = draw(kernels(dom, cod) | functions(dom, cod) | composite_kernels(dom, cod))
        return co.stage(arrow, reward, discount)
    return co.optic(draw(kernels(dom, residual @ cod)), Conv.affine(residual, reward, discount))


@st.composite
def chains(draw, dom, cod, longest=3):
    middles = [draw(sets(f"Y{k}")) for k in range(draw(st.integers(0, longest - 1)))]
    whole = draw(optics(dom, (middles or [cod])[0]))
    for source, target in zip(middles, [*middles[1:], cod], strict=False):
        whole >>= draw(optics(source, target))
    return whole


@st.composite
def tables(draw, most_states=4, rewards=(-2, -1, 0, 0, 0, 1, 1, 3), may_end=True):
    """Rows with ragged actions, ties, periodic chains, endings and rewards of mixed sizes."""
    size = draw(st.integers(1, most_states))
    powers = st.sampled_from([-12, -6, 0, 0, 6, 12])
    scales = draw(lists_of(powers, size) | powers.map(lambda power: [power] * size))
    ends = st.sampled_from([False] * 5 + [may_end])
    return [
        (x, a, y, p, draw(st.sampled_from(rewards)) * Fraction(10) ** scales[x], draw(ends))
        for x in range(size)
        for a in range(draw(st.integers(1, 3)))
        for y, p in enumerate(draw(distributions(size) | certainties(size)))
        if p
    ]


def certainties(size):
    return st.integers(0, size - 1).map(lambda k: [int(k == j) for j in range(size)])


def in_floats(rows):
    return [(x, a, y, float(p), float(r), *ends) for x, a, y, p, r, *ends in rows]
