import gc
import math
import signal
from random import Random

import pytest

from catoptics.effects import (
    Cell,
    Choice,
    ChoiceRL,
    Do,
    EffectError,
    End,
    EndRL,
    InterfaceOp,
    LocalityError,
    Observe,
    ObserveRL,
    OrderError,
    Reward,
    RewardRL,
    UnhandledEffectError,
    action_handler,
    environment_handler,
    hide,
    interact,
    interface_handler,
    learner_handler,
    run,
)
from catoptics.learning import BanditLearner


class Diarist:
    """Takes the last legal action. Its memory, which is immutable, is all that it was told."""

    def initial(self, random):
        return ()

    def choice(self, memory, state, actions):
        return (*memory, ("choice", state, actions)), actions[-1]

    def reward(self, memory, reward, state, actions):
        return (*memory, ("reward", reward, state, actions))

    def end(self, memory, terminated, state, actions):
        return (*memory, ("end", terminated, state, actions))

    def estimates(self, memory, state, actions):
        return range(len(actions))


WALK = environment_handler(0, lambda position, stride: position + stride, lambda position: position)


def view(position):
    return f"at {position}", (1, 2) if position == 0 else (1,)


def episode(rounds=2, reward=float):
    for _ in range(rounds):
        yield from Do((yield from Choice()))
        yield from Reward(reward((yield from Observe())))
    yield from End(terminated=False)
    return "over"


DIARY = (
    ("choice", "at 0", (1, 2)),
    ("reward", 2.0, "at 2", (1,)),
    ("choice", "at 2", (1,)),
    ("reward", 3.0, "at 3", (1,)),
    ("end", False, "at 3", (1,)),
)


def test_without_hiding_the_stack_is_two_state_monads():
    learning = learner_handler(Diarist())(action_handler(int)(episode()))
    assert run(WALK(interface_handler(view)(learning(())))(0)) == (3, (DIARY, "over"))


def test_memory_given_outside_the_interface_leaves_the_learner_unanswered():
    def only_builds():
        yield from ()
        return learner_handler(Diarist())(action_handler(int)(episode()))

    learning = run(interface_handler(view)(only_builds()))
    with pytest.raises(UnhandledEffectError, match="ObserveRL"):
        run(hide(WALK)(learning(())))


def test_actions_are_translated_for_the_program():
    program = hide(learner_handler(Diarist()))(action_handler(lambda b: 10 * b)(episode()))
    assert run(WALK(interface_handler(view)(program))(0)) == (30, "over")


def play(program, learner=None, cell=None, view=view):
    handler = learner_handler(learner or Diarist()).keeping(cell or Cell(()))
    return interact(program, handler, view, hide(WALK))


def test_memory_survives_an_interruption():
    def impatient(position):
        if position == 3:
            raise KeyboardInterrupt
        return position

    cell = Cell(())
    with pytest.raises(KeyboardInterrupt):
        play(episode(reward=impatient), cell=cell)
    assert cell.value == DIARY[:3]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_an_interrupt_at_any_instruction_runs_finally_blocks_under_the_handlers():
    def program(delay):
        try:
            signal.setitimer(signal.ITIMER_REAL, delay)
            yield from episode(rounds=10_000)
        finally:
            seen.append((yield from Observe()))

    seen, learner = [], hide(learner_handler(BanditLearner()))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # Python drops an interrupt that lands in Hypothesis's callback to the collector.
    try:
        for trial in range(1000):
            with pytest.raises(KeyboardInterrupt):
                interact(program(2e-4 + 1e-7 * trial), learner, view, hide(WALK))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        gc.enable()
        signal.signal(signal.SIGALRM, previous)
    assert len(seen) == 1000


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_reward_that_is_not_finite_never_reaches_the_memory(bad):
    cell = Cell(())
    with pytest.raises(EffectError, match=f"'at 2' is {bad}"):
        play(episode(reward=lambda _: bad), cell=cell)
    assert cell.value == DIARY[:1]


def test_an_illegal_or_impossible_choice_names_the_state():
    class Stubborn(Diarist):
        def choice(self, memory, state, actions):
            return memory, 2

    with pytest.raises(EffectError, match="illegal action 2 in state 'at 2'"):
        play(episode(), Stubborn())
    with pytest.raises(EffectError, match="state 'stuck', with no legal action"):
        play(episode(), view=lambda _: ("stuck", ()))


def test_a_learner_with_a_missing_or_effectful_pass_is_refused():
    class Peeking(Diarist):
        def choice(self, memory, state, actions):
            return memory, (yield from Observe())

    with pytest.raises(LocalityError, match=r"Peeking\.choice"):
        learner_handler(Peeking())
    with pytest.raises(EffectError, match="no method `initial`"):
        learner_handler(object())
    with pytest.raises(EffectError, match="Diarist is a class"):
        learner_handler(Diarist)


def test_each_new_memory_draws_afresh_from_a_seed_and_shares_a_generator():
    class Drawing(Diarist):
        def initial(self, random):
            return random.random()

    seeded, shared = learner_handler(Drawing(), 3), learner_handler(Drawing(), Random(3))
    expected = Random(3)
    first, second = expected.random(), expected.random()
    assert (seeded.initial(), seeded.initial()) == (first, first)
    assert (shared.initial(), shared.initial()) == (first, second)


def by_clauses(choice):
    return choice | RewardRL.answer(lambda op: None) | EndRL.answer(lambda op: None)


def peek(op):
    return (yield from Observe())


@pytest.mark.parametrize(
    "make",
    [
        lambda: ChoiceRL.clause(peek),
        lambda: ChoiceRL[int].clause(peek),
        lambda: ChoiceRL.after(Observe(), lambda op, seen: 1),
        lambda: ChoiceRL.translate(lambda op: Observe()),
    ],
)
def test_a_clause_of_a_learner_cannot_reach_the_environment(make):
    with pytest.raises(LocalityError, match=r"ChoiceRL.* performed Observe"):
        interact(episode(), by_clauses(make()), view, hide(WALK))


def test_users_can_widen_the_abstract_interface():
    class Hint(InterfaceOp[int]): ...

    def follow(op):
        _, actions = yield from ObserveRL()
        return actions[0] + (yield from Hint())

    interface = interface_handler(view) | Hint.answer(lambda op: 4)
    program = by_clauses(ChoiceRL.clause(follow))(action_handler(int)(episode()))
    assert run(WALK(interface(program))(0)) == (10, "over")


def test_interact_checks_the_order():
    def early_look():
        yield from Observe()
        yield from Do((yield from Choice()))
        yield from Reward(1.0)

    learner = hide(learner_handler(Diarist()))
    assert interact(early_look(), learner, view, hide(WALK)) is None
    with pytest.raises(OrderError, match="stale"):
        interact(early_look(), learner, view, hide(WALK), strict=True)
