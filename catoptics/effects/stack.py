"""H_Act, H_I and H_E, and the paper's stack of them around a learner:

    with H_E handle (with H_I handle (with H_RL handle (with H_Act handle program)))

>>> from catoptics.effects import hide, learner_handler
>>> from catoptics.learning import BanditLearner
>>> def try_one():
...     action = yield from Choice[str]()
...     yield from Do(action)
...     yield from Reward((yield from Observe[int]()))
...     return action
>>> learner = hide(learner_handler(BanditLearner(epsilon=0)))
>>> world = hide(environment_handler(0, lambda _, action: len(action), lambda last: last))
>>> interact(try_one(), learner, lambda seen: ((), ["left", "right"]), world)
'left'
"""

from collections.abc import Callable, Sequence
from typing import Never, TypeVar

from catoptics.core.inputs import require_function
from catoptics.effects.handler import Handler, Program, require_handler, run
from catoptics.effects.operations import (
    AbstractOps,
    Choice,
    ChoiceRL,
    Do,
    End,
    EndRL,
    EnvironmentOps,
    LearningOps,
    Observe,
    ObserveRL,
    Reward,
    RewardRL,
)
from catoptics.effects.order import in_order
from catoptics.effects.state import Cell, StateHandler

A = TypeVar("A")
B = TypeVar("B")
E = TypeVar("E")
O = TypeVar("O")
S = TypeVar("S")
T = TypeVar("T")


def action_handler(concrete: Callable[[B], A]) -> Handler[LearningOps[A], AbstractOps[B]]:
    """H_Act: pass operations to the learner, whose action `b` is the program's `concrete(b)`."""
    return (
        Choice[A].after(ChoiceRL[B](), lambda _, action: concrete(action))
        | Reward.translate(lambda op: RewardRL(op.value))
        | End.translate(lambda op: EndRL(op.terminated))
    )


def interface_handler(
    view: Callable[[O], tuple[S, Sequence[A]]],
) -> Handler[ObserveRL[S, A], Observe[O]]:
    """H_I: show the learner `view(observation)`, an abstract state and its legal actions."""
    require_function(view, "the view", "one observation")
    return ObserveRL[S, A].after(Observe[O](), lambda _, observation: view(observation))


def environment_handler(
    start: E, step: Callable[[E, A], E], observe: Callable[[E], O]
) -> StateHandler[E, EnvironmentOps[O, A], Never]:
    """H_E: an environment whose state moves by `step` and shows as `observe(state)`."""

    def clauses(cell: Cell[E]) -> Handler[EnvironmentOps[O, A], Never]:
        def do(op: Do[A]) -> None:
            cell.value = step(cell.value, op.action)

        return Observe[O].answer(lambda _: observe(cell.value)) | Do[A].answer(do)

    return StateHandler(lambda: start, clauses)


def interact(
    program: Program[LearningOps[A] | EnvironmentOps[O, A], T],
    learner: Handler[AbstractOps[A], ObserveRL[S, A]],
    view: Callable[[O], tuple[S, Sequence[A]]],
    environment: Handler[EnvironmentOps[O, A], Never],
    *,
    strict: bool = False,
) -> T:
    """Run a program under the four handlers, with its order checked and its actions as they are."""
    require_handler(learner, "interact's learner")
    require_handler(environment, "interact's environment")

    def same(action: A) -> A:
        return action

    act, interface = action_handler(same), interface_handler(view)
    return run(environment(interface(learner(act(in_order(program, strict=strict))))))
