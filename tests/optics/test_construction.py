"""The construction, costates and K; and each fast form against the generic definitions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, I, K, Mark, R, Set, UndecidedError, WiringError
from catoptics.core import terms
from catoptics.core.actegories import Actegory, SelfAction
from catoptics.core.objects import Boundary
from catoptics.laws import affine_maps, kernels
from catoptics.optics.blocks import blocks, transfer
from catoptics.optics.construction import Optics, comb, representative
from catoptics.optics.costates import costate, function_of
from catoptics.optics.stages import stages
from tests.strategies import chains, optics, tables, values_on

X, Y = Finite("X", range(2)), Finite("Y", range(3))
HALF = Fraction(1, 2)


def by_definition(optic):
    """P, U and W, by running the two passes of the representative on elements."""
    triple, dom, cod = representative(optic), optic.dom.forward, optic.cod.forward
    found = np.zeros((3, len(dom), len(cod)), object)
    for x in dom:
        for (m, y), chance in triple.forward(x).items():
            at_zero, at_one = (triple.backward((m, future)) for future in (0, 1))
            found[:, dom.index(x), cod.index(y)] += chance * np.array(
                [1, at_zero, at_one - at_zero]
            )
    return found


def assert_fast_forms_are_right(optic, value):
    _, rewards, discounts = expected = by_definition(optic)
    assert [matrix.array().tolist() for matrix in blocks(optic)] == expected.tolist()
    dom, values = optic.dom.forward, list(map(value, optic.cod.forward))
    pulled = (rewards.sum(axis=1) + discounts @ values).tolist()
    assert list(map(K(optic)(value), dom)) == pulled
    assert list(map(K(optic)(lambda y: float(value(y))), dom)) == pytest.approx(pulled)
    as_arrow = Conv.from_matrix(optic.cod.forward, R, [[1, each] for each in values])
    assert list(map(K(optic)(as_arrow), dom)) == pulled


@given(chains(X, Y, longest=2), values_on(Y))
def test_k_and_the_blocks_of_a_composite(optic, value):
    assert_fast_forms_are_right(optic, value)


@given(tables(most_states=2), st.data())
def test_k_and_the_blocks_of_a_model_with_endings_and_illegal_pairs(rows, data):
    step = co.from_transitions(rows, discount=HALF)
    assert_fast_forms_are_right(step, data.draw(values_on(step.cod.forward)))


@given(kernels(X, Y @ X), affine_maps(Y @ R, R), values_on(X))
def test_k_and_the_blocks_of_any_affine_backward_pass(forward, backward, value):
    assert_fast_forms_are_right(co.optic(forward, backward), value)


@given(optics(X, X), optics(I, X), affine_maps(I @ (R @ R), R), affine_maps(I @ R, R @ R))
def test_k_and_the_blocks_through_a_tensor_with_two_payoffs(left, right, join, split):
    into = co.optic(Mark.wire(X, I @ (X @ I), lambda x: ((), (x, ()))), join)
    out = co.optic(Mark.wire(X @ X, I @ X, lambda w: ((), w[1])), split)
    assert_fast_forms_are_right(into >> left @ right >> out, lambda x: 3 * x - 1)


@given(optics(X, Y), optics(Y, X))
def test_optics_compose_as_block_matrices(f, g):
    def block(optic):
        p, u, w = (matrix.array() for matrix in blocks(optic))
        return np.block([[w, u], [0 * p, p]])

    assert (block(f >> g) == block(f) @ block(g)).all()


def mark_optics(dom, cod):
    forward = kernels(dom.forward, X @ cod.forward)
    return st.builds(co.optic, forward, kernels(X @ cod.backward, dom.backward))


@given(mark_optics(Boundary(X, Y), Boundary(Y, X)), mark_optics(Boundary(Y, X), Boundary(I, Y)))
def test_the_transfer_matrix_is_the_comb_of_the_representative(f, g):
    for optic in f >> g, f @ g:
        sizes = optic.dom.forward, optic.cod.backward, optic.cod.forward, optic.dom.backward
        joint = Mark.matrix(comb(optic)).array().reshape(*map(len, sizes))
        assert (
            transfer(optic).array().ravel().tolist() == joint.transpose(0, 3, 2, 1).ravel().tolist()
        )


def test_the_papers_lambda_is_the_model_and_the_stage():
    move = Mark.kernel(X @ Y, X, lambda w: {0: Fraction(1, 1 + w[1]), 1: Fraction(w[1], 1 + w[1])})
    by_hand = co.optic(Mark.graph(move), Conv.affine(X @ Y, sum, HALF))
    model = co.mdp(X, Y, lambda x, a: move((x, a)), lambda x, a: x + a, HALF)
    assert by_hand == model == co.stage(move, sum, HALF)


def test_k_on_set_runs_any_backward_pass():
    halve = co.optic(Set.graph(Set.arrow(Y, X, lambda y: y // 2)), Set.arrow(Y @ R, R, max))
    assert [K(halve)(lambda x: 1.5 - x)(y) for y in Y] == [1.5, 1.5, 2]


def test_a_costate_closes_an_optic_into_the_bellman_update():
    step = co.stage(Set.arrow(Y, X, lambda y: y // 2), reward=[1, 2, 3], discount=HALF)
    value = Conv.from_matrix(X, R, [[1, 10], [1, 20]])
    closed = step >> costate(step.category, value)
    assert list(map(function_of(closed), Y)) == [6, 7, 13]
    with pytest.raises(WiringError, match="is no costate"):
        function_of(step)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: co.optic(Mark.copy(X), Conv.affine(Y, 1)), "residuals .* differ: X is not Y"),
        (lambda: co.optic(Mark.id(X), Conv.affine(X, 1)), "with the residual M first"),
        (lambda: co.optic(Set.copy(X), Conv.affine(X, 1)), "Set does not act on Conv"),
        (lambda: co.optic(Mark.copy(X), abs), "made of two arrows"),
        (lambda: K(Mark.id(X)), "is not an optic"),
        (lambda: function_of(abs), "is not an optic"),
        (lambda: costate(Mark, Mark.id(X)), "needs a category of optics"),
        (lambda: costate(co.stage(Mark.id(X)).category, Set.id(X)), "needs an arrow of Conv"),
        (lambda: K(co.stage(Mark.id(X)))(K(co.stage(Mark.id(Y)))(abs)), "X is not Y"),
        (lambda: K(co.stage(Mark.id(X)) @ co.stage(Mark.id(X))).operator, "not a finite optic"),
        (lambda: co.stage(Mark.id(X)).category.id(X), "is a Boundary"),
        (lambda: Optics(SelfAction(Set), SelfAction(Mark)), "not actions of one category"),
    ],
)
def test_mis_wirings_are_named(build, message):
    with pytest.raises(WiringError, match=message):
        build()


class SetOnMark(Actegory):
    """An action that is not declared to be a tensor, so that its optics have no comb."""

    def whisker(self, residual, arrow):
        return Mark.id(residual) @ arrow

    def lift(self, arrow, ob):
        return Mark.embed(arrow) @ Mark.id(ob)

    def coherence(self, dom, cod, shuffle):
        return Mark.wire(dom, cod, shuffle)


def test_optics_of_any_two_actions_compose_and_claim_no_more_than_they_know():
    mixed = Optics(SelfAction(Set), SetOnMark(Set, Mark))
    noisy = Mark.kernel(X @ X, X, lambda w: {w[0] ^ w[1]: HALF / 2, 1 ^ w[0] ^ w[1]: 3 * HALF / 2})
    f = mixed.optic(Set.copy(X), noisy)
    assert representative(f >> f).backward(((1, 1), 0)) == {0: Fraction(5, 8), 1: Fraction(3, 8)}
    assert f == mixed.optic(Set.copy(X), noisy)
    with pytest.raises(UndecidedError):
        f >> f == f  # noqa: B015


def test_outcomes_are_read_as_stages_without_copying_them():
    step = co.from_transitions([(0, 0, 0, 0.5, 1), (0, 0, 0, 0.5, 2)], 0.5)
    drawn, *_ = terms.steps(representative(step).forward)
    draw, land = stages(step)
    assert draw.kernel is drawn
    assert land.payoff is representative(step).backward.content
