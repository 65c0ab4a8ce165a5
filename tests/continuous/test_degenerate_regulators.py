"""Small integer models, most of them degenerate, against value iteration in fractions."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import catoptics as co

PERIODS = 64
NAMED = [
    co.value_iteration,
    co.policy_iteration,
    co.modified_policy_iteration,
    co.q_value_iteration,
]


class Case:
    """A kernel and a cost on `(x, 1, a)`. Sparse factors leave states unseen and actions free."""

    def __init__(self, seed, discount):
        random = np.random.default_rng(seed)
        n, m = map(int, random.integers(1, [4, 3]))

        def sparse(*shape):
            return random.integers(-2, 4, shape) * (random.random(shape) < 0.6)

        self.n, self.discount, self.seed = n, discount, seed
        self.kernel = np.vstack([sparse(n, n + 1 + m), np.eye(1, n + 1 + m, n, dtype=int)])
        root = sparse(random.integers(1, n + m + 1), n + 1 + m)
        root[:, n + 1 :] *= random.integers(2, size=m)
        self.cost = root.T @ root
        if discount < 1 and random.random() < 0.3:
            self.cost[n] = self.cost[:, n] = sparse(n + 1 + m)

    def __repr__(self):
        return f"Case({self.seed}, {self.discount!r})"

    def step(self, number):
        n, X = self.n, co.Space("X", self.n)
        pairs = X @ co.Space("U", len(self.cost) - n - 1)
        cost, kernel = np.delete(self.cost, n, 1), self.kernel[:n]
        move = co.Euc.affine(pairs, X, np.delete(kernel, n, 1), offset=kernel[:, n])
        pay = co.Euc.quadratic(
            pairs, np.delete(cost, n, 0), vector=2 * cost[n], constant=self.cost[n, n]
        )
        return co.stage(move, cost=pay, discount=number(self.discount))

    def limit(self, terminal):
        """Of value iteration from `terminal |x|²`. It is `None` if there is plainly none."""
        kernel, cost = fmpq_mat(self.kernel.tolist()), fmpq_mat(self.cost.tolist())
        discount = fmpq(*self.discount.as_integer_ratio())
        values = [fmpq_mat(np.diag([terminal] * self.n + [0]).tolist())]
        for _ in range(PERIODS):
            q = np.array((cost + discount * kernel.transpose() * values[-1] * kernel).tolist())
            while len(q) > self.n + 1:
                q, row, pivot = q[:-1, :-1], q[-1, :-1], q[-1, -1]
                if pivot != 0:
                    q = q - np.outer(row, row / pivot)
                elif any(row):
                    return None
            values.append(fmpq_mat(q.tolist()))
        half, near, last = (np.array(values[k].tolist(), float) for k in (PERIODS // 2, -2, -1))
        if abs(last).max() > 1.9 * abs(half).max() > 0:
            return None
        assume(abs(last - near).max() + 1e-6 * abs(last - half).max() < 1e-9)
        return last


def cases(*discounts):
    return st.builds(Case, st.integers(0, 10**6), st.sampled_from(list(map(Fraction, discounts))))


def homogeneous(best):
    half = best.value.vector / 2
    return np.block([[best.value.matrix, half[:, None]], [half, best.value.constant]])


@settings(max_examples=100)
@given(cases("1/4", "1/2", 1, "3/2"), st.sampled_from(NAMED))
def test_the_least_cost_is_the_limit_of_finite_horizons(case, named):
    limit = case.limit(terminal=0)
    for method, number in (co.solve, Fraction), (co.solve, float), (named, float):
        if limit is None:
            with pytest.raises(co.NoValueError):
                method(case.step(number), stable=False)
        else:
            best = method(case.step(number), stable=False)
            assert homogeneous(best) == pytest.approx(limit, rel=1e-7, abs=1e-7)


@settings(max_examples=60)
@given(cases("1/4", "1/2"), st.sampled_from([co.solve, *NAMED]), st.sampled_from([Fraction, float]))
def test_the_stable_cost_is_the_limit_with_a_terminal_cost(case, method, number):
    least, stable, step = case.limit(terminal=0), case.limit(terminal=1), case.step(number)
    assume(stable is not None)
    # A mode with β|λ|² = 1 that no action moves would keep its terminal cost for ever.
    assume(np.allclose(stable, case.limit(terminal=2)))
    best, n = method(step, stable=True), case.n
    assert homogeneous(best) == pytest.approx(stable, rel=1e-7, abs=1e-7)
    roots = np.linalg.eigvals(case.kernel[:n, :n] - case.kernel[:n, n + 1 :] @ best.gain)
    assert case.discount * abs(roots).max() ** 2 < 1 + 1e-4
    if least is not None and np.allclose(least, stable, atol=1e-6):
        assert homogeneous(method(step)) == pytest.approx(least, rel=1e-7, abs=1e-7)
    else:
        with pytest.raises(co.ModelError, match="stable=True"):
            method(step)
