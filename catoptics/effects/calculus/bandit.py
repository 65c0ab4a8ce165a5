"""The paper's bandit and its learner, as one closed term.

The calculus has neither randomness nor recursion (erratum 27). A draw is the one operation left
unhandled, and the rounds are a composite of functions, by repeated squaring.

>>> from catoptics.effects.calculus import evaluate, show, type_of
>>> term = bandit(rounds=3)
>>> show(type_of(term, {RANDOM}))
'Real'
>>> show(evaluate(term, {RANDOM: lambda _: Const(0.5, REAL)}))  # machines 1, 2 and 3
'21.0'
"""

from collections.abc import Mapping, Sequence
from operator import add, lt, mul, sub, truediv
from typing import TypeAlias

from catoptics.effects.calculus import paper
from catoptics.effects.calculus.paper import A_E, A_RL, ACTIONS, O_E, O_RL
from catoptics.effects.calculus.terms import (
    Apply,
    Computation,
    Const,
    If,
    Lambda,
    Pair,
    Primitive,
    Project,
    Return,
    Var,
    With,
    block,
    call,
    perform,
)
from catoptics.effects.calculus.type_syntax import BOOL, REAL, UNIT, Base, Operation, Product
from catoptics.effects.errors import TermError

RANDOM = Operation("random", UNIT, REAL)
DRAWS = frozenset({RANDOM})

ADD, SUB, MUL, DIV = (
    Primitive(f.__name__, (REAL, REAL), REAL, f) for f in (add, sub, mul, truediv)
)
LESS = Primitive("less", (REAL, REAL), BOOL, lt)

# The learner's memory: estimates, counts, and the last choice. A table has a default under None.
TABLE, KEY = Base("Table"), Base("Key")
MEMORY = Product(Product(TABLE, TABLE), KEY)
_Table: TypeAlias = Mapping[object, float]


def _get(table: _Table, key: object) -> float:
    return table.get(key, table[None])


def _argmax(table: _Table, state: object, actions: Sequence[object]) -> object:
    return max(actions, key=lambda action: _get(table, (state, action)))


GET = Primitive("get", (TABLE, KEY), REAL, _get)
PUT = Primitive("put", (TABLE, KEY, REAL), TABLE, lambda table, key, x: {**table, key: x})
ARGMAX = Primitive("argmax", (TABLE, O_RL, ACTIONS), A_RL, _argmax)
PICK = Primitive("pick", (ACTIONS, REAL), A_RL, lambda actions, u: actions[int(u * len(actions))])
KEY_OF = Primitive("key", (O_RL, A_RL), KEY, lambda state, action: (state, action))


def _policy(epsilon: float) -> Lambda:
    m, tables, q, o, actions, u, a = map(Var, ["m", "tables", "q", "o", "actions", "u", "a"])
    explore = block(("u", perform(RANDOM)), result=call(PICK, actions, u))
    body = block(
        ("tables", Project(1, m)),
        ("q", Project(1, tables)),
        ("o", perform(paper.OBSERVE_RL)),
        ("actions", perform(paper.GETACTIONS_RL, o)),
        ("u", perform(RANDOM)),
        ("explore", call(LESS, u, Const(epsilon, REAL))),
        ("a", If(Var("explore"), explore, call(ARGMAX, q, o, actions))),
        ("last", call(KEY_OF, o, a)),
        result=Return(Pair(Pair(tables, Var("last")), a)),
    )
    return Lambda("m", MEMORY, body, paper.INTERFACE | DRAWS)


def _update() -> Lambda:
    p, m, tables, q, counts, last = map(Var, ["p", "m", "tables", "q", "counts", "last"])
    r, n, old, d = map(Var, ["r", "n", "old", "d"])
    body = block(
        ("r", Project(1, p)),
        ("m", Project(2, p)),
        ("tables", Project(1, m)),
        ("last", Project(2, m)),
        ("q", Project(1, tables)),
        ("counts", Project(2, tables)),
        ("n", call(GET, counts, last)),
        ("n", call(ADD, n, Const(1, REAL))),
        ("old", call(GET, q, last)),
        ("d", call(SUB, r, old)),
        ("d", call(DIV, d, n)),
        ("new", call(ADD, old, d)),
        ("q", call(PUT, q, last, Var("new"))),
        ("counts", call(PUT, counts, last, n)),
        result=Return(Pair(Pair(q, counts), last)),
    )
    return Lambda("p", Product(REAL, MEMORY), body)


def gambler(rounds: int) -> Computation:
    """The main program. It returns its total gain."""
    if rounds < 0:
        raise TermError(f"the number of rounds cannot be negative: {rounds}")
    effects = paper.LEARNING | paper.ENVIRONMENT
    total, play = Var("total"), Var("play")
    one_round = block(
        ("a", perform(paper.CHOICE)),
        ("_", perform(paper.DO, Var("a"))),
        ("o", perform(paper.OBSERVE)),
        ("r", Apply(Primitive("gain", (O_E,), REAL, float), Var("o"))),
        ("_", perform(paper.REWARD, Var("r"))),
        result=call(ADD, total, Var("r")),
    )
    twice = block(("total", Apply(play, total)), result=Apply(play, total))
    bindings: list[tuple[str, Computation]] = [("total", Return(Const(0.0, REAL)))]
    for bit in range(rounds.bit_length()):
        doubled = Lambda("total", REAL, twice if bit else one_round, effects)
        bindings.append(("play", Return(doubled)))
        if rounds >> bit & 1:
            bindings.append(("total", Apply(play, total)))
    return block(*bindings, result=Return(total))


def _pull() -> Lambda:
    body = block(
        ("a", Project(1, Var("p"))),
        ("least", Apply(Primitive("real", (A_E,), REAL, float), Var("a"))),
        ("u", perform(RANDOM)),
        ("luck", call(MUL, Const(10, REAL), Var("u"))),
        result=call(ADD, Var("least"), Var("luck")),
    )
    return Lambda("p", Product(A_E, REAL), body, DRAWS)


def bandit(rounds: int, arms: int = 6, epsilon: float = 0.05, prior: float = 10.0) -> Computation:
    """The gambler under the four handlers, with both memories hidden. It may perform `RANDOM`."""
    machine = Primitive("machine", (A_RL,), A_E, lambda index: index + 1)
    forget = Lambda("o", O_E, Return(Const((), O_RL)))
    all_arms = Lambda("o", O_RL, Return(Const(range(arms), ACTIONS)))
    display = Primitive("display", (REAL,), O_E, float)
    initial = Pair(Pair(Const({None: prior}, TABLE), Const({None: 1}, TABLE)), Const((), KEY))
    outside = paper.ENVIRONMENT | DRAWS
    term = gambler(rounds)
    for handler in (
        paper.h_act(machine, REAL, outside),
        paper.h_rl(MEMORY, _policy(epsilon), _update(), REAL, outside),
        paper.h_hide(MEMORY, initial, REAL, paper.INTERFACE | outside),
        paper.h_interface(forget, all_arms, REAL, DRAWS),
        paper.h_environment(REAL, _pull(), display, REAL, DRAWS),
        paper.h_hide(REAL, Const(0.0, REAL), REAL, DRAWS),
    ):
        term = With(handler, term)
    return term
