"""Hidden Markov models, against the sum over all paths and against the generic filter."""

import math
from fractions import Fraction as F
from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

import catoptics as co
from catoptics import Gauss, I, Mark, R, hidden
from catoptics.hidden.chains import inference

Bit = co.Finite("Bit", [0, 1])
EVEN = Mark.from_matrix(I, Bit, [[0.5, 0.5]])
NOISY = Mark.from_matrix(Bit, Bit, [[0.9, 0.1], [0.1, 0.9]])


def numbered(size, name="X"):
    return co.Finite(name, range(size))


def chances(random, rows, columns):
    """Exact rows, with many zeros."""
    counts = random.integers(0, 4, (rows, columns)) * random.integers(0, 2, (rows, columns))
    counts[np.arange(rows), random.integers(0, columns, rows)] += 1
    return np.array([[F(int(c), int(row.sum())) for c in row] for row in counts])


def all_paths(start, moves, evidence):
    """The joint chance of each path with the observations."""
    return {
        path: start[path[0]]
        * math.prod(move[i, j] for move, i, j in zip(moves, path, path[1:], strict=False))
        * math.prod(row[i] for row, i in zip(evidence, path, strict=True))
        for path in product(range(len(start)), repeat=len(evidence))
    }


def marginal(paths, time, size):
    sums = [sum(p for path, p in paths.items() if path[time] == i) for i in range(size)]
    return [part / sum(sums) for part in sums]


def in_logarithms(start, move, logs):
    """The textbook's forward and backward passes: the log-likelihood, filtered and smoothed."""
    with np.errstate(divide="ignore"):
        alphas, betas, move = [np.log(start) + logs[0]], [np.zeros(len(start))], np.log(move)
    for row, later in zip(logs[1:], logs[:0:-1], strict=True):
        alphas.append(logsumexp(alphas[-1][:, None] + move, axis=0) + row)
        betas.append(logsumexp(move + later + betas[-1], axis=1))
    both = np.array(alphas), np.array(alphas) + betas[::-1]
    return logsumexp(alphas[-1]), *(np.exp(x - logsumexp(x, axis=1)[:, None]) for x in both)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_both_arithmetics_agree_with_the_sum_over_paths(seed):
    random = np.random.default_rng(seed)
    size, times = random.integers(1, 5), int(random.integers(1, 5))
    X, O = numbered(size), numbered(3, "O")
    start, moves = chances(random, 1, size), [chances(random, size, size) for _ in range(times - 1)]
    senses = [chances(random, size, 3) for _ in range(times)]
    seen = [None if k == 3 else int(k) for k in random.integers(0, 4, times)]
    evidence = [[1] * size if o is None else s[:, o] for s, o in zip(senses, seen, strict=True)]
    so_far = [all_paths(start[0], moves, evidence[: t + 1]) for t in range(times)]
    paths = so_far[-1]
    for kind in object, float:

        def run(kind=kind):
            return hidden.infer(
                [Mark.from_matrix(X, X, move.astype(kind)) for move in moves],
                [Mark.from_matrix(X, O, sense.astype(kind)) for sense in senses],
                seen,
                start=Mark.from_matrix(I, X, start.astype(kind)),
            )

        if not any(paths.values()):
            time = next(t for t in range(times) if not any(so_far[t].values()))
            with pytest.raises(co.ModelError, match=f"{seen[time]} at time {time} is impossible"):
                run()
            continue
        found = run()
        expected = (
            np.array([marginal(so_far[t], t, size) for t in range(times)]),
            np.array([marginal(paths, t, size) for t in range(times)]),
        )
        for ours, theirs in zip((found.filtered, found.smoothed), expected, strict=True):
            assert ours.dtype == kind
            assert (abs(ours - theirs) <= (0 if kind is object else 1e-14)).all()
        assert found.log_likelihood == pytest.approx(math.log(sum(paths.values())), abs=1e-13)
        assert paths[tuple(found.likeliest)] == max(paths.values())


