import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Euc, Finite, Gauss, Mark, R, Set
from catoptics.verify import is_equal, round_trips, where_valid
from tests.strategies import chains, kernels

p, q = sp.symbols("p q", real=True)
Bit = Finite("Bit", [0, 1])
UNIT = [p >= 0, p <= 1, q >= 0, q <= 1]


def noise(chance):
    return Mark.from_matrix(Bit, Bit, [[1 - chance, chance], [chance, 1 - chance]])


def shift(amount):
    return Gauss.arrow(R, R, lambda x: x, var=amount)


@pytest.mark.parametrize(
    "build",
    [
        noise,
        lambda s: Conv.embed(noise(s)),
        lambda s: co.stage(noise(s), reward=1),
        lambda s: co.stage(Mark.id(Bit), discount=s),
        lambda s: co.optic(Mark.graph(noise(s)), Mark.wire(Bit @ Bit, Bit, lambda w: w[0])),
        lambda s: Euc.arrow(R, R, lambda x: sp.exp(s * x)),
        lambda s: Set.arrow(Bit @ R, R, lambda w: w[0] + s * w[1]),
        lambda s: co.stage(Euc.id(R), reward=lambda x: s * x),
        shift,
        lambda s: co.stage(shift(s), cost=lambda x: x**2),
        lambda s: co.optic(Gauss.graph(shift(s)), Gauss.affine(R @ R, R, 1, 1)),
    ],
)
def test_two_symbols_make_equal_arrows_just_where_they_are_equal(build):
    assert is_equal(build(p), build(q), given=[*UNIT, sp.Eq(p, q)])
    witness = is_equal(build(p), build(q), given=UNIT).witness
    assert witness[p] != witness[q]


@settings(max_examples=15)
@given(st.tuples(chains(Bit, Bit), chains(Bit, Bit)))
def test_without_symbols_it_is_plain_equality(pair):
    assert bool(is_equal(*pair)) == (pair[0] == pair[1])
    assert is_equal(pair[0], pair[0])


@given(kernels(Bit, Bit))
def test_round_trips_hold_for_any_kernel(kernel):
    assert round_trips(kernel >> noise(p))


def test_valid_ranges_are_the_default_domain():
    assert co.prove(sp.Equivalent(sp.And(*where_valid(noise(2 * p))), (p >= 0) & (2 * p <= 1)))
    assert is_equal(noise(abs(p)), noise(p))


def test_a_pole_refutes_equality():
    cancelling = Euc.arrow(R, R, lambda x: (x**2 - 1) / (x - 1))
    assert "divides by zero" in is_equal(cancelling, Euc.arrow(R, R, lambda x: x + 1)).reason


def test_a_pole_inside_a_composite_refutes_equality():
    invert = Euc.arrow(R, R, lambda x: 1 / x)
    assert [*is_equal(invert >> invert, Euc.id(R)).witness.values()] == [0]


def test_a_function_that_looks_at_its_argument_is_undecided():
    assert is_equal(Set.arrow(R, R, lambda x: max(x, x)), Set.id(R)).undecided


def test_a_verdict_shows_labels_as_text():
    odd = Finite("Odd", ["<b>$x$"])
    verdict = is_equal(*(co.stage(Mark.id(odd), reward=r) for r in (1, 2)))
    assert "&lt;b&gt;$x$" in verdict._repr_html_()
    assert verdict._repr_latex_().count("$") == 2


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: is_equal(noise(p), Mark.copy(Bit)), co.WiringError, "not parallel"),
        (lambda: is_equal(noise(p), Set.id(Bit)), co.WiringError, "arrow of Mark"),
        (lambda: is_equal(noise(0.5), noise(0.5)), co.ClaimError, "float"),
        (lambda: is_equal(noise(p), noise(p), given=p > 0), co.ModelError, "leaves"),
        (lambda: round_trips(co.stage(noise(p))), co.WiringError, "no costate"),
    ],
)
def test_bad_input_names_its_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
