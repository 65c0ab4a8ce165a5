"""A sampled transition is one parametrised optic, and a target is K of it.

The parameter is a sample `((reward, discount), next state)`. The forward pass goes to that state
from wherever it is, and the backward pass is `r -> reward + discount * r`. An ending is a discount
of zero. Averaged over a model's outcomes, targets are K of the model.

>>> target(((1, 0.5), "there"), {"there": 10}.__getitem__)
6.0
>>> targets([((1, 0.5), "there"), ((2, 0.5), "beyond")], {"beyond": 8}.__getitem__)
[4.0, 6.0]
"""

from collections.abc import Callable, Reversible
from typing import Protocol, TypeAlias, TypeVar

from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow
from catoptics.core.finite import I, Unit
from catoptics.core.objects import Ob, R
from catoptics.core.scalars import Real
from catoptics.learning.flattening import compiled
from catoptics.optics.construction import Optics, optic
from catoptics.optics.costates import K
from catoptics.optics.para import Para

X = TypeVar("X")

Lenses: TypeAlias = Optics[SetCat, SetCat, SetCat]
Sample: TypeAlias = tuple[tuple[Real, Real], X]


def transition(states: Ob[X]) -> Para[Lenses, Sample[X], Unit, X, Real, X, Real]:
    """The sampled transition `(X, R) -> (X, R)`."""
    payoffs = R @ R
    forward = Set.wire((payoffs @ states) @ states, payoffs @ states, lambda w: w[0])
    backward = Set.arrow(payoffs @ R, R, _pay, "u + βr") >> Set.wire(R, I @ R, lambda r: ((), r))
    return Para(optic(forward, backward, "sample"))


def _pay(wires: tuple[tuple[Real, Real], Real]) -> Real:
    (reward, discount), future = wires
    return reward + discount * future


class Target(Protocol):
    def __call__(self, sample: Sample[X], value: Callable[[X], Real], /) -> Real: ...


def pulled_back(value: Arrow[SetCat, X, Real]) -> Arrow[SetCat, Sample[X], Real]:
    """`K(transition)(value)`, as a function of the sample alone."""
    step = transition(value.dom)
    from_anywhere = Set.wire(step.parameter.forward, step.optic.dom.forward, lambda s: (s, s[1]))
    return from_anywhere >> K(step.optic)(value) >> Set.wire(I @ R, R, lambda w: w[1])


# K is natural in the value function, so it is applied once, to one that is filled in later.
_unknown = Set.arrow(Ob[object]("State"), R, lambda _: 0, "v")
target: Target = compiled(pulled_back(_unknown), _unknown)  # type: ignore[assignment]
"""`K(transition)(value)`, at one sample."""


def targets(samples: Reversible[Sample[X]], value: Callable[[X], Real]) -> list[Real]:
    """K of the composite of the samples from each one on, since `K(f >> g)(v) = K(f)(K(g)(v))`."""
    found: list[Real] = []

    def latest(_: X) -> Real:
        """A sampled transition ignores where it starts, so K of it is a constant function."""
        return found[-1]

    for sample in reversed(samples):
        found.append(target(sample, latest if found else value))
    found.reverse()
    return found
