"""A cart on a rail, jolted at random, which is steered to the origin by a noisy view of its place.

Its speed is never seen, so the Kalman filter infers it.

>>> from catoptics import hidden
>>> best = hidden.lqg(cart(), camera())
>>> best.regulator.gain.round(3), best.filter_gain.round(3).T
(array([[0.5, 1. ]]), array([[0.75, 0.5 ]]))
>>> round(hidden.infer(coasting(), camera(), [0.0, 2.0, 4.0], start=UNKNOWN).likeliest[0][1], 3)
2.0
"""

from typing import NewType

import catoptics as co
from catoptics import Euc, Gauss, R
from catoptics.categories.gauss import GaussCat
from catoptics.dp.continuous import GaussModel

Motion = NewType("Motion", tuple[float, float])
Push = NewType("Push", float)

Motions = co.Space[Motion]("Motion", 2)
Pushes = co.Space[Push]("Push")

UNKNOWN = Gauss.normal(Motions, var=1e12)

_COAST = [[1, 1], [0, 1]]
_ACCELERATE = [0.5, 1]


def coasting(jolt: float = 1) -> co.Arrow[GaussCat, Motion, Motion]:
    """One second with no push. `jolt` is the standard deviation of the random acceleration."""
    noise = [[jolt**2 * a * b for a in _ACCELERATE] for b in _ACCELERATE]
    return Gauss.affine(Motions, Motions, _COAST, cov=noise, name="coast")


def cart(jolt: float = 1, effort: float = 1) -> GaussModel[Motion, Push]:
    """Each second costs the square of the place, and `effort` times that of the push."""
    add = Gauss.affine(Motions @ Pushes, Motions, [[1, 0], [0, 1]], _ACCELERATE, name="push")
    cost = Euc.quadratic(Motions @ Pushes, [[1, 0], [0, 0]], effort)
    return co.stage(coasting(jolt) @ Gauss.id(Pushes) >> add, cost=cost)


def camera(blur: float = 1) -> co.Arrow[GaussCat, Motion, co.Real]:
    return Gauss.affine(Motions, R, [1, 0], std=blur, name="camera")
