"""From SymPy's expressions to the prover's own, refusing what cannot be judged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import sympy as sp
from flint import fmpq, fmpz_poly
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom
from sympy.matrices.expressions.matexpr import MatrixElement

from catoptics.core.errors import ClaimError, UndecidedError
from catoptics.prover import expressions as e
from catoptics.prover.algebraic import Algebraic, real_roots
from catoptics.prover.budget import seconds_left
from catoptics.prover.definitions import DEFINITIONS
from catoptics.prover.series import summed
from catoptics.prover.terms import minus, number, product, total

RELATIONS = {
    "==": e.ZERO,
    "!=": e.NONZERO,
    "<": e.NEGATIVE,
    "<=": e.NONPOSITIVE,
    ">": e.POSITIVE,
    ">=": e.NONNEGATIVE,
}
OPERATORS = {signs: operator for operator, signs in RELATIONS.items()}
_OPERATIONS: dict[type, e.Builtin] = {
    sp.Add: "add",
    sp.Mul: "mul",
    sp.Pow: "pow",
    sp.Abs: "abs",
    sp.Max: "max",
    sp.floor: "floor",
    sp.exp: "exp",
    sp.sin: "sin",
    sp.cos: "cos",
    sp.atan: "atan",
    sp.erf: "erf",
    type(sp.pi): "pi",
}
_NUMBER_FACTS = "prime", "composite", "rational", "transcendental", "integer", "even", "odd"
"""Assumptions that a witness is checked against, since the search cannot use them all."""


class Parser:
    """Reads a claim and its domain into `problem`; `unknowns` leads back to their symbols."""

    def __init__(self, claim: object, given: object) -> None:
        self.unknowns: dict[e.Uninterpreted, sp.Expr] = {}
        self._terms: dict[sp.Basic, e.Expression] = {}
        self._claims: dict[tuple[sp.Basic, bool], e.Claim] = {}
        self._functions: dict[object, int] = {}
        self._names: dict[str, object] = {}
        self._visited: dict[int, sp.Basic] = {}
        self._indices: dict[sp.Dummy, sp.Expr] = {}
        domain, statement = self._statement(given), self._statement(claim)
        self.problem = e.Problem([*self._terms.values()], [*self.unknowns], domain, statement)

    def witness(self, finding: e.Finding) -> dict[object, sp.Expr]:
        """The point that the search found, in the caller's symbols."""
        values = map(_to_sympy, finding.witness)
        pairs = zip(self.unknowns.values(), values, strict=False)
        witness = dict(sorted(pairs, key=lambda pair: (not pair[0].is_Symbol, str(pair[0]))))
        for symbol, value in witness.items():
            for fact in _NUMBER_FACTS:
                assumed = getattr(symbol, f"is_{fact}")
                known = getattr(value, f"is_{fact}")
                if (
                    assumed is not None
                    and (bool(known) if value.is_algebraic else known) != assumed
                ):
                    kind = fact if assumed else f"not {fact}"
                    raise UndecidedError(f"the prover cannot use that {symbol} is {kind}")
        return witness

    def _statement(self, source: object) -> e.Claim:
        if isinstance(source, bool):
            return e.Junction(source, ())
        if isinstance(source, Boolean):
            for node in self._parts_first(source):
                self._inspect(node)
            return self._claim(source, True)
        if isinstance(source, Iterable) and not isinstance(source, str | bytes | dict):
            return e.Junction(True, tuple(map(self._statement, source)))
        raise _no_claim(source)

    def _parts_first(self, root: sp.Basic) -> Iterator[sp.Basic]:
        stack = [(root, False)]
        while stack:
            node, ready = stack.pop()
            if ready:
                yield node
            elif id(node) not in self._visited:
                seconds_left()
                self._visited[id(node)] = node
                stack.append((node, True))
                # The symbols in these are labels or indices, and no unknowns.
                if not isinstance(node, sp.CRootOf | sp.IndexedBase | sp.Sum):
                    stack.extend((arg, False) for arg in node.args)

    def _inspect(self, node: sp.Basic) -> None:
        if node.is_Float:
            raise ClaimError(
                f"The float {float(node)} is not exact, so nothing can be proved of it. "
                "Write a Fraction or a sympy.Rational."
            )
        if node is sp.I:
            raise ClaimError("Claims are about real numbers, and this one holds the imaginary I.")
        if isinstance(node, sp.Symbol | AppliedUndef) and not node.is_Dummy:
            owner, name = (node, node.name) if node.is_Symbol else (node.func, f"{node.name}()")
            if self._names.setdefault(name, owner) != owner:
                raise ClaimError(
                    f"Two symbols are named {name} and have different assumptions, so SymPy "
                    "takes them for different unknowns. Make the symbol once and reuse it."
                )
        if type(node) in (sp.Add, sp.Mul, sp.Pow):
            self._term(node)  # Its parts are read already, so long sums do not recurse.

    def _claim(self, node: sp.Basic, true: bool) -> e.Claim:
        """The claim that `node` is `true`, with negations pushed down into the relations."""
        if (node, true) not in self._claims:
            self._claims[node, true] = self._read_claim(node, true)
        return self._claims[node, true]

    def _read_claim(self, node: sp.Basic, true: bool) -> e.Claim:
        def join(every: bool, *parts: tuple[sp.Basic, bool]) -> e.Claim:
            return e.Junction(every, tuple(self._claim(*part) for part in parts))

        args = node.args
        if isinstance(node, Relational):
            signs = RELATIONS[node.rel_op]
            return self._relation(node.lhs, node.rhs, signs if true else e.ANY_SIGN - signs)
        if isinstance(node, BooleanAtom):
            return join(bool(node) == true)
        if isinstance(node, sp.Not):
            return self._claim(args[0], not true)
        if isinstance(node, sp.And | sp.Or):
            return join(isinstance(node, sp.And) == true, *((arg, true) for arg in args))
        if isinstance(node, sp.Implies):
            return join(not true, (args[0], not true), (args[1], true))
        if isinstance(node, sp.Equivalent):
            alike = (join(true, *((arg, side) for arg in args)) for side in (True, False))
            return e.Junction(not true, tuple(alike))
        if isinstance(node, sp.Xor):
            rest = sp.Xor(*args[1:])
            cases = (join(True, (args[0], side), (rest, side != true)) for side in (True, False))
            return e.Junction(False, tuple(cases))
        if isinstance(node, sp.ITE):
            then = join(True, (args[0], True), (args[1], true))
            return e.Junction(False, (then, join(True, (args[0], False), (args[2], true))))
        if isinstance(node, sp.Contains) and hasattr(args[1], "as_relational"):
            return self._claim(args[1].as_relational(args[0]), true)
        raise _no_claim(node)

    def _relation(self, left: sp.Basic, right: sp.Basic, signs: e.Signs) -> e.Claim:
        if any(isinstance(side, sp.MatrixExpr | sp.Tuple) for side in (left, right)):
            (shape, lefts), (other_shape, rights) = _entries(left), _entries(right)
            if shape != other_shape or signs not in (e.ZERO, e.NONZERO):
                raise ClaimError("Matrices are compared by Eq or Ne, and must have one shape.")
            pairs = zip(lefts, rights, strict=True)
            return e.Junction(signs == e.ZERO, tuple(self._relation(*p, signs) for p in pairs))
        if not isinstance(left, sp.Expr):
            return self._claim(sp.Equivalent(left, right), signs == e.ZERO)
        for finite, other, side in (left, right, -1), (right, left, 1):
            if other is sp.oo or other is sp.S.NegativeInfinity:
                holds = (side if other is sp.oo else -side) in signs
                return e.Relation(self._term(finite), e.ANY_SIGN if holds else frozenset())
        return e.Relation(minus(self._term(left), self._term(right)), signs)

    def _term(self, node: sp.Basic) -> e.Expression:
        if node not in self._terms:
            self._terms[node] = self._read_term(node)
        return self._terms[node]

    def _inspected(self, node: sp.Basic) -> e.Expression:
        for part in self._parts_first(node):
            self._inspect(part)
        return self._term(node)

    def _read_term(self, node: sp.Basic) -> e.Expression:
        kind = type(node)
        if node.is_Rational:
            return e.Constant(fmpq(node.p, node.q))
        if kind in _OPERATIONS:
            return e.Call(_OPERATIONS[kind], tuple(map(self._term, node.args)))
        if kind in DEFINITIONS:
            return DEFINITIONS[kind](*map(self._term, node.args))
        if isinstance(node, sp.Piecewise):
            term: e.Expression = e.Constant(None)
            for value, condition in reversed(node.args):
                when, unless = self._claim(condition, True), self._claim(condition, False)
                term = e.Conditional(when, unless, self._term(value), term)
            return term
        if isinstance(node, sp.Sum):
            return summed(node, self._inspected, self._indices)
        if self._indices and (indices := self._indices.keys() & node.free_symbols):
            return self._evaluated(node, {index: self._indices[index] for index in indices})
        if isinstance(node, sp.Symbol):
            return self._unknown(node, node, ())
        if isinstance(node, AppliedUndef):
            return self._unknown(node, node.func, node.args)
        if isinstance(node, sp.Indexed | MatrixElement) and node.args[0].is_symbol:
            return self._unknown(node, node.args[0], node.args[1:])
        if derivative := _partial_derivative(node):
            return self._unknown(node, *derivative)
        if isinstance(node, sp.CRootOf) and node.is_real:
            polynomial = fmpz_poly([int(c) for c in reversed(node.poly.all_coeffs())])
            return e.Constant(real_roots(polynomial)[node.index])
        if node is sp.nan or node is sp.zoo:
            return e.Constant(None)
        return e.Foreign(kind.__name__)

    def _evaluated(self, node: sp.Basic, indices: dict[sp.Dummy, sp.Expr]) -> e.Expression:
        """A part of a summand that needs the values of its indices, as `f(k)` and `k!` do."""
        if node in indices:
            return self._inspected(indices[node])
        try:
            evaluated = node.as_dummy().subs(indices)
        except (TypeError, ValueError):  # SymPy cannot compare a pole with a number.
            return e.Foreign(type(node).__name__)
        # Zero times an argument keeps the poles that SymPy has just cancelled in it.
        args = node.args if isinstance(node, sp.Function) else ()
        poles = (product(number(0), self._term(arg)) for arg in args)
        return total(self._inspected(evaluated), *poles)

    def _unknown(self, node: sp.Expr, function: object, args: Sequence[sp.Basic]) -> e.Expression:
        label = self._functions.setdefault((function, len(args)), len(self._functions))
        unknown = e.Uninterpreted(label, tuple(map(self._term, args)), *_assumed(node))
        self.unknowns[unknown] = node
        return unknown


