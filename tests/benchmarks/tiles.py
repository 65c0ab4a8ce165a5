"""SARSA on tiles, at its defaults.

`python -m tests.benchmarks.tiles` times it beside a hand-written NumPy loop.
`python -m tests.benchmarks.tiles quality NAME` trains ten seeds on one of `TASKS`.
"""

import sys
from statistics import fmean

import gymnasium
import numpy as np

from catoptics import learning as rl
from tests.benchmarks.learning import race, training

TASKS = {  # The discount, and the range of the tiles where the space is unbounded.
    "MountainCar-v0": (1, {}),
    "CartPole-v1": (0.99, {"low": [-2.4, -3, -0.21, -3.5], "high": [2.4, 3, 0.21, 3.5]}),
}


def by_hand(env, steps, tilings=8, tiles=8):
    """The same method and settings, for two coordinates. It checks nothing."""
    rng, space, n = np.random.default_rng(0), env.observation_space, int(env.action_space.n)
    low, scale = space.low, tiles / (space.high - space.low) * (1 - 1e-6)
    shifts = np.arange(tilings)[:, None] * [1, 3] % tilings / tilings
    strides, firsts = np.array([1, tiles + 1]), np.arange(tilings) * (tiles + 1) ** 2
    weights = np.zeros((tilings * (tiles + 1) ** 2, n))

    def act(observation, step):
        at = ((observation - low) * scale + shifts).astype(int) @ strides + firsts
        q, explores = weights[at].sum(axis=0), rng.random() < max(0.01, 0.1 * 0.99995**step)
        action = int(rng.integers(n) if explores else q.argmax())
        return at, action, q[action]

    at, action, _ = act(env.reset(seed=0)[0], 0)
    for step in range(steps):
        observation, reward, terminated, truncated, _ = env.step(action)
        following = act(observation, step)
        target = reward if terminated else reward + following[2]
        weights[at, action] += 0.5 / tilings * (target - weights[at, action].sum())
        at, action, _ = act(env.reset()[0], step) if terminated or truncated else following


def speed():
    env = gymnasium.make("MountainCar-v0")
    tiles = rl.Tiles(env.observation_space)
    methods = {
        "hand-written loop": lambda steps: by_hand(env, steps),
        "train": training(rl.Sarsa(discount=1, features=tiles), env),
        "train, λ = 0.9": training(rl.Sarsa(discount=1, features=tiles, trace_decay=0.9), env),
    }
    race("MountainCar", methods, "hand-written loop", steps=20_000)


def quality(name):
    env, (discount, bounds) = gymnasium.make(name), TASKS[name]
    learner = rl.Sarsa(discount=discount, features=rl.Tiles(env.observation_space, **bounds))
    for seed in range(10):
        returns = rl.train(learner, env, steps=100_000, seed=seed).returns
        print(f"{name}, seed {seed}: {fmean(returns[:20]):.0f}, then {fmean(returns[-100:]):.0f}")


if __name__ == "__main__":
    quality(sys.argv[2]) if sys.argv[1:2] == ["quality"] else speed()
