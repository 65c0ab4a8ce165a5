"""Labelled and missing observations of several coordinates."""

import math

import numpy as np
import pandas as pd
import pytest

import catoptics as co
from catoptics import Gauss, I, Mark, R, hidden

WALK, FIRST = Gauss.affine(R, R, 1, var=1.0), Gauss.normal(R, var=1.0)
FRAME = pd.DataFrame({"lat": [1.0, 2.0, 0.5], "lon": [9.0, None, 4.0]})
SWAPPED = FRAME[["lon", "lat"]]


def sensor(space):
    return Gauss.affine(R, space, [[1], [5]], var=[1, 2.0])


def test_columns_that_name_the_factors_come_in_any_order():
    sense = sensor(co.Space("lat", 1) @ co.Space("lon", 1))
    right = hidden.infer(WALK, sense, FRAME.to_numpy(), start=FIRST).log_likelihood
    assert hidden.infer(WALK, sense, SWAPPED, start=FIRST).log_likelihood == right
    watch = hidden.Filter(WALK, sense, start=FIRST)
    for _, row in SWAPPED.iterrows():
        watch.observe(row)
    assert watch.log_likelihood == pytest.approx(right)


def test_other_labels_follow_the_first_frame_or_row():
    sense = sensor(co.Space("Place", 2))
    right = hidden.infer(WALK, sense, FRAME.to_numpy(), start=FIRST).log_likelihood
    rows = [FRAME.iloc[0], SWAPPED.iloc[1], SWAPPED.iloc[2]]
    assert hidden.infer(WALK, sense, rows, start=FIRST).log_likelihood == right
    fitted = hidden.fit(WALK, sense, [FRAME, SWAPPED], start=FIRST, max_iterations=1)
    assert fitted.log_likelihoods[0] == pytest.approx(2 * right)


def test_equal_names_of_factors_do_not_repeat_a_column():
    with pytest.raises(co.ModelError, match="R @ R"):
        hidden.infer(WALK, sensor(R @ R), pd.DataFrame({"R": [1.0]}), start=FIRST)


@pytest.mark.parametrize(
    "seen",
    [
        pd.DataFrame({"wet": [1, None], "cold": [0, None]}),
        [pd.Series({"wet": 1, "cold": 0}), (None, None)],
        [np.array([0, 1]), np.ma.masked],
    ],
)
def test_pairs_of_finite_observations(seen):
    One, pairs = co.Finite("One", [0]), co.Finite("cold", [0, 1]) @ co.Finite("wet", [0, 1])
    sense, start = (
        Mark.from_matrix(One, pairs, [[0.1, 0.2, 0.3, 0.4]]),
        Mark.from_matrix(I, One, [[1]]),
    )
    found = hidden.infer(Mark.id(One), sense, seen, start=start)
    assert found.log_likelihood == pytest.approx(math.log(0.2))


@pytest.mark.parametrize("seen", [np.array(1), np.array([1])])
def test_an_array_of_one_label_is_that_label(seen):
    Bit = co.Finite("Bit", [0, 1])
    watch = hidden.Filter(Mark.id(Bit), Mark.id(Bit), start=Mark.from_matrix(I, Bit, [[0.5, 0.5]]))
    assert watch.observe(seen)(1) == 1
