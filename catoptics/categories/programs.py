"""A formula in the order that it was written: a straight-line program.

SymPy rearranges as it goes. It turns `exp(x - 1000.0)` into a product that overflows, and cancels
`sqrt(x)**2` together with the condition `x >= 0`. A program keeps each step.

>>> import sympy
>>> writer = Writer([x := sympy.Symbol("x", real=True)])
>>> root = writer.applied(sympy.sqrt, x)
>>> square = writer.finished([writer.applied(pow, root, sympy.Integer(2))])
>>> square.replayed([x]), list(square.conditions([x]))
([x], [sqrt(x)])
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from catoptics.core.errors import ModelError
from catoptics.core.scalars import Numbers

if TYPE_CHECKING:
    from sympy import Expr, Symbol


class Instruction(NamedTuple):
    rule: Expr
    """One operation on the slots `_0`, `_1`, ..., or a constant."""
    operands: tuple[int, ...]
    """The registers that fill the slots."""


@dataclass(frozen=True)
class Routine:
    """Its registers are its `size` inputs, and then the result of each step."""

    size: int
    steps: tuple[Instruction, ...]
    outputs: tuple[int, ...]

    @staticmethod
    def of(variables: Sequence[Symbol], expressions: Iterable[Expr]) -> Routine:
        return Writer(variables).finished(expressions)

    def run(self, points: Numbers, watch: Callable[..., Numbers] | None = None) -> Numbers:
        """The outputs at each column. `watch(rule, result, *operands)` may alter each result."""
        registers = dict(enumerate(points))
        with np.errstate(all="ignore"):
            for k, (rule, operands, function, spent) in enumerate(self._compiled, self.size):
                values = [registers[operand] for operand in operands]
                result = function(*values)
                registers[k] = watch(rule, result, *values) if watch else result
                for operand in spent:
                    del registers[operand]
        results = np.empty((len(self.outputs), points.shape[1]))
        for row, result in zip(results, map(registers.__getitem__, self.outputs), strict=True):
            is_complex = np.iscomplexobj(result)
            row[:] = np.where(result.imag == 0, result.real, np.nan) if is_complex else result
        return results

    @cached_property
    def _compiled(self) -> list[tuple[Expr, tuple[int, ...], Callable[..., Numbers], set[int]]]:
        """Each step, with its NumPy function and the registers that no later step reads."""
        needed, backwards = set(self.outputs), []
        for rule, operands in reversed(self.steps):
            function = _on_arrays(rule, len(operands)) if operands else _constant(rule)
            backwards.append((rule, operands, function, set(operands) - needed))
            needed.update(operands)
        return backwards[::-1]

    def replayed(self, inputs: Sequence[Expr]) -> list[Expr]:
        """The outputs, as SymPy writes them."""
        registers = self._registers(inputs)
        return [registers[output] for output in self.outputs]

    def _registers(self, inputs: Sequence[Expr]) -> list[Expr]:
        registers = list(inputs)
        for rule, operands in self.steps:
            registers.append(_filled(rule, [registers[operand] for operand in operands]))
        return registers

    def conditions(self, inputs: Sequence[Expr], with_poles: bool = True) -> dict[Expr, None]:
        """Expressions that are all real and finite just where the program has a value."""
        import sympy

        if not any(_is_partial(rule, len(operands)) for rule, operands in self.steps):
            return {}
        registers = self._registers(inputs)
        needs: list[dict[Expr, None]] = [{}] * self.size
        for (rule, operands), result in zip(self.steps, registers[self.size :], strict=True):
            values = [registers[operand] for operand in operands]
            inherited = [needs[operand] for operand in operands]
            if isinstance(rule, sympy.Piecewise):
                found = _guarded(rule, values, inherited)
            else:
                found = [need for each in inherited for need in each]
            if _is_partial(rule, len(operands)) and (with_poles or not _is_pole(rule, values)):
                need = 1 / values[1] if rule.is_Mul else result
                found += [] if need.is_real else [need]
            needs.append(dict.fromkeys(found))
        return {need: None for output in self.outputs for need in needs[output]}

    def cancelled(self, inputs: Sequence[Symbol], outputs: Iterable[Expr]) -> list[Expr]:
        """The conditions that SymPy's form of its outputs no longer shows."""
        needs = self.conditions(inputs)
        shown = Routine.of(inputs, outputs).conditions(inputs) if needs else {}
        return [need for need in needs if need not in shown]

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        free = (rule.free_symbols - {*_slots(len(operands))} for rule, operands in self.steps)
        return frozenset().union(*free)

    @cached_property
    def calls(self) -> frozenset[Expr]:
        """Its uses of uninterpreted functions."""
        from sympy.core.function import AppliedUndef

        return frozenset().union(*(rule.atoms(AppliedUndef) for rule, _ in self.steps))

    def subs(self, bindings: Mapping[Symbol, Expr]) -> Routine:
        """With parameters fixed, all at once."""
        return self.rewritten(lambda rule: rule.xreplace(bindings)) if bindings else self

    def rewritten(self, change: Callable[[Expr], Expr]) -> Routine:
        steps = tuple(Instruction(change(rule), operands) for rule, operands in self.steps)
        return replace(self, steps=steps)

    def __reduce__(self) -> tuple[object, ...]:
        return Routine, (self.size, self.steps, self.outputs)