@pytest.mark.parametrize(
    "sense", [NOISY, Mark.from_matrix(Bit, Bit, [[9, 1], [1, 9]], normalise=True)]
)
def test_a_state_comes_back_from_below_the_least_float(sense):
    seen, start = [0] * 400 + [1] * 800, Mark.from_matrix(I, Bit, [[F(1, 2)] * 2])
    found = hidden.infer(Mark.id(Bit), sense, seen, start=start)
    expected = math.log(0.5) + 400 * math.log(0.1) + 800 * math.log(0.9)
    assert found.log_likelihood == pytest.approx(expected, rel=1e-13)
    assert found.filtered[799].tolist() == pytest.approx([0.5, 0.5], rel=1e-12)
    assert found.likeliest == [1] * 1200
    if sense is NOISY:
        assert found.smoothed[:, 1] == pytest.approx(1)
        online = hidden.Filter(Mark.id(Bit), sense, start=start)
        assert [online.observe(o)(1) for o in seen] == pytest.approx(found.filtered[:, 1])
        assert online.log_likelihood == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("seed", range(12))
def test_chances_of_every_size_agree_with_logarithms(seed):
    random = np.random.default_rng(seed)
    X = numbered(size := [3, 9, 30][seed % 3])
    move = chances(random, size, size).astype(float) * 10.0 ** -random.choice(
        [0, 70, 300], (size, size)
    )
    move = (np.triu(move) if seed % 2 else move) + np.eye(size)
    move /= move.sum(axis=1, keepdims=True)
    means, seen = random.normal(0, 30, size), random.normal(0, 30, 40)
    start = chances(random, 1, size).astype(float)
    found = hidden.infer(
        Mark.from_matrix(X, X, move),
        lambda x: Gauss.normal(R, means[x], var=1),
        seen,
        start=Mark.from_matrix(I, X, start),
    )
    logs = -((seen[:, None] - means) ** 2 + math.log(math.tau)) / 2
    total, filtered, smoothed = in_logarithms(start[0], move, logs)
    assert found.log_likelihood == pytest.approx(total, rel=1e-12)
    assert found.filtered == pytest.approx(filtered, rel=1e-9, abs=1e-250)
    assert found.smoothed == pytest.approx(smoothed, rel=1e-9, abs=1e-250)


@pytest.mark.parametrize("seed", range(4))
def test_composites_and_tensors_act_as_their_matrices(seed):
    random = np.random.default_rng(seed)
    A, B, C, O = numbered(7, "A"), numbered(6, "B"), numbered(5, "C"), numbered(3, "O")

    def kernel(dom, cod, power=1):
        rows = random.random((len(dom), len(cod))) ** power
        return Mark.from_matrix(dom, cod, rows, normalise=True)

    X = (A @ B) @ C
    middle = [kernel(B, O) >> kernel(O, B), Mark.id(B)][seed % 2]
    move = (kernel(A, A, 300) @ middle) @ kernel(C, C, 300)
    move = move >> kernel(X, O) >> kernel(O, X) if seed == 2 else move
    sense, start, seen = kernel(X, O, 200), kernel(I, X), random.integers(0, 3, 30)
    ours, whole = (hidden.infer(f, sense, seen, start=start) for f in (move, Mark.collapse(move)))
    assert ours.log_likelihood == pytest.approx(whole.log_likelihood, rel=1e-12)
    assert ours.smoothed == pytest.approx(whole.smoothed, rel=1e-9, abs=1e-200)
    assert ours.likeliest == whole.likeliest


def test_a_tensor_too_large_to_write_out_filters_as_its_parts_do():
    A, random = numbered(40, "A"), np.random.default_rng(0)
    f = Mark.from_matrix(A, A, random.random((40, 40)), normalise=True)
    g = Mark.from_matrix(A, Bit, random.random((40, 2)), normalise=True)
    start = Mark.from_matrix(I, A, random.random((1, 40)), normalise=True)
    bits = random.integers(0, 2, (3, 6)).tolist()
    starts = Mark.wire(I, I @ I @ I, lambda u: ((u, u), u)) >> start @ start @ start
    seen = [((a, b), c) for a, b, c in zip(*bits, strict=True)]
    whole = hidden.infer(f @ f @ f, g @ g @ g, seen, start=starts)
    a, b, c = (hidden.infer(f, g, each, start=start) for each in bits)
    assert whole.log_likelihood == pytest.approx(sum(x.log_likelihood for x in (a, b, c)))
    assert whole.smoothed.reshape(6, 40, 40, 40).sum(axis=(1, 3)) == pytest.approx(b.smoothed)
    assert whole.likeliest == list(zip(zip(a.likeliest, b.likeliest), c.likeliest))  # noqa: B905


