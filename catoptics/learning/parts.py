"""A learner is a composite of four parts, each an optic.

    approximator.reparametrised(optimiser) >> loss.reparametrised(target)

| Part | Forward | Backward |
|---|---|---|
| Approximator | Parameters and an input, to an estimate | Its gradient, to that of the parameters |
| Loss | A label and an estimate, to nothing | The gradients of both |
| Optimiser | A memory, to the parameters in it | Their gradient, to the next memory |
| Target | A sample, to a label | Drops the label's gradient: this is the semi-gradient method |

>>> from catoptics import Ob
>>> weight = Para(optic(  # One number estimates every state.
...     Set.wire(R @ I, I @ R, lambda w: (w[1], w[0])),
...     Set.wire(I @ R, R @ I, lambda w: (w[1], w[0])),
... ))
>>> halfway = optic(Set.copy(R), Set.arrow(R @ R, R, lambda w: w[0] - w[1] / 2))
>>> value = Set.arrow(Ob("State"), R, {"there": 10}.__getitem__)
>>> step = update(composite(weight, squared_error, halfway, bootstrapped(value)))
>>> step(((2, ((1, 0.5), "there")), ()))  # From 2, halfway to 1 + 0.5 * 10
4.0
"""

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from catoptics.categories.sets import Set, SetCat
from catoptics.core.arrows import Arrow
from catoptics.core.finite import I, Unit
from catoptics.core.objects import R
from catoptics.core.scalars import Real
from catoptics.learning.flattening import compiled
from catoptics.learning.samples import Lenses, Sample, pulled_back
from catoptics.optics.construction import Optic, optic, representative
from catoptics.optics.para import Para

L = TypeVar("L")
Lb = TypeVar("Lb")
M = TypeVar("M")
P = TypeVar("P")
Pb = TypeVar("Pb")
S = TypeVar("S")
T = TypeVar("T")
X = TypeVar("X")
Xb = TypeVar("Xb")
Y = TypeVar("Y")
Yb = TypeVar("Yb")

Loss: TypeAlias = Para[Lenses, Real, Real, Real, Real, Unit, Unit]
Target: TypeAlias = Optic[Lenses, T, Unit, Real, Real]
Composite: TypeAlias = Para[Lenses, tuple[M, T], tuple[M, Unit], X, Xb, Unit, Unit]
"""Its parameter is a memory `M`, which it renews, and the data `T` that a label is made from."""


def composite(
    approximator: Para[Lenses, P, Pb, X, Xb, Y, Yb],
    loss: Para[Lenses, L, Lb, Y, Yb, Unit, Unit],
    optimiser: Optic[Lenses, M, M, P, Pb],
    target: Optic[Lenses, T, Unit, L, Lb],
) -> Composite[M, T, X, Xb]:
    """The learner that has these four parts."""
    return approximator.reparametrised(optimiser) >> loss.reparametrised(target)


def loss(slope: Callable[[Real], Real], name: str = "loss") -> Loss:
    """The loss whose derivative is `slope(estimate - label)`."""

    def gradients(wires: tuple[Real, Real]) -> tuple[Real, Real]:
        gradient = slope(wires[1] - wires[0])
        return -gradient, gradient

    return loss_with(gradients, name)


def loss_with(gradients: Callable[[tuple[Real, Real]], tuple[Real, Real]], name: str) -> Loss:
    """The loss that has these gradients in `(label, estimate)`."""
    keep = Set.wire(R @ R, (R @ R) @ I, lambda both: (both, ()))
    recall = Set.wire((R @ R) @ I, R @ R, lambda w: w[0])
    return Para(optic(keep, recall >> Set.arrow(R @ R, R @ R, gradients, f"∇ {name}"), name))


squared_error = loss_with(lambda w: (w[0] - w[1], w[1] - w[0]), "squared error")
"""Half the square of the estimate's distance from the label."""


def bootstrapped(value: Arrow[SetCat, S, Real]) -> Target[Sample[S]]:
    """The target `K(transition)(value)`."""
    forward = pulled_back(value) >> Set.wire(R, I @ R, lambda label: ((), label))
    return optic(forward, Set.wire(I @ R, I, lambda w: w[0]), "target")


backed_up = bootstrapped(Set.id(R))
"""The target of a sample whose next state is given by what it is worth."""


def update(learner: Composite[M, T, X, Xb]) -> Callable[[tuple[tuple[M, T], X]], M]:
    """Both passes as one flat function, `((memory, sample), input) -> memory`."""
    whole = representative(learner.optic)
    memory = Set.wire(whole.backward.cod, learner.parameter.backward.left, lambda w: w[0][0])  # type: ignore[attr-defined]
    return compiled(whole.forward >> whole.backward >> memory)
