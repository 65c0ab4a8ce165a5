"""Composing and evaluating arrows beside DisCoPy, and `==` on small and large inputs.

Run with `python -m tests.benchmarks.arrows`. Times are the least CPU time of several runs.
"""

import sys
from fractions import Fraction
from functools import reduce
from importlib.metadata import version
from operator import eq, rshift
from time import process_time

import numpy as np
from discopy import markov, python

import catoptics as co
from catoptics import Finite, Mark, Set

MODULUS = 1009


def least_time(job, expected, prepare=tuple, runs=5):
    """`job(*prepare())`, whose inputs are new each time so that nothing is found in a cache."""
    times = []
    while len(times) < runs and sum(times) < 5:
        inputs = prepare()
        start = process_time()
        result = job(*inputs)
        times.append(process_time() - start)
        assert result == expected
    return min(times)


def shifts(length):
    return [lambda n, k=k: (n + k) % MODULUS for k in range(length)]


def with_catoptics(functions):
    numbers = Finite("N", range(MODULUS))
    return reduce(rshift, (Set.arrow(numbers, numbers, f, "f") for f in functions))(0)


def with_diagrams(functions):
    """DisCoPy's arrows that, like ours, remember how they were built."""
    numbers = markov.Ty("N")
    boxes = (markov.Box("f", numbers, numbers, data=f) for f in functions)
    meaning = markov.Functor(
        lambda _: (int,), lambda box: box.data, cod=markov.Category(python.Ty, python.Function)
    )
    return meaning(reduce(rshift, boxes))(0)


def with_closures(functions):
    """DisCoPy's bare functions, which keep no structure."""
    return reduce(rshift, (python.Function(f, (int,), (int,)) for f in functions))(0)


def chains():
    print(f"| Chain, built and evaluated | catoptics | DisCoPy {version('discopy')} | Ratio |")
    print("|---|---|---|---|")
    for length, peer in [(10, with_diagrams), (1_000, with_diagrams), (1_000, with_closures)]:
        expected, functions = sum(range(length)) % MODULUS, shifts(length)
        ours, theirs = (
            least_time(job, expected, lambda f=functions: [f], runs=20)
            for job in (with_catoptics, peer)
        )
        kind = peer.__name__.removeprefix("with_")
        print(
            f"| {length:,} arrows, against {kind} | {ours * 1e3:.3g} ms | {theirs * 1e3:.3g} ms "
            f"| {theirs / ours:.3g} |"
        )
    long = least_time(with_catoptics, sum(range(10**5)) % MODULUS, lambda: [shifts(10**5)])
    print(f"| 100,000 arrows | {long * 1e3:.3g} ms | | |")


def models(size, convert=Fraction):
    """One random model, with two actions and three outcomes: as two stages, and as one table."""
    states, actions = Finite("State", range(size)), Finite("Action", range(2))
    rng, discount = np.random.default_rng(0), convert(Fraction(9, 10))
    targets, rewards = rng.integers(size, size=(2, size, 2))
    shocks = [
        {(x + k) % size: convert(Fraction(count, sum(counts))) for k, count in enumerate(counts)}
        for x, counts in enumerate(rng.integers(1, 100, (size, 3)).tolist())
    ]
    move = co.stage(Set.from_positions(states @ actions, states, targets), rewards)
    shock = co.stage(Mark.kernel(states, states, shocks.__getitem__), discount=discount)
    table = co.mdp(states, actions, lambda x, a: shocks[targets[x, a]], rewards, discount)
    return move >> shock, table


def equalities():
    jobs = {
        "`==`, built alike": (lambda n: (models(n)[0], models(n)[0]), eq),
        "`==`, stages against a table": (models, eq),
        "`acts_like`, the same": (models, co.acts_like),
        "`isclose`, the same in floats": (lambda n: models(n, float), co.Arrow.isclose),
    }
    print("\n| Two models | 4 states | 20,000 states |\n|---|---|---|")
    for name, (build, compare) in jobs.items():
        times = (least_time(compare, True, lambda n=n, b=build: b(n), runs=3) for n in (4, 20_000))
        print(f"| {name} |", " | ".join(f"{time * 1e3:.3g} ms" for time in times), "|")


if __name__ == "__main__":
    sys.setrecursionlimit(20_000)  # DisCoPy evaluates a chain by recursion.
    chains()
    equalities()
