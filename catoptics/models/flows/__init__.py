"""Models in continuous time. A flow is a generator, a rate of payoff and a discount rate.

With `G_a v = reward + (the generator applied to v) - discount_rate * v`, the optimal value solves
the Hamilton-Jacobi-Bellman equation `max_a G_a v = 0`.

>>> from catoptics import Finite, solve
>>> Machine, Crew = Finite[str]("Machine", ["up", "down"]), Finite[int]("Crew", [0, 1])
>>> jumps = lambda p: {"down": 1} if p[0] == "up" else {"up": 4 * p[1]}
>>> pay = lambda p: 10 * (p[0] == "up") - 2 * p[1]
>>> best = solve(flow(rates(Machine @ Crew, Machine, jumps), pay, discount_rate=1))
>>> best.value("up"), best.policy("down")
(Fraction(8, 1), 1)
"""

from collections.abc import Callable
from typing import TypeVar, cast, overload

from catoptics.categories.affine import payoff_and_sense
from catoptics.categories.mark import Chances, Rows
from catoptics.core.errors import WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Scalar
from catoptics.core.tables import Payoff, is_function
from catoptics.models.flows.diffusions import Diffusion, diffusion, switching
from catoptics.models.flows.euclidean import DiffusionFlow, DiffusionModel
from catoptics.models.flows.finite import RateFlow, RateModel
from catoptics.models.flows.interface import Flow, Generator, nonnegative, require_states
from catoptics.models.flows.jumps import Rates, finite_rates
from catoptics.models.outcomes import Outcome

D = TypeVar("D")
O = TypeVar("O")
X = TypeVar("X")

__all__ = [
    "Diffusion",
    "DiffusionFlow",
    "DiffusionModel",
    "Flow",
    "Generator",
    "RateFlow",
    "RateModel",
    "Rates",
    "diffusion",
    "flow",
    "rates",
]


def rates(
    dom: Ob[D], cod: Ob[X], jumps: Callable[[D], Chances[X | Outcome[X]]] | Rows
) -> Rates[D, X]:
    """The generator `X @ A -> X`, or with no actions `X -> X`, that jumps at these rates.

    `jumps((x, a))` maps next states, or `Outcome`s, to their rates, and is read once, now. A matrix
    has a row for each element of `dom`. Its diagonal may hold minus the rest of the row.
    Where `dom` has real coordinates, `jumps` is read as a formula, to be added to a `diffusion`.
    """
    require_states(dom, cod)
    if dom.size is None and is_function(jumps):
        return cast("Rates[D, X]", switching(dom, cod, jumps))  # No type tells a space from a set.
    return finite_rates(dom, cod, jumps)


@overload
def flow(
    generator: Rates[D, X],
    reward: Payoff[D] = 0,
    discount_rate: Scalar = 0,
    *,
    cost: Payoff[D] | None = None,
    name: str = "flow",
) -> RateFlow[D, X]: ...
@overload
def flow(
    generator: Diffusion[O, D, X],
    reward: Payoff[D] = 0,
    discount_rate: Scalar = 0,
    *,
    cost: Payoff[D] | None = None,
    name: str = "flow",
) -> DiffusionFlow[O, D, X]: ...
@overload
def flow(
    generator: Generator[D, X],
    reward: Payoff[D] = 0,
    discount_rate: Scalar = 0,
    *,
    cost: Payoff[D] | None = None,
    name: str = "flow",
) -> Flow[D, X]: ...
def flow(
    generator: Generator[D, X],
    reward: Payoff[D] = 0,
    discount_rate: Scalar = 0,
    *,
    cost: Payoff[D] | None = None,
    name: str = "flow",
    risk: object = None,
) -> Flow[D, X]:
    """A model in continuous time, which pays `reward` or `cost` for each unit of time.

    What is paid at time `t` counts for `exp(-discount_rate * t)`, so a rate of 0 means the total.
    """
    if risk is not None:
        raise WiringError(
            "a flow takes no risk=: a risk weighs the outcomes of one step, and a flow has no "
            "steps. Write the model in discrete time, with mdp or stage"
        )
    payoff, sense = payoff_and_sense(reward, cost)
    rate = nonnegative(discount_rate, "the discount rate")
    if isinstance(generator, Rates):
        return RateFlow.of(generator, payoff, sense, rate, name)
    if isinstance(generator, Diffusion):
        return DiffusionFlow.of(generator, payoff, sense, rate, name)
    raise WiringError(f"a flow is made from rates(...) or diffusion(...), not {generator!r}")
