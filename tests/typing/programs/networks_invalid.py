import jax

import catoptics as co
from catoptics.examples.corridor import corridor
from catoptics.learning import DQN, Reinforce, train
from catoptics.learning.deep import differentiable


def scale(weight: float, x: list[float]) -> float:
    return weight * sum(x)


def has_no_initial(weights: jax.Array, x: jax.Array) -> jax.Array:
    return x @ weights


env = co.simulator(corridor(), start=0)
differentiable(scale) >> differentiable(scale)  # rejected
DQN(discount=1, network=has_no_initial)  # rejected
DQN(discount=1, optimiser=0.1)  # rejected
train(Reinforce(discount=1), env, steps=10).chances("left")  # rejected
