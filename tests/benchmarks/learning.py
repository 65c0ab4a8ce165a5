"""How fast `train` runs, and how good a policy Q-learning's defaults find.

`python -m tests.benchmarks.learning` times it, beside a hand-written loop and pymdptoolbox.
`python -m tests.benchmarks.learning quality` trains twenty times for a million steps each, and
takes several minutes.
"""

import sys
from random import Random
from statistics import median
from time import process_time

import gymnasium
import numpy as np
from mdptoolbox import example, mdp

import catoptics as co
from catoptics import learning as rl

DISCOUNT = 0.99
OPTIMA = {
    "FrozenLake-v1": 0.5420,
    "FrozenLake8x8-v1": 0.4146,
    "CliffWalking-v1": -12.248,
    "Taxi-v4": 6.327,
}


def by_hand(env, steps):
    """Q-learning with the same defaults, as fast as plain Python has it. It reads no mask."""
    rng, n = Random(0), int(env.action_space.n)
    q, visits = ([[0.0] * n for _ in range(env.observation_space.n)] for _ in range(2))
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        row = q[state]
        action = int(rng.random() * n) if rng.random() < 0.1 else row.index(max(row))
        reached, reward, terminated, truncated, _ = env.step(action)
        target = reward if terminated else reward + DISCOUNT * max(q[reached])
        visits[state][action] += 1
        row[action] += (target - row[action]) / visits[state][action] ** 0.5
        state = env.reset()[0] if terminated or truncated else reached


def training(learner, env):
    return lambda steps: rl.train(learner, env, steps=steps, seed=0)


def race(title, methods, rival, steps=40_000):
    """Interleaved, so that a slow spell of the machine falls on every method."""

    def rate(method):
        start = process_time()
        method(steps)
        return steps / (process_time() - start)

    repeats = [{name: rate(method) for name, method in methods.items()} for _ in range(5)]
    for name in methods:
        speed = median(rates[name] for rates in repeats)
        ratio = median(rates[name] / rates[rival] for rates in repeats)
        print(f"| {title} | {name} | {speed:,.0f} | {ratio:.2f}× {rival} |", flush=True)


def on_a_model(title, transitions, rewards):
    n_actions, n_states, _ = transitions.shape
    states, actions = co.Finite("X", range(n_states)), co.Finite("A", range(n_actions))
    moves = transitions.transpose(1, 0, 2).reshape(-1, n_states)
    step = co.stage(co.Mark.from_matrix(states @ actions, states, moves), rewards, DISCOUNT)
    env = co.simulator(step, max_steps=100)  # pymdptoolbox also starts anew every 100 steps.
    methods = {
        "train": training(rl.QLearning(discount=DISCOUNT), env),
        "hand-written loop": lambda steps: by_hand(env, steps),
        "pymdptoolbox": lambda steps: mdp.QLearning(transitions, rewards, DISCOUNT, steps).run(),
    }
    race(title, methods, "pymdptoolbox", steps=20_000)


def speed():
    print("| Environment | Method | Steps a second | Ratio |\n|---|---|---|---|")
    taxi = gymnasium.make("Taxi-v4")
    methods = {"hand-written loop": lambda steps: by_hand(taxi, steps)}
    methods["train"] = training(rl.QLearning(discount=DISCOUNT), taxi)
    race("Taxi", methods, "hand-written loop")

    on_a_model("Forest, 3 states", *example.forest(3))
    rng = np.random.default_rng(0)
    for size in 64, 500:
        transitions = rng.multinomial(8, np.full(size, 1 / size), (4, size)) / 8
        on_a_model(f"Random, {size} states", transitions, rng.random((size, 4)))

    lake = co.simulator(co.from_gymnasium("FrozenLake8x8-v1", DISCOUNT), start=0, max_steps=200)
    kinds = rl.QLearning, rl.Sarsa, rl.ExpectedSarsa, rl.MonteCarlo
    learners = {kind.__name__: kind(discount=DISCOUNT) for kind in kinds}
    learners["NStepSarsa, n = 4"] = rl.NStepSarsa(discount=DISCOUNT, n=4)
    methods = {name: training(learner, lake) for name, learner in learners.items()}
    race("Simulator of FrozenLake 8×8", methods, "QLearning", steps=20_000)


def quality():
    print("| Task | Optimum | Shortfall of seeds 0 to 4 | Within 2% |\n|---|---|---|---|")
    for name, optimum in OPTIMA.items():
        env = gymnasium.make(name)
        learners, model = {"Q": rl.QLearning(discount=DISCOUNT)}, co.from_gymnasium(env, DISCOUNT)
        result = rl.compare(learners, env, steps=1_000_000, seeds=5, points=1, model=model)
        assert abs(result.optimum - optimum) < 5e-4
        shortfalls = result.gaps["Q"].runs[:, -1] / abs(result.optimum)
        listed, within = ", ".join(f"{s:.2%}" for s in shortfalls), sum(shortfalls <= 0.02)
        print(f"| {name} | {result.optimum:.4f} | {listed} | {within} of 5 |", flush=True)


if __name__ == "__main__":
    quality() if sys.argv[1:] == ["quality"] else speed()
