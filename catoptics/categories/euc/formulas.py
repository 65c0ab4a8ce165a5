"""What a generator holds when it is given by a function: its formula, or the function itself."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from catoptics.categories.euc.arrays import has_entries, refuse_symbols, symmetrised
from catoptics.categories.euc.maps import Gaussian, Jet, Map
from catoptics.categories.programs import Routine, Writer
from catoptics.categories.tracing import samples
from catoptics.categories.unknowns import expression as expression
from catoptics.core.scalars import Numbers, Scalar, floats, is_float, numbers, symbols

if TYPE_CHECKING:
    from sympy import Expr, Symbol

_serial = count()


def unknowns(size: int) -> list[Symbol]:
    """Real symbols that clash with no others."""
    import sympy

    return [sympy.Dummy(f"x{next(_serial)}", real=True) for _ in range(size)]


def column(entries: Sequence[object]) -> Numbers:
    """One exact or symbolic point."""
    return np.fromiter(entries, object, len(entries))[:, None]


def slope(formula: Expr, variable: Symbol) -> Expr | None:
    """The derivative of a formula that is affine in `variable`, or `None`. It misses a jump."""
    import sympy

    rest = formula.as_independent(variable, as_Add=True)[1]
    if any(test.has(variable) for test in rest.atoms(sympy.Rel)):
        return None
    found = rest.diff(variable)
    return None if found.has(variable) else found


class Formula(Map):
    """One SymPy expression for each output, and the program in which they were written."""

    def __init__(
        self,
        variables: Sequence[Symbol],
        expressions: Iterable[object],
        written: Routine | None = None,
    ) -> None:
        import sympy

        self._written = written
        self.variables = tuple(variables)
        self.expressions = sympy.Tuple(*map(expression, expressions))
        calls = self.expressions.atoms(sympy.core.function.AppliedUndef)
        self.is_float = bool(self.expressions.has(sympy.Float))
        self.is_opaque = any(hasattr(call, "_imp_") for call in calls)

    @staticmethod
    def where(variables: list[Symbol], expressions: list[Expr], needs: list[Expr]) -> Formula:
        """A formula that has a value only where each of `needs` is real."""
        writer = Writer(variables)
        results = expressions
        for need in needs:
            zero = writer.applied(operator.sub, need, need)
            results = [writer.applied(operator.add, result, zero) for result in results]
        return Formula(variables, expressions, writer.finished(results))

    def __reduce__(self) -> tuple[object, ...]:
        return Formula, (self.variables, self.expressions, self.program)

    def written(self) -> Routine:
        return self._written or Routine.of(self.variables, self.expressions)

    @cached_property
    def program(self) -> Routine:
        written = self.written()
        return written.subs(samples(written.symbols - self.symbols))  # These have cancelled.

    @cached_property
    def conditions(self) -> list[Expr]:
        """Expressions that are all real and finite just where it has a value."""
        return list(self.program.conditions(self.variables))

    @cached_property
    def cancelled(self) -> list[Expr]:
        """Those of its conditions that its expressions no longer show."""
        return self.program.cancelled(self.variables, self.expressions)

    @cached_property
    def restrictions(self) -> list[Expr]:
        """Those of its conditions that rule out more than poles."""
        return list(self.program.conditions(self.variables, with_poles=False))

    def at(self, points: Numbers) -> Numbers:
        if is_float(points):
            if self.symbols:
                refuse_symbols(self.symbols)
            return self.program.run(points)
        bindings = dict(zip(self.variables, map(expression, points[:, 0]), strict=True))
        try:
            needs = [] if symbols(points) else self.conditions
            if not any(_is_unreal(need.xreplace(bindings)) for need in needs):
                return column(self.expressions.xreplace(bindings))
        except (TypeError, ValueError):  # SymPy compared a number that is not real.
            pass
        return column([expression(np.nan)] * len(self.expressions))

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
        if any(need.has(*self.variables) for need in self.restrictions):
            return None
        tables = numbers(tables).reshape(tables.shape)
        squares = enumerate(tables[:, :size, :size])
        return Jet(
            Gaussian(tables[:, :size, size], tables[:, size, size]),
            {output: symmetrised(square) for output, square in squares if has_entries(square)},
        )

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset(self.expressions.free_symbols) - set(self.variables)

    def subs(self, bindings: Mapping[Scalar, Scalar]) -> Formula:
        fixed = {symbol: expression(value) for symbol, value in bindings.items()}
        expressions = self.expressions.subs(fixed, simultaneous=True)
        return Formula(self.variables, expressions, self.program.subs(fixed))


def _is_unreal(value: Expr) -> bool:
    import sympy

    return value is sympy.nan or value.is_extended_real is False


def _terms(output: Expr, variables: Sequence[Symbol]) -> list[tuple[tuple[int, ...], Expr]] | None:
    """The powers and coefficients of a polynomial of degree at most 2."""
    if not output.has(*variables):
        return [((0,) * len(variables), output)] if output.is_finite is not False else None
    if not output.is_polynomial(*variables):
        return None
    polynomial = output.as_poly(*variables)
    return polynomial.terms() if polynomial and polynomial.total_degree() <= 2 else None


class Numeric(Map):
    """A function that is only ever run. In a formula, it stands as an uninterpreted function."""

    is_opaque, jet, symbols = True, None, frozenset()

    def __init__(self, size: int, on_columns: Callable[[Numbers], Numbers]) -> None:
        self.size, self.on_columns = size, on_columns

    def __reduce__(self) -> tuple[object, ...]:
        return Numeric, (self.size, self.on_columns)

    def at(self, points: Numbers) -> Numbers:
        if is_float(points):
            return self.on_columns(points)
        return column([output(*map(expression, points[:, 0])) for output in self._outputs])

    @cached_property
    def _outputs(self) -> list[Callable[..., Expr]]:
        from sympy.utilities.lambdify import implemented_function

        names = (f"numeric{next(_serial)}" for _ in range(self.size))
        return [implemented_function(n, partial(self._output, k)) for k, n in enumerate(names)]

    def _output(self, position: int, *coordinates: Numbers) -> object:
        points = floats(np.broadcast_arrays(*coordinates))
        results = self.on_columns(points.reshape(len(points), -1))
        return results[position].reshape(points.shape[1:])[()]

    def subs(self, bindings: Mapping[Scalar, Scalar]) -> Numeric:
        return self
