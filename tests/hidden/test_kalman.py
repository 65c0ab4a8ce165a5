"""Linear-Gaussian models, against the joint Gaussian and against the generic filter."""

import math
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

import catoptics as co
from catoptics import Gauss, R, hidden
from catoptics.hidden.kalman import inference

Plane = co.Space("Plane", 2)
JITTER, START = Gauss.affine(R, R, 1, var=1), Gauss.normal(R, 0, var=2)


def run(moves, senses, start, seen):
    """Each map is a matrix, an offset and a covariance. A list of one serves at all times."""
    X, O = co.Space("X", len(start[0])), co.Space("O", len(senses[0][1]))
    move = [Gauss.affine(X, X, m, offset=b, cov=c) for m, b, c in moves]
    sense = [Gauss.affine(X, O, m, offset=b, cov=c) for m, b, c in senses]
    move, sense = (each[0] if len(each) == 1 else each for each in (move, sense))
    return hidden.infer(move, sense, seen, start=Gauss.normal(X, start[0], cov=start[1]))


def in_floats(parts):
    return [in_floats(part) for part in parts] if isinstance(parts, list | tuple) else parts * 1.0


def assert_same(ours, exact, rel=1e-9):
    """Each error is measured against the standard deviations of its own coordinates."""
    assert ours.log_likelihood == pytest.approx(exact.log_likelihood, rel=rel, abs=rel)
    for one, two in (ours.filtered, exact.filtered), (ours.smoothed, exact.smoothed):
        means, covs = two.means.astype(float), two.covs.astype(float)
        stds = np.sqrt(covs.diagonal(axis1=1, axis2=2))
        stds = np.where(stds == 0, 1e-3, stds)
        # Beside an exact reading, a deviation below 1e-12 of its terms is taken to be 0.
        stds = np.where((one.covs.diagonal(axis1=1, axis2=2) == 0) & (stds < 1e-11), 1e-3, stds)
        assert (abs(one.means - means) <= rel * (stds + abs(means))).all()
        assert (abs(one.covs - covs) <= rel * stds[:, :, None] * stds[:, None, :]).all()


@pytest.mark.parametrize("seed", range(8))
def test_it_agrees_with_the_joint_gaussian_in_any_units(seed):
    random = np.random.default_rng(seed)
    size, width, times = *random.integers(1, 5, 2), 7

    def noisy(rows):
        root = random.normal(size=(rows, rows + 1))
        return random.normal(size=(rows, size)) / 2, random.normal(size=rows), root @ root.T

    moves, senses = [noisy(size) for _ in range(times)], [noisy(width) for _ in range(times)]
    seen = np.where(random.random((times, width)) < 0.3, np.nan, random.normal(size=(times, width)))
    # All the states, and then all the observations, solve `v = links @ v + offsets + noises`.
    total = times * (size + width)
    links, offsets, noises = np.zeros((total, total)), np.zeros(total), np.zeros((total, total))
    xs, ys = (part.reshape(times, -1) for part in np.split(np.arange(total), [times * size]))
    for t in range(times):
        for rows, source, (m, b, c) in (xs[t], xs[t - 1], moves[t]), (ys[t], xs[t], senses[t]):
            links[np.ix_(rows, source)], offsets[rows], noises[np.ix_(rows, rows)] = m, b, c
    links[xs[0]] = 0
    solve = np.linalg.inv(np.eye(total) - links)
    mean, cov = solve @ offsets, solve @ noises @ solve.T

    def given_until(last):
        known = ~np.isnan(seen) & (np.arange(times) <= last)[:, None]
        at = ys[known]
        gain = cov[:, at] @ np.linalg.inv(cov[np.ix_(at, at)])
        return mean + gain @ (seen[known] - mean[at]), cov - gain @ cov[at]

    known = ~np.isnan(seen)
    density = multivariate_normal(mean[ys[known]], cov[np.ix_(ys[known], ys[known])])
    for decades in 0, 60:
        u, v = (10.0 ** random.uniform(-decades, decades, n) for n in (size, width))

        def scaled(maps, by, u=u):
            return [(m * by[:, None] / u, b * by, c * np.outer(by, by)) for m, b, c in maps]

        first, *rest = scaled(moves, u)
        found = run(rest, scaled(senses, v), first[1:], seen * v)
        jacobian = (known * np.log(v)).sum()
        assert found.log_likelihood + jacobian == pytest.approx(density.logpdf(seen[known]))
        for t in range(times):
            for track, (m, c) in (
                (found.filtered, given_until(t)),
                (found.smoothed, given_until(times)),
            ):
                assert track.means[t] / u == pytest.approx(m[xs[t]], abs=1e-9)
                assert track[t].cov / np.outer(u, u) == pytest.approx(
                    c[np.ix_(xs[t], xs[t])], abs=1e-9
                )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_floats_agree_with_the_generic_filter_on_singular_models(seed):
    random = np.random.default_rng(seed)
    size, width = random.integers(1, 4, 2)

    def whole(*shape):
        return random.integers(-2, 3, shape).astype(object)

    def singular(rows):
        root = whole(rows, random.integers(0, rows + 1))
        return whole(rows, size) * F(1, 3), whole(rows), root

    def drawn(part, x):
        return part[0] @ x + part[1] + part[2] @ whole(part[2].shape[1])

    start, move, sense = singular(size), singular(size), singular(width)
    x, seen = drawn(start, np.zeros(size, object)), []
    for _ in range(6):
        seen.append([None if random.random() < 0.2 else y for y in drawn(sense, x)])
        x = drawn(move, x)
    start, move, sense = ((m, b, root @ root.T + F(0)) for m, b, root in (start, move, sense))
    model = [move], [sense], start[1:]
    assert_same(run(*in_floats(model), seen), run(*model, seen))


