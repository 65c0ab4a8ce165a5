"""The optic for an interval of a flow on two states, in closed form.

With `k` the sum of its two rates, `exp(tQ) = S + exp(-kt) (1 - S)`, where each row of `S` is the
stationary law. An interval is then rational in `exp(-kt)`, its memory of the start, and `exp(-ρt)`,
the worth of what follows. Each is a symbol here. For the sum of two times, they multiply.
"""

import sympy as sp

import catoptics as co

X = co.Finite[int]("X", range(2))
PAY, LUMPS = sp.symbols("r:2", real=True), sp.symbols("j:2", real=True)


def interval(
    rates: tuple[sp.Expr, sp.Expr], rho: sp.Expr, memory: sp.Expr, worth: sp.Expr
) -> tuple[sp.Matrix, sp.Matrix]:
    """The chance of each pair of ends, and the expected payoff of the runs between them."""
    (out, back), k = rates, sum(rates)
    paid = sp.Matrix([[PAY[0], out * LUMPS[0]], [back * LUMPS[1], PAY[1]]])
    steady = sp.Matrix([[back, out]] * 2) / k
    fading = sp.eye(2) - steady
    payoffs = (
        steady * paid * steady * (1 - worth) / rho
        + steady * paid * fading * (memory - worth) / (rho - k)
        + fading * paid * steady * (1 - worth * memory) / (rho + k)
        + fading * paid * fading * memory * (1 - worth) / rho
    )
    return steady + memory * fading, payoffs


def lasting(chances: sp.Matrix, payoffs: sp.Matrix, worth: sp.Expr) -> co.Stage[int, int]:
    """Draw the next state, and pay the mean of the runs that lead there."""
    draw = co.Mark.kernel(X, X @ X, lambda x: {(x, y): chances[x, y] for y in X})
    land = co.Mark.wire(X @ X, X, lambda ends: ends[1])
    return co.stage(draw) >> co.stage(land, lambda ends: payoffs[ends] / chances[ends], worth)
