"""Job search with separation: take the offer in hand, or draw benefit and wait for another."""

from fractions import Fraction
from typing import Literal, NamedTuple, get_args

import numpy as np
import sympy as sp
from matplotlib.figure import Figure

import catoptics as co
from catoptics import pictures
from catoptics.learning import EpsilonGreedy, QLearning, train


class Worker(NamedTuple):
    employed: bool
    wage: int


Reply = Literal["accept", "reject"]
OFFERS = {2: Fraction(1, 2), 4: Fraction(1, 4), 6: Fraction(1, 4)}
FIRING, PATIENCE = Fraction(1, 10), Fraction(9, 10)
Workers = co.Finite[Worker]("Worker", [Worker(e, w) for e in (False, True) for w in OFFERS])
Replies = co.Finite[Reply]("Reply", get_args(Reply))


def transition(worker: Worker, reply: Reply) -> dict[Worker, Fraction]:
    searching = Fraction(1) if reply == "reject" else FIRING
    chances = {Worker(False, wage): searching * chance for wage, chance in OFFERS.items()}
    return chances | {Worker(True, worker.wage): 1 - searching}


def job_search(benefit: int | sp.Expr) -> co.Model[Worker, Reply]:
    return co.mdp(
        Workers,
        Replies,
        transition,
        lambda worker, reply: worker.wage if reply == "accept" else benefit,
        discount=PATIENCE,
        legal=lambda worker, reply: reply == "accept" or not worker.employed,
        name="search",
    )


def holding_out(worker: Worker) -> Reply:
    return "accept" if worker.employed or worker.wage == 6 else "reject"


def test_the_values_are_those_of_plain_iteration() -> None:
    wages, chances = np.array(list(OFFERS)), np.array([0.5, 0.25, 0.25])
    working = offered = np.zeros(3)
    for _ in range(400):
        searching = chances @ offered
        working = wages + 0.9 * (0.9 * working + 0.1 * searching)
        offered = np.maximum(working, 1 + 0.9 * searching)

    best = co.solve(job_search(benefit=1))
    assert np.allclose(best.values, np.concatenate([offered, working]))
    assert best.policy(Worker(False, 2)) == "reject"


def test_a_higher_benefit_raises_the_reservation_wage() -> None:
    benefit = sp.Symbol("c")
    whole = co.solve_parametric(job_search(benefit))
    assert whole.at(3).policy(Worker(False, 4)) == "reject"
    assert whole.at(1).policy(Worker(False, 4)) == "accept"
    assert float(whole.breakpoints[-1]) == 6  # No offer beats a benefit above the best wage.
    assert str(co.optimal_when(job_search(benefit), holding_out)).endswith("& (c <= 6)")
    assert co.is_optimal(job_search(benefit), holding_out).refuted


def test_it_is_learned() -> None:
    step = job_search(benefit=4)
    env = co.simulator(step, max_steps=20)
    learner = QLearning[Worker, Reply](discount=0.9, exploration=EpsilonGreedy(0.5))
    learned = train(learner, env, steps=20_000, seed=0)
    assert co.is_optimal(step, learned.policy)


def test_it_is_drawn() -> None:
    step = job_search(benefit=1)
    best = co.solve(step)
    svg = co.draw(co.policy(step, best.policy) >> step).svg
    assert all(f">{name}<" in svg for name in ("Worker", "Reply", "search"))
    axes = Figure().subplots()
    pictures.plot_grid(best, cell=lambda worker: (worker.wage // 2, worker.employed), ax=axes)
    assert [text.get_text() for text in axes.texts].count("reject") == 1
