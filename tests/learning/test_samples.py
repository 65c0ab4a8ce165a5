from fractions import Fraction
from functools import reduce
from operator import rshift

import pytest
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Finite, K, R, Set
from catoptics.learning import target, targets, transition
from catoptics.learning.flattening import compiled
from tests.strategies import functions, lists_of, small_fractions, tables, unit_fractions, values_on

X = Finite("X", range(3))
samples = st.tuples(st.tuples(small_fractions, unit_fractions), st.sampled_from(list(X)))


@given(tables(), unit_fractions, lists_of(small_fractions, 4))
def test_sampled_backups_average_to_k_of_the_model_exactly(rows, discount, values):
    step, value = co.from_transitions(rows, discount=discount), values.__getitem__
    averages = dict.fromkeys(step.dom.forward, 0)
    for x, a, y, chance, reward, ends in rows:
        averages[x, a] += chance * target(((reward, 0 if ends else discount), y), value)
    assert all(isinstance(average, Fraction) for average in averages.values())
    assert averages == {pair: K(step)(value)(pair) for pair in averages}


@given(tables(most_states=3), unit_fractions, lists_of(small_fractions, 3))
def test_two_step_targets_average_to_k_of_the_composite(rows, discount, values):
    step, value = co.from_transitions(rows, discount=discount), values.__getitem__
    loop = co.policy(step, lambda x: 0) >> step

    def outcomes(state):
        chosen = (row[2:] for row in rows if row[:2] == (state, 0))
        return [(p, ((reward, 0 if ends else discount), y)) for y, p, reward, ends in chosen]

    for x in step.cod.forward:
        paths = [(p * q, [one, two]) for p, one in outcomes(x) for q, two in outcomes(one[1])]
        assert sum(p * targets(path, value)[0] for p, path in paths) == K(loop >> loop)(value)(x)


@given(st.lists(samples, min_size=1, max_size=4), values_on(X))
def test_targets_are_k_of_the_composite_of_the_one_parametrised_optic(path, value):
    def by_k(rest):
        composite = reduce(rshift, [transition(X)] * len(rest))
        parameter = reduce(lambda earlier, later: (earlier, later), rest)
        return K(composite.optic)(Set.arrow(X, R, value))((parameter, 0))[1]

    assert targets(path, value) == [by_k(path[k:]) for k in range(len(path))]


def test_a_long_episode_needs_no_deep_stack():
    assert targets([((1, 1), 0)] * 20_000, lambda x: 5)[0] == 20_005


@st.composite
def tangles(draw, depth=3):
    """An arrow `X -> X`, through nested tensors, copies, swaps and discards."""
    if depth == 0:
        return draw(functions(X, X) | st.just(Set.id(X)))
    left, right = draw(tangles(depth - 1)), draw(tangles(draw(st.integers(0, depth - 1))))
    turn = draw(st.sampled_from([Set.swap(X, X), Set.id(X @ X)]))
    drop = Set.discard(X) @ Set.id(X) >> Set.wire(co.I @ X, X, lambda w: w[1])
    return Set.copy(X) >> left @ right >> turn >> draw(functions(X @ X, X) | st.just(drop))


@given(tangles(), functions(X, X), functions(X, X))
def test_a_compiled_arrow_is_the_same_function(arrow, hole, filling):
    assert list(map(compiled(arrow), X)) == list(map(arrow, X))
    filled = compiled(arrow >> hole >> arrow, hole)
    assert [filled(x, filling) for x in X] == list(map(arrow >> filling >> arrow, X))


def test_only_functions_compile():
    with pytest.raises(co.WiringError, match="arrow of Set"):
        compiled(co.Mark.id(X))
