"""The laws of `until`, which are those of an iteration theory. Each is drawn from Mark's kernels.

>>> from catoptics import Mark
>>> from catoptics.laws import Examples, check_law, kernels
>>> check_law(stopping_everywhere_does_nothing, Examples(Mark, kernels), tries=1)
'stopping_everywhere_does_nothing'
"""

from fractions import Fraction
from typing import TypeAlias, TypeVar

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.finite import Finite
from catoptics.core.objects import Ob
from catoptics.laws.cases import Equations, Sample
from catoptics.models.options import from_options
from catoptics.models.policies import policy
from catoptics.models.stages import Stage, stage
from catoptics.models.traces import until

X = TypeVar("X")

Drawn: TypeAlias = Sample[MarkCat]

_PAY = Finite[int]("Pay", [-1, 3])


def _loop(s: Drawn, states: Ob[X]) -> Stage[X, X]:
    """A loop whose reward and discount are drawn with its next state."""
    landing = Mark.wire(_PAY @ states, states, lambda drawn: drawn[1])
    paying = stage(landing, lambda drawn: drawn[0], lambda drawn: Fraction(1, 3 + drawn[0]))
    return stage(s.arrow(states, _PAY @ states)) >> paying


def _some(s: Drawn, states: Ob[X]) -> set[X]:
    coin = s.arrow(states, _PAY)
    return {state for state in states if coin(state)[3] >= 1}


def _unless(stop: set[X], then: Stage[X, X]) -> Stage[X, X]:
    """Do nothing in the states of `stop`, and `then` in the others."""
    either = from_options({True: stage(Mark.id(then.dom.forward)), False: then})
    return policy(either, lambda state: state in stop) >> either


def stopping_everywhere_does_nothing(s: Drawn) -> Equations:
    states = s.ob()
    yield until(_loop(s, states), set(states)), stage(Mark.id(states))


def until_unrolls(s: Drawn) -> Equations:
    """The fixpoint law: stop now, or take a step and begin again."""
    states = s.ob()
    loop, stop = _loop(s, states), _some(s, states)
    trace = until(loop, stop)
    yield trace, _unless(stop, loop >> trace)


def pausing_changes_nothing(s: Drawn) -> Equations:
    """The strong Markov property: run to a larger set first, and go on from there."""
    states = s.ob()
    loop, stop, pause = _loop(s, states), _some(s, states), _some(s, states)
    yield until(loop, stop | pause) >> until(loop, stop), until(loop, stop)


def levels_flatten(s: Drawn) -> Equations:
    """The codiagonal law: a loop of options is the loop of their steps. Compare by `acts_like`."""
    states = s.ob()
    loop, stop, pause = _loop(s, states), _some(s, states), _some(s, states)
    yield until(loop >> until(loop, stop | pause), stop), until(loop, stop)


def until_is_uniform(s: Drawn) -> Equations:
    """A wire that the loop and the test do not read may be dropped before the run or after it."""
    states, spare = s.ob(), s.ob()
    loop, stop = _loop(s, states), _some(s, states)
    drop = stage(Mark.wire(states @ spare, states, lambda both: both[0]))
    wider = drop >> loop >> stage(Mark.graph(s.arrow(states, spare)))
    yield until(wider, lambda both: both[0] in stop) >> drop, drop >> until(loop, stop)
