"""Making models with risk, reading their results, and what a boundary refuses."""

import io
import pickle
from fractions import Fraction as F

import numpy as np
import pytest
import sympy
from scipy import sparse
from scipy.optimize import linprog

import catoptics as co
from catoptics import risk
from catoptics.optics.construction import representative
from catoptics.optics.equivalence import normal_form, slide
from tests.risk.plain import RISKS, table

HALF = F(1, 2)
X, A = co.Finite("State", range(3)), co.Finite("Action", range(2))
MOVES = np.array([[2, 2, 0], [1, 1, 2], [0, 4, 0], [3, 0, 1], [1, 2, 1], [0, 1, 3]]) * F(1, 4)
PAID = np.array([1, 2, 0, 3, -1, 5])
KERNEL = co.Mark.from_matrix(X @ A, X, MOVES)
LOWER, UPPER = MOVES / 2, MOVES / 2 + F(1, 4)
PAIRS = [(x, a) for x in range(3) for a in range(2)]
ROWS = [(x, a, y, MOVES[2 * x + a, y], PAID[2 * x + a]) for x, a in PAIRS for y in range(3)]
each_risk = pytest.mark.parametrize("averse", [r for r, _ in RISKS.values() if r], ids=repr)


def limited(read):
    return risk.Intervals(lower=read(LOWER), upper=read(UPPER))


def rows_of(matrix):
    return lambda x, a: dict(enumerate(matrix[2 * x + a]))


def csv(rows):
    return io.StringIO(
        "state,action,next_state,probability,reward\n"
        + "".join(",".join(map(str, row)) + "\n" for row in rows)
    )


def backwards(averse, matrix=MOVES):
    return co.from_pairs(
        [2, 2, 1, 1, 0, 0], [1, 0] * 3, matrix[::-1], PAID[::-1], HALF, risk=averse
    )


@each_risk
def test_every_constructor_makes_the_same_model(averse):
    step = co.stage(KERNEL, PAID, HALF, risk=averse)
    assert step == co.mdp(X, A, rows_of(MOVES), PAID.reshape(3, 2), HALF, risk=averse)
    assert step == co.from_transitions(ROWS[::-1], HALF, risk=averse) == backwards(averse)
    assert step == co.read_csv(csv(ROWS), HALF, risk=averse) == pickle.loads(pickle.dumps(step))
    assert step != co.stage(KERNEL, PAID, HALF)
    assert step != co.stage(KERNEL, PAID, HALF, risk=risk.CVaR(F(1, 7)))
    assert step != co.stage(KERNEL, PAID + 1, HALF, risk=averse)
    assert step.isclose(co.stage(KERNEL, PAID + 1e-13, 0.5, risk=averse))
    assert not step.isclose(co.stage(KERNEL, PAID + 1e-3, 0.5, risk=averse))


@pytest.mark.parametrize(
    "build",
    [
        lambda: co.stage(KERNEL, PAID, HALF, risk=limited(lambda m: m)),
        lambda: co.stage(KERNEL, PAID, [HALF] * 6, risk=limited(lambda m: m.reshape(3, 2, 3))),
        lambda: co.stage(KERNEL, PAID, HALF, risk=limited(lambda m: lambda p: rows_of(m)(*p))),
        lambda: co.mdp(X, A, rows_of(MOVES), PAID.reshape(3, 2), HALF, risk=limited(rows_of)),
        lambda: backwards(limited(lambda m: sparse.csr_array(m[::-1].astype(float)))),
        lambda: co.from_transitions(ROWS[::-1], HALF, risk=limited(lambda m: m.ravel()[::-1])),
        lambda: co.from_transitions(ROWS, HALF, risk=limited(lambda m: m)),
        lambda: co.read_csv(csv(ROWS), HALF, risk=limited(np.ravel)),
    ],
)
def test_limits_are_given_as_the_chances_are(build):
    """Some allow an outcome whose own chance is 0."""
    best = co.solve(build())
    values = best.values.astype(float)
    for row, pair in enumerate(PAIRS):
        bounds = list(zip(LOWER[row], UPPER[row], strict=True))
        worst = linprog(values, A_eq=[[1, 1, 1]], b_eq=[1], bounds=bounds)
        assert float(best.q(*pair)) == pytest.approx(PAID[row] + worst.fun / 2)
        assert [float(best.worst_kernel(pair)[y]) for y in X] == pytest.approx(worst.x)


