"""The paper's A and B are the linearisation of its pendulum, upright and at rest.

The library's vector field solves the two equations of motion, and its Jacobian is (A, B).

For all positive masses, lengths and gravity.
"""

from typing import Any

import sympy as sp

import catoptics as co
from catoptics import Euc
from catoptics.examples.pendulum import CartPole, Forces, States
from catoptics.verify import is_equal
from catoptics.verify.domains import equal
from proofs._generic import a, all_of

SCOPE = "all parameters"

M, m, L, g = sp.symbols("M m L g", positive=True)

A = sp.Matrix([[0, 1, 0, 0], [0, 0, -m * g / M, 0], [0, 0, 0, 1], [0, 0, (M + m) * g / (M * L), 0]])
B = sp.Matrix([0, 1 / M, 0, -1 / (M * L)])


def verdict() -> co.Verdict:
    plant = CartPole(M, m, L, g)
    _, speed, angle, spin = state = sp.symbols("y v theta omega", real=True)
    field: Any = plant.field
    dy, push, dangle, turn = field((state, a))
    sin, cos = sp.sin(angle), sp.cos(angle)
    motion = [
        equal(dy, speed),
        equal(dangle, spin),
        equal((M + m) * push + m * L * turn * cos - m * L * spin**2 * sin, a),
        equal(m * L * push * cos + m * L**2 * turn - m * L * g * sin, 0),
    ]
    linear = Euc.affine(States @ Forces, States, A.tolist(), B.tolist())
    return all_of(co.prove(motion), is_equal(plant.linear_field, linear))


def near_miss() -> co.Verdict:
    """The force enters with the other sign."""
    linear = Euc.affine(States @ Forces, States, A.tolist(), (-B).tolist())
    return is_equal(CartPole(M, m, L, g).linear_field, linear)
