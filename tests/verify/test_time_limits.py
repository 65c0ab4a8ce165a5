"""The work here would run for hours or for ever, so ending at all shows that a limit holds."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import reduce
from operator import rshift

import pytest
import sympy as sp

import catoptics as co
from catoptics import Euc, R
from catoptics.categories import exact
from catoptics.categories.stoch import Stoch
from catoptics.examples.robot import robot
from catoptics.prover import ratios
from catoptics.prover.budget import within
from catoptics.prover.pool import in_worker

HALF = sp.S.Half


def for_ever(*_):
    while True:
        with suppress(Exception):
            sum(range(100))


def logistic(times):
    return reduce(rshift, [Euc.arrow(R, R, lambda s: 4 * s * (1 - s))] * times)


def test_the_limit_holds_while_the_value_is_sought():
    X = co.Space("X", 6)
    motion = sp.Matrix(6, 6, sp.symbols("m:36", real=True)).tolist()
    cost = Euc.quadratic(X @ R, sp.eye(6).tolist(), 1)
    step = co.stage(Euc.affine(X @ R, X, motion, [1] * 6), cost=cost, discount=HALF)
    assert "time limit of 0.3 s" in co.is_optimal(step, lambda s: 0, time_limit=0.3).reason


def test_the_limit_holds_in_the_users_own_function_and_in_any_thread():
    step = co.stage(Euc.id(R), 1, HALF)
    with ThreadPoolExecutor(1) as threads:
        verdict = threads.submit(co.is_value, step, for_ever, time_limit=0.1).result()
        assert verdict.undecided and "time limit of 0.1 s" in verdict.reason
        assert threads.submit(co.is_value, step, 2).result()


@pytest.mark.parametrize(
    "build", [logistic, lambda n: Stoch.embed(logistic(n)), lambda n: co.stage(logistic(n))]
)
def test_equality_keeps_its_limit(build, monkeypatch):
    monkeypatch.setattr(exact, "_SECONDS", 0.2)
    one = build(60)
    with pytest.raises(co.UndecidedError, match="time limit"):
        assert one == build(61)


def test_equality_of_exact_numbers_keeps_its_limit(monkeypatch):
    monkeypatch.setattr(exact, "_SECONDS", 0.2)
    stay, huge = co.Mark.id(co.Finite("X", [0])), sum(sp.symbols("r:20")) ** 200
    with pytest.raises(co.UndecidedError, match="time limit"):
        assert co.stage(stay, huge) == co.stage(stay, 0)


def test_a_longer_limit_of_the_callers_replaces_that_of_equality(monkeypatch):
    monkeypatch.setattr(exact, "_SECONDS", 1e-9)
    wave, one = (
        Euc.arrow(R, R, lambda s: sp.sin(s) ** 2 + sp.cos(s) ** 2),
        Euc.arrow(R, R, lambda s: 1),
    )
    with pytest.raises(co.UndecidedError):
        assert wave == one
    assert within(1000, lambda: wave == one)


def test_the_earlier_of_two_limits_is_the_one_reported():
    for outer, inner in (0.1, 1000), (1000, 0.1):
        with pytest.raises(co.UndecidedError, match=r"of 0\.1 s"):
            within(outer, lambda inner=inner: within(inner, for_ever))


def test_no_interruption_and_no_thread_outlasts_the_work():
    with pytest.raises(co.UndecidedError):
        within(0.01, for_ever)
    assert within(1000, lambda: 7) == 7
    for thread in threading.enumerate():
        if "time limit" in thread.name:
            thread.join()


def test_long_algebra_goes_to_a_worker_under_a_limit_and_gives_the_same_answer(monkeypatch):
    p, beta = sp.symbols("p beta")
    step, recharge = robot(p=p, discount=beta), {"high": "search", "low": "recharge"}
    sent = []
    monkeypatch.setattr(ratios, "_LONG", 0)
    monkeypatch.setattr(ratios, "in_worker", lambda *call: sent.append(call) or in_worker(*call))
    co.evaluate(step, recharge)
    assert not sent
    condition = co.optimal_when(step, recharge, time_limit=1000)
    assert sent and condition == (9 * beta >= 5) & (5 * beta * p + 3 * beta + 15 >= 25 * p)
