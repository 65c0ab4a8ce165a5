import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catoptics import Finite, ModelError

Die = Finite("Die", range(1, 7))


@given(st.integers(-5, 5), st.integers(1, 6), st.sampled_from([-3, -1, 1, 2]))
def test_a_range_is_the_same_set_as_its_list(start, size, step):
    labels = range(start, start + size * step, step)
    lazy, listed = Finite("N", labels), Finite("N", list(labels))
    assert lazy == listed == Finite("N", np.array(labels))
    assert hash(lazy) == hash(listed)
    assert list(lazy) == list(labels)
    for label in [*range(-25, 25), 1.0, 1.5, True, "1", "%d", None, (1,), float("nan")]:
        assert (label in lazy) == (label in listed) == (label in list(labels))
    assert [lazy.index(label) for label in labels] == list(range(size))


def test_huge_ranges_are_never_listed():
    huge = Finite("N", range(10**15))
    assert huge.index(10**14) == 10**14
    assert huge == Finite("N", range(10**15))
    assert huge != Finite("N", range(1, 10**15 + 1))


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "has no elements"),
        (range(3, 1), "has no elements"),
        ("abca", "lists 'a' twice"),
        ([[0], [1]], "must be hashable"),
        (3, "needs its labels"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(ModelError, match=message):
        Finite("X", labels)


def test_a_set_keeps_nothing_of_the_callers():
    labels = ["a", "b"]
    letters = Finite("Letter", labels)
    labels.reverse()
    assert list(letters) == ["a", "b"]


@given(st.sets(st.integers(1, 6), min_size=1), st.sets(st.integers(1, 6)))
def test_sub_objects_keep_the_order_and_intersect(first, second):
    part = Die.where(first.__contains__)
    assert list(part) == sorted(first)
    assert [label in part for label in range(8)] == [label in first for label in range(8)]
    assert part.positions(sorted(first)).tolist() == list(range(len(first)))
    assert part == Die.where(np.array([label in first for label in Die]))
    if both := first & second:
        assert part.where(second.__contains__) == Die.where(both.__contains__)


def test_a_test_that_all_pass_gives_the_whole_and_one_that_none_pass_raises():
    assert Die.where(lambda _: True) is Die
    with pytest.raises(ModelError, match="no element of Die is legal"):
        Die.where(lambda _: False)
    with pytest.raises(ModelError, match="must be Boolean"):
        Die.where(np.arange(6))


def test_an_array_over_a_sub_object_may_cover_the_whole():
    even = Die.where(lambda n: n % 2 == 0)
    assert even.flat(np.arange(6), "it").tolist() == [1, 3, 5]
    assert even.flat(np.arange(3), "it").tolist() == [0, 1, 2]
