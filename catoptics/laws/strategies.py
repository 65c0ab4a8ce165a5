"""Random objects and arrows of the library's own categories. All their numbers are exact."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.strategies import SearchStrategy

from catoptics.categories.conv import Conv, ConvCat, mass, vertices
from catoptics.categories.mark import Mark, MarkCat
from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob, R, SomeOb, Space
from catoptics.core.scalars import Numbers

A = TypeVar("A")
B = TypeVar("B")

SMALL = (1, 0, -1, 2, Fraction(1, 2), Fraction(-2, 3))


def finite_sets(sizes: Sequence[int] = (2, 3, 1)) -> SearchStrategy[Ob[int]]:
    """Sets of these sizes. Hypothesis favours the first."""
    return st.sampled_from([Finite(f"Set{size}", range(size)) for size in sizes])


def convex_sets() -> SearchStrategy[Ob[object]]:
    """A line, a simplex, a plane, and a mixture of lines."""
    bit = Finite("Set2", range(2))
    sets: list[SomeOb] = [R, bit, Space("Plane", 2), bit @ R]
    return st.sampled_from(sets)


def arrays(shape: tuple[int, ...], values: Sequence[object] = SMALL) -> SearchStrategy[Numbers]:
    """Arrays of these values. One seed fills each, since a draw for each entry is slow."""
    pool = np.array(values, dtype=object)
    return st.integers(0, 2**16).map(lambda seed: np.random.default_rng(seed).choice(pool, shape))


def functions(dom: Ob[A], cod: Ob[B]) -> SearchStrategy[Arrow[SetCat, A, B]]:
    tables = arrays((len(dom),), range(len(cod)))
    return tables.map(lambda table: Set.from_positions(dom, cod, table.tolist()))


def _stochastic(rows: int, columns: int) -> SearchStrategy[Numbers]:
    def normalised(counts: Numbers) -> Numbers:
        counts[counts.sum(axis=1) == 0, 0] = 1
        return np.asarray(counts * Fraction(1) / counts.sum(axis=1, keepdims=True))

    return arrays((rows, columns), (0, 0, 1, 2, 5)).map(normalised)


def kernels(dom: Ob[A], cod: Ob[B]) -> SearchStrategy[Arrow[MarkCat, A, B]]:
    """Kernels with many zeros, so that supports matter."""
    return _stochastic(len(dom), len(cod)).map(lambda rows: Mark.from_matrix(dom, cod, rows))


def affine_maps(dom: Ob[A], cod: Ob[B]) -> SearchStrategy[Arrow[ConvCat, A, B]]:
    starts, ends = np.flatnonzero(mass(dom)), np.flatnonzero(mass(cod))

    def built(chances: Numbers, entries: Numbers) -> Arrow[ConvCat, A, B]:
        entries[:, ends] = 0
        entries[np.ix_(starts, ends)] = chances
        is_reached = (entries != 0)[vertices(dom)][:, vertices(cod)]
        return Conv.from_matrix(dom, cod, np.where(is_reached, entries, 0))

    shape = len(mass(dom)), len(mass(cod))
    return st.builds(built, _stochastic(len(starts), len(ends)), arrays(shape))
