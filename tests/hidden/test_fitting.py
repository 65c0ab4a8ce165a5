"""Expectation maximisation, against expected counts over all paths and a general optimiser."""

import math
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

import catoptics as co
from catoptics import Gauss, I, Mark, R, hidden

X, O, Plane = co.Finite("X", range(3)), co.Finite("O", "ab"), co.Space("Plane", 2)
Bit = co.Finite("Bit", [0, 1])
STICKY = Mark.from_matrix(Bit, Bit, [[0.9, 0.1], [0.1, 0.9]])
EVEN = Mark.from_matrix(I, Bit, [[0.5, 0.5]])


def array(arrow):
    return Mark.matrix(arrow).array()


def rises(logs):
    return all(later >= earlier - 1e-9 for earlier, later in pairwise(logs))


@pytest.mark.parametrize("power", [1, 150])
def test_one_iteration_normalises_the_counts_expected_over_all_paths(power):
    random = np.random.default_rng(power)
    arrows = [
        Mark.from_matrix(a, b, random.random((len(a), len(b))) ** power, normalise=True)
        for a, b in ((X, X), (X, O), (I, X))
    ]
    sequences = [list("abba"), ["b", None, "a"], ["a"]]
    with np.errstate(divide="ignore"):
        logs = [np.log(array(arrow)) for arrow in arrows]
    counts, total = [np.zeros_like(each) for each in logs], 0
    for seen in sequences:
        uses = [
            [(2, 0, path[0]), *((0, *pair) for pair in pairwise(path))]
            + [(1, x, O.index(o)) for x, o in zip(path, seen, strict=True) if o]
            for path in product(range(3), repeat=len(seen))
        ]
        weights = np.array([sum(logs[k][i, j] for k, i, j in used) for used in uses])
        total += (whole := np.logaddexp.reduce(weights))
        for used, weight in zip(uses, np.exp(weights - whole), strict=True):
            for k, i, j in used:
                counts[k][i, j] += weight
    found = hidden.fit(*arrows[:2], sequences, start=arrows[2], max_iterations=1)
    assert found.log_likelihoods[0] == pytest.approx(total)
    assert not found.converged and "not converged" in repr(found)
    for ours, theirs in zip((found.move, found.sense, found.start), counts, strict=True):
        assert array(ours) == pytest.approx(theirs / theirs.sum(axis=1, keepdims=True), abs=1e-12)


def test_counts_survive_underflow():
    sense = Mark.from_matrix(Bit, Bit, [[0.9, 0.1], [0.1, 0.9]])
    once = Mark.from_matrix(Bit, Bit, [[0.5, 0.5], [0, 1]])
    # It must switch at once, though for 800 steps the filter all but rules out having done so.
    found = hidden.fit(
        once,
        sense,
        [[1] * 800 + [0] * 400],
        start=Mark.from_matrix(I, Bit, [[1, 0]]),
        max_iterations=1,
    )
    odds = 1 / 18  # Of staying one more step: a half, times 0.1 against 0.9.
    assert found.move(0)[0] == pytest.approx(odds)


def test_a_state_that_is_never_visited_keeps_its_rows():
    move = Mark.from_matrix(X, X, [[0.5, 0.5, 0], [0.5, 0.5, 0], [0.1, 0.2, 0.7]])
    sense = Mark.from_matrix(X, O, [[1, 0], [0, 1], [0.3, 0.7]])
    start = Mark.from_matrix(I, X, [[0.5, 0.5, 0]])
    found = hidden.fit(move, sense, ["aaab", "abb"], start=start)
    assert found.converged
    assert array(found.move) == pytest.approx(np.array([[0.5, 0.5, 0], [0, 1, 0], [0.1, 0.2, 0.7]]))
    assert found.sense(2) == pytest.approx({"a": 0.3, "b": 0.7})
    normals = {x: Gauss.normal(R, x, var=2) for x in X}
    kept = hidden.fit(move, normals, [[0.1, 1, 2, -1]], start=start, max_iterations=1).sense[2](())
    assert (kept.mean, kept.var) == (2, 2)