def _to_sympy(term: e.Expression) -> sp.Expr:
    if isinstance(term, e.Constant) and term.value is not None:
        return Algebraic.of(term.value).to_sympy()
    assert isinstance(term, e.Call)
    kinds = {operation: kind for kind, operation in _OPERATIONS.items()} | {"log": sp.log}
    return kinds[term.operation](*map(_to_sympy, term.args))


@lru_cache(maxsize=4096)
def _assumed(node: sp.Expr) -> tuple[e.Signs, bool, int | None]:
    if node.is_real is False or node.is_commutative is False:
        raise ClaimError(f"Claims are about real numbers, and {node} is assumed not to be one.")
    parity = 0 if node.is_even else 1 if node.is_odd else None
    return assumed_signs(node), bool(node.is_integer), parity


def assumed_signs(node: sp.Expr) -> e.Signs:
    """The signs that its assumptions allow a real number."""
    facts = {-1: node.is_negative, 0: node.is_zero, 1: node.is_positive}
    return frozenset(sign for sign, fact in facts.items() if fact is not False)


def _partial_derivative(node: sp.Basic) -> tuple[object, list[sp.Basic]] | None:
    """A derivative of an uninterpreted function is one more such function: which, and where."""
    places = {}
    if isinstance(node, sp.Subs):
        node, places = node.expr, dict(zip(node.variables, node.point, strict=True))
    if not (isinstance(node, sp.Derivative) and isinstance(node.expr, AppliedUndef)):
        return None
    args, orders = node.expr.args, defaultdict[sp.Basic, sp.Expr](lambda: sp.S.Zero)
    for variable, order in node.variable_count:
        orders[variable] += order
    for variable in {*orders, *places}:
        if not variable.is_Symbol or [arg for arg in args if arg.has(variable)] != [variable]:
            return None
    if not all(order.is_Integer for order in orders.values()):
        return None
    return (node.expr.func, *(orders[arg] for arg in args)), [places.get(a, a) for a in args]


def _entries(side: sp.Basic) -> tuple[object, list[sp.Basic]]:
    if isinstance(side, sp.Tuple):
        return len(side), list(side)
    if isinstance(side, sp.MatrixExpr) and all(sp.S(size).is_Integer for size in side.shape):
        return side.shape, list(side.as_explicit())
    raise ClaimError(f"{side} is compared with a matrix, but is no matrix of a fixed size.")


def _no_claim(source: object) -> ClaimError:
    return ClaimError(
        f"{source!r} is no claim. Write SymPy relations, such as Eq(a, b) or a < b, "
        "and join them by &, | and ~."
    )
