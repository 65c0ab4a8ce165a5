"""Small models with symbols in them."""

from fractions import Fraction

import sympy as sp
from hypothesis import strategies as st

import catoptics as co

beta, p, r = sp.symbols("beta p r")

POINTS = [sp.Rational(k, 6) for k in range(7)]


def one_state(rewards, discount=Fraction(1, 2), cost=False):
    rows = [(0, action, 0, 1, reward) for action, reward in enumerate(rewards)]
    return co.from_transitions(rows, discount, cost=cost)


@st.composite
def symbolic_tables(draw, most_states=3):
    """Rows and a discount, with `p` in the discount, the probabilities and the rewards."""
    states = range(draw(st.integers(1, most_states)))
    discount = draw(st.sampled_from([p, sp.Rational(3, 4), 1, 1]))
    rewards = st.sampled_from([0, 0, -1, -p, p - 1, *([1, 2 * p - 1] * draw(st.booleans()))])
    rows = []
    for x in states:
        for a in range(draw(st.integers(1, 2))):
            chance = draw(st.sampled_from([1, p, p, sp.Rational(1, 2), p**2]))
            for share in filter(None, (chance, 1 - chance)):
                ends = draw(st.sampled_from([False, False, True]))
                rows.append((x, a, draw(st.sampled_from(states)), share, draw(rewards), ends))
    return rows, discount


def at(table, point):
    """The table with a number for `p`."""

    def fixed(number):
        return Fraction(str(sp.S(number).subs(p, point)))

    rows, discount = table
    return [(x, a, y, fixed(c), fixed(u), ends) for x, a, y, c, u, ends in rows], fixed(discount)
