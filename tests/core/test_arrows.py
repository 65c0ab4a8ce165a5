import pickle
import sys
from fractions import Fraction
from functools import reduce
from operator import matmul, rshift

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import catoptics as co
from catoptics import Conv, Finite, K, LimitError, Mark, ModelError, Set, WiringError

N, Bit = Finite("N", range(7)), Finite("Bit", range(2))
turn = Set.from_positions(N, N, [1, 2, 3, 4, 5, 6, 0], "turn")
parity = Set.from_positions(N, Bit, [n % 2 for n in N], "parity")


def test_a_bad_composite_names_both_arrows_and_both_objects():
    with pytest.raises(WiringError) as fault:
        parity >> turn
    assert str(fault.value) == "cannot compose parity: N -> Bit with turn: N -> N: Bit is not N"


def test_objects_with_one_name_are_told_apart_by_their_labels():
    with pytest.raises(
        WiringError, match=r"Finite\('Bit', \[0, 1\]\) is not Finite\('Bit', \[1, 0"
    ):
        parity >> Set.id(Finite("Bit", [1, 0]))


def test_a_sub_object_names_an_element_that_it_leaves_out():
    with pytest.raises(WiringError, match="leaves out part of N, such as 3"):
        turn >> Set.id(N.where(lambda n: n < 3))


@pytest.mark.parametrize("combine", [rshift, matmul])
def test_categories_and_senses_do_not_mix(combine):
    with pytest.raises(WiringError, match=r"arrow of Set .* one of Mark\. Embed"):
        combine(turn, Mark.id(N))
    with pytest.raises(WiringError, match="one has a reward and the other a cost"):
        combine(co.stage(turn, reward=1), co.stage(turn, cost=1))
    with pytest.raises(TypeError):
        combine(turn, abs)


def test_arrows_that_are_not_parallel_are_unequal():
    assert turn != parity
    assert turn != Mark.embed(turn)
    assert turn != "turn"
    assert co.stage(turn, reward=1) != co.stage(turn, cost=1)


def test_an_arrow_is_spelled_as_it_was_written():
    assert (
        str(turn @ (turn >> parity) >> turn @ Set.id(Bit)) == "turn @ (turn >> parity) >> turn @ id"
    )
    assert str((turn >> turn).named("twice") >> parity) == "twice >> parity"
    assert len(str(reduce(rshift, [turn] * 1000))) < 80


def test_a_name_that_is_a_composite_keeps_its_brackets():
    twice, both = co.stage(turn >> turn), co.stage(turn @ turn)
    assert str(twice @ twice) == "(turn >> turn) @ (turn >> turn)"
    assert str(both @ both >> both @ both).startswith("turn @ turn @ (turn @ turn) >> ")
    assert str(Mark.embed(turn >> turn) @ Mark.id(N)) == "(turn >> turn) @ id"
    assert str(Conv.affine(Bit, 1) @ Conv.id(N)) == "(u + βr) @ id"
    assert str(turn.named("go on (a + b)") @ turn) == "go on (a + b) @ turn"
    assert str(Bit @ Finite("N @ N", "ab")) == "Bit @ (N @ N)"
    with pytest.raises(WiringError, match=r"in \(turn >> turn\) @ id, "):
        (turn >> turn) @ Mark.id(N)


@given(st.recursive(st.sampled_from("fgh"), lambda x: st.tuples(x, st.booleans(), x), max_leaves=5))
def test_what_is_printed_builds_the_same_arrow(recipe):
    scope = {name: Set.from_positions(Bit, Bit, [1, 0], name) for name in "fgh"}

    def built(part):
        if isinstance(part, str):
            return scope[part]
        first, second = built(part[0]), built(part[2])
        whole = first >> second if part[1] and first.cod == second.dom else first @ second
        return whole.named(str(whole))  # As a stage or an embedding does.

    arrow = built(recipe)
    assert eval(str(arrow), scope) == arrow


def test_the_embedding_that_is_advised_works():
    shift = co.Euc.arrow(co.R, co.R, lambda x: x + 1, "shift")
    coin = Mark.embed(turn).named("coin")
    for guest, host in (turn, coin), (coin, Conv.id(N)), (shift, co.Gauss.id(co.R)):
        for pair in (guest, host), (host, guest):
            with pytest.raises(WiringError) as fault:
                rshift(*pair)
            advice = str(fault.value).rpartition(": ")[2]
            assert (eval(advice, vars(co) | {str(guest): guest}) >> host).category == host.category
    with pytest.raises(WiringError, match="Build both in one category"):
        shift >> Mark.id(N)
    with pytest.raises(WiringError, match="Build both optics"):
        co.stage(shift) >> co.stage(turn)


