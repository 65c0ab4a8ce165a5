"""A tiny model of each kind, with its answers in closed form."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import scipy.stats
import sympy as sp

import catoptics as co
from catoptics import Euc, Gauss, Stoch, hidden, risk

HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Kind:
    build: Callable
    """From a factor on every payoff, and whether to discount, to a model."""
    start: object
    policy: object
    """An optimal policy, or `None` if there is nothing to choose."""
    worth: float
    """The optimal value of the start."""
    gain: float | None = None
    """The best average, with no discount."""
    total: float | None = None
    """The policy's mean total from the start, where that is not its worth."""
    target: Callable = lambda state: state == "down"
    share: float | None = None
    """The share of time that the policy spends in the target."""
    wait: float | None = None
    """Its mean time from the start to the target."""
    value: Callable | None = None
    """The optimal value as a formula, for the verifier."""
    rival: object = None
    """A policy that is not optimal."""
    instead: str = "(?!)"
    """A pattern for the advice that each refusal must give."""
    grid: dict = field(default_factory=dict)
    domain: dict = field(default_factory=dict)
    is_hidden: bool = False
    accuracy: float = 1e-6

    def model(self):
        return self.build(1, True)


# A machine earns 8 while it is up, and fails half the time. Mending it costs 1.
Machine, Crew = co.Finite("Machine", ["up", "down"]), co.Finite("Crew", ["wait", "mend"])
MEND = {"up": "wait", "down": "mend"}


def fail(state, task):
    return (
        {"up": 1}
        if task == "mend"
        else {"up": HALF, "down": HALF}
        if state == "up"
        else {"down": 1}
    )


def pay(state, task):
    return -1 if task == "mend" else 8 * (state == "up")


def table(scale, discounts, **options):
    discount = HALF if discounts else 1
    return co.mdp(
        Machine, Crew, fail, lambda *pair: scale * pay(*pair), discount, name="machine", **options
    )


def stages(scale, discounts):
    mend = co.Set.arrow(
        Machine @ Crew, Machine @ Crew, lambda p: ("up", "mend") if p[1] == "mend" else p
    )
    wear = co.Mark.kernel(Machine @ Crew, Machine, lambda pair: fail(*pair))
    paid = co.stage(co.Mark.embed(mend), lambda pair: scale * pay(*pair))
    return (paid >> co.stage(wear, discount=HALF if discounts else 1)).named("machine")


def options(scale, discounts):
    step = table(scale, discounts)
    once = {task: co.option(step, dict.fromkeys(Machine, task), set(Machine)) for task in Crew}
    return co.from_options(once, name="machine")


def jumps(scale, discounts):
    rates = {("up", "wait"): {"down": HALF}, ("down", "mend"): {"up": 1}}
    moves = co.rates(Machine @ Crew, Machine, lambda pair: rates.get(pair, {}))
    return co.flow(moves, lambda pair: scale * pay(*pair), int(discounts), name="machine")


def heard(scale, discounts):
    """Its noise tells its state, so it is worth what the plain machine is."""
    Noise = co.Finite("Noise", ["hum", "silence"])
    listen = co.Set.from_positions(Machine, Noise, [0, 1])
    return hidden.observed(table(scale, discounts), listen).named("machine")


def controlled(scale, discounts):
    step, Node = heard(scale, discounts), co.Finite("Node", Machine)
    follow = co.Set.from_positions(Node @ step.cod.forward.right, Node, [0, 1, 0, 1])
    return hidden.closed(step, hidden.Controller(co.Set.arrow(Node, Crew, MEND.get), follow, "up"))


# up = 8 + (up + down) / 4 and down = -1 + up / 2.
MACHINE = Kind(
    table, "up", MEND, 12.4, gain=5, share=1 / 3, wait=2, rival=dict.fromkeys(Machine, "wait")
)

Place, Push = co.Space("Place"), co.Space("Push")
Output, Spend = co.Space("Output"), co.Space("Spend")
x, c = sp.symbols("x c", positive=True)


def regulator(scale, discounts):
    move = Gauss.affine(Place @ Push, Place, 1, 1, std=1)
    cost = Euc.quadratic(Place @ Push, 3 * HALF * scale, scale)
    return co.stage(move, cost=cost, discount=HALF if discounts else 1, name="cart")


