"""Data that carries labels or masks is read by them, or refused."""

import math
from collections import namedtuple
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

import catoptics as co

X, A = co.Finite("X", ["low", "high"]), co.Finite("A", ["stay", "flip"])
N = co.Finite("N", range(2))
LABELS = [["low", "mid", "high"], [3, 1, 2], [0, 1, 2], [0.5, 2.5], ["a", 7], [10, 20, 30, 40]]


def paid(ob, reward):
    return list(map(co.K(co.stage(co.Mark.discard(ob), reward))(0), ob))


def stay(x, a):
    return {x: 1}


def shuffled(data, table):
    for axis, size in enumerate(table.shape):
        table = table.take(data.draw(st.permutations(range(size))), axis=axis)
    return table


@seed(0)
@given(st.sampled_from(LABELS), st.data())
def test_the_order_of_labelled_data_does_not_matter(labels, data):
    states, size = co.Finite("S", labels), len(labels)
    reward = np.arange(2 * size).reshape(size, 2)
    frame = shuffled(data, pd.DataFrame(reward, labels, list(A)))
    legal = (states @ A).where(reward != 1)
    for form in frame, frame.T, frame.stack(), frame.unstack(), frame.stack().to_frame("pay"):
        assert paid(states @ A, form) == list(range(2 * size))
        assert paid(legal, form) == [0, *range(2, 2 * size)]
        assert (states @ A).where(form != 1) == legal
    assert paid(legal, frame.stack().drop((labels[0], "flip"))) == [0, *range(2, 2 * size)]

    column = frame["stay"]
    for form in column, column.to_frame(), column.to_frame().T, column.astype("Int64"):
        assert paid(states, form) == reward[:, 0].tolist()
    assert co.Set.from_positions(states, states, column // 2) == co.Set.id(states)

    chances = np.random.default_rng(size).dirichlet(np.ones(size), size)
    moves = shuffled(data, pd.DataFrame(chances, labels, labels))
    saved = pd.read_csv(StringIO(moves.to_csv()), index_col=0)
    for form in moves, saved, [moves.iloc[k] for k in range(size)]:
        kernel = co.Mark.from_matrix(states, states, form)
        np.testing.assert_allclose([[kernel(x)[y] for y in labels] for x in labels], chances)
    start = co.distribution_after(kernel, start=moves.loc[labels[0]], steps=0)
    np.testing.assert_allclose(start.values, chances[0])

    step = co.mdp(states, A, stay, frame, 0)
    policy = column.map(lambda pay: "flip" if pay else "stay")
    assert co.evaluate(step, policy).values.tolist() == [0, *reward[1:, 1]]
    plan = co.solve_horizon([co.mdp(states, A, stay)], terminal=column)
    assert plan[0].values.tolist() == reward[:, 0].tolist()


@seed(0)
@given(st.data())
def test_the_arrays_of_pairs_are_matched_by_their_labels(data):
    states, actions, rewards = [0, 0, 1], [0, 1, 0], [5, 6, 7]
    moves = [[1, 0], [0, 1], [1, 0]]
    wanted = co.from_pairs(states, actions, moves, rewards, 0)
    tables = [pd.Series(states), pd.Series(actions), pd.DataFrame(moves), pd.Series(rewards)]
    named = [shuffled(data, table.set_axis(list("abc"))) for table in tables]
    assert co.from_pairs(*named, 0) == wanted
    by_pair = [shuffled(data, table.set_axis([states, actions])) for table in tables[2:]]
    assert co.from_pairs(states, actions, *by_pair, 0) == wanted
    order = data.draw(st.permutations(range(3)))
    assert co.from_pairs(*(table.take(order) for table in tables), 0) == wanted


def test_three_levels_label_a_product_of_three():
    index = pd.MultiIndex.from_product([[1, 0], list(X), list(A)])
    reward = pd.Series([4, 5, 6, 7, 0, 1, 2, 3], index)
    for form in reward, reward.unstack(), reward.reorder_levels([2, 0, 1]):
        assert paid(N @ X @ A, form) == list(range(8))


def test_names_tell_axes_apart_where_their_labels_are_alike():
    pairs = co.Finite("State", range(2)) @ co.Finite("Action", range(2))
    frame = pd.DataFrame([[1, 2], [3, 4]]).rename_axis(index="state", columns="action")
    for form in frame, frame.T, frame.stack(), frame.unstack():
        assert paid(pairs, form) == [1, 2, 3, 4]


def test_plain_row_numbers_are_positions():
    assert paid(X @ A, pd.DataFrame({"flip": [2, 4], "stay": [1, 3]})) == [1, 2, 3, 4]
    assert paid(X @ A, pd.DataFrame([[1, 2], [3, 4]], columns=["0", "1"])) == [1, 2, 3, 4]
    assert co.Euc.affine(co.R, co.R, pd.DataFrame([[3]]))(2) == 6


def test_a_mask_may_hide_what_is_illegal():
    consumption = np.array([[1.0, 0.0], [math.e, 1.0]])
    assert paid((X @ A).where(consumption > 0), np.ma.log(consumption)) == [0, 1, 0]
    assert paid(X, np.ma.array([1, 2])) == [1, 2]


HIDDEN = np.ma.array([1, 0], mask=[False, True])
STEP = co.mdp(N, N, stay, 1, 0.5)
EYE = np.eye(2)
PLANE = co.Space("Plane", 2)
Swapped = namedtuple("Swapped", "state action next_state reward probability")
Costly = namedtuple("Costly", "state action next_state probability cost")
ROWS = pd.DataFrame([(0, 0, 0, 1, 1)], columns=["s", "a", "s2", "p", "r"])

REFUSED = [
    ("'Low' is not an element of X", lambda: paid(X, pd.Series({"Low": 1, "High": 2}))),
    ("5 is not an element of N", lambda: paid(N, pd.Series([1, 2], [5, 0]))),
    ("'low' labels the reward more than once", lambda: paid(X, pd.Series([1, 2], ["low"] * 2))),
    ("no entry for 'high'", lambda: paid(X, pd.Series({"low": 1}))),
    ("'go' is not an element of A", lambda: paid(X @ A, pd.DataFrame(EYE, X, ["stay", "go"]))),
    ("Label both", lambda: co.Mark.from_matrix(X, X, pd.DataFrame(EYE, columns=["high", "low"]))),
    ("a row of the reward has labels", lambda: paid(X @ A, [[1, 2], pd.Series([1, 2], A)])),
    ("at 'high' in X", lambda: paid(X, pd.Series([1, pd.NA], dtype="Int64"))),
    ("<NA> for 'high'", lambda: X.where(pd.Series([True, pd.NA], dtype="boolean"))),
    ("a state is <NA>", lambda: co.from_transitions([(pd.NA, 0, 0, 1, 1)])),
    ("terminated is <NA>", lambda: co.from_transitions([(0, 0, 0, 1, 1, pd.NA)])),
    ("terminated is nan", lambda: co.mdp(N, N, lambda x, a: {co.Outcome(x, 0, math.nan): 1})),
    ("the reward is masked at 'high'", lambda: paid(X, HIDDEN)),
    ("masked entry is not a number, at 1", lambda: paid(N, lambda x: HIDDEN[x])),
    ("masked entry is not a number", lambda: paid(N, list(HIDDEN))),
    ("a row of the reward is masked", lambda: paid(N @ N, [HIDDEN, HIDDEN])),
    ("the discount is masked", lambda: co.stage(co.Mark.id(N), 1, HIDDEN)),
    ("the mask is masked", lambda: N.where(HIDDEN > 0)),
    ("the policy is masked", lambda: co.evaluate(STEP, HIDDEN)),
    ("the start is masked", lambda: co.distribution_after(co.Mark.id(N), start=HIDDEN, steps=1)),
    ("value is masked", lambda: co.solve_horizon([STEP], terminal=HIDDEN)),
    ("positions is masked", lambda: co.Set.from_positions(N, N, HIDDEN)),
    ("the matrix is masked", lambda: co.Mark.from_matrix(N, N, np.ma.masked_equal(EYE, 0))),
    ("the states is masked", lambda: co.from_pairs(HIDDEN, [0, 0], EYE, [1, 1])),
    ("the rewards is masked", lambda: co.from_pairs([0, 1], [0, 0], EYE, HIDDEN)),
    ("is masked", lambda: co.Euc.affine(PLANE, co.R, HIDDEN)),
    ("has labels, such as 'y'", lambda: co.Euc.affine(PLANE, co.R, pd.Series({"y": 1, "x": 2}))),
    ("rewards must be a list or an array", lambda: co.from_pairs([0], [0], [[1]], {0: 5})),
    ("not a dict", lambda: co.Mark.from_matrix(N, N, {0: [1, 0], 1: [0, 1]})),
    ("not a dict", lambda: co.Euc.id(PLANE)({0: 5, 1: 6})),
    ("Plane has labels", lambda: co.Euc.id(PLANE)(pd.Series({"y": 1, "x": 2}))),
    ("the labels is masked", lambda: co.Finite("F", HIDDEN)),
    ("not a set", lambda: paid(N, {1, 2})),
    ("list of rows, not a dict", lambda: co.from_transitions({(0, 0, 0, 1, 1): 2})),
    ("not an element of the pairs", lambda: co.from_pairs([0, 1], [0, 0], EYE, ROWS.T[0][:2])),
    ("'reward' where the probability", lambda: co.from_transitions([Swapped(0, 0, 0, 1, 1)])),
    ("pass cost=True", lambda: co.from_transitions([Costly(0, 0, 0, 1, 1)])),
    ("'s' where the action", lambda: co.from_transitions(ROWS.itertuples())),
    ("'s' where the action", lambda: co.from_transitions(ROWS.to_records())),
    ("row 0", lambda: co.from_transitions(row for _, row in ROWS.iterrows())),
]


@pytest.mark.parametrize(("message", "call"), REFUSED, ids=[message for message, _ in REFUSED])
def test_what_cannot_be_read_by_its_labels_is_refused(message, call):
    with pytest.raises(co.ModelError, match=message):
        call()
