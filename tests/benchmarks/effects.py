"""The paper's bandit under its four handlers, against `effectful` and a plain loop.

Run with `python -m tests.benchmarks.effects`. All three use one learner and the same draws.
"""

import inspect
import tracemalloc
from importlib.metadata import version
from random import Random
from statistics import fmean, median, stdev
from time import process_time

from effectful.ops.semantics import handler
from effectful.ops.syntax import defop

from catoptics.effects import hide, interact, learner_handler
from catoptics.examples.bandit import gambler, play, slot_machines
from catoptics.learning import BanditLearner

ARMS = range(6)


def plain_loop(rounds, *, seed):
    rng, learner = Random(seed), BanditLearner()
    memory, total = learner.initial(rng), 0.0
    for _ in range(rounds):
        memory, index = learner.choice(memory, None, ARMS)
        gain = index + 1 + 10 * rng.random()
        memory = learner.reward(memory, gain, None, ARMS)
        total += gain
    return total


def operation():
    def unhandled(*arguments) -> object:
        raise NotImplementedError

    return defop(unhandled)


def with_effectful(rounds, *, seed):
    choice, reward, observe, do, choice_rl, reward_rl, observe_rl = (operation() for _ in range(7))
    rng, learner = Random(seed), BanditLearner()
    memory, last_gain, total = learner.initial(rng), 0.0, 0.0

    def pull(machine):
        nonlocal last_gain
        last_gain = machine + 10 * rng.random()

    def view():
        observe()
        return None, ARMS

    environment = {observe: lambda: last_gain, do: pull}
    interface = {observe_rl: view}
    learning = {
        choice_rl: lambda: learner.choice(memory, *observe_rl())[1],
        reward_rl: lambda gain: learner.reward(memory, gain, *observe_rl()),
    }
    act = {choice: lambda: choice_rl() + 1, reward: lambda gain: reward_rl(gain)}
    with handler(environment), handler(interface), handler(learning), handler(act):
        for _ in range(rounds):
            do(choice())
            gain = observe()
            reward(gain)
            total += gain
    return total


def rate(method, rounds):
    start = process_time()
    method(rounds, seed=0)
    return rounds / (process_time() - start)


def footprint(rounds):
    """The depth of the stack in the last round, and the peak of allocated bytes."""
    depth = 0

    def program():
        nonlocal depth
        yield from gambler(rounds)
        frame = inspect.currentframe()
        while frame:
            depth, frame = depth + 1, frame.f_back

    random = Random(0).random
    learner = hide(learner_handler(BanditLearner(), seed=1))
    tracemalloc.start()
    interact(program(), learner, lambda _: (None, range(1, 7)), slot_machines(6, random))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return depth, peak


def main():
    rival = f"effectful {version('effectful')}"
    methods = {
        "catoptics": (play, 50_000),
        rival: (with_effectful, 2_000),
        "plain loop": (plain_loop, 100_000),
    }
    assert len({method(500, seed=1) for method, _ in methods.values()}) == 1
    # Interleaved, so that a slow spell of the machine falls on all three.
    repeats = [{name: rate(*job) for name, job in methods.items()} for _ in range(5)]
    print("| Four-handler bandit | Rounds a second | Against effectful |\n|---|---|---|")
    for name in methods:
        speed = median(rates[name] for rates in repeats)
        ratio = median(rates[name] / rates[rival] for rates in repeats)
        print(f"| {name} | {speed:,.0f} | {ratio:.1f}× |")

    footprint(1)  # Fills the caches of `typing`.
    print("\n| Rounds | Stack depth | Peak bytes |\n|---|---|---|")
    for rounds in (1_000, 1_000_000):
        depth, peak = footprint(rounds)
        print(f"| {rounds:,} | {depth} | {peak:,} |")

    totals = [play(seed=seed) for seed in range(2000)]
    print("\n| Runs of 500 rounds | Mean total | Standard error | Expected |\n|---|---|---|---|")
    error = stdev(totals) / len(totals) ** 0.5
    print(f"| {len(totals):,} | {fmean(totals):.1f} | {error:.1f} | 5302 |")


if __name__ == "__main__":
    main()
