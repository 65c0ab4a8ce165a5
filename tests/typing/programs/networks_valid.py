from typing import assert_type

import catoptics as co
from catoptics.examples.corridor import Move, corridor
from catoptics.learning import DQN, MLP, ActorCritic, Reinforce, compare, train
from catoptics.learning.deep import differentiable

env = co.simulator(corridor(), start=0)
assert_type(train(DQN(discount=1), env, steps=10).policy(0), Move)
assert_type(train(Reinforce(discount=1), env, steps=10).chances(0), dict[Move, float])
compared = compare([DQN(discount=1), ActorCritic(discount=1, network=MLP([8]))], env, steps=10)


def scale(weight: float, x: list[float]) -> float:
    return weight * sum(x)


def shift(bias: float, x: float) -> float:
    return x + bias


both = differentiable(scale) >> differentiable(shift)