P = sympy.Symbol("p")
COIN = Mark.from_matrix(Bit, Bit, [[P, 1 - P], [0, 1]], "coin")


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: COIN.subs(p="1/3"), "cannot fix p: '1/3' is not a number"),
        (lambda: COIN.subs(p=None), "cannot fix p: None"),
        (lambda: COIN.subs(p=float("nan")), "cannot fix p: nan"),
        (lambda: COIN.subs(p=10**400), "negative probability"),
        (lambda: COIN.subs(0.5), "subs takes name=value"),
        (lambda: COIN.subs(P, 1, 0), "subs takes name=value"),
        (lambda: COIN.subs(0.5, P), "0.5 is not a parameter of coin"),
        (lambda: COIN.subs(1 - P, 0), "1 - p is not a parameter"),
        (lambda: COIN.subs(sympy.Symbol("p", real=True), 0), "if their assumptions do"),
        (lambda: COIN.subs({P: 0}, p=1), "two values"),
        (lambda: COIN.named(3), "name is text"),
        (lambda: co.stage(COIN, name=P), "name is text"),
        (lambda: COIN.isclose(0.5), "compares coin with an arrow"),
        (lambda: COIN.isclose(COIN, rtol=float("nan")), "rtol must be a number"),
        (lambda: COIN.isclose(COIN, atol=P), "atol must be a number"),
        (lambda: co.acts_like(co.stage(turn), co.stage(turn), tol="1e-9"), "tol must be a number"),
        (lambda: co.wire([0, 1], Bit, lambda w: w), "needs an object"),
        (lambda: Mark.copy([0, 1]), "needs an object"),
        (lambda: Mark.swap(Bit, 2), "needs an object"),
        (lambda: Mark.graph(abs), "needs an arrow of Mark"),
        (lambda: Set.embed(COIN), "needs an arrow of Set"),
        (lambda: Mark.matrix(turn), "needs an arrow of Mark"),
        (lambda: Conv.affine(1, 0.9), "needs an object"),
        (lambda: Conv.from_matrix(Bit, float, [[1, 0], [1, 1]]), "needs an object"),
        (lambda: co.simulate(Mark.id(Bit), start=0, steps=10**400), r"e\+400"),
    ],
)
def test_a_slip_is_named(slip, cause):
    with pytest.raises(co.CatopticsError, match=cause):
        slip()


def test_one_mapping_fixes_the_parameters_of_several_arrows():
    assert COIN.subs({P: 1, sympy.Symbol("q"): 0}) == Mark.id(Bit)


def test_parameters_are_fixed_by_symbol_or_name_and_then_checked():
    p = sympy.Symbol("p")
    coin = Mark.from_matrix(Bit, Bit, [[p, 1 - p], [0, 1]])
    twice, third = coin >> coin, Fraction(1, 3)
    assert twice.symbols == {p}
    for fixed in twice.subs(p=third), twice.subs(p, third), twice.subs({p: third}):
        assert fixed(0) == {0: Fraction(1, 9), 1: Fraction(8, 9)}
    with pytest.raises(ModelError, match="negative probability"):
        twice.subs(p=2)
    with pytest.raises(ModelError, match="q is not a parameter"):
        twice.subs(q=0)


@pytest.mark.parametrize(
    "arrow",
    [
        Set.copy(N) >> (turn >> turn).named("twice") @ parity,
        Mark.graph(Mark.embed(parity)),
        Conv.affine(Bit, [1, 2], Fraction(1, 2)) @ Conv.add,
        Conv.curry(Conv.add),
        co.stage(turn, cost=list(N)) >> co.stage(parity, discount=Fraction(1, 2)),
    ],
    ids=str,
)
def test_pickling_keeps_an_arrows_meaning_and_names(arrow):
    assert arrow == arrow  # Its cached forms must not get in the way.
    copy = pickle.loads(pickle.dumps(arrow))
    assert copy == arrow
    assert (repr(copy), copy.sense) == (repr(arrow), arrow.sense)


def from_the_left(arrows):
    return reduce(rshift, arrows)


def from_the_right(arrows):
    return reduce(lambda later, earlier: earlier >> later, arrows)


@pytest.mark.parametrize("chain", [from_the_left, from_the_right])
def test_a_chain_of_100_000_arrows_is_built_evaluated_and_freed(chain):
    seen = []
    counted = Set.arrow(N, N, lambda n: seen.append(n) or (n + 1) % 7)
    long = chain([counted] * 100_000)
    assert long(0) == 100_000 % 7
    assert len(seen) == 100_000
    del long


def test_a_long_chain_is_pickled_and_embedded():
    long = from_the_left([turn] * 3_000)
    assert pickle.loads(pickle.dumps(long))(0) == 3_000 % 7
    assert Mark.matrix(Mark.embed(long)).columns[0] == 3_000 % 7


def calls_made(job):
    """Every call, of Python's functions and of built-in ones."""
    count = 0

    def tally(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    before = sys.getprofile()
    sys.setprofile(tally)
    try:
        job()
    finally:
        sys.setprofile(before)
    return count


@pytest.mark.parametrize("chain", [from_the_left, from_the_right])
@pytest.mark.parametrize(
    ("link", "run"),
    [
        (turn, lambda whole: whole(0)),
        (turn @ turn, lambda whole: whole((0, 1))),
        (Mark.embed(turn), lambda whole: whole(0)),
        (co.stage(turn, reward=1), lambda whole: K(whole)(lambda n: n)),
    ],
    ids=["Set", "tensor", "Mark", "K"],
)
def test_the_work_on_a_chain_is_linear_in_its_length(chain, link, run):
    run(link >> link)
    short, long = (calls_made(lambda n=n: run(chain([link] * n))) for n in (100, 400))
    assert 3 * short < long < 4.2 * short


def test_a_deep_tensor_is_evaluated_without_recursion():
    deep, element = reduce(matmul, [turn] * 3_000), reduce(lambda w, n: (w, n), [0] * 3_000)
    result, seen = deep(element), []
    while isinstance(result, tuple):
        result, last = result
        seen.append(last)
    assert [result, *seen] == [1] * 3_000


def test_repeated_squaring_is_refused_before_it_is_flattened():
    huge = turn
    for _ in range(60):
        huge >>= huge
    with pytest.raises(LimitError, match="generators"):
        huge(0)