def test_limits_where_the_reward_is_drawn_and_states_are_final():
    rows = [(0, "go", 1, 1, 6, True), (0, "go", 0, 0, -1), (0, "go", 2, 0, 9, True)]
    by_row = risk.Intervals(lower=[0, 0, 0], upper=[1, HALF, 1])
    by_state = risk.Intervals(
        lower=np.zeros((3, 3), int), upper=[[HALF, 1, 1], [0, 1, 0], [0, 0, 1]]
    )
    for limits in by_row, by_state:
        assert co.solve(co.from_transitions(rows, HALF, risk=limits)).value(0) == F(10, 3)
    with pytest.raises(co.ModelError, match=r"state 0, action 'go'.* 2 outcomes"):
        co.from_transitions([*rows, (0, "go", 0, 0, 3)], HALF, risk=by_state)


@each_risk
@pytest.mark.parametrize("sign", [1, -1])
def test_the_worst_kernel_is_what_nature_plays(averse, sign):
    paid = {"reward" if sign > 0 else "cost": PAID}
    best = co.solve(co.stage(KERNEL, discount=HALF, risk=averse, **paid))
    worst = co.Mark.matrix(best.worst_kernel).array()
    if averse.is_exact:
        assert list(co.solve(co.stage(best.worst_kernel, discount=HALF, **paid)).values) == list(
            best.values
        )
    else:
        tilted = MOVES.astype(float) * np.exp(-sign * float(averse.parameters[0]) / 2 * best.values)
        assert worst == pytest.approx(tilted / tilted.sum(axis=1, keepdims=True))
    assert co.solve(co.stage(KERNEL, PAID, HALF)).worst_kernel == KERNEL


@each_risk
def test_a_composite_kernel_is_one_lottery(averse):
    shock = co.Mark.from_matrix(X, X, MOVES[::2])
    kernel = (
        co.Mark.wire(X @ X @ A, (X @ A) @ X, lambda w: ((w[0][0], w[1]), w[0][1])) >> KERNEL @ shock
    )
    steps = [co.stage(k, range(18), HALF, risk=averse) for k in (kernel, co.Mark.collapse(kernel))]
    assert steps[0] == steps[1]
    ours, flat = (co.solve(step).values.astype(float) for step in steps)
    assert ours == pytest.approx(flat)


def test_a_function_before_the_draw_is_not_multiplied_out():
    Big, Small = co.Finite("Big", range(5000)), co.Finite("Small", range(50))
    draw = co.Mark.from_matrix(Small, Small, np.full((50, 50), 0.02))
    kernel = co.Mark.embed(co.Set.from_positions(Big, Small, np.arange(5000) % 50)) >> draw
    operator = co.K(co.stage(kernel, risk=risk.CVaR(0.1))).operator
    assert sum(layer.matrix.count for layer in operator.layers) < 10_000
    assert operator(np.arange(50.0)) == pytest.approx(2)


def test_the_forward_pass_is_nominal():
    rows, policy = table(2, ending=1), lambda _: 0
    plain, averse = (co.from_transitions(rows, HALF, risk=r) for r in (None, risk.CVaR(HALF)))
    ours, theirs = (co.occupancy(step, policy, start=0).values for step in (averse, plain))
    assert list(ours) == list(theirs)
    runs = co.simulate(averse, policy, start=0, episodes=1000, steps=30, seed=0)
    assert np.mean([float(run.total) for run in runs]) == pytest.approx(
        float(co.evaluate(plain, policy).value(0)), abs=0.8
    )
    forward = representative(co.stage(KERNEL, risk=limited(lambda m: m))).forward
    assert forward((0, 0)) == {((0, 0), 0): HALF, ((0, 0), 1): HALF}


