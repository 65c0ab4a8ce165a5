"""Composing and evaluating arrows beside DisCoPy, and `==` on small and large inputs.

Run with `python -m tests.benchmarks.arrows`. Times are the least CPU time of several runs.
"""

import sys
from fractions import Fraction
from functools import reduce
from importlib.metadata import version
from operator import rshift
from time import process_time

import numpy as np
from discopy import markov, python

import catoptics as co
from catoptics import Finite, Mark, Set
from catoptics.optics.equivalence import normal_form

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


def model(size, share=Fraction(1, 3)):
    """Two stages, with two actions and three outcomes."""
    states, rng = Finite("State", range(size)), np.random.default_rng(0)
    pairs = states @ Finite("Action", range(2))
    move = Set.from_positions(pairs, states, rng.integers(size, size=len(pairs)))
    shock = Mark.kernel(states, states, lambda x: {(x + k) % size: share for k in range(3)})
    rewards = rng.integers(9, size=len(pairs)).tolist()
    return co.stage(move, rewards) >> co.stage(shock, discount=Fraction(9, 10))


def equalities():
    jobs = {
        "`==`, built alike": (lambda n: (model(n), model(n)), lambda f, g: f == g),
        "`==`, against its normal form": (
            lambda n: (model(n), normal_form(model(n))),
            lambda f, g: f == g,
        ),
        "`acts_like`": (lambda n: (model(n), normal_form(model(n))), co.acts_like),
        "`isclose`, in floats": (
            lambda n: (model(n, 1 / 3), normal_form(model(n, 1 / 3))),
            lambda f, g: f.isclose(g),
        ),
    }
    print("\n| Two models | 4 states | 20,000 states |\n|---|---|---|")
    for name, (build, compare) in jobs.items():
        times = (least_time(compare, True, lambda n=n, b=build: b(n), runs=3) for n in (4, 20_000))
        print(f"| {name} |", " | ".join(f"{time * 1e3:.3g} ms" for time in times), "|")


if __name__ == "__main__":
    sys.setrecursionlimit(20_000)  # DisCoPy evaluates a chain by recursion.
    chains()
    equalities()
