"""Small random POMDPs as plain arrays, and their values by walking the tree of beliefs."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import catoptics as co
from catoptics import hidden


class Arrays(NamedTuple):
    moves: np.ndarray  # state, action, next state
    sights: np.ndarray  # action, next state, observation
    rewards: np.ndarray  # state, action
    discounts: np.ndarray  # state, action
    start: np.ndarray
    sign: int

    def in_floats(self):
        return Arrays(*(part.astype(float) for part in self[:-1]), self.sign)

    def step(self):
        sizes = *self.rewards.shape, self.sights.shape[2]
        X, A, O = (co.Finite(name, range(size)) for name, size in zip("XAO", sizes, strict=True))
        move = co.Mark.from_matrix(X @ A, X, self.moves.reshape(-1, len(X)))
        sense = co.Mark.from_matrix(A @ X, O, self.sights.reshape(-1, len(O)))
        discount = self.discounts if np.ptp(self.discounts) else self.discounts.item(0)
        paid = {"reward" if self.sign > 0 else "cost": self.rewards}
        return hidden.observed(co.stage(move, discount=discount, **paid), sense)

    def after(self, mass, action):
        """The discounted mass on the next state, for each observation."""
        return (mass * self.discounts[:, action]) @ self.moves[:, action] * self.sights[action].T

    def q(self, mass, action, later):
        return mass @ self.rewards[:, action] + sum(map(later, self.after(mass, action)))

    def optimum(self, mass, periods, terminal):
        if not periods:
            return mass @ terminal
        actions = range(self.rewards.shape[1])
        values = [
            self.q(mass, a, lambda m: self.optimum(m, periods - 1, terminal)) for a in actions
        ]
        return max(values) if self.sign > 0 else min(values)

    def controlled(self, actions, successors):
        """The value of each node and state, by one linear solve."""
        n = len(self.start)
        matrix = np.zeros((len(actions), n, len(actions), n))
        for node, action in enumerate(actions):
            for state in range(n):
                np.add.at(
                    matrix[node, state], successors[node], self.after(np.eye(n)[state], action)
                )
        size = n * len(actions)
        paid = self.rewards.T[actions].ravel()
        return np.linalg.solve(np.eye(size) - matrix.reshape(size, size), paid).reshape(-1, n)


def drawn(seed, states, actions, observations, discounts, sign=1, density=0.6):
    rng, exact = np.random.default_rng(seed), np.vectorize(Fraction, [object])

    def rows(*shape):
        weights = rng.integers(1, 5, shape) * (rng.random(shape) < density)
        np.put_along_axis(weights, rng.integers(shape[-1], size=(*shape[:-1], 1)), 2, -1)
        return exact(weights.astype(object), weights.sum(axis=-1, keepdims=True).astype(object))

    return Arrays(
        rows(states, actions, states),
        rows(actions, states, observations),
        exact(rng.integers(-5, 6, (states, actions)).astype(object)),
        rng.choice(np.array(list(map(Fraction, discounts))), (states, actions)),
        rows(states),
        sign,
    )


def models(*discounts, states=4):
    return st.builds(
        drawn,
        st.integers(0, 10**6),
        st.integers(1, states),
        st.integers(1, 3),
        st.integers(1, 3),
        st.sampled_from(discounts),
        st.sampled_from([1, -1]),
        st.sampled_from([0, 0.2, 0.6, 1]),
    )