def test_a_sparse_ring_of_many_states():
    X, size = numbered(50_000), 50_000
    ring = scipy.sparse.eye(size, k=1) + scipy.sparse.eye(size, k=1 - size) + scipy.sparse.eye(size)
    parity = Mark.embed(co.Set.arrow(X, Bit, lambda x: x % 2))
    start = Mark.kernel(I, X, lambda _: {size - 2: 1})
    found = hidden.infer(Mark.from_matrix(X, X, ring / 2), parity, [0, 1, 1, 0], start=start)
    assert found.likeliest == [size - 2, size - 1, size - 1, 0]
    assert found.log_likelihood == pytest.approx(math.log(1 / 8))


@pytest.mark.parametrize("units", [(1, 1), (1e-90, 1e120)])
def test_normal_observations_with_missing_coordinates_in_any_units(units):
    Plane, units = co.Space("Plane", 2), np.array(units)
    means, covs = np.array([[0, 1], [2, -1]]), np.array([[[2, 1], [1, 3]], [[1, -0.5], [-0.5, 1]]])
    seen = np.array([[0.5, 0.2], [np.nan, -2], [np.nan, np.nan], [3, np.nan], [1, 1]])
    sense = {
        x: Gauss.normal(Plane, means[x] * units, cov=covs[x] * np.outer(units, units)) for x in Bit
    }
    found = hidden.infer(NOISY, sense, seen * units, start=EVEN)
    evidence = [
        [
            multivariate_normal(means[x][m], covs[x][m][:, m]).pdf(y[m]) if m.any() else 1
            for x in Bit
        ]
        for y, m in zip(seen, ~np.isnan(seen), strict=True)
    ]
    paths = all_paths([0.5, 0.5], [Mark.matrix(NOISY).array()] * 4, evidence)
    jacobian = 3 * np.log(units).sum()
    assert found.log_likelihood + jacobian == pytest.approx(math.log(sum(paths.values())))
    assert found.smoothed == pytest.approx(np.array([marginal(paths, t, 2) for t in range(5)]))
    assert tuple(found.likeliest) == max(paths, key=paths.get)


def test_an_outlier_rules_a_state_out():
    found = hidden.infer(NOISY, {x: Gauss.normal(R, x, var=1) for x in Bit}, [1e6, 0.5], start=EVEN)
    assert found.smoothed[0].tolist() == [0, pytest.approx(1)]
    assert found.smoothed[1] == pytest.approx([0.1, 0.9])


def test_symbols_stay_free():
    p = sp.Symbol("p", positive=True)
    sense = Mark.from_matrix(Bit, Bit, [[p, 1 - p], [1 - p, p]])
    found = hidden.infer(
        Mark.id(Bit), sense, [0, 0], start=Mark.from_matrix(I, Bit, [[F(1, 2)] * 2])
    )
    assert sp.cancel(found.smoothed[0, 0] - p**2 / (p**2 + (1 - p) ** 2)) == 0
    assert sp.expand(sp.exp(found.log_likelihood) - (p**2 + (1 - p) ** 2) / 2) == 0
    with pytest.raises(co.ModelError, match="Fix them with subs"):
        _ = found.likeliest
    with pytest.raises(co.ModelError, match="float stands beside a free parameter"):
        hidden.infer(NOISY, sense, [0, 0], start=EVEN)


@pytest.mark.parametrize(
    "seen",
    [
        iter([1, None, 0]),
        np.array([1, np.nan, 0]),
        np.array([[1], [None], [0]]),
        np.ma.array([1, 7, 0], mask=[0, 1, 0]),
        pd.Series([1, None, 0], pd.date_range("2020", periods=3), "Int64"),
    ],
)
def test_ways_to_give_observations(seen):
    # After two moves, the bit has changed with chance 0.18.
    expected = 0.5 * (0.82 * 0.18 + 0.18 * 0.82)
    assert hidden.infer(NOISY, NOISY, seen, start=EVEN).log_likelihood == pytest.approx(
        math.log(expected)
    )


