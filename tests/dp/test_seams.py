"""A choice, a risk and a category from outside the package, on every algorithm."""

import math
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import logsumexp

import catoptics as co
from tests import strategies
from tests.dp.test_right_or_loud import METHODS
from tests.laws.powerset import Powerset, PowersetCat

each_method = pytest.mark.parametrize("method", METHODS)


class LogSumExp(co.ChoiceRule):
    is_convex = True

    def weigh(self, q, states):
        top = states.max(q)
        odds = np.exp(q - states.spread(top))
        total = states.sum(odds)
        return top + np.log(total), odds / states.spread(total)


class Turns(co.ChoiceRule):
    """Odd states belong to an opponent. That is neither convex nor concave."""

    def weigh(self, q, states):
        signs = 1 - 2 * (np.arange(len(states)) % 2)
        values, chances = co.Best().weigh(q * states.spread(signs), states)
        return signs * values, chances


class Entropic(co.Risk):
    def weigh(self, payoffs, chances, lotteries):
        worst = lotteries.min(payoffs)
        tilted = chances * np.exp(lotteries.spread(worst) - payoffs)
        total = lotteries.sum(tilted)
        return worst - np.log(total), tilted / lotteries.spread(total)


def random_model(seed, size=7, sign=1, discount=0.9, **options):
    random = np.random.default_rng(seed)
    moves = random.dirichlet(np.ones(size), (size, 3)) * (random.random((size, 3, size)) < 0.4)
    moves[..., 0] += 0.01
    moves /= moves.sum(axis=2, keepdims=True)
    rewards = 3 * random.normal(size=(size, 3))
    X, A = co.Finite("X", range(size)), co.Finite("A", range(3))
    kernel = co.Mark.from_matrix(X @ A, X, moves.reshape(-1, size))
    paid = {"reward" if sign > 0 else "cost": sign * rewards}
    return co.stage(kernel, discount=discount, **paid, **options), moves, rewards


def plain_backup(moves, rewards, discount, choice, risk):
    def backup(values):
        later = np.reshape(discount, (-1, 3, 1) if np.ndim(discount) else ()) * values
        q = rewards + (-logsumexp(-later, b=moves, axis=2) if risk else (moves * later).sum(axis=2))
        if isinstance(choice, Turns):
            return np.where(np.arange(len(q)) % 2, q.min(axis=1), q.max(axis=1))
        return logsumexp(q, axis=1) if isinstance(choice, LogSumExp) else q.max(axis=1)

    return backup


@each_method
@pytest.mark.parametrize("choice", [co.Best(), LogSumExp(), Turns()], ids=type)
@pytest.mark.parametrize("risk", [None, Entropic()], ids=type)
@pytest.mark.parametrize(("sign", "discount"), [(1, 0.9), (-1, np.linspace(0.5, 0.9, 21))])
def test_any_choice_with_any_risk(method, choice, risk, sign, discount):
    step, moves, rewards = random_model(0, sign=sign, discount=discount, risk=risk)
    backup, values = plain_backup(moves, rewards, discount, choice, risk), [np.zeros(7)]
    for _ in range(360):
        values.append(backup(values[-1]))
    for tol in None, 1e-3:
        best = method(step, choice=choice, tol=tol)
        assert abs(sign * best.values - values[-1]).max() <= best.error_bound <= (tol or 1e-9)
    plan = co.solve_horizon([step] * 3, choice=choice)
    assert sign * plan[0].values == pytest.approx(values[3])


@given(st.integers(0, 10**6), st.sampled_from([co.solve, co.policy_iteration]))
def test_games_end_although_newton_s_method_may_cycle(seed, method):
    step, moves, rewards = random_model(seed, size=5, discount=0.99)
    best = method(step, choice=Turns())
    improved = plain_backup(moves, rewards, 0.99, Turns(), None)(best.values)
    assert abs(improved - best.values).max() < 1e-10


def test_a_smooth_choice_gives_a_policy_that_the_forward_pass_takes():
    step, moves, rewards = random_model(1)
    best = co.solve(step, choice=LogSumExp())
    chances = np.exp(rewards + 0.9 * moves @ best.values - best.values[:, None])
    assert [best.policy(2)[a] for a in range(3)] == pytest.approx(chances[2])
    shares = co.stationary(step, best.policy).values
    assert shares @ np.einsum("xa,xay->xy", chances, moves) == pytest.approx(shares)


def test_the_forward_pass_takes_the_nominal_chances_and_equality_sees_the_risk():
    (plain, *_), (averse, *_) = random_model(2), random_model(2, risk=Entropic())
    for question in co.stationary, co.occupancy:
        ours, theirs = (question(step, lambda _: 0, start=0).values for step in (plain, averse))
        assert ours == pytest.approx(theirs)
    assert not averse.isclose(plain)
    assert averse.isclose(random_model(2, risk=Entropic())[0])


