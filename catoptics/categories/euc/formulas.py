"""What a generator holds when it is given by a function: its formula, or the function itself."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np

from catoptics.categories.euc.arrays import has_entries, refuse_symbols, symmetrised
from catoptics.categories.euc.coordinates import dimension, elements, flattened, nested
from catoptics.categories.euc.maps import Gaussian, Jet, Map
from catoptics.categories.unknowns import known
from catoptics.core.errors import ModelError
from catoptics.core.objects import SomeOb, Space
from catoptics.core.scalars import Numbers, floats, is_float, is_symbolic, number, numbers

_serial = count()


def unknowns(size: int) -> list[Any]:
    """Real symbols that clash with no others."""
    import sympy

    return [sympy.Dummy(f"x{next(_serial)}", real=True) for _ in range(size)]


def column(entries: Sequence[Any]) -> Numbers:
    """One exact or symbolic point."""
    return np.fromiter(entries, object, len(entries))[:, None]


def expression(value: Any) -> Any:
    """A number as SymPy's. A condition is 1 where it holds, and otherwise 0, as in Python."""
    import sympy

    if not isinstance(value := known(value), sympy.Expr):
        if isinstance(value, sympy.logic.boolalg.Boolean):
            return sympy.Piecewise((1, value), (0, True))
        value = number(value)
    return sympy.sympify(value, strict=True)


def slope(formula: Any, variable: Any) -> Any:
    """The derivative of a formula that is affine in `variable`, or `None`. It misses a jump."""
    import sympy

    rest = formula.as_independent(variable, as_Add=True)[1]
    if any(test.has(variable) for test in rest.atoms(sympy.Rel)):
        return None
    found = rest.diff(variable)
    return None if found.has(variable) else found


class Formula(Map):
    """One SymPy expression for each output."""

    def __init__(self, variables: Sequence[Any], expressions: Any) -> None:
        import sympy

        self.variables = tuple(variables)
        self.expressions = sympy.Tuple(*map(expression, expressions))
        self._calls = self.expressions.atoms(sympy.core.function.AppliedUndef)
        self.is_float = bool(self.expressions.has(sympy.Float))
        self.is_opaque = any(hasattr(call, "_imp_") for call in self._calls)

    def __reduce__(self) -> tuple[object, ...]:
        return Formula, (self.variables, self.expressions)

    def at(self, points: Numbers) -> Numbers:
        if is_float(points):
            results = np.empty((len(self.expressions), points.shape[1]))
            with np.errstate(all="ignore"):
                for row, result in zip(results, self._compiled(*points), strict=True):
                    is_complex = np.iscomplexobj(result)
                    row[:] = (
                        np.where(result.imag == 0, result.real, np.nan) if is_complex else result
                    )
            return results
        bindings = dict(zip(self.variables, map(expression, points[:, 0]), strict=True))
        try:
            return column(self.expressions.xreplace(bindings))
        except (TypeError, ValueError):  # SymPy compared a number that is not real.
            return column([np.nan] * len(self.expressions))

    @cached_property
    def _compiled(self) -> Any:
        import sympy

        unread = {call.func for call in self._calls if not hasattr(call, "_imp_")}
        if unread:
            raise ModelError(f"the function {min(unread, key=str)} has no values to run on floats")
        refuse_symbols(self.symbols)
        # SymPy prints 15 digits of a float, which would change it.
        in_full = {x: sympy.Float(x, 20) for x in self.expressions.atoms(sympy.Float)}
        return sympy.lambdify(self.variables, list(self.expressions.xreplace(in_full)), cse=True)

    @cached_property
    def jet(self) -> Jet | None:
        size = len(self.variables)
        # In homogeneous coordinates, each term is one entry of a square table.
        tables = np.zeros((len(self.expressions), size + 1, size + 1), object)
        for table, output in zip(tables, self.expressions, strict=True):
            terms = _terms(output, self.variables)
            if self.is_opaque or terms is None:
                return None
            for powers, coefficient in terms:
                factors = [*np.repeat(np.arange(size), powers), size, size]
                table[factors[0], factors[1]] = coefficient
        tables = numbers(tables).reshape(tables.shape)
        squares = enumerate(tables[:, :size, :size])
        return Jet(
            Gaussian(tables[:, :size, size], tables[:, size, size]),
            {output: symmetrised(square) for output, square in squares if has_entries(square)},
        )

    @cached_property
    def symbols(self) -> frozenset[Any]:
        return frozenset(self.expressions.free_symbols) - set(self.variables)

    def subs(self, bindings: Mapping[Any, Any]) -> "Formula":
        fixed = {symbol: expression(value) for symbol, value in bindings.items()}
        return Formula(self.variables, self.expressions.subs(fixed, simultaneous=True))


def _terms(output: Any, variables: Sequence[Any]) -> list[tuple[Any, Any]] | None:
    """The powers and coefficients of a polynomial of degree at most 2."""
    if not output.has(*variables):
        return [((0,) * len(variables), output)] if output.is_finite is not False else None
    if not output.is_polynomial(*variables):
        return None
    polynomial = output.as_poly(*variables)
    return polynomial.terms() if polynomial and polynomial.total_degree() <= 2 else None


class Numeric(Map):
    """A function that is only ever run. In a formula, it stands as an uninterpreted function."""

    is_opaque, jet, symbols = True, None, frozenset[Any]()

    def __init__(self, size: int, on_columns: Callable[[Numbers], Numbers]) -> None:
        self.size, self.on_columns = size, on_columns

    def __reduce__(self) -> tuple[object, ...]:
        return Numeric, (self.size, self.on_columns)

    def at(self, points: Numbers) -> Numbers:
        if is_float(points):
            return self.on_columns(points)
        return column([output(*map(expression, points[:, 0])) for output in self._outputs])

    @cached_property
    def _outputs(self) -> list[Any]:
        from sympy.utilities.lambdify import implemented_function

        names = (f"numeric{next(_serial)}" for _ in range(self.size))
        return [implemented_function(n, partial(self._output, k)) for k, n in enumerate(names)]

    def _output(self, position: int, *coordinates: Any) -> Any:
        points = floats(np.broadcast_arrays(*coordinates))
        results = self.on_columns(points.reshape(len(points), -1))
        return results[position].reshape(points.shape[1:])[()]

    def subs(self, bindings: Mapping[Any, Any]) -> "Numeric":
        return self


def one_by_one(dom: SomeOb, cod: SomeOb, function: Any, points: Numbers) -> Numbers:
    """Run a function of one element on each column."""
    results = list(map(function, elements(dom, points)))
    if not isinstance(cod, Space) or cod.dimension != 1:
        results = [x for result in results for x in flattened(cod, result)]
    return floats(numbers(results)).reshape(points.shape[1], dimension(cod)).T


def all_at_once(dom: SomeOb, cod: SomeOb, function: Any, points: Numbers) -> Numbers:
    """Run a function of an element whose coordinates are arrays."""
    results = flattened(cod, function(nested(dom, points.copy())), is_batch=True)
    return floats([np.broadcast_to(result, points.shape[1]) for result in results])


def is_unknown(value: object) -> bool:
    """Whether a coordinate has symbols in it."""
    return is_symbolic(value) and bool(known(value).free_symbols)
