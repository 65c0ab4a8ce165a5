from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catoptics.effects import UnhandledEffectError, hide, interact, learner_handler
from catoptics.effects.calculus import (
    REAL,
    Apply,
    Clause,
    Const,
    Handler,
    Handles,
    Lambda,
    Let,
    Pair,
    Product,
    Project,
    Return,
    TermError,
    Var,
    With,
    evaluate,
    paper,
    perform,
    reductions,
    show,
    type_of,
)
from catoptics.effects.calculus.bandit import RANDOM, bandit
from catoptics.examples.bandit import gambler, play, slot_machines
from catoptics.learning import BanditLearner


def total_of(term, random):
    return evaluate(term, {RANDOM: lambda _: Const(random(), REAL)}).value


def layers(term):
    """The handlers of a stack from the inside out, and the program beneath."""
    handlers = []
    while isinstance(term, With):
        handlers.insert(0, term.handler)
        term = term.handled
    return handlers, term


(ACT, RL, HIDE_MEMORY, INTERFACE, ENVIRONMENT, HIDE_STATE), GAMBLER = layers(bandit(1))


def test_the_handlers_have_the_rows_of_the_paper():
    def row(effects):
        return " ".join(sorted(op.name for op in effects - {RANDOM}))

    types = [type_of(handler) for handler in (ACT, RL, INTERFACE, ENVIRONMENT)]
    assert [(row(t.source_effects), row(t.target_effects)) for t in types] == [
        ("choice do observe reward", "choice_RL do observe reward_RL"),
        ("choice_RL do observe reward_RL", "do getactions_RL observe observe_RL"),
        ("do getactions_RL observe observe_RL", "do observe"),
        ("do observe", ""),
    ]
    assert show(type_of(HIDE_STATE)) == "(Real →{random} (Real × Real))!{random} ⇒ Real!{random}"


@settings(max_examples=12)
@given(st.integers(0, 30), st.integers(1, 6), st.floats(0, 1), st.floats(0, 20), st.integers())
def test_the_calculus_and_the_generators_agree_on_the_same_draws(
    rounds, arms, epsilon, prior, seed
):
    by_terms, by_generators = Random(seed), Random(seed)
    learner = hide(learner_handler(BanditLearner(epsilon, prior), by_generators))
    machines = slot_machines(arms, by_generators.random)
    expected = interact(gambler(rounds), learner, lambda _: (None, range(1, arms + 1)), machines)
    assert total_of(bandit(rounds, arms, epsilon, prior), by_terms.random) == expected
    assert by_terms.getstate() == by_generators.getstate()


def test_they_agree_on_the_papers_500_rounds():
    assert total_of(bandit(500), Random(7).random) == play(500, seed=7)


def test_the_bandit_keeps_its_type_at_every_step():
    draws = Handler(
        Handles(REAL, REAL, frozenset({RANDOM})),
        "x",
        Return(Var("x")),
        (Clause(RANDOM, "_", "k", Apply(Var("k"), Const(0.5, REAL))),),
    )
    reducts = list(reductions(With(draws, bandit(1))))
    assert {type_of(reduct) for reduct in reducts} == {REAL}
    assert reducts[-1] == Return(Const(6.0, REAL))


def test_the_do_clause_as_printed_has_an_unbound_state():
    observe, do = ENVIRONMENT.clauses
    as_printed = replace(do, body=do.body.value.body)
    with pytest.raises(TermError, match="m is unbound"):
        type_of(replace(ENVIRONMENT, clauses=(observe, as_printed)))


def test_memory_hidden_outside_the_interface_lets_the_learners_operations_escape():
    term = GAMBLER
    for handler in (ACT, RL, INTERFACE, HIDE_MEMORY, ENVIRONMENT, HIDE_STATE):
        term = With(handler, term)
    with pytest.raises(TermError):
        type_of(term, {RANDOM})
    with pytest.raises(UnhandledEffectError, match="observe_RL"):
        total_of(term, Random(0).random)


def test_a_learner_that_observes_the_environment_has_no_type_of_its_own():
    memory = Product(REAL, paper.A_RL)
    answer = Let("a", Project(2, Var("m")), Return(Pair(Var("m"), Var("a"))))
    update = Lambda("p", Product(REAL, memory), Project(2, Var("p")))

    def learner(policy, effects):
        return paper.h_rl(memory, Lambda("m", memory, policy, effects), update, REAL)

    honest = learner(Let("_", perform(paper.OBSERVE_RL), answer), paper.INTERFACE)
    assert type_of(honest).target_effects == paper.INTERFACE
    with pytest.raises(TermError, match="observe is not among the effects"):
        type_of(learner(Let("_", perform(paper.OBSERVE), answer), frozenset({paper.OBSERVE})))
