"""The symbols that stand for a state or an action, and what they assume.

SymPy simplifies by a symbol's assumptions: for a positive x, `Max(x, 0)` is x. So an expression in
the state says nothing of a next state that may break them.
"""

from collections.abc import Iterator, Sequence, Set
from typing import TypeVar

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from catoptics.categories.euc.coordinates import dimension, flattened, is_euclidean, nested
from catoptics.core.errors import ClaimError
from catoptics.core.objects import Ob, Product, SomeOb, Space
from catoptics.core.scalars import is_symbolic
from catoptics.prover.expressions import ANY_SIGN
from catoptics.prover.parsing import OPERATORS, assumed_signs
from catoptics.verify.domains import exact
from catoptics.verify.subdomains import is_plain

X = TypeVar("X")
Y = TypeVar("Y")


def named(space: Ob[X], given: object, keyword: str) -> list[Symbol]:
    """The caller's symbols for the coordinates of a space, if any were given."""
    if given is None:
        return []
    symbols = flattened(_as_spaces(space), given)
    if not all(is_symbolic(x) and is_plain(x) for x in symbols):
        raise ClaimError(f"{keyword}= takes symbols that assume at most a sign, not {given!r}.")
    return symbols


def _as_spaces(ob: SomeOb) -> SomeOb:
    """With a line for each finite set, so that a symbol can stand for its coordinate."""
    if isinstance(ob, Product):
        return _as_spaces(ob.left) @ _as_spaces(ob.right)
    return ob if is_euclidean(ob) else Space(str(ob))


def fresh(name: str, space: Ob[X], taken: Set[object]) -> list[Symbol]:
    """Real symbols for the coordinates of a space, whose names no parameter has."""
    size = dimension(space)
    names = [name] if size == 1 else [f"{name}{k}" for k in range(size)]
    if set(names) & set(map(str, taken)):
        return fresh(f"{name}'", space, taken)
    return [Symbol(each, real=True) for each in names]


def assumptions(symbols: Sequence[Symbol]) -> Iterator[Boolean]:
    """The signs that these symbols assume, as conditions that can be put to other points."""
    for x in symbols:
        if (signs := assumed_signs(x)) != ANY_SIGN:
            yield sympy.Rel(x, 0, OPERATORS[signs], evaluate=False)


def is_formula(given: object) -> bool:
    """Whether a policy or a value is written in SymPy, and not as a function."""
    return bool(_formulas(given))


def as_function(dom: Ob[X], cod: Ob[Y], state: Sequence[Symbol], given: object) -> object:
    """An expression in the state, as a function of it. Anything else is left as it is."""
    if not state or not is_formula(given):
        return given
    outputs = list(map(exact, flattened(cod, given)))

    def function(element: X) -> object:
        at = dict(zip(state, map(exact, flattened(dom, element)), strict=True))
        return nested(cod, (output.xreplace(at) for output in outputs))

    return function


def refuse_strays(where: str, given: Sequence[object], known: Set[object]) -> None:
    """A symbol that was meant as the state must not pass for a parameter."""
    if strays := {x for part in _formulas(given) for x in part.free_symbols} - known:
        raise ClaimError(
            f"{min(strays, key=str)}, in {where}, is no parameter of the model. "
            "If it is the state or the action, say so with state= or action=."
        )


def _formulas(given: object) -> list[Expr]:
    if isinstance(given, tuple | list):
        return [formula for part in given for formula in _formulas(part)]
    is_function = isinstance(given, sympy.FunctionClass | sympy.Lambda)
    return [given] if is_symbolic(given) and not is_function else []
