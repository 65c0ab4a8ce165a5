"""SymPy's functions that the prover has no rules for, defined by those that it has."""

from collections.abc import Callable

import sympy as sp

from catoptics.prover import expressions as e
from catoptics.prover.terms import by_sign, call, minus, negative, number, over


def _log(x: e.Expression, base: e.Expression | None = None) -> e.Expression:
    return call("log", x) if base is None else over(_log(x), _log(base))


def _sinh(x: e.Expression) -> e.Expression:
    return over(minus(call("exp", x), call("exp", negative(x))), number(2))


def _cosh(x: e.Expression) -> e.Expression:
    return minus(call("exp", x), _sinh(x))


def _step(
    x: e.Expression, below: e.Expression, at: e.Expression, above: e.Expression
) -> e.Expression:
    return by_sign(x, e.NEGATIVE, below, by_sign(x, e.ZERO, at, above))


DEFINITIONS: dict[type, Callable[..., e.Expression]] = {
    sp.log: _log,
    type(sp.E): lambda: call("exp", number(1)),
    sp.Min: lambda *xs: negative(call("max", *map(negative, xs))),
    sp.ceiling: lambda x: negative(call("floor", negative(x))),
    sp.Mod: lambda x, y: minus(x, call("mul", y, call("floor", over(x, y)))),
    sp.sign: lambda x: _step(x, number(-1), number(0), number(1)),
    sp.Heaviside: lambda x, at: _step(x, number(0), at, number(1)),
    sp.tan: lambda x: over(call("sin", x), call("cos", x)),
    sp.cot: lambda x: over(call("cos", x), call("sin", x)),
    sp.sec: lambda x: over(number(1), call("cos", x)),
    sp.csc: lambda x: over(number(1), call("sin", x)),
    sp.sinh: _sinh,
    sp.cosh: _cosh,
    sp.tanh: lambda x: over(_sinh(x), _cosh(x)),
    sp.conjugate: lambda x: x,
    sp.re: lambda x: x,
    sp.im: lambda x: call("mul", number(0), x),
    sp.UnevaluatedExpr: lambda x: x,
}
