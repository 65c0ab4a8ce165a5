"""The paper's inverted pendulum: keep a pole upright by pushing the cart that it stands on.

A state is `(y, ẏ, θ, θ̇)`, with the angle measured from upright. The controller is designed on the
Euler step of the linearised equations (erratum 2), and runs on the nonlinear ones. `balancing`
needs no time step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NewType, TypeAlias

import numpy as np
import sympy as sp

import catoptics as co
from catoptics import Euc
from catoptics.categories.euc import EucCat
from catoptics.dp.continuous import EucModel, euler, linearise, propagator
from catoptics.optics.continuous import Smooth

State = NewType("State", tuple[float, float, float, float])
Force = NewType("Force", float)
Dynamics: TypeAlias = co.Arrow[EucCat, tuple[State, Force], State]

States = co.Space[State]("State", 4)
Forces = co.Space[Force]("Force")
UPRIGHT = State((0, 0, 0, 0))


@dataclass(frozen=True)
class CartPole:
    """The constants, each a number or a symbol."""

    cart_mass: co.Real = 1
    pole_mass: co.Real = Fraction(1, 10)
    length: co.Real = Fraction(1, 2)
    gravity: co.Real = Fraction(981, 100)
    dt: co.Real = Fraction(1, 50)

    @property
    def field(self) -> Dynamics:
        """The equations of motion, solved for the accelerations."""
        m, length, g = self.pole_mass, self.length, self.gravity

        def rates(pair: tuple[State, Force]) -> State:
            (_, speed, angle, spin), force = pair
            sin, cos = sp.sin(angle), sp.cos(angle)
            push = (force + m * sin * (length * spin**2 - g * cos)) / (self.cart_mass + m * sin**2)
            return State((speed, push, spin, (g * sin - push * cos) / length))

        return Euc.arrow(States @ Forces, States, rates, "cart-pole")

    @property
    def linear_field(self) -> Dynamics:
        """`A x + B a`."""
        return linearise(self.field, at=(UPRIGHT, Force(0)))

    @property
    def flow(self) -> Dynamics:
        """The nonlinear motion over one time step."""
        return propagator(self.field, self.dt)


def linear_pendulum(
    plant: CartPole | None = None,
    discount: co.Scalar = Fraction(99, 100),
    effort: co.Real = Fraction(1, 10),
) -> EucModel[State, Force]:
    """Each step costs `|x|² + effort * a²`. `solve` gives the controller."""
    plant = plant or CartPole()

    def cost(pair: tuple[State, Force]) -> co.Real:
        state, force = pair
        return sum(coordinate**2 for coordinate in state) + effort * force**2

    move = euler(plant.linear_field, plant.dt)
    return co.stage(move, cost=cost, discount=discount, name="pendulum")


def balancing(
    field: Dynamics, effort: co.Real = Fraction(1, 10), discount_rate: co.Scalar = 0
) -> co.DiffusionModel[Smooth, State, Force]:
    """In continuous time, with the paper's integral cost, here of `|x|² + effort * a²`.

    With a plant's `linear_field`, `solve` gives the controller. With its `field`,
    `under(controller)(t)` follows the nonlinear equations, and adds up their cost.
    """
    cost = Euc.quadratic(States @ Forces, np.eye(4, dtype=int), effort)
    return co.flow(co.diffusion(field), cost=cost, discount_rate=discount_rate, name="pendulum")


def pendulum(
    plant: CartPole | None = None,
    discount: co.Scalar = Fraction(99, 100),
    threshold: co.Real = Fraction(1, 5),
) -> EucModel[State, Force]:
    """The nonlinear pendulum, which earns 1 for each step that it is within an angle of upright."""

    def is_up(pair: tuple[State, Force]) -> bool:
        (_, _, angle, _), _ = pair
        return abs(angle) <= threshold

    return co.stage((plant or CartPole()).flow, reward=is_up, discount=discount, name="pendulum")


def trajectory(
    controller: Callable[[State], Force], start: State, steps: int, plant: CartPole | None = None
) -> list[State]:
    """The nonlinear pendulum's states under a controller, from `start` on."""
    flow, states = (plant or CartPole()).flow, [start]
    for _ in range(steps):
        states.append(flow((states[-1], controller(states[-1]))))
    return states
