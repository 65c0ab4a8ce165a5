from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, I, K, Mark, R, Set
from catoptics.core.objects import Boundary
from catoptics.optics.construction import comb
from catoptics.optics.para import Para
from tests.strategies import functions

P, Q, X, Y = (Finite(name, range(size)) for name, size in zip("PQXY", (2, 3, 2, 3), strict=True))
Bit, M = Finite("Bit", range(2)), Finite("M", range(2))


def lenses(dom, dom_back, cod, cod_back):
    return st.builds(co.optic, functions(dom, M @ cod), functions(M @ cod_back, dom_back))


def paras(parameter, dom, cod):
    return lenses(parameter @ dom, Bit @ Bit, cod, Bit).map(Para)


def run(para, parameter, x, feedback):
    """The output, what goes back to the parameter, and what goes back to the input."""
    y, (to_parameter, to_input) = comb(para.optic)(((parameter, x), feedback))
    return y, to_parameter, to_input


@given(paras(P, X, Y), paras(Q, Y, X), st.sampled_from(list(((P @ Q) @ X) @ Bit)))
def test_composition_gives_each_factor_its_own_parameter_and_feedback(f, g, inputs):
    ((p, q), x), back = inputs
    y = run(f, p, x, 0)[0]
    z, to_q, to_y = run(g, q, y, back)
    _, to_p, to_x = run(f, p, x, to_y)
    assert run(f >> g, (p, q), x, back) == (z, (to_p, to_q), to_x)


@given(paras(P, X, Y), paras(Q, Y, X), st.sampled_from(list(((P @ Q) @ (X @ Y)) @ (Bit @ Bit))))
def test_a_tensor_runs_its_factors_apart(f, g, inputs):
    one, two = zip(*inputs[0], inputs[1], strict=True)
    assert run(f @ g, *inputs[0], inputs[1]) == tuple(zip(run(f, *one), run(g, *two), strict=True))


@given(paras(P, X, X), paras(Bit, X, X), paras(P, X, Y))
def test_composition_is_associative_up_to_regrouping_the_parameters(f, g, h):
    left, right = (f >> g) >> h, f >> (g >> h)
    regroup = f.optic.category.wire(
        left.parameter, right.parameter, lambda w: (w[0][0], (w[0][1], w[1]))
    )
    assert left.optic == right.reparametrised(regroup).optic


@given(paras(P, X, Y))
def test_a_lifted_identity_is_a_unit(f):
    optics = f.optic.category
    for whole, pad in [
        (Para.lift(optics.id(f.dom)) >> f, lambda p: ((), p)),
        (f >> Para.lift(optics.id(f.cod)), lambda p: (p, ())),
    ]:
        assert whole.reparametrised(optics.wire(f.parameter, whole.parameter, pad)).optic == f.optic


@given(paras(P, X, Y), lenses(Q, Bit, P, Bit), lenses(Y, Bit, Q, Bit))
def test_reparametrising_twice_is_reparametrising_by_the_composite(f, inner, outer):
    twice = f.reparametrised(inner).reparametrised(outer)
    assert twice.optic == f.reparametrised(outer >> inner).optic


@given(paras(P, X, Y), paras(P, Y, X), lenses(Q, Bit, P, Bit), lenses(Bit, Bit, P, Bit))
def test_reparametrisation_commutes_with_composition(f, g, one, two):
    apart = f.reparametrised(one) >> g.reparametrised(two)
    assert apart.optic == (f >> g).reparametrised(one @ two).optic


def test_a_random_parameter_averages_the_backups():
    go = Mark.embed(Set.arrow(Bit @ X, Bit @ Y, lambda w: (w[0], w[0] + w[1])))
    pay = Conv.affine(Bit, [1, 5], Fraction(1, 2)) >> Conv.wire(R, I @ R, lambda r: ((), r))
    coin = Mark.kernel(I, I @ Bit, lambda _: {((), 0): Fraction(1, 4), ((), 1): Fraction(3, 4)})
    toss = co.optic(coin, Conv.wire(I @ I, I, lambda w: w[1]))
    backed_up = K(Para(co.optic(go, pay)).at(toss))(lambda y: 8 * y)
    assert [backed_up(x) for x in X] == [7, 11]  # 4 + (8x + 6) / 2


def test_what_does_not_fit_is_refused():
    plain = co.optic(Set.copy(X), Set.wire(X @ Bit, Bit, lambda w: w[1]))
    f = Para.lift(plain)
    other = Para.lift(plain.category.id(Boundary(Y, Bit)))
    with pytest.raises(co.WiringError, match="with the parameter first"):
        Para(plain)
    with pytest.raises(co.WiringError, match="not an optic"):
        Para(Set.copy(X))
    with pytest.raises(co.WiringError, match="X is not Y"):
        f >> other
    with pytest.raises(co.WiringError, match="cannot reparametrise"):
        f.reparametrised(plain)
    to_unit = co.optic(Set.wire(X, X @ I, lambda x: (x, ())), Set.wire(X @ I, X, lambda w: w[0]))
    with pytest.raises(co.WiringError, match="no point"):
        f.at(to_unit)
