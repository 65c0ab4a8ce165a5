"""The paper's signature and its handlers as terms (sections 4.2 and 4.3).

The calculus has no polymorphism, so each handler is a Python function of the type `result` that
it handles, and of the operations `rest` that it lets through.

>>> from catoptics.effects.calculus import Primitive, show, type_of
>>> to_machine = Primitive("machine", (A_RL,), A_E, lambda index: index + 1)
>>> show(type_of(h_act(to_machine, REAL)))
'Real!{choice, reward} ⇒ Real!{choice_RL, reward_RL}'
"""

from collections.abc import Mapping
from typing import TypeAlias

from catoptics.effects.calculus.terms import (
    NOTHING,
    Apply,
    Clause,
    Computation,
    Handler,
    Lambda,
    Let,
    Pair,
    Perform,
    Project,
    Return,
    Value,
    Var,
    block,
    call,
)
from catoptics.effects.calculus.type_syntax import (
    REAL,
    UNIT,
    Base,
    Effects,
    Handles,
    Operation,
    Type,
    state_monad,
)

A_E, O_E, A_RL, O_RL = Base("A_E"), Base("O_E"), Base("A_RL"), Base("O_RL")
ACTIONS = Base("A_RL List")

CHOICE, REWARD = Operation("choice", UNIT, A_E), Operation("reward", REAL, UNIT)
OBSERVE, DO = Operation("observe", UNIT, O_E), Operation("do", A_E, UNIT)
CHOICE_RL, REWARD_RL = Operation("choice_RL", UNIT, A_RL), Operation("reward_RL", REAL, UNIT)
OBSERVE_RL = Operation("observe_RL", UNIT, O_RL)
GETACTIONS_RL = Operation("getactions_RL", O_RL, ACTIONS)

LEARNING = frozenset({CHOICE, REWARD})
ENVIRONMENT = frozenset({OBSERVE, DO})
ABSTRACT = frozenset({CHOICE_RL, REWARD_RL})
INTERFACE = frozenset({OBSERVE_RL, GETACTIONS_RL})
PURE: Effects = frozenset()

_Clauses: TypeAlias = Mapping[Operation, Computation]
_k, _m, _x, _y = map(Var, "kmxy")


def h_act(concrete: Value, result: Type, rest: Effects = PURE) -> Handler:
    """H_Act, for a closed `concrete : A_RL → A_E`."""
    choice = Perform(CHOICE_RL, NOTHING, "y", _resume(Apply(concrete, _y)))
    reward = Perform(REWARD_RL, _x, "y", Apply(_k, _y))
    type_ = Handles(result, result, LEARNING | rest, ABSTRACT | rest)
    return _handler(type_, Return(_x), {CHOICE: choice, REWARD: reward})


def h_rl(memory: Type, policy: Value, update: Value, result: Type, rest: Effects = PURE) -> Handler:
    """H_RL, for a closed `policy : M → M × A_RL` and `update : Real × M → M`."""
    reward = Let("m", call(update, _x, _m), Return(Pair(_m, NOTHING)))
    clauses: _Clauses = {CHOICE_RL: Apply(policy, _m), REWARD_RL: reward}
    return _stateful(memory, clauses, result, rest, INTERFACE | rest)


def h_hide(memory: Type, initial: Value, result: Type, effects: Effects = PURE) -> Handler:
    """H_hide : `S_M(T) ⇒ T`, for a closed `initial : M`."""
    type_ = Handles(state_monad(memory, result, effects), result, effects, effects)
    return _handler(type_, Let("y", Apply(_x, initial), Project(2, _y)), {})


def h_interface(abstract: Value, actions: Value, result: Type, rest: Effects = PURE) -> Handler:
    """H_I, for a closed `abstract : O_E → O_RL` and `actions : O_RL → A_RL List`."""
    observe = Perform(OBSERVE, NOTHING, "y", _resume(Apply(abstract, _y)))
    type_ = Handles(result, result, INTERFACE | ENVIRONMENT | rest, ENVIRONMENT | rest)
    clauses: _Clauses = {OBSERVE_RL: observe, GETACTIONS_RL: _resume(Apply(actions, _x))}
    return _handler(type_, Return(_x), clauses)


def h_environment(
    state: Type, step: Value, observe: Value, result: Type, rest: Effects = PURE
) -> Handler:
    """H_E, for a closed `step : A_E × E → E` and `observe : E → O_E`."""
    clauses = {
        OBSERVE: Let("y", Apply(observe, _m), Return(Pair(_m, _y))),
        DO: Let("m", call(step, _x, _m), Return(Pair(_m, NOTHING))),
    }
    return _stateful(state, clauses, result, rest, rest)


def _stateful(
    memory: Type, clauses: _Clauses, result: Type, rest: Effects, effects: Effects
) -> Handler:
    """A handler into `S_M(T)`. Each clause takes `x` and `m` to a new memory and an answer.

    Every clause is wrapped in `λm`, which the paper omits for `do` (erratum 22).
    """

    def threaded(clause: Computation) -> Computation:
        body = block(
            ("y", clause),
            ("m", Project(1, _y)),
            ("y", Project(2, _y)),
            ("k", Apply(_k, _y)),
            result=Apply(_k, _m),
        )
        return Return(Lambda("m", memory, body, effects))

    type_ = Handles(result, state_monad(memory, result, effects), rest.union(clauses), effects)
    returned = Return(Lambda("m", memory, Return(Pair(_m, _x)), effects))
    return _handler(type_, returned, {op: threaded(clause) for op, clause in clauses.items()})


def _handler(type_: Handles, returned: Computation, clauses: _Clauses) -> Handler:
    cases = tuple(Clause(operation, "x", "k", body) for operation, body in clauses.items())
    return Handler(type_, "x", returned, cases)


def _resume(answer: Computation) -> Computation:
    return Let("y", answer, Apply(_k, _y))
