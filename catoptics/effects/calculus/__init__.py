"""The core calculus of the effect-handler paper: a λ-calculus with operations and handlers.

Its handlers are terms in the module `paper`, and its bandit in `bandit`. A clause here may resume
its continuation any number of times.
"""

from catoptics.effects.calculus.checker import simple_type_of, type_of
from catoptics.effects.calculus.printer import show
from catoptics.effects.calculus.reduction import evaluate, reductions, step
from catoptics.effects.calculus.terms import (
    NOTHING,
    Apply,
    Clause,
    Computation,
    Const,
    Handler,
    If,
    Lambda,
    Let,
    Pair,
    Perform,
    Primitive,
    Project,
    Return,
    Value,
    Var,
    With,
    block,
    call,
    perform,
)
from catoptics.effects.calculus.type_syntax import (
    BOOL,
    REAL,
    UNIT,
    Base,
    Function,
    Handles,
    Operation,
    Product,
    Type,
    erase,
)
from catoptics.effects.errors import TermError

__all__ = [
    "BOOL", "NOTHING", "REAL", "UNIT", "Apply", "Base", "Clause", "Computation", "Const",
    "Function", "Handler", "Handles", "If", "Lambda", "Let", "Operation", "Pair", "Perform",
    "Primitive", "Product", "Project", "Return", "TermError", "Type", "Value", "Var", "With",
    "block", "call", "erase", "evaluate", "perform", "reductions", "show", "simple_type_of", "step",
    "type_of",
]  # fmt: skip
