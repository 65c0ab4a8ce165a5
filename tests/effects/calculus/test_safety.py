"""Progress and preservation, on terms generated from their types."""

from collections import Counter
from itertools import islice
from operator import add, lt
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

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
    Primitive,
    Product,
    Project,
    Return,
    Var,
    With,
    erase,
    reductions,
    simple_type_of,
    step,
    type_of,
)

FLIP = Operation("flip", UNIT, BOOL)
OPERATIONS = [
    FLIP,
    Operation("swap", REAL, REAL),
    Operation("fork", Product(BOOL, REAL), Function(UNIT, REAL, frozenset({FLIP}))),
]
PRIMITIVES = {
    REAL: Primitive("add", (REAL, REAL), REAL, add),
    BOOL: Primitive("less", (REAL, REAL), BOOL, lt),
}
NAMES = "xyk"  # Few, so that shadowing is common.


class Terms:
    """Draws a term of a given type, by reading the typing rules backwards."""

    def __init__(self, random):
        self.random, self.pick = random, random.choice

    def effects(self, among=OPERATIONS):
        return frozenset(op for op in OPERATIONS if op in among and self.random.random() < 0.7)

    def type(self, size=2):
        former = self.pick([None, None, None, Product, Function, Handles]) if size else None
        if former is None:
            return self.pick([UNIT, BOOL, REAL])
        rows = {Product: 0, Function: 1, Handles: 2}[former]
        parts = self.type(size - 1), self.type(size - 1)
        return former(*parts, *(self.effects() for _ in range(rows)))

    def value(self, type_, context, size):
        variables = [name for name, found in context.items() if found == type_]
        if variables and self.random.random() < 0.7:
            return Var(self.pick(variables))
        match type_:
            case Product(left, right):
                return Pair(self.value(left, context, size), self.value(right, context, size))
            case Function(parameter, result, effects):
                x, body = self.scope(parameter, result, effects, context, size)
                return Lambda(x, parameter, body, effects)
            case Handles():
                return self.handler(type_, context, size)
        constants = {UNIT: [()], BOOL: [False, True], REAL: [0, 1, 2]}
        return Const(self.pick(constants[type_]), type_)

    def scope(self, bound, type_, effects, context, size):
        x = self.pick(NAMES)
        return x, self.computation(type_, effects, {**context, x: bound}, size - 1)

    def handler(self, type_, context, size):
        effects, clauses = type_.target_effects, []
        optional = self.pick([frozenset(), self.effects(type_.source_effects)])
        handled = (type_.source_effects - effects) | optional
        for op in filter(handled.__contains__, OPERATIONS):
            x, k = self.random.sample(NAMES, 2)
            inner = {**context, x: op.parameter, k: Function(op.answer, type_.target, effects)}
            body = self.computation(type_.target, effects, inner, size - 1)
            clauses.append(Clause(op, x, k, body))
        returned = self.scope(type_.source, type_.target, effects, context, size)
        return Handler(type_, *returned, tuple(clauses))

    def computation(self, type_, effects, context, size):
        def value(of):
            return self.value(of, context, size - 1)

        def smaller(of, allowed=effects):
            return self.computation(of, allowed, context, size - 1)

        known = [
            name
            for name, f in context.items()
            if isinstance(f, Function) and f.result == type_ and f.effects <= effects
        ]
        if known and size >= 0 and self.random.random() < 0.5:
            name = self.pick(known)
            return Apply(Var(name), value(context[name].parameter))
        other = self.type()
        rules = ["let", "with", "op" if effects else "with"] * 3 + ["apply", "if"]
        if size <= 3:
            rules += ["project", "primitive"] * 2
        match self.pick(rules) if size > 0 else "return":
            case "let":
                other = self.pick([other, type_])
                x, body = self.scope(other, type_, effects, context, size)
                return Let(x, smaller(other), body)
            case "op":
                op = self.pick([op for op in OPERATIONS if op in effects])
                rest = self.scope(op.answer, type_, effects, context, size)
                return Perform(op, value(op.parameter), *rest)
            case "with":
                handles = Handles(other, type_, self.effects(), self.effects(effects))
                return With(value(handles), smaller(other, handles.source_effects))
            case "apply":
                return Apply(value(Function(other, type_, self.effects(effects))), value(other))
            case "project":
                index, pair = self.pick([(1, Product(type_, other)), (2, Product(other, type_))])
                return Project(index, value(pair))
            case "if":
                return If(value(BOOL), smaller(type_), smaller(type_))
            case "primitive" if type_ in PRIMITIVES:
                return Apply(PRIMITIVES[type_], value(Product(REAL, REAL)))
        return Return(self.value(type_, context, size))


def judgement(seed):
    terms = Terms(Random(seed))
    type_, effects = terms.type(), terms.pick([frozenset(), terms.effects()])
    return terms.computation(type_, effects, {}, size=5), effects, type_


@settings(max_examples=max(300, settings().max_examples))
@given(st.integers(0, 2**32).map(judgement))
def test_progress_and_preservation(judged):
    term, effects, type_ = judged
    for reduct in islice(reductions(term), 2000):
        assert type_of(reduct, effects) == type_
        assert simple_type_of(reduct) == erase(type_)
    assert isinstance(reduct, Return) or (
        isinstance(reduct, Perform) and reduct.operation in effects
    )


def rule(term):
    match term:
        case Let(_, Return() | Perform() as inner):
            return f"let {type(inner).__name__}"
        case With(handler, Perform(operation)):
            clause = next((c for c in handler.clauses if c.operation == operation), None)
            if clause is None:
                return "forward"
            return "resume" if clause.continuation in clause.body.free else "abort"
        case With(_, Return()):
            return "return clause"
        case Let(_, inner) | With(_, inner):
            return rule(inner)
        case Apply(function):
            return f"apply {type(function).__name__}"
    return type(term).__name__


def test_the_generated_terms_use_every_rule():
    used = Counter(rule(term) for seed in range(300) for term in reductions(judgement(seed)[0]))
    rules = ["let Return", "let Perform", "forward", "resume", "abort", "return clause"]
    rules += ["apply Lambda", "apply Primitive", "Project", "If"]
    assert min(used[name] for name in rules) >= 10, used


def test_simple_types_do_not_rule_out_an_unhandled_operation():
    term = Perform(FLIP, NOTHING, "x", Return(Var("x")))
    assert simple_type_of(term) == BOOL
    assert step(term) is None
