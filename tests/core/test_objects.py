import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given

from catoptics import Finite, I, LimitError, ModelError, R, Space, WiringError
from catoptics.core.objects import Boundary, Hom
from tests.strategies import sets

Coin, Die = Finite("Coin", "HT"), Finite("Die", range(1, 7))


@given(sets("X"), sets("Y"), sets("Z"))
def test_a_tensor_lists_its_pairs_with_the_right_factor_fastest(x, y, z):
    whole = (x @ y) @ z
    expected = list(product(product(x, y), z))
    assert list(whole) == expected
    assert [whole.index(element) for element in expected] == list(range(len(whole)))
    assert whole.positions(expected[::-1]).tolist() == list(range(len(whole)))[::-1]
    assert whole.shape == (len(x), len(y), len(z))


def test_the_tensor_is_not_strict():
    assert (Coin @ Die) @ Coin != Coin @ (Die @ Coin)
    assert I @ Coin != Coin
    assert str(Coin @ (Die @ Coin)) == "Coin @ (Die @ Coin)"


@pytest.mark.parametrize(
    "build",
    [
        lambda: Finite("Coin", ["H", "T"]) @ Space("Plane", 2),
        lambda: (Coin @ Die).where(lambda pair: pair[1] > 2),
        lambda: Boundary(Coin, R) @ Boundary(Die, R),
        lambda: Hom(Coin, R),
    ],
)
def test_objects_built_twice_or_pickled_are_equal(build):
    copies = [build(), build(), pickle.loads(pickle.dumps(build()))]
    assert copies[0] == copies[1] == copies[2]
    assert len(set(copies)) == 1


def test_objects_differ_in_name_order_dimension_or_kind():
    distinct = [
        Coin,
        Finite("Coin", "TH"),
        Finite("Penny", "HT"),
        Space("Coin"),
        Space("Coin", 2),
        Coin @ R,
        Boundary(Coin, R),
        Hom(Coin, R),
        Hom(R, Coin),
    ]
    assert [[one == two for two in distinct] for one in distinct] == np.eye(9).tolist()


def test_boundaries_tensor_each_way_apart():
    both = Boundary(Coin, R) @ Boundary(Die, Coin)
    assert (both.forward, both.backward) == (Coin @ Die, R @ Coin)
    with pytest.raises(WiringError, match="Die is not the boundary"):
        Boundary(Coin, R) @ Die


@pytest.mark.parametrize(
    "stranger", ["HT", ("H",), ("H", 1, 1), ["H", 1], ("H", 7), None, (1, "H")]
)
def test_only_pairs_of_elements_belong_to_a_tensor(stranger):
    assert stranger not in Coin @ Die
    with pytest.raises(ModelError, match="is not an element of Coin @ Die"):
        (Coin @ Die).index(stranger)
    with pytest.raises(ModelError, match="is not an element of Coin @ Die"):
        (Coin @ Die).positions([("H", 1), stranger])


def test_a_transposed_array_is_refused():
    assert (Coin @ Die).flat(np.arange(12).reshape(2, 6), "it").tolist() == list(range(12))
    with pytest.raises(ModelError, match=r"has shape \(6, 2\), but Coin @ Die has shape \(2, 6\)"):
        (Coin @ Die).flat(np.zeros((6, 2)), "it")


def test_what_cannot_be_listed_is_refused():
    with pytest.raises(WiringError, match="not a finite set"):
        list(Coin @ R)
    with pytest.raises(LimitError):
        list(Finite("Big", range(10**6)) @ Finite("Big", range(10**6)))


@pytest.mark.parametrize("dimension", [-1, 1.5, "2"])
def test_a_dimension_is_a_whole_number(dimension):
    with pytest.raises(ModelError, match="the dimension of Plane"):
        Space("Plane", dimension)


def test_a_deep_tensor_is_compared_and_named_without_recursion():
    one = two = Coin
    for _ in range(5_000):
        one, two = one @ Coin, two @ Coin
    assert one == two
    assert hash(one) == hash(two)
    assert len(str(one)) < 100
