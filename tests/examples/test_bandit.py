from random import Random
from statistics import fmean, stdev

import pytest

from catoptics.effects import Do, EffectError, run
from catoptics.examples.bandit import play, slot_machines


def test_the_mean_total_is_that_of_the_papers_learner():
    totals = [play(seed=seed) for seed in range(1000)]
    # 5302 is the mean of 20,000 runs of an independent simulation.
    assert abs(fmean(totals) - 5302) < 3 * stdev(totals) / len(totals) ** 0.5


@pytest.mark.parametrize("seed", range(5))
def test_the_handlers_play_as_a_plain_loop_does(seed):
    random, total = Random(seed).random, 0.0
    gains = {machine: [10.0] for machine in range(1, 7)}
    for _ in range(500):
        explore = random() < 0.05
        machine = 1 + int(6 * random()) if explore else max(gains, key=lambda m: fmean(gains[m]))
        gains[machine].append(machine + 10 * random())
        total += gains[machine][-1]
    assert play(seed=seed) == total


@pytest.mark.parametrize("machine", [0, 7])
def test_a_machine_that_does_not_exist_is_refused(machine):
    with pytest.raises(EffectError, match=f"no machine {machine}"):
        run(slot_machines(6, Random(0).random)(iter(Do(machine))))
