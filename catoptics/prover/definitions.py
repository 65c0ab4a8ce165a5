"""SymPy's functions that the prover has no rules for, defined by those that it has."""

from collections.abc import Callable

import sympy as sp
from flint import fmpq

from catoptics.prover import expressions as e


def _number(p: int, q: int = 1) -> e.Expression:
    return e.Constant(fmpq(p, q))


def _call(operation: e.Builtin, *args: e.Expression) -> e.Expression:
    return e.Call(operation, args)


def _negative(x: e.Expression) -> e.Expression:
    return _call("mul", _number(-1), x)


def minus(x: e.Expression, y: e.Expression) -> e.Expression:
    return _call("add", x, _negative(y))


def _over(x: e.Expression, y: e.Expression) -> e.Expression:
    return _call("mul", x, _call("pow", y, _number(-1)))


def _log(x: e.Expression, base: e.Expression | None = None) -> e.Expression:
    return _call("log", x) if base is None else _over(_log(x), _log(base))


def _sinh(x: e.Expression) -> e.Expression:
    return _over(minus(_call("exp", x), _call("exp", _negative(x))), _number(2))


def _cosh(x: e.Expression) -> e.Expression:
    return minus(_call("exp", x), _sinh(x))


def _by_sign(
    x: e.Expression, below: e.Expression, at: e.Expression, above: e.Expression
) -> e.Expression:
    rest = e.Conditional(e.Relation(x, e.ZERO), e.Relation(x, e.NONZERO), at, above)
    return e.Conditional(e.Relation(x, e.NEGATIVE), e.Relation(x, e.NONNEGATIVE), below, rest)


DEFINITIONS: dict[type, Callable[..., e.Expression]] = {
    sp.log: _log,
    type(sp.E): lambda: _call("exp", _number(1)),
    sp.Min: lambda *xs: _negative(_call("max", *map(_negative, xs))),
    sp.ceiling: lambda x: _negative(_call("floor", _negative(x))),
    sp.Mod: lambda x, y: minus(x, _call("mul", y, _call("floor", _over(x, y)))),
    sp.sign: lambda x: _by_sign(x, _number(-1), _number(0), _number(1)),
    sp.Heaviside: lambda x, at: _by_sign(x, _number(0), at, _number(1)),
    sp.tan: lambda x: _over(_call("sin", x), _call("cos", x)),
    sp.cot: lambda x: _over(_call("cos", x), _call("sin", x)),
    sp.sec: lambda x: _over(_number(1), _call("cos", x)),
    sp.csc: lambda x: _over(_number(1), _call("sin", x)),
    sp.sinh: _sinh,
    sp.cosh: _cosh,
    sp.tanh: lambda x: _over(_sinh(x), _cosh(x)),
    sp.conjugate: lambda x: x,
    sp.re: lambda x: x,
    sp.im: lambda x: _call("mul", _number(0), x),
    sp.UnevaluatedExpr: lambda x: x,
}