def test_a_filter_takes_other_moves_and_survives_an_impossible_observation():
    flip = Mark.embed(co.Set.arrow(Bit, Bit, lambda bit: 1 - bit))
    online = hidden.Filter(
        Mark.id(Bit), Mark.id(Bit), start=Mark.from_matrix(I, Bit, [[F(1, 2)] * 2])
    )
    with pytest.raises(co.WiringError, match="begin with observe"):
        online.observe(0, move=flip)
    assert online.observe(0)(0) == 1
    with pytest.raises(co.ModelError, match="1 at time 1 is impossible"):
        online.observe(1)
    assert online.observe(1, move=flip)(1) == 1
    assert online.observe(None, move=NOISY)(1) == pytest.approx(0.9)
    assert (online.times, online.log_likelihood) == (3, pytest.approx(math.log(0.5)))


def test_the_likelihood_needs_no_room_for_the_beliefs(monkeypatch):
    expected = hidden.infer(NOISY, NOISY, [0, 1, 1] * 5, start=EVEN).log_likelihood
    monkeypatch.setattr(inference, "KEPT", inference.KEPT._replace(most=10))
    found = hidden.infer(NOISY, NOISY, [0, 1, 1] * 5, start=EVEN)
    assert found.log_likelihood == expected
    with pytest.raises(co.LimitError, match="keeps only the latest"):
        _ = found.smoothed


def test_the_table_has_a_row_for_each_time():
    table = hidden.infer(NOISY, NOISY, [1], start=EVEN).columns()
    assert (list(table["time"]), table["chance of 1"]) == ([0], [pytest.approx(0.9)])


Maybe = co.Finite("Maybe", [None, 1])
LINE = Gauss.normal(R, var=1)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"observations": [0, 2]}, co.ModelError, "2 is not an element of Bit, at time 1"),
        ({"observations": np.array([0, 0, -1])}, co.ModelError, "-1 is not .* at time 2"),
        ({"observations": [0, [1]]}, co.ModelError, r"\[1\] is not .* at time 1"),
        ({"observations": []}, co.ModelError, "at least one observation"),
        ({"observations": {0, 1}}, co.ModelError, "come in order"),
        ({"observations": np.array(1)}, co.ModelError, "only one"),
        ({"move": [NOISY] * 2}, co.WiringError, "a list of 1, not of 2"),
        ({"move": Mark.discard(Bit)}, co.WiringError, "must lead back"),
        ({"sense": Mark.id(Maybe)}, co.WiringError, "Maybe is not Bit"),
        ({"sense": [NOISY, Mark.discard(Bit)]}, co.WiringError, "one object"),
        ({"sense": [LINE, LINE]}, co.WiringError, "map each state"),
        ({"sense": {0: LINE}}, co.ModelError, "no entry for 1"),
        ({"sense": lambda x: {x: 1}}, co.WiringError, "state 0 must emit"),
        ({"sense": {0: LINE, 1: Gauss.normal(R)}}, co.ModelError, "state 1 emits .* singular"),
        ({"start": [0.5, 0.5]}, co.WiringError, "the start must be an arrow"),
        (
            {"sense": Mark.from_matrix(Bit, Maybe, np.eye(2)), "observations": [None]},
            co.ModelError,
            "None may mean",
        ),
        (
            {
                "move": Mark.id(Bit),
                "sense": Mark.id(Bit),
                "start": Mark.from_matrix(I, Bit, [[1, 0]]),
                "observations": [0] * 5000,
            },
            co.LimitError,
            "write one number as a float",
        ),
    ],
)
def test_bad_input_is_named(changes, error, message):
    sound = {"move": NOISY, "sense": NOISY, "observations": [0, 1], "start": EVEN}
    with pytest.raises(error, match=message):
        hidden.infer(**sound | changes)