def test_nothing_slides_or_fuses_across_a_boundary():
    step = co.stage(KERNEL, PAID, HALF, risk=risk.CVaR(HALF), name="step")
    triple = representative(co.stage(KERNEL, risk=risk.CVaR(HALF)))
    for job in (
        lambda: normal_form(step),
        lambda: slide(triple.forward, co.Mark.id(triple.residual), triple.backward),
        lambda: co.product(step, step),
        lambda: step @ step == step @ step,
        lambda: co.write_csv(step, io.StringIO()),
    ):
        with pytest.raises(co.WiringError, match=r"the risk CVaR\(0.5\)"):
            job()
    assert "step [CVaR(0.5)]" in co.draw(step)._repr_svg_()


def test_acts_like_proves_refutes_or_says_that_it_cannot():
    averse, wait = risk.CVaR(HALF), co.stage(co.Mark.id(X @ A), discount=HALF)
    step = co.stage(KERNEL, discount=HALF, risk=averse)
    assert co.acts_like(
        step, co.stage(KERNEL, risk=averse) >> co.stage(co.Mark.id(X), discount=HALF)
    )
    assert not co.acts_like(step, co.stage(KERNEL, discount=HALF))
    assert step != wait >> co.stage(KERNEL, risk=averse)
    with pytest.raises(co.UndecidedError):
        co.acts_like(step, wait >> co.stage(KERNEL, risk=averse))


def test_symbols_are_found_fixed_and_checked():
    level, p = sympy.symbols("level p")
    rows = [(0, 0, 0, p, 0), (0, 0, 0, 1 - p, 4)]
    step = co.from_transitions(rows, HALF, risk=risk.CVaR(level))
    assert step.symbols == {level, p}
    assert co.solve(step.subs(level=HALF, p=F(1, 4))).value(0) == 4
    assert co.solve(step.subs(level=0.5, p=0)).value(0) == pytest.approx(8)
    for fault, job in (
        ("level of CVaR is 2", lambda: step.subs(level=2)),
        ("negative probability", lambda: step.subs(p=2)),
        ("free symbols", lambda: co.solve(step.subs(p=HALF))),
        ("free", lambda: co.K(step)(0)),
    ):
        with pytest.raises(co.ModelError, match=fault):
            job()


@pytest.mark.parametrize(
    ("fault", "job"),
    [
        *((f"scale of Logit.* {x}", lambda x=x: co.Logit(x)) for x in (0, -1, np.inf, np.nan)),
        *((f"level of CVaR.* {x}", lambda x=x: risk.CVaR(x)) for x in (0, 1.5, np.nan)),
        *((f"radius of L1Ball.* {x}", lambda x=x: risk.L1Ball(x)) for x in (-0.1, 3)),
        ("'a' is not a number, given as the level", lambda: risk.CVaR("a")),
        ("relative width of Intervals is 2", lambda: risk.Intervals(relative=2)),
        ("aversion of Entropic must be finite", lambda: risk.Entropic(np.inf)),
        ("aversion of Entropic must be a number", lambda: risk.Entropic(sympy.Symbol("g"))),
        ("eis of EpsteinZin is 0", lambda: risk.EpsteinZin(2, 0)),
        (
            "state 0, action 0 .*lower ones sum",
            lambda: backwards(risk.Intervals(lower=UPPER[::-1], upper=UPPER[::-1])),
        ),
        (
            "state 0, action 0 .*upper ones sum",
            lambda: backwards(risk.Intervals(lower=LOWER[::-1], upper=LOWER[::-1])),
        ),
        ("exceeds its upper", lambda: backwards(risk.Intervals(lower=UPPER, upper=LOWER))),
        ("is negative", lambda: backwards(risk.Intervals(lower=-LOWER, upper=UPPER))),
        ("NaN limit", lambda: backwards(risk.Intervals(lower=LOWER, upper=UPPER * np.nan))),
        (r"lower= has shape \(3, 6\)", lambda: backwards(limited(np.transpose))),
        (
            "2 numbers, for 18 rows",
            lambda: co.from_transitions(ROWS, risk=limited(lambda _: [0, 1])),
        ),
        ("positive reward, not 0 at state 1, action 0", lambda: backwards(risk.EpsteinZin(2, 2))),
        ("between 0 and 1, not 1", lambda: co.stage(KERNEL, 1, risk=risk.EpsteinZin(2, 2))),
        ("costs", lambda: co.stage(KERNEL, cost=1, discount=0.5, risk=risk.EpsteinZin(2, 2))),
        (
            "one reward for each pair",
            lambda: co.from_transitions(table(0), 0.5, risk=risk.EpsteinZin(2, 2)),
        ),
    ],
)
def test_bad_input_is_named(fault, job):
    with pytest.raises(co.ModelError, match=fault):
        job()