class Writer:
    """Writes a program. Each result gets a new symbol, of which SymPy can cancel nothing."""

    def __init__(self, variables: Sequence[Symbol]) -> None:
        self._inputs = variables
        self._steps: dict[Symbol, tuple[Expr, tuple[Symbol, ...]]] = {}
        self._names: dict[object, Symbol] = {variable: variable for variable in variables}

    def applied(self, operation: Callable[..., Expr], *operands: Expr) -> Symbol:
        return self._step(_rule(operation, len(operands)), map(self.named, operands))

    def inlined(self, program: Routine, inputs: Iterable[Expr]) -> list[Symbol]:
        names = list(map(self.named, inputs))
        for rule, operands in program.steps:
            names.append(self._step(rule, (names[operand] for operand in operands)))
        return [names[output] for output in program.outputs]

    def named(self, expression: Expr) -> Symbol:
        """The symbol for an expression in earlier symbols."""
        if expression not in self._names:
            rule, operands = self._split(expression)
            self._names[expression] = self._step(rule, map(self.named, operands))
        return self._names[expression]

    def _split(self, expression: Expr) -> tuple[Expr, Sequence[Expr]]:
        """Its outermost operation, and the operands."""
        import sympy

        if isinstance(expression, sympy.ITE):  # On arrays, SymPy's gives numbers and not truths.
            expression = expression.to_nnf(simplify=False)
        head, operands = expression.func, expression.args
        if not operands or not any(x in self._names for x in expression.free_symbols):
            return expression, ()
        if isinstance(expression, sympy.Piecewise):
            operands = [part for piece in operands for part in piece.args]
            return _rule(_piecewise, len(operands)), operands
        kinds = sympy.Add, sympy.Mul, sympy.Pow, sympy.Rel, sympy.And, sympy.Or, sympy.Not
        if isinstance(expression, (*kinds, sympy.Max, sympy.Min)):
            return _rule(head, len(operands)), operands
        if expression.is_Function and all(isinstance(x, sympy.Expr) for x in operands):
            operands = [x for x in operands if not x.is_Integer]  # As the order of `besselj`.
        else:  # It may bind a variable, as an integral does, and stays whole.
            operands = sorted((x for x in expression.free_symbols if x in self._names), key=str)
        slots = dict(zip(operands, _slots(len(operands)), strict=True))
        return expression.xreplace(slots), operands

    def _step(self, rule: Expr, operands: Iterable[Symbol]) -> Symbol:
        import sympy

        if (step := (rule, tuple(operands))) not in self._names:
            name = sympy.Dummy(real=True)
            self._names[step] = self._names[name] = name
            self._steps[name] = step
        return self._names[step]

    def finished(self, results: Iterable[Expr]) -> Routine:
        """The program of the steps that these results need."""
        outputs = list(map(self.named, results))
        needed = set(outputs)
        for name, (_, operands) in reversed(self._steps.items()):
            if name in needed:
                needed.update(operands)
        kept = {name: step for name, step in self._steps.items() if name in needed}
        register = {name: k for k, name in enumerate([*self._inputs, *kept])}.__getitem__
        steps = (Instruction(rule, tuple(map(register, names))) for rule, names in kept.values())
        return Routine(len(self._inputs), tuple(steps), tuple(map(register, outputs)))