def test_normal_emissions_reach_a_stationary_point_with_missing_coordinates():
    random = np.random.default_rng(0)
    states = (random.random(150) < 0.1).cumsum() % 2
    seen = random.normal(size=(150, 2)) @ [[1, 0.5], [0, 1]] + 3 * states[:, None]
    seen[random.random(seen.shape) < 0.2] = np.nan
    sequences = [seen[:100], seen[100:]]
    guess = {x: Gauss.normal(Plane, [x, x], var=1) for x in Bit}
    found = hidden.fit(STICKY, guess, sequences, start=EVEN, hold="start", tol=1e-11)
    assert found.converged and rises(found.log_likelihoods) and found.start is EVEN

    def log_likelihood(p):
        sense = {
            x: Gauss.normal(Plane, q[:2], cov=[q[[2, 3]], q[[3, 4]]])
            for x, q in enumerate(p[2:].reshape(2, 5))
        }
        move = Mark.from_matrix(Bit, Bit, [[p[0], 1 - p[0]], [p[1], 1 - p[1]]])
        return sum(hidden.infer(move, sense, s, start=EVEN).log_likelihood for s in sequences)

    normals = [found.sense[x](()) for x in Bit]
    at = np.r_[
        array(found.move)[:, 0], *(np.r_[n.mean, n.cov[np.triu_indices(2)]] for n in normals)
    ]
    assert log_likelihood(at) == pytest.approx(found.log_likelihoods[-1])
    assert abs(approx_fprime(at, log_likelihood)).max() < 1e-3


@pytest.mark.parametrize("unit", [1, 1e-40])
def test_the_two_noises_of_a_level_are_those_that_an_optimiser_finds(unit):
    random = np.random.default_rng(1)
    seen = random.normal(size=200).cumsum() + 2 * random.normal(size=200)

    def walk(var):
        return Gauss.affine(R, R, 1, var=var)

    def loss(logs):
        arrows = map(walk, np.exp(logs))
        return -hidden.infer(*arrows, seen, start=Gauss.normal(R, var=100)).log_likelihood

    best = np.exp(minimize(loss, [0, 0]).x)
    hold, start = ["move.mean", "sense.mean", "start"], Gauss.normal(R, var=100 * unit**2)
    found = hidden.fit(
        walk(unit**2), walk(unit**2), [seen * unit], start=start, hold=hold, tol=1e-10
    )
    assert [f(0).var / unit**2 for f in (found.move, found.sense)] == pytest.approx(best, rel=1e-3)
    assert found.move(1).mean == 1


def test_a_linear_gaussian_iteration_follows_the_gradient_of_the_likelihood():
    """Fisher's identity: the gradient in a matrix is `inverse(noise) @ step @ sum(E[x x'])`."""
    random = np.random.default_rng(2)
    sequences = [random.normal(size=(n, 2)).cumsum(axis=0) for n in (30, 1, 12)]
    sequences[0][random.random((30, 2)) < 0.3] = np.nan
    noise, start = np.array([[1, 0.3], [0.3, 2]]), Gauss.normal(Plane, [1, 0], var=2)
    at = random.normal(size=(2, 2, 3)) / 2

    def arrows(p):
        return [
            Gauss.affine(Plane, Plane, m[:, :2], offset=m[:, 2], cov=noise)
            for m in p.reshape(2, 2, 3)
        ]

    def inferred(p):
        return [hidden.infer(*arrows(p), seen, start=start) for seen in sequences]

    slopes = approx_fprime(at.ravel(), lambda p: sum(x.log_likelihood for x in inferred(p)))
    found = hidden.fit(*arrows(at), sequences, start=start, max_iterations=1)
    tracks = [x.smoothed for x in inferred(at)]
    inputs = (
        [x for track in tracks for x in track[:-1]],
        [
            x
            for t, s in zip(tracks, sequences, strict=True)
            for x, y in zip(t, s, strict=True)
            if not np.isnan(y).all()
        ],
    )
    for k, law in enumerate(map(Gauss.law, (found.move, found.sense))):
        squares = sum(
            np.outer([*x.mean, 1], [*x.mean, 1]) + np.pad(x.cov, (0, 1)) for x in inputs[k]
        )
        step = np.column_stack([law.matrix, law.mean]) - at[k]
        expected = slopes.reshape(2, 2, 3)[k]
        assert np.linalg.solve(noise, step @ squares) == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert found.start(()).mean == pytest.approx(np.mean([t.means[0] for t in tracks], axis=0))
    assert rises(hidden.fit(*arrows(at), sequences, start=start, max_iterations=50).log_likelihoods)


