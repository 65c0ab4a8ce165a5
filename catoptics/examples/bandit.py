"""The paper's bandit: six slot machines, of which machine `a` pays `a` plus Uniform(0, 10).

The gambler knows neither the machines nor the learner. Four handlers stand between them.

>>> 4250 < play(rounds=500, seed=0) < 8000  # 4250 is the mean of uniform play
True
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import Never

from catoptics.effects import (
    Choice,
    Do,
    EffectError,
    EnvironmentOps,
    Handler,
    Observe,
    Program,
    Reward,
    action_handler,
    environment_handler,
    hide,
    interface_handler,
    learner_handler,
    run,
)
from catoptics.learning import BanditLearner


def gambler(rounds: int) -> Program[Choice[int] | Reward | EnvironmentOps[float, int], float]:
    """The main program. It returns its total gain."""
    choice, observe = Choice[int](), Observe[float]()
    total = 0.0
    for _ in range(rounds):
        machine = yield from choice
        yield from Do(machine)
        gain = yield from observe
        yield from Reward(gain)
        total += gain
    return total


def slot_machines(
    arms: int, random: Callable[[], float]
) -> Handler[EnvironmentOps[float, int], Never]:
    """The environment. Its state, which can be observed, is the last gain."""

    def pull(last_gain: float, machine: int) -> float:
        if not 1 <= machine <= arms:
            raise EffectError(f"there is no machine {machine}: they are numbered 1 to {arms}")
        return machine + 10 * random()

    def show(last_gain: float) -> float:
        return last_gain

    return hide(environment_handler(0.0, pull, show))


def play(rounds: int = 500, *, arms: int = 6, seed: int | None = None) -> float:
    """The total gain of the paper's learner."""
    rng = Random(seed)
    indices = range(arms)

    def machine_at(index: int) -> int:
        return index + 1

    def view(gain: float) -> tuple[None, Sequence[int]]:
        return None, indices  # A bandit has one state.

    act = action_handler(machine_at)
    learner = hide(learner_handler(BanditLearner[None, int](epsilon=0.05, prior=10), rng))
    interface = interface_handler(view)
    environment = slot_machines(arms, rng.random)
    return run(environment(interface(learner(act(gambler(rounds))))))


if __name__ == "__main__":
    print(f"500 rounds won {play():.0f}; the best machine would win 5500 on average.")
