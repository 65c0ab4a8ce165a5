"""Misuses of learning. Both type checkers must reject each marked line, and no other."""

import catoptics as co
from catoptics import Finite, R, Set
from catoptics.learning import (
    NStepSarsa,
    Para,
    QLearning,
    compare,
    composite,
    load,
    lstd,
    train,
    transition,
)

Cell, Move = Finite[int]("Cell", range(4)), Finite[str]("Move", ["left", "right"])


def walk(cell: int, move: str) -> dict[int, float]:
    return {cell: 1}


def pay(cell: int, move: str) -> float:
    return cell


def shout(word: str) -> str:
    return word.upper()


step = co.mdp(Cell, Move, walk, pay, discount=0.9)
env = co.simulator(step, start=0)
learner = QLearning[int, str](discount=0.9)
learned = train(learner, env, steps=100)

# A learner lacks a part, or has a wrong one.
QLearning[int, str]()  # rejected
NStepSarsa[int, str](discount=0.9)  # rejected
QLearning[int, str](discount=0.9, exploration=0.1)  # rejected

# The learner, the environment and the abstraction do not fit.
train(learner, step, steps=100)  # rejected
train(QLearning[str, str](discount=0.9), env, steps=100)  # rejected
train(QLearning[str, str](discount=0.9), env, steps=100, abstraction=shout)  # rejected
train(shout, env, steps=100)  # rejected
compare([shout], env, steps=100)  # rejected

# The result is asked about the wrong labels.
learned.policy("left")  # rejected
learned.q(0, 1)  # rejected
train(QLearning(discount=0.9), env, steps=100).policy("left")  # rejected

load("saved.npz", learner, env).policy("left")  # rejected

# Features are no function of the state, or the parts of a learner do not meet.
QLearning[int, str](discount=0.9, features=[1, 2])  # rejected
lstd(step, lambda _: "left", features=lambda x: [x], start=0).value("left")  # rejected
approximator, loss, optimiser, target = learner.parts
swapped = composite(approximator, loss, target, optimiser)  # rejected

# Parametrised optics do not meet.
look = Para(co.optic(Set.id(Move @ Cell), Set.id(Move @ R)))
mixed = transition(Cell) >> transition(Move)  # rejected
changed = look.reparametrised(co.optic(Set.copy(Cell), Set.id(Cell @ Cell)))  # rejected
