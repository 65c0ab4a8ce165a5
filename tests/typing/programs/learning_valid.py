"""Learners, training and parametrised optics that both type checkers accept."""

from fractions import Fraction
from typing import Literal, assert_type

from gymnasium import Env

import catoptics as co
from catoptics import Finite, R, Real, Set
from catoptics.learning import (
    UCB,
    Comparison,
    EpsilonGreedy,
    Learner,
    Linear,
    NStepSarsa,
    Para,
    QLearning,
    QTable,
    Row,
    Sarsa,
    SomeLearner,
    TabularLearner,
    compare,
    composite,
    load,
    lstd,
    target,
    train,
    transition,
)

Move = Literal["left", "right"]
Cell, Moves = Finite[int]("Cell", range(4)), Finite[Move]("Move", ["left", "right"])


def walk(cell: int, move: Move) -> dict[int, float]:
    return {min(cell + 1, 3) if move == "right" else max(cell - 1, 0): 1}


def pay(cell: int, move: Move) -> float:
    return cell


env = co.simulator(co.mdp(Cell, Moves, walk, pay, discount=0.9), start=0, max_steps=20)

# The environment decides the types of states and actions.
learned = train(QLearning(discount=0.9), env, steps=100, seed=0)
assert_type(learned.policy(0), Move)
assert_type(learned.q(0, "left"), float)
assert_type(learned.memory, QTable)
more = train(Sarsa(discount=0.9, exploration=UCB()), env, steps=100, resume=learned)
assert_type(more.policy(0), Move)

# A learner made beforehand needs no type arguments.
bare = QLearning(discount=Fraction(9, 10))
assert_type(train(bare, env, steps=100).policy(0), Move)
assert_type(train(bare, env, steps=100, resume=learned).memory, QTable)


def is_far(cell: int) -> bool:
    return cell > 1


coarse = train(NStepSarsa(discount=0.9, n=3), env, steps=100, abstraction=is_far)
assert_type(coarse.policy(3), Move)
assert_type(coarse.memory, QTable)
assert_type(train(bare, env, steps=100, abstraction=is_far).policy(3), Move)


def on_any_other(other: Env[tuple[int, int], int]) -> int:
    learner = QLearning[tuple[int, int], int](
        discount=1, exploration=EpsilonGreedy(Linear(1, 0.1, over=100)), step_size=0.1
    )
    assert_type(train(bare, other, steps=100).policy((0, 0)), int)
    return assert_type(train(learner, other, steps=100).policy((0, 0)), int)


class Gloomy(TabularLearner[int, Move]):
    def future(self, row: Row[Move]) -> float:
        return min(row.values())


own: Learner[QTable, int, Move] = Gloomy(discount=0.9)
assert_type(compare([own, QLearning[int, Move](discount=0.9)], env, steps=100), Comparison)
several: dict[str, SomeLearner] = {"own": own, "bare": bare}
assert_type(compare(several, env, steps=100), Comparison)
assert_type(compare({"Q": bare, "SARSA": Sarsa(discount=0.9)}, env, steps=100), Comparison)
assert_type(target(((1, 0.5), 3), is_far), Real)

# Parameters pair up under composition.
twice = transition(Cell) >> transition(Cell)
Drawn = tuple[tuple[Real, Real], int]
assert_type(twice.parameter.forward, co.Ob[tuple[Drawn, Drawn]])
look = co.optic(Set.id(Moves @ Cell), Set.id(Moves @ R))
assert_type(Para(look).dom.forward, co.Ob[int])


def leftwards(cell: int) -> Move:
    return "left"


# Features, and what goes with them.
linear = Sarsa(discount=0.9, features=lambda cell: [1, cell], trace_decay=0.5)
assert_type(train(linear, env, steps=100).policy(3), Move)
assert_type(load("saved.npz", linear, env).policy(3), Move)
assert_type(load("saved.npz", own, env).memory, QTable)
assert_type(lstd(env.model, leftwards, features=lambda x: [1, x], start=0).value(3), Real)
co.draw(composite(*linear.parts))
co.draw(linear)
