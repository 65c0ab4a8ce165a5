"""Rows that miss 1: by rounding, by a forgotten outcome, or because they are weights."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from scipy import sparse

import catoptics as co


def kernel(rows, **options):
    dom, cod = (co.Finite("N", range(size)) for size in np.shape(rows))
    return co.Mark.from_matrix(dom, cod, rows, **options)


@pytest.mark.parametrize("width", [3, 5, 40])
@pytest.mark.parametrize("form", [".4f", ".5f", ".4g", ".5g", ".3e"])
@pytest.mark.parametrize("dtype", [float, np.float32])
def test_printed_rows_are_accepted(width, form, dtype):
    true = np.random.default_rng(0).dirichlet(np.ones(width), 600)
    printed = np.array([[float(format(p, form)) for p in row] for row in true], dtype)
    read = co.Mark.matrix(kernel(printed)).array()
    np.testing.assert_allclose(read.sum(axis=1), 1, rtol=1e-14)
    np.testing.assert_allclose(read, true, atol=3e-4)


@pytest.mark.parametrize(
    "row", [[0.166667] * 6, [0.3333] * 3, [0.0833] * 12, [0.5, 0.1667, 0.1667, 0.1667], [0.9999995]]
)
def test_rounding_explains_these(row):
    assert sum(kernel([row])(0).values()) == pytest.approx(1, abs=1e-15)


def test_a_long_row_that_was_normalised_in_float32():
    row = np.full(3000, 0.1, np.float32)
    row /= row.cumsum()[-1]
    assert abs(row.sum(dtype=float) - 1) > 1e-5
    assert kernel(row[None])(0)[0] == pytest.approx(1 / 3000, rel=1e-12)


@pytest.mark.parametrize(
    "row",
    [
        [0.9999, 0, 0, 0],
        [0.5, 0.49999],
        [0.1234, 0.8765],
        [0.7, 0.2, 0.0999],
        [0.333] * 3,
        [0.3332] * 3,
        [0.001] * 999,
        [0.0001] * 9000,
        [1 / 3, 1 / 3, 1 / 3 - 1e-5],
        np.array([0.5, 0.4999], np.float32),
        [Fraction(3333, 10000)] * 3,
    ],
    ids=lambda row: str(row[-1]),
)
def test_any_other_miss_is_refused_with_advice_that_works(row):
    with pytest.raises(co.ModelError, match=r"at 0 in N sum to .* normalise=True"):
        kernel([row])
    assert kernel([row], normalise=True)(0)[0] == pytest.approx(row[0] / sum(row))


def test_every_constructor_normalises_exactly():
    X, A, counts = co.Finite("State", range(2)), co.Finite("Action", range(1)), [[1, 3], [2, 0]]
    chances = [[Fraction(1, 4), Fraction(3, 4)], [1, 0]]
    wanted = co.from_pairs([0, 1], [0, 0], chances, [1, 1])
    rows = [(x, 0, y, counts[x][y], 1) for x in X for y in X]
    assert co.from_transitions(rows, normalise=True) == wanted
    assert co.mdp(X, A, lambda x, a: dict(enumerate(counts[x])), 1, normalise=True) == wanted
    for matrix in counts, sparse.csr_array(counts):
        assert co.from_pairs([0, 1], [0, 0], matrix, [1, 1], normalise=True) == wanted
    wanted = co.Mark.from_matrix(X, X, chances)
    assert co.Mark.kernel(X, X, lambda x: dict(enumerate(counts[x])), normalise=True) == wanted
    assert co.Conv.from_matrix(X, X, counts, normalise=True) == co.Conv.embed(wanted)
    w = sp.Symbol("w", positive=True)
    assert kernel([[w, 1]], normalise=True)(0)[1] == 1 / (w + 1)


def test_a_large_matrix_is_held_to_the_same_rule():
    weights = np.random.default_rng(0).random((200, 200))
    chances = weights / weights.sum(axis=1, keepdims=True)
    for form in np.array, sparse.csr_array:
        read = co.Mark.matrix(kernel(form(weights), normalise=True)).array()
        np.testing.assert_allclose(read, chances)
        with pytest.raises(co.ModelError, match=r"at 7 in N sum to 0\.9999,"):
            kernel(form(chances * np.where(np.arange(200) == 7, 0.9999, 1)[:, None]))


@pytest.mark.parametrize("row", [[0, 0], [0.0, 0.0], [2, -1], [1.0, np.nan], [1.0, np.inf]])
def test_what_is_no_weights_is_never_normalised(row):
    with pytest.raises(co.ModelError) as refusal:
        kernel([row], normalise=True)
    assert "normalise" not in str(refusal.value)


def test_a_start_is_not_told_of_an_option_that_it_lacks():
    with pytest.raises(co.ModelError, match=r"sum to 0\.5, not 1$"):
        co.distribution_after(kernel([[1]]), start={0: 0.5}, steps=1)