def test_epstein_zin_runs_forward_with_its_discount():
    ours, plain = (co.stage(KERNEL, PAID + 2, 0.9, risk=r) for r in (risk.EpsteinZin(5, 2), None))
    visits = [co.occupancy(step, lambda _: 1, start=0).values for step in (ours, plain)]
    assert visits[0] == pytest.approx(visits[1])


@pytest.mark.parametrize("chance", [1, 0.5])
def test_a_model_that_never_pays(chance):
    rows = [(0, 0, 0, chance, 0.0)] * round(1 / chance)
    assert co.solve(co.from_transitions(rows, risk=risk.CVaR(0.3))).value(0) == 0


def test_epstein_zin_combines_with_nothing():
    step = co.stage(KERNEL, PAID + 2, 0.9, risk=risk.EpsteinZin(5, 2))
    for job in (
        lambda: co.solve(step, choice=co.Logit(1)),
        lambda: co.solve(step >> co.stage(co.Mark.id(X), discount=0.5)),
        lambda: co.solve(step >> co.stage(co.Mark.id(X), reward=1)),
        lambda: co.evaluate(step, co.epsilon_greedy(step, lambda _: 0, 0.5)),
    ):
        with pytest.raises(co.WiringError, match="Epstein-Zin takes one stage"):
            job()
    with pytest.raises(co.ModelError, match="positive one, as a start or as a terminal"):
        co.solve_horizon([step])


class Halving(co.Risk):
    def weigh(self, payoffs, chances, lotteries):
        return lotteries.sum(chances * payoffs) / 2, chances


class Contrary(co.ChoiceRule):
    def weigh(self, q, states):
        weights = np.tile([1.05, -0.05], len(states))
        return states.sum(weights * q), weights


class Shapeless(co.Risk):
    def weigh(self, payoffs, chances, lotteries):
        return lotteries.min(payoffs)


class Inexact(co.Risk):
    is_exact = True

    def weigh(self, payoffs, chances, lotteries):
        return 1.0 * lotteries.sum(chances * payoffs), chances


@pytest.mark.parametrize(
    ("fault", "averse", "choice"),
    [
        ("Halving is not monotone, or does not commute", Halving(), co.Best()),
        (r"Contrary\(\) is not monotone", None, Contrary()),
        ("must give two arrays", Shapeless(), co.Best()),
        ("takes fractions to floats", Inexact(), co.Best()),
    ],
)
def test_a_user_s_rule_that_breaks_its_premises_gets_no_bound(fault, averse, choice):
    with pytest.raises(co.CatopticsError, match=fault):
        co.solve(co.stage(KERNEL, PAID, HALF, risk=averse), choice=choice)
