"""Exact `co.solve` at discount 19/20, beside Storm's exact mode.

Run with `python -m tests.benchmarks.exact`. Storm gets the discount as a chance of stopping.
"""

from fractions import Fraction
from itertools import groupby
from random import Random
from time import perf_counter

import stormpy
from stormpy import Rational, models
from stormpy.datastructures import SparseMatrixBuilder

import catoptics as co

DISCOUNT = Fraction(19, 20)


def slippery_grid(side=20, seed=0):
    random, moves = Random(seed), [(0, -1), (1, 0), (0, 1), (-1, 0)]
    pays = [Fraction(-random.randrange(10), 1000) for _ in range(side * side)]
    pays[random.randrange(side * side)] = Fraction(1)
    for state, pay in enumerate(pays):
        for action in range(4):
            for turn, tenths in (0, 8), (1, 1), (3, 1):
                across, down = moves[(action + turn) % 4]
                x = min(max(state % side + across, 0), side - 1)
                y = min(max(state // side + down, 0), side - 1)
                yield state, action, y * side + x, Fraction(tenths, 10), pay


def random_model(size=300, seed=0):
    random = Random(seed)
    for state in range(size):
        for action in range(4):
            pay, counts = Fraction(random.randrange(100), 100), random.choices(range(1, 10), k=3)
            for result, count in zip(random.sample(range(size), 3), counts, strict=True):
                yield state, action, result, Fraction(count, sum(counts)), pay


def storm_model(rows):
    stop, rewards = rows[-1][0] + 1, []
    builder = SparseMatrixBuilder[Rational](has_custom_row_grouping=True, force_dimensions=False)
    for (_, action), entries in groupby([*rows, (stop, 0, stop, 1, 0)], lambda row: row[:2]):
        chances = {stop: 1 - DISCOUNT}
        for _, _, result, chance, pay in entries:  # noqa: B007
            chances[result] = chances.get(result, 0) + DISCOUNT * chance
        if action == 0:
            builder.new_row_group(len(rewards))
        for result, chance in sorted(chances.items()):
            builder.add_next_value(len(rewards), result, Rational(str(chance)))
        rewards.append(Rational(str(pay)))
    labels = models.StateLabeling(stop + 1)
    for name, state in ("init", 0), ("stop", stop):
        labels.add_label(name)
        labels.add_label_to_state(name, state)
    paid = {"": models.SparseRewardModel[Rational](optional_state_action_reward_vector=rewards)}
    return models.SparseMdp[Rational](
        models.SparseModelComponents[Rational](builder.build(), labels, paid)
    )


def main():
    [goal] = stormpy.parse_properties('Rmax=? [F "stop"]')
    print("| Model | Storm, s | catoptics, s | Faster |\n|---|--:|--:|--:|")
    for name, make in ("20×20 slippery grid", slippery_grid), ("300 random states", random_model):
        co.solve(co.from_transitions(make(seed=1), DISCOUNT))
        rows = list(make())
        step, model = co.from_transitions(rows, DISCOUNT), storm_model(rows)
        started = perf_counter()
        best = co.solve(step)
        between = perf_counter()
        result = stormpy.model_checking(model, goal)
        ours, theirs = between - started, perf_counter() - between
        assert all(Fraction(str(result[x]).split()[0]) == best.value(x) for x in best.states)
        print(f"| {name} | {theirs:.3g} | {ours:.3g} | {theirs / ours:.0f}× |", flush=True)


if __name__ == "__main__":
    main()
