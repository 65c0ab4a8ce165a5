"""The parts of the solvers on a grid, each against a plain definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics import R
from catoptics.models.grids import Grid
from catoptics.numerics.maxima import maximise
from catoptics.semantics.grids.interpolation import Interpolant
from catoptics.semantics.grids.kernels import gauss_seidel, saving

SEEDS = st.integers(0, 2**32).map(np.random.default_rng)


@given(SEEDS)
def test_the_policy_is_linear_between_its_knots_and_its_tangent_is_its_slope(random):
    knots, saved = random.uniform(0.1, 1, (3, 30)).cumsum(axis=1), np.linspace(0, 5, 30)
    rows, floors = np.array([2, 0]), np.array([0.0, 0.0, 1.0])
    states, caps = random.uniform(0, knots[:, -1].min(), (2, 20)), np.full((2, 20), 4.0)
    firsts, falls = tangent = np.empty((2, 20), np.int32), np.empty((2, 20, 2))
    found = saving(knots, saved, floors, rows, states, caps, tangent)
    for x, row, line in zip(states, rows, found, strict=True):
        assert line == pytest.approx(np.interp(x, knots[row], saved).clip(floors[row], 4))
    shift = 1e-9 * random.normal(size=knots.shape)
    moved = saving(knots + shift, saved, floors, rows, states, caps, None)
    fall = falls[..., 0] * shift.take(firsts) + falls[..., 1] * shift.take(firsts + 1)
    assert found - moved == pytest.approx(fall, abs=1e-13)


@given(SEEDS)
def test_the_sweeps_solve_the_written_out_system(random):
    gives, right = random.random((2, 3, 8))
    weights, rates = random.dirichlet(np.ones(4), 3), random.random((4, 8, 2)) / 3
    firsts, read = random.integers(0, 23, (4, 8), np.int32), np.zeros((32, 24))
    for side in 0, 1:
        read[np.arange(32), firsts.ravel() + side] = rates[..., side].ravel()
    matrix = gives.reshape(-1, 1) * np.kron(weights, np.eye(8)) @ read
    found, is_found = gauss_seidel(gives, weights, firsts, rates, right, 1e-12)
    assert is_found
    assert found.ravel() == pytest.approx(np.linalg.solve(np.eye(24) - matrix, right.ravel()))


@given(SEEDS)
def test_interpolation_is_exact_on_quadratics(random):
    grid, form = Grid(R @ R, np.sort(random.random((2, 5))) + np.arange(5)), random.random((3, 3))

    def quadratic(points):
        z = np.vstack([points, np.ones(points.shape[1])])
        return (z * (form @ z)).sum(axis=0)

    points = random.uniform(1, 4, (2, 10))
    assert Interpolant(grid, quadratic(grid.whole))(points) == pytest.approx(quadratic(points))


def test_the_search_follows_a_slanting_constraint():
    """Cobb-Douglas shares, under a budget that only the value `-inf` shows."""

    def utility(which, at):
        with np.errstate(divide="ignore"):
            return np.where(at[0] + 1.7 * at[1] <= 1, np.log(at).T @ [0.3, 0.7], -np.inf)

    assert maximise(utility, 1, [9, 9])[0][:, 0] == pytest.approx([0.3, 0.7 / 1.7], abs=1e-3)