def exact(rows):
    return np.array(rows, object) + F(0)


STILL, ZERO = exact([[0, 0], [0, 0]]), exact([0, 0])
FIRST = exact([[1, 0]]), exact([0])
HARD = {
    "a diffuse start": (
        [(exact([[1, 1], [0, 1]]), ZERO, exact([[1, 0], [0, 1]]) / 100)],
        [(*FIRST, exact([[1]]))],
        (ZERO, exact([[1, 0], [0, 1]]) * 10**30),
    ),
    "a direction that dies away with no noise": (
        [(exact([[3, 1], [1, 3]]) / 4, ZERO, STILL)],
        [(*FIRST, exact([[1]]))],
        (ZERO, exact([[1, 0], [0, 1]])),
    ),
    "a moving average, seen with no noise": (
        [(exact([[1, 2], [0, 0]]) / 2, ZERO, exact([[4, 2], [2, 1]]))],
        [(*FIRST, exact([[0]]))],
        (ZERO, exact([[3, 1], [1, 1]])),
    ),
    "a tiny coordinate that settles late": (
        [(exact([[F(1, 2), 0], [0, 1]]), ZERO, exact([[1, 0], [0, F(1, 10**44)]]))],
        [(exact([[1, 0], [0, 10**20]]), ZERO, exact([[1, 0], [0, 1]]))],
        (ZERO, exact([[1, 0], [0, F(1, 10**40)]])),
    ),
    "a gain that settles, and is upset by a gap": (
        [(exact([[1, 1], [0, 1]]) / 4, ZERO, exact([[1, 0], [0, 1]]))],
        [(*FIRST, exact([[1]]))],
        (ZERO, STILL),
    ),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_cases_agree_with_fractions(name):
    seen = np.random.default_rng(0).integers(-5, 6, (90, len(HARD[name][1][0][1]))).tolist()
    seen[45] = None
    assert_same(run(*in_floats(HARD[name]), seen), run(*HARD[name], seen))


def test_a_long_series_shares_its_settled_covariances(monkeypatch):
    monkeypatch.setattr(inference, "KEPT", inference.KEPT._replace(most=2000))
    found = hidden.infer(JITTER, JITTER, np.zeros(100_000), start=START)
    assert found.filtered[-1].var == pytest.approx((5**0.5 - 1) / 2, rel=1e-14)
    assert found.smoothed[50_000].var == pytest.approx(5**-0.5, rel=1e-14)
    with pytest.raises(co.LimitError, match="never settle"):
        hidden.infer(JITTER, JITTER, [0.0, None] * 1000, start=START)


@pytest.mark.parametrize("one", [1, 1.0, 1e-80, 1e80])
def test_an_exact_reading_cannot_change(one):
    total = Gauss.affine(Plane, R, [1, 3])
    start = Gauss.normal(Plane, std=[one, 7 * one])
    found = hidden.infer(Gauss.id(Plane), total, [one, None, one], start=start)
    assert found.log_likelihood == pytest.approx(
        -(1 / 442 + math.log(math.tau * 442)) / 2 - math.log(one)
    )
    with pytest.raises(co.ModelError, match=r"observation .* at time 2 is impossible"):
        hidden.infer(Gauss.id(Plane), total, [one, one, one * F(1000001, 10**6)], start=start)


def test_symbols_stay_free():
    r, y = sp.Symbol("r", positive=True), sp.Symbol("y", real=True)
    found = hidden.infer(JITTER, Gauss.affine(R, R, 1, var=r), [y], start=START)
    assert sp.cancel(found.filtered[0].mean - 2 * y / (2 + r)) == 0
    expected = -(y**2 / (2 + r) + sp.log(2 * sp.pi * (2 + r))) / 2
    assert sp.simplify(found.log_likelihood - expected) == 0


def test_one_at_a_time_is_the_same_filter_though_floats_arrive_late():
    push = Gauss.affine(R, R, 1, offset=5, var=1)
    seen, moves = [1, 2, 2.5, None, 9], [JITTER, JITTER, push, JITTER]
    whole = hidden.infer(moves, JITTER, seen, start=START)
    online = hidden.Filter(JITTER, JITTER, start=START)
    for time, (y, move) in enumerate(zip(seen, [None, *moves], strict=True)):
        belief, expected = online.observe(y, move=move), whole.filtered[time]
        assert (belief.mean, belief.var) == pytest.approx((expected.mean, expected.var))
    assert online.log_likelihood == pytest.approx(whole.log_likelihood)


@pytest.mark.parametrize(
    "seen",
    [
        [((1.0, 2), 3), (None, 4), None],
        [(1.0, 2, 3), (None, None, 4), (math.nan,) * 3],
        np.ma.masked_equal([[1.0, 2, 3], [0, 0, 4], [0, 0, 0]], 0),
        list(np.ma.masked_equal([[1.0, 2, 3], [0, 0, 4], [0, 0, 0]], 0)),
        pd.DataFrame([[1, 2, 3], [None, None, 4], [None] * 3], columns=list("abc")),
    ],
)
def test_ways_to_give_observations(seen):
    thrice = Gauss.affine(R, Plane @ R, [1, 1, 1], var=1)
    found = hidden.infer(Gauss.id(R), thrice, seen, start=Gauss.normal(R, var=1))
    assert found.likeliest == pytest.approx([(1 + 2 + 3 + 4) / 5] * 3)
    assert list(found.to_frame()["var"]) == pytest.approx([1 / 5] * 3)


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        ([1.0, math.inf], "inf observation at time 1"),
        ([1.0, "2"], "'2' is not an element of R.* at time 1"),
        ([1.0, (2, 3)], "needs one number, at time 1"),
        (np.zeros((3, 2)), "needs one number, at time 0"),
        ([1.0] + [None] * 2000, "outgrow floats"),
    ],
)
def test_bad_input_is_named(seen, message):
    with pytest.raises(co.ModelError, match=message):
        hidden.infer(Gauss.affine(R, R, 2, var=1), JITTER, seen, start=START)


def test_a_sense_needs_a_coordinate():
    with pytest.raises(co.WiringError, match="gives no coordinate"):
        hidden.infer(JITTER, Gauss.discard(R), [(), ()], start=START)


def test_a_belief_of_very_long_fractions_is_shown():
    vague = Gauss.affine(R, R, 1, var=10**300 + 1)
    belief = hidden.infer(
        vague, Gauss.affine(R, R, 1, var=1), range(20), start=Gauss.normal(R, var=1)
    )
    assert repr(belief.filtered[-1]) == "Normal(mean≈19.0, var≈1.0)"