def test_an_autoregression_seen_with_no_noise_is_fitted_by_least_squares():
    seen = np.random.default_rng(3).normal(size=80).cumsum() + 1e6
    start = Gauss.normal(R, 1e6, var=9)
    found = hidden.fit(Gauss.affine(R, R, 1, var=3), Gauss.id(R), [seen], start=start, hold="start")
    slope, offset = np.polyfit(seen[:-1] - 1e6, seen[1:] - 1e6, 1)
    assert Gauss.law(found.move).matrix.item() == pytest.approx(slope)
    assert found.move(1e6).mean - 1e6 == pytest.approx(offset)
    assert found.sense(0).var == 0


def test_a_variance_that_shrinks_to_nothing_is_an_error():
    guess = {0: Gauss.normal(R, 0, var=1), 1: Gauss.normal(R, 50, var=1)}
    with pytest.raises(co.ConvergenceError, match="variance of state 1") as failure:
        hidden.fit(STICKY, guess, [[0.3, -1, 0.5, 49.1, 0.2]], start=EVEN)
    assert math.isfinite(failure.value.best.log_likelihoods[-1])
    walk = Gauss.affine(R, R, 1, var=1)
    with pytest.raises(co.ConvergenceError, match="no maximum"):
        hidden.fit(walk, walk, [[0.7] * 20], start=Gauss.normal(R, var=1))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sequences": [0, 1]}, r"pass \[observations\]"),
        ({"sequences": np.array([[0], [1]])}, "one column may be one sequence"),
        ({"sequences": []}, "a list of sequences"),
        ({"sequences": [[0], [1, 2]]}, "2 is not an element of Bit, at time 1 of sequence 1"),
        ({"move": Mark.id(Bit), "sense": Mark.id(Bit)}, "0 at time 1 of sequence 1 is impossible"),
        (
            {"sense": Mark.from_matrix(Bit, O, np.eye(2)), "sequences": ["a", "b"]},
            "may be an element",
        ),
        ({"hold": "move.mean"}, "hold may name"),
        ({"tol": -1}, "tol must be"),
        ({"max_iterations": 0}, "max_iterations must be"),
        ({"move": [STICKY]}, "the move must be an arrow"),
    ],
)
def test_bad_input_is_named(changes, message):
    sound = {"move": STICKY, "sense": STICKY, "sequences": [[0], [1, 0]], "start": EVEN}
    with pytest.raises(co.CatopticsError, match=message):
        hidden.fit(**sound | changes)


@pytest.mark.parametrize("level", [0.1, 0.7, 1e6 / 3])
def test_a_constant_in_the_state_keeps_its_slopes(level):
    """Its spread is only rounding, on which nothing may be regressed."""
    Both, seen = co.Space("Both", 2), np.random.default_rng(0).normal(size=57).cumsum()
    seen[::5] = np.nan
    move = Gauss.affine(Both, Both, [[0.8, 0], [0, 1]], var=[1, 0])
    sense, start = Gauss.affine(Both, R, [1, 0], var=1), Gauss.normal(Both, (0, level), var=[1, 0])
    found = hidden.fit(move, sense, [seen], start=start, max_iterations=20)
    noisy, first = Gauss.affine(R, R, 1, var=1), Gauss.normal(R, var=1)
    alone = hidden.fit(
        Gauss.affine(R, R, 0.8, var=1), noisy, [seen], start=first, max_iterations=20
    )
    assert found.log_likelihoods == pytest.approx(alone.log_likelihoods)
    assert Gauss.law(found.sense).matrix[0, 1] == 0
