"""How fast DQN runs beside Stable-Baselines3, and what the learners with networks reach.

`python -m tests.benchmarks.networks` times both on CartPole. Add `default` or `wide` for one row.
`python -m tests.benchmarks.networks DQN Acrobot-v1 0 1 2` trains a learner at its defaults, once
for each seed, and plays 20 new episodes with the policy that it ends with.
"""

import sys
from statistics import fmean
from time import perf_counter

import gymnasium
import optax

from catoptics import learning as rl

DISCOUNT, STEPS, TIMED = 0.99, 50_000, 25_000
SETTINGS = {"default": ([64, 64], 8), "wide": ([256, 256], 1)}
"""The hidden layers, and the steps in a target."""


def ours(hidden, n):
    learner = rl.DQN(discount=DISCOUNT, network=rl.MLP(hidden), n=n, loss=optax.huber_loss)
    rl.train(learner, gymnasium.make("CartPole-v1"), steps=TIMED, seed=0)


def theirs(hidden, n):
    from stable_baselines3 import DQN

    DQN(
        "MlpPolicy", "CartPole-v1", policy_kwargs={"net_arch": hidden}, n_steps=n, gamma=DISCOUNT,
        learning_rate=lambda left: 0.0023 * max(left, 0), buffer_size=100_000, learning_starts=0,
        batch_size=64, train_freq=256, gradient_steps=128, target_update_interval=256,
        exploration_fraction=1 / 6, exploration_final_eps=0.04, device="cpu", seed=0,
    ).learn(TIMED)  # fmt: skip


def speed(*names):
    """Compiling is timed, and importing is not. The peer gets its better number of threads."""
    import stable_baselines3  # noqa: F401
    import torch
    import torch._dynamo  # Its optimisers would import this on first use.

    def rate(method, *settings):
        start = perf_counter()
        method(*settings)
        return TIMED / (perf_counter() - start)

    print("| Settings | catoptics | Stable-Baselines3 | Ratio |\n|---|--:|--:|--:|")
    for name in names or SETTINGS:
        settings = SETTINGS[name]
        mine, peer = rate(ours, *settings), 0
        for threads in 1, 2:
            torch.set_num_threads(threads)
            peer = max(peer, rate(theirs, *settings))
        print(f"| {name} | {mine:,.0f} | {peer:,.0f} | {mine / peer:.1f}× |", flush=True)


def played(policy, env, seed):
    (x, _), total, is_over = env.reset(seed=seed), 0, False
    while not is_over:
        x, reward, terminated, truncated, _ = env.step(policy(x))
        total, is_over = total + reward, terminated or truncated
    return total


def quality(kind, task, *seeds):
    learner, env = getattr(rl, kind)(discount=DISCOUNT, network=rl.MLP()), gymnasium.make(task)
    for seed in map(int, seeds):
        policy = rl.train(learner, env, steps=STEPS, seed=seed).policy
        score = fmean(played(policy, env, 1000 + k) for k in range(20))
        print(f"{kind} on {task}, seed {seed}: {score:.0f}", flush=True)


if __name__ == "__main__":
    (speed if set(sys.argv[1:]) <= set(SETTINGS) else quality)(*sys.argv[1:])
