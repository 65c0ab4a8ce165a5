"""Bayes' rule. Its laws are run with every category's, in tests/laws."""

from fractions import Fraction as F

import pytest
import sympy as sp

import catoptics as co
from catoptics import Conv, Gauss, I, Mark, R, hidden

Health, Test = co.Finite("Health", ["ill", "well"]), co.Finite("Test", ["+", "-", "void"])
TEST = Mark.from_matrix(Health, Test, [[F(9, 10), F(1, 10), 0], [F(1, 20), F(19, 20), 0]])


def test_a_rare_illness_stays_unlikely_after_a_positive_test():
    prior = Mark.from_matrix(I, Health, [[F(1, 100), F(99, 100)]])
    assert hidden.invert(TEST, prior)("+") == {"ill": F(2, 13), "well": F(11, 13)}


def test_the_prior_may_be_a_symbol():
    p = sp.Symbol("p", positive=True)
    posterior = hidden.invert(TEST, Mark.from_matrix(I, Health, [[p, 1 - p]]))("+")
    assert sp.cancel(posterior["ill"] - 18 * p / (17 * p + 1)) == 0


def test_what_cannot_be_observed_has_no_posterior():
    inverse = hidden.invert(TEST, Mark.from_matrix(I, Health, [[0.5, 0.5]]))
    with pytest.raises(co.ModelError, match="'void' cannot be observed"):
        inverse("void")


def test_two_exact_readings_of_one_number_give_it():
    twice = Gauss.arrow(R, R @ R, lambda x: (x, 2 * x + 1))
    posterior = hidden.invert(twice, Gauss.normal(R, 5, var=3))((2, 5))
    assert (posterior.mean, posterior.var) == (2, 0)


def test_bad_wiring_is_named():
    with pytest.raises(co.WiringError, match="the prior must be an arrow I -> Health"):
        hidden.invert(TEST, TEST)
    with pytest.raises(co.WiringError, match="needs an arrow of Mark"):
        hidden.invert(TEST, Gauss.normal(R))
    with pytest.raises(co.WiringError, match="a category with conditionals"):
        hidden.invert(Conv.id(R), Gauss.normal(R))
    with pytest.raises(co.WiringError, match="X -> M @ Y"):
        Mark.conditional(TEST)


@pytest.mark.parametrize("one", [1, 1.0, 1e-70])
def test_two_exact_readings_that_disagree_have_no_posterior(one):
    twice = Gauss.affine(R, R @ R, [one, 3 * one], offset=[0, one])
    inverse = hidden.invert(twice, Gauss.normal(R, 5, var=3))
    assert inverse((2 * one, 7 * one)).mean == pytest.approx(2)
    with pytest.raises(co.ModelError, match="cannot be observed"):
        inverse((2 * one, 8 * one))


def test_a_vague_prior_drowns_no_noise():
    twice = Gauss.affine(R, R @ R, [1, 1], var=[1.0, 3.0])
    posterior = hidden.invert(twice, Gauss.normal(R, var=1e30))((0, 4))
    assert (posterior.mean, posterior.var) == pytest.approx((1, 0.75))
    assert hidden.invert(Gauss.discard(R), Gauss.normal(R, 2.0, var=3))(()).var == pytest.approx(3)
