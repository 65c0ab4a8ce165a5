"""On the linearised pendulum, a quadratic is a fixpoint just when it solves Lyapunov's equation.

Under a = -Gx, with F = I + Δt (A - BG), K sends xᵀPx to xᵀ(I + r GᵀG + β FᵀPF)x.

For all constants of the plant, all gains G, all symmetric P and any discount.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import sympy as sp

import catoptics as co
from catoptics import Euc, K
from catoptics.examples.pendulum import CartPole, Forces, linear_pendulum
from proofs._generic import agree, beta
from proofs.pendulum_linearisation import A, B, L, M, g, m

SCOPE = "all parameters"

dt, effort = sp.symbols("dt r", positive=True)
G = sp.Matrix([sp.symbols("G:4", real=True)])
P = sp.Matrix(4, 4, lambda i, j: sp.Symbol(f"P{min(i, j)}{max(i, j)}", real=True))

F = sp.eye(4) + dt * (A - B * G)
LYAPUNOV = sp.eye(4) + effort * G.T * G + beta * F.T * P * F


def form(matrix: Any) -> Callable[[Any], Any]:
    return lambda s: sum(matrix[i, j] * s[i] * s[j] for i, j in product(range(4), repeat=2))


def holds(backed_up: sp.Matrix) -> co.Verdict:
    step = linear_pendulum(CartPole(M, m, L, g, dt), beta, effort)
    loop = co.policy(step, Euc.affine(step.cod.forward, Forces, (-G).tolist())) >> step
    return agree(K(loop)(form(P)), form(backed_up), on=[sp.symbols("x:4", real=True)])


def verdict() -> co.Verdict:
    return holds(LYAPUNOV)


def near_miss() -> co.Verdict:
    """F and its transpose change places."""
    return holds(sp.eye(4) + effort * G.T * G + beta * F * P * F.T)
