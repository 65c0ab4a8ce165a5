"""Misuses of effects. Both type checkers must reject each marked line, and no other."""

from collections.abc import Sequence
from random import Random
from typing import Never

from catoptics.effects import (
    Choice,
    ChoiceRL,
    Do,
    EnvironmentOps,
    Observe,
    ObserveRL,
    Op,
    Program,
    Reward,
    RewardRL,
    action_handler,
    environment_handler,
    hide,
    in_order,
    interact,
    interface_handler,
    learner_handler,
    run,
)
from catoptics.learning import BanditLearner


def one_round() -> Program[Choice[int] | Reward | EnvironmentOps[float, int], float]:
    yield from Do((yield from Choice[int]()))
    gain = yield from Observe[float]()
    yield from Reward(gain)
    return gain


def view(gain: float) -> tuple[bool, Sequence[int]]:
    return gain > 0, (1, 2)


def same(action: int) -> int:
    return action


def step(position: int, action: int) -> int:
    return position + action


def spell(position: int, action: str) -> int:
    return position + len(action)


def show(position: int) -> float:
    return position / 2


act = action_handler(same)
naive = learner_handler(BanditLearner[bool, int]())
learner = hide(naive)
interface = interface_handler(view)
world = hide(environment_handler(0, step, show))

# A handler is missing, or in the wrong place.
run(one_round())  # rejected
run(in_order(one_round()))  # rejected
run(interface(learner(act(one_round()))))  # rejected
run(world(learner(act(one_round()))))  # rejected
run(world(interface(act(one_round()))))  # rejected
run(world(interface(learner(one_round()))))  # rejected
run(world(learner(interface(act(one_round())))))  # rejected
run(interface(world(learner(act(one_round())))))  # rejected
run(world(naive(act(one_round()))(naive.initial())))  # rejected

# A handler is for other types.
of_words = hide(environment_handler(0, spell, show))
in_named_states = hide(learner_handler(BanditLearner[str, int]()))
run(of_words(interface(learner(act(one_round())))))  # rejected
run(world(interface(in_named_states(act(one_round())))))  # rejected
interact(one_round(), learner, view, of_words)  # rejected


# A program steps outside its row, or misuses an operation.
def undeclared() -> Program[Choice[int], None]:
    yield from Do(1)  # rejected


def not_pure() -> Program[Never, float]:
    return (yield from Observe[float]())  # rejected


def wrong_answer() -> Program[Choice[int], str]:
    return (yield from Choice[int]())  # rejected


def wrong_parameter() -> Program[Reward, None]:
    yield from Reward("much")  # rejected


# A clause gives the wrong answer.
class Ask(Op[int]): ...


def as_text(op: Ask) -> str:
    return "one"


Ask.answer(as_text)  # rejected


# A learner reaches for the environment.
def peek(op: ChoiceRL[int]) -> Program[Observe[float], int]:
    return round((yield from Observe[float]()))


def meddle(op: RewardRL) -> Do[int]:
    return Do(1)


def from_gain(op: ChoiceRL[int], gain: float) -> int:
    return round(gain)


def declared_honest(op: ChoiceRL[int]) -> Program[ObserveRL[bool, int], int]:
    return round((yield from Observe[float]()))  # rejected


class Peeking:
    def initial(self, random: Random) -> int:
        return 0

    def choice(
        self, memory: int, state: bool, actions: Sequence[int]
    ) -> Program[Observe[float], tuple[int, int]]:
        return memory, round((yield from Observe[float]()))

    def reward(self, memory: int, reward: float, state: bool, actions: Sequence[int]) -> int:
        return memory

    def end(self, memory: int, terminated: bool, state: bool, actions: Sequence[int]) -> int:
        return memory

    def estimates(self, memory: int, state: bool, actions: Sequence[int]) -> list[float]:
        return [0.0] * len(actions)


ChoiceRL[int].clause(peek)  # rejected
ChoiceRL[int].after(Observe[float](), from_gain)  # rejected
RewardRL.translate(meddle)  # rejected
learner_handler(Peeking())  # rejected
