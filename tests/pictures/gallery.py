"""The papers' examples, and a few awkward arrows, to be drawn."""

from fractions import Fraction
from functools import reduce
from math import log
from operator import rshift

import catoptics as co
from catoptics import Conv, Finite, Mark, R, Set
from catoptics.examples.gauss_savings import gauss_savings, random_savings
from catoptics.examples.gridworld import gridworld
from catoptics.examples.pendulum import linear_pendulum
from catoptics.optics.costates import costate

X, A = Finite("X", range(2)), Finite("A", range(2))
f = Mark.kernel(X @ A, X, lambda pair: {pair[1]: 1}, name="f")
AWKWARD_NAMES = ["a_b & <c>", "$5 or $6", "λ π β", r"50% #1 {~^\x}", "\"a\" 'b' `c` d--e"]


def loop():
    step = gridworld()
    return co.policy(step, lambda cell: "U") >> step


def q_loop():
    step = gridworld()
    return step >> co.policy(step, lambda cell: "U")


def hand_built():
    forward = Mark.copy(X @ A) >> f @ Mark.id(X @ A) >> Mark.swap(X, X @ A)
    return co.optic(forward, Conv.affine(X @ A, reward=sum, discount=Fraction(9, 10)))


def value_improvement():
    step = hand_built()
    value = Conv.from_matrix(X, R, [[1, 0], [1, 1]], "V")
    return co.policy(step, lambda x: 0) >> step >> costate(step.category, value)


def savings():
    assets, income = Finite("Assets", [0.0, 1.0]), Finite("Income", [0.5, 1.5])

    def consumption(choice):
        (held, earned), kept = choice
        return 1.03 * held + earned - kept

    affordable = (assets @ income @ assets).where(lambda choice: consumption(choice) > 0)
    save = Set.arrow(affordable, assets @ income, lambda choice: (choice[1], choice[0][1]), "save")
    shock = Mark.id(assets) @ Mark.from_matrix(income, income, [[0.9, 0.1], [0.1, 0.9]], "shock")
    eat = co.stage(save, reward=lambda choice: log(consumption(choice)))
    return eat >> co.stage(shock, discount=0.96, name="wait")


def pendulum():
    step = linear_pendulum()
    return co.policy(step, lambda state: 36 * state[2]) >> step


def gauss():
    step = gauss_savings()
    return co.policy(step, lambda balance: balance / 2) >> step


def random_gauss():
    step = random_savings()
    return co.policy(step, lambda balance: balance / 2) >> step


def side_by_side():
    return co.product(hand_built(), hand_built())


def tensor():
    return hand_built() @ loop()


def swapped():
    both = co.stage(f, reward=sum) @ co.stage(Set.id(A), discount=0.5, name="wait")
    swap = both.category.swap(both.content.first.cod, both.content.second.cod)
    return both >> swap


def lens():
    return co.optic(Set.arrow(X, X @ A, lambda x: (x, x), "get"), Set.arrow(X @ A, X, max, "put"))


def kernels():
    coin = Mark.kernel(co.I, A, lambda _: {0: 0.5, 1: 0.5}, name="coin")
    return (
        Mark.copy(X) @ coin
        >> Mark.wire(X @ X @ A, (X @ A) @ X, lambda w: ((w[0][0], w[1]), w[0][1]))
        >> (f >> Mark.copy(X)) @ Mark.discard(X)
    )


def horizon():
    step = hand_built()
    return reduce(rshift, [co.policy(step, lambda x: 0) >> step] * 500)


def awkward():
    wire = Finite("<θ̇ & ẏ_1>", [0])
    return reduce(rshift, (Set.arrow(wire, wire, abs, name) for name in AWKWARD_NAMES))


def feedback():
    def at_top(cell):
        return cell[1] == 0

    return co.until(loop(), at_top)


def levels():
    return co.until(loop() >> feedback(), {(0, 0)})


GALLERY = [
    loop, q_loop, hand_built, value_improvement, savings, pendulum, gauss, random_gauss,
    side_by_side, tensor, swapped, lens, kernels, horizon, awkward, feedback, levels,
]  # fmt: skip
