from dataclasses import replace

import pytest

from catoptics.core.errors import LimitError
from catoptics.effects import UnhandledEffectError
from catoptics.effects.calculus import (
    BOOL,
    NOTHING,
    REAL,
    UNIT,
    Apply,
    Clause,
    Const,
    Function,
    Handler,
    Handles,
    If,
    Lambda,
    Let,
    Operation,
    Pair,
    Perform,
    Project,
    Return,
    TermError,
    Var,
    With,
    block,
    call,
    evaluate,
    perform,
    show,
    simple_type_of,
    step,
    type_of,
)
from catoptics.effects.calculus.bandit import ADD

FLIP = Operation("flip", UNIT, BOOL)
FLIPS = frozenset({FLIP})
TRUE, FALSE, ONE, TEN = Const(True, BOOL), Const(False, BOOL), Const(1, REAL), Const(10, REAL)
x, y, k = map(Var, "xyk")


def flip_handler(body):
    return Handler(Handles(REAL, REAL, FLIPS), "x", Return(x), (Clause(FLIP, "_", "k", body),))


COIN = Perform(FLIP, NOTHING, "x", If(x, Return(ONE), Return(TEN)))
TWO_COINS = block(("x", COIN), ("y", COIN), result=call(ADD, x, y))
HEADS = flip_handler(Apply(k, TRUE))
BOTH_WAYS = flip_handler(
    block(("x", Apply(k, TRUE)), ("y", Apply(k, FALSE)), result=call(ADD, x, y))
)


@pytest.mark.parametrize(
    ("handler", "expected"), [(flip_handler(Return(TEN)), 10), (HEADS, 2), (BOTH_WAYS, 44)]
)
def test_a_clause_may_resume_never_once_or_twice(handler, expected):
    assert type_of(With(handler, TWO_COINS)) == REAL
    assert evaluate(With(handler, TWO_COINS)) == Const(expected, REAL)


def test_primitives_and_projections_reduce_to_a_return():
    assert step(call(ADD, ONE, TEN)) == Return(Const(11, REAL))
    assert [step(Project(i, Pair(ONE, TEN))) for i in (1, 2)] == [Return(ONE), Return(TEN)]


def test_an_inner_binder_shadows_an_outer_one_only_in_its_body():
    term = Let("x", Return(ONE), Let("x", call(ADD, x, TEN), call(ADD, x, x)))
    assert evaluate(term) == Const(22, REAL)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        (Return(x), "x is unbound"),
        (Project(1, ONE), "1 is not a pair"),
        (Apply(ONE, ONE), "1 is not a function"),
        (With(ONE, Return(ONE)), "1 is not a handler"),
        (call(ADD, ONE, TRUE), "has type Real × Bool, not Real × Real"),
        (If(ONE, Return(ONE), Return(ONE)), "has type Real, not Bool"),
        (If(TRUE, Return(ONE), Return(TRUE)), "has type Bool, not Real"),
        (With(HEADS, perform(FLIP, ONE)), "has type Real, not Unit"),
        (With(HEADS, perform(FLIP)), "has type Bool, not Real"),
        (flip_handler(Apply(k, ONE)), "has type Real, not Bool"),
        (flip_handler(Return(TRUE)), "has type Bool, not Real"),
        (replace(HEADS, body=Return(TRUE)), "has type Bool, not Real"),
        (replace(HEADS, clauses=HEADS.clauses * 2), "two clauses"),
        (Lambda("x", REAL, x), "expected a computation"),
        (Return(Return(ONE)), "expected a value"),
    ],
)
@pytest.mark.parametrize("system", [type_of, simple_type_of])
def test_both_systems_reject_an_ill_typed_term(system, term, message):
    with pytest.raises(TermError, match=message):
        system(term)


@pytest.mark.parametrize(
    "term",
    [
        COIN,
        Lambda("_", UNIT, COIN),
        Apply(Lambda("_", UNIT, COIN, FLIPS), NOTHING),
        replace(HEADS, clauses=()),
        replace(HEADS, type=Handles(REAL, REAL)),
        flip_handler(COIN),
        With(Handler(Handles(REAL, REAL, FLIPS, FLIPS), "x", Return(x)), COIN),
    ],
)
def test_only_the_effect_system_rejects_an_escaping_operation(term):
    assert simple_type_of(term) in {REAL, Function(UNIT, REAL), Handles(REAL, REAL)}
    with pytest.raises(TermError, match="flip is not among the effects"):
        type_of(term)


def test_evaluation_says_why_it_cannot_finish():
    for term, message in [
        (Return(x), "unbound: x"),
        (Project(1, ONE), "no rule reduces π1 1"),
        (call(ADD, ONE, TRUE), "add takes a Real, not True"),
        (call(ADD, ONE), "add takes 2 arguments"),
    ]:
        with pytest.raises(TermError, match=message):
            evaluate(term)
    with pytest.raises(UnhandledEffectError, match="flip"):
        evaluate(COIN)
    loop = Lambda("x", UNIT, Apply(x, x))
    with pytest.raises(LimitError, match="100 steps"):
        evaluate(Apply(loop, loop), max_steps=100)


def test_the_deepest_term_allowed_can_be_checked_printed_and_run():
    def chain(length):
        return Let("y", Return(ONE), block(*[("x", Return(y))] * length, result=Return(y)))

    deepest = chain(197)
    assert (type_of(deepest), evaluate(deepest), show(deepest).count("let")) == (REAL, ONE, 198)
    assert deepest == chain(197)
    with pytest.raises(LimitError, match="200 deep"):
        chain(198)


def test_the_printer():
    assert show(With(BOTH_WAYS, COIN)).splitlines() == [
        "with handler {",
        "  return x ↦ return x,",
        "  flip(_; k) ↦",
        "    let x = k True in",
        "    let y = k False in",
        "    add (x, y)",
        "} handle",
        "  flip((); x.",
        "    if x then return 1",
        "    else return 10)",
    ]
    assert show(Apply(Lambda("x", REAL, Return(x)), ONE)) == "(λx:Real. return x) 1"
    assert (
        show(Function(HEADS.type, Function(UNIT, BOOL))) == "(Real!{flip} ⇒ Real) → (Unit → Bool)"
    )