def growth(scale, discounts):
    """Brock and Mirman's model, in which a quarter of the output is saved."""
    grow = Stoch.arrow(
        Output @ Spend,
        Output,
        lambda p, shock: sp.sqrt(p[0] - p[1]) * sp.exp(shock / 10),
        noise=scipy.stats.norm(),
    )
    return co.stage(grow, lambda p: scale * sp.log(p[1]), HALF if discounts else 1, name="growth")


def growth_value(output):
    return 4 * sp.log(output) / 3 + 2 * sp.log(3) - 8 * sp.log(4) / 3


def steering(std, weight):
    def build(scale, discounts):
        motion = co.diffusion(Euc.affine(Place @ Push, Place, 0, 1), std=std)
        cost = Euc.quadratic(Place @ Push, weight * scale, scale)
        return co.flow(motion, cost=cost, discount_rate=int(discounts), name="cart")

    return build


CART = Kind(
    regulator,
    start=1,
    policy=lambda at: -at / 2,
    worth=4,
    target=lambda at: at < 0,
    value=lambda at: 2 * at**2 + 2,
    rival=lambda at: -at,
    instead="discretise",
)
STEERED = replace(
    CART, policy=lambda at: -at, rival=lambda at: -2 * at, instead="grid|discount_rate|discretise"
)

KINDS = {
    "Table of floats": replace(
        MACHINE, build=lambda scale, discounts: table(1.0 * scale, discounts), instead="Fractions"
    ),
    "Table of fractions": MACHINE,
    "Table with symbols": replace(
        MACHINE,
        build=lambda scale, discounts: table(x * scale, discounts),
        instead="free symbols.*subs",
    ),
    # Nature makes the chance of failing 2/3.
    "Table with a risk": replace(
        MACHINE,
        build=lambda *given: table(*given, risk=risk.CVaR(Fraction(3, 4))),
        worth=11.5,
        gain=4.4,
        total=12.4,
        instead="(?:without|Leave out) risk=",
    ),
    "Stages": replace(MACHINE, build=stages),
    "Product": replace(
        MACHINE,
        build=lambda *given: co.product(table(*given), table(*given)),
        start=("up", "up"),
        policy=lambda both: (MEND[both[0]], MEND[both[1]]),
        rival=lambda _: ("wait", "wait"),
        worth=24.8,
        gain=10,
        target=lambda both: both[0] == "down",
    ),
    "Options": replace(MACHINE, build=options),
    # 3/2 up = 8 + down / 2, and 2 down = -1 + up.
    "Flow of rates": replace(MACHINE, build=jumps, worth=6.2, instead="hold"),
    "Linear-quadratic": CART,
    "Stoch, on a grid": Kind(
        growth,
        start=1,
        policy=lambda output: 3 * output / 4,
        worth=float(growth_value(1)),
        target=lambda output: output < 0.25,
        value=growth_value,
        rival=lambda output: output / 2,
        instead="discretise",
        grid={"states": np.geomspace(0.05, 2, 100), "actions": co.between(0, lambda y: y)},
        domain={"state": x, "action": c, "given": c < x},
        accuracy=1e-3,
    ),
    "Linear-quadratic diffusion": replace(
        STEERED, build=steering(1, 2), worth=2, value=lambda at: at**2 + 1
    ),
    "Diffusion, on a grid": replace(
        STEERED,
        build=steering(lambda pair: pair[0] / 2, Fraction(7, 4)),
        worth=1,
        value=lambda at: at**2,
        grid={"states": np.linspace(-4, 4, 400), "actions": co.between(-9, 9)},
        accuracy=1e-3,
    ),
    "POMDP": replace(MACHINE, build=heard, is_hidden=True, instead="hidden.solve"),
    "Loop, or POMDP under a controller": replace(
        MACHINE,
        build=controlled,
        start=("up", "up"),
        policy=None,
        target=lambda at: at[1] == "down",
        value=[Fraction(n, 5) for n in (62, 13, 26, 26)],
        instead="use evaluate",
    ),
    "Plan": replace(
        MACHINE,
        build=lambda *given: co.solve_horizon([table(*given)] * 30),
        policy=None,
        instead="one model",
    ),
}