def test_the_linearisation_touches_k_and_has_its_derivative():
    step, *_ = random_model(3, risk=Entropic())
    values, nudge = np.linspace(0, 3, 7), 1e-6 * np.arange(7) ** 2
    tangent = co.K(step).linearised(values)
    assert tangent(values) == pytest.approx(co.K(step)(values).array, abs=1e-13)
    assert tangent(values + nudge) == pytest.approx(co.K(step)(values + nudge).array, abs=1e-9)


@given(st.data())
def test_the_adjoint_is_adjoint_and_solves_the_same_equation(data):
    X = data.draw(strategies.sets("X"))
    loop = data.draw(strategies.chains(X, X)) >> co.stage(co.Mark.id(X), discount=F(1, 2))
    operator = co.K(loop).operator
    values = np.array(data.draw(strategies.lists_of(strategies.small_fractions, len(X))), object)
    mass = np.array(data.draw(strategies.distributions(len(X))), object)
    paid = operator(operator.zeros())
    assert operator.adjoint(mass) @ values == mass @ (operator(values) - paid)
    assert operator.occupancy(mass) @ paid == mass @ operator.fixpoint(values)


def test_a_wire_before_a_tensor_is_not_multiplied_out():
    n, k = 3_000, 10
    A, S, L = co.Finite("A", range(k)), co.Finite("S", range(n)), co.Finite("L", range(n // k))
    spots = np.arange(30 * n) // 30, np.random.default_rng(0).integers(n // k, size=30 * n)
    sell = co.Mark.from_matrix(S, L, sparse.csr_array((np.full(30 * n, 1 / 30), spots)))
    step = (
        co.stage(co.wire(A @ S @ A, A @ A @ S, lambda w: ((w[1], w[0][0]), w[0][1])), 1.0)
        >> co.stage(co.Mark.id(A @ A) @ sell, discount=0.9)
        >> co.stage(co.Set.from_positions(A @ A @ L, A @ S, np.arange(k * n)))
    )
    assert sum(layer.matrix.stored for layer in co.K(step).operator.layers) < 3 * k * k * n
    assert co.solve(step, tol=1e-6).values == pytest.approx(10)


def adversarial(category, size, seed, reads=None):
    random = np.random.default_rng(seed)
    results, rewards = random.integers(size, size=(size, 3, 3)), random.integers(9, size=(size, 3))
    X, A = co.Finite("X", range(size)), co.Finite("A", range(3))

    def outcomes(pair):
        (reads if reads is not None else []).append(pair)
        return frozenset(results[pair].tolist())

    arrow = category.generator(X @ A, X, outcomes, "move")
    return co.stage(arrow, rewards.tolist(), F(9, 10)), results, rewards


@each_method
@pytest.mark.parametrize("size", [4, 60])
def test_a_piecewise_linear_expectation_is_solved_exactly_from_one_reading(method, size):
    step, results, rewards = adversarial(Powerset, size, 0, reads := [])
    best = method(step)
    assert best.error_bound == 0
    assert list((rewards + F(9, 10) * best.values[results].min(axis=2)).max(axis=1)) == list(
        best.values
    )
    assert len(reads) == 3 * size


class Hurwicz(PowersetCat):
    def expect(self, payoffs):
        return (min(payoffs) + 2 * max(payoffs)) / 3


class Soft(PowersetCat):
    def expect(self, payoffs):
        return min(payoffs) + math.log1p(max(payoffs) - min(payoffs)) / 2


@each_method
@pytest.mark.parametrize(("category", "accuracy"), [(Hurwicz(), 0), (Soft(), 1e-9)], ids=type)
def test_an_expectation_that_is_neither_convex_nor_concave(method, category, accuracy):
    step, results, rewards = adversarial(category, 12, 1)
    best = method(step)
    later = [[category.expect(set(F(9, 10) * best.values[ys])) for ys in row] for row in results]
    assert abs((rewards + np.array(later)).max(axis=1) - best.values).max() <= accuracy
    assert best.error_bound <= accuracy


class Halving(PowersetCat):
    def expect(self, payoffs):
        return min(payoffs) / 2


class Contrary(PowersetCat):
    def expect(self, payoffs):
        return 2 * min(payoffs) - max(payoffs)


class Capped(PowersetCat):
    """It keeps the premises for small payoffs, and so passes a first trial."""

    def expect(self, payoffs):
        return min(*payoffs, 20)


@each_method
@pytest.mark.parametrize("category", [Halving(), Contrary(), Capped()], ids=type)
def test_no_bound_is_claimed_where_its_premise_fails(method, category):
    with pytest.raises(co.CatopticsError, match=r"not monotone, or does not commute|overflow"):
        method(adversarial(category, 5, 2)[0], tol=1e-6)