@cache
def _slots(count: int) -> tuple[Symbol, ...]:
    import sympy

    return tuple(sympy.Symbol(f"_{k}") for k in range(count))


@cache
def _rule(operation: Callable[..., Expr], count: int) -> Expr:
    return operation(*_slots(count))


def _filled(rule: Expr, values: Sequence[Expr]) -> Expr:
    return rule.xreplace(dict(zip(_slots(len(values)), values, strict=True)))


def _piecewise(*parts: Expr) -> Expr:
    import sympy

    return sympy.Piecewise(*zip(parts[::2], parts[1::2], strict=True))


def _guarded(rule: Expr, values: list[Expr], needs: list[dict[Expr, None]]) -> list[Expr]:
    """The conditions of each piece of a `Piecewise`, which count only where it is chosen."""
    import sympy

    blank = [value if k % 2 else sympy.S.Zero for k, value in enumerate(values)]
    pieces = ((k, need) for k in range(0, len(values), 2) for need in needs[k])
    return [_filled(rule, [*blank[:k], need, *blank[k + 1 :]]) for k, need in pieces]


@lru_cache(1024)
def _is_partial(rule: Expr, count: int) -> bool:
    """Whether some real operands may give it no real value."""
    import sympy

    unread = sympy.Piecewise, sympy.core.function.AppliedUndef
    if not count or not isinstance(rule, sympy.Expr) or isinstance(rule, unread):
        return False
    if not (rule.is_Function or rule.is_Pow or rule.is_Mul):
        return False
    return not _filled(rule, [sympy.Dummy(real=True) for _ in range(count)]).is_real


def _is_pole(rule: Expr, values: list[Expr]) -> bool:
    """Whether a partial step fails only by dividing by zero."""
    import sympy

    is_whole_power = rule.is_Pow and _filled(rule.exp, values).is_integer
    ratios = sympy.Mul, sympy.tan, sympy.cot, sympy.sec, sympy.csc
    return bool(is_whole_power or isinstance(rule, ratios))


def _constant(value: Expr) -> Callable[[], Numbers]:
    try:
        number = np.array(bool(value) if value.is_Boolean else complex(value))
    except TypeError:
        raise _cannot_run(value) from None
    return (number if number.imag else number.real).copy


@lru_cache(1024)
def _on_arrays(rule: Expr, count: int) -> Callable[..., Numbers]:
    import sympy

    for call in rule.atoms(sympy.core.function.AppliedUndef):
        if not hasattr(call, "_imp_"):
            raise ModelError(f"the function {call.func} has no values to run on floats")
    # SymPy prints 15 digits of a float, which would change it.
    in_full = rule.xreplace({x: sympy.Float(x, 20) for x in rule.atoms(sympy.Float)})
    try:
        function = sympy.lambdify(_slots(count), in_full)
    except NotImplementedError:
        raise _cannot_run(rule) from None
    is_test = not isinstance(rule, sympy.Expr)

    def run(*values: Numbers) -> Numbers:
        try:
            result: Numbers = function(*(np.broadcast_arrays(*values) if is_test else values))
        except (NameError, TypeError, ValueError):
            raise _cannot_run(rule) from None
        return result

    return run


def _cannot_run(rule: Expr) -> ModelError:
    return ModelError(
        f"SymPy cannot run {rule.func.__name__} on arrays of floats. "
        "Give the function to Euc.numeric, which runs it point by point"
    )
