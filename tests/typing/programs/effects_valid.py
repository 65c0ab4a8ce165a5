"""Programs, handlers and learners that both type checkers accept, with the types they infer."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Generic, Never, TypeVar, assert_type

from catoptics.effects import (
    AbstractOps,
    Cell,
    Choice,
    ChoiceRL,
    Do,
    End,
    EndRL,
    EnvironmentOps,
    Handler,
    InterfaceOp,
    LearningOps,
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

S = TypeVar("S")
A = TypeVar("A")


def episode() -> Program[LearningOps[int] | EnvironmentOps[float, int], float]:
    action = assert_type((yield from Choice[int]()), int)
    yield from Do(action)
    gain = assert_type((yield from Observe[float]()), float)
    yield from Reward(gain)
    yield from End(terminated=True)
    return gain


def view(gain: float) -> tuple[bool, Sequence[int]]:
    return gain > 0, (1, 2)


def named_view(gain: float) -> tuple[bool, Sequence[str]]:
    return gain > 0, ("a", "bb")


def length(name: str) -> int:
    return len(name)


def step(position: int, action: int) -> int:
    return position + action


def show(position: int) -> float:
    return position / 2


class First(Generic[S, A]):
    """A learner for any states and actions, whose memory is its total reward."""

    def initial(self, random: Random) -> float:
        return 0.0

    def choice(self, total: float, state: S, actions: Sequence[A]) -> tuple[float, A]:
        return total, actions[0]

    def reward(self, total: float, reward: float, state: S, actions: Sequence[A]) -> float:
        return total + reward

    def end(self, total: float, terminated: bool, state: S, actions: Sequence[A]) -> float:
        return total

    def estimates(self, total: float, state: S, actions: Sequence[A]) -> list[float]:
        return [total] * len(actions)


# The four handlers, with abstract actions of another type than the program's.
act = action_handler(length)
first = learner_handler(First[bool, str]())
learner = hide(first)
interface = interface_handler(named_view)
walk = environment_handler(0, step, show)
world = hide(walk)
assert_type(run(world(interface(learner(act(in_order(episode())))))), float)

# The state monad shows both memories, and a cell keeps one.
assert_type(run(walk(interface(first(act(episode()))(0.0)))(0)), tuple[int, tuple[float, float]])
kept = first.keeping(Cell(0.0))
assert_type(run(world(interface(kept(act(episode()))))), float)

naive = hide(learner_handler(BanditLearner[bool, int]()))
assert_type(interact(episode(), naive, view, world), float)


# A user's own operation, beside the others.
@dataclass
class Log(Op[None]):
    line: str


def logged() -> Program[Log | EnvironmentOps[float, int], str]:
    yield from Do(1)
    yield from Log(f"saw {(yield from Observe[float]())}")
    return "done"


printer = Log.answer(lambda op: print(op.line))
assert_type(run(printer(world(logged()))), str)
assert_type(run(world(printer(logged()))), str)
both = printer | world
assert_type(run(both(logged())), str)


# A learner written as clauses, over a wider abstract interface.
class Hint(InterfaceOp[int]): ...


def follow_hint(op: ChoiceRL[str]) -> Program[Hint | ObserveRL[bool, str], str]:
    _, actions = yield from ObserveRL[bool, str]()
    return actions[(yield from Hint())]


hinted: Handler[AbstractOps[str], Hint | ObserveRL[bool, str]] = (
    ChoiceRL[str].clause(follow_hint)
    | RewardRL.answer(lambda op: None)
    | EndRL.answer(lambda op: None)
)
hints: Handler[Hint, Never] = Hint.answer(lambda op: 1)
assert_type(run(hints(world(interface(hinted(act(episode())))))), float)
