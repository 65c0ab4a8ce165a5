"""The order of operations: `(do | choice do reward | end)*`, with `observe` free to come anywhere.

An automaton checks it. The paper's monoid of grades would admit nested rounds (erratum 24).

>>> from catoptics.effects import Reward
>>> def hasty():
...     yield from Reward(1.0)
>>> next(in_order(hasty()))
Traceback (most recent call last):
catoptics.effects.errors.OrderError: Reward(value=1.0) is out of order after 0 complete rounds: \
expected Choice, Do or End
"""

from typing import Any, Final, Never, TypeVar

from catoptics.effects.errors import OrderError
from catoptics.effects.handler import Handler, Program
from catoptics.effects.operations import Choice, Do, End, Observe, Reward

Row = TypeVar("Row")
T = TypeVar("T")

# The automaton's states, each named by what it expects.
BETWEEN_ROUNDS: Final = "Choice, Do or End"
CHOSEN: Final = "Do"
DONE: Final = "Reward"


def in_order(program: Program[Row, T], *, strict: bool = False) -> Program[Row, T]:
    """The same program, stopped by an `OrderError` at the first operation out of order.

    Put it innermost, where it sees the program's operations and not the handlers'. With `strict`,
    it also refuses a reward when the program last observed before it last acted (erratum 25).
    """
    order = _Automaton()
    watch: Handler[Any, Any] = (
        Choice[Any].translate(order.choice)
        | Do[Any].translate(order.do)
        | Reward.translate(order.reward)
        | End.translate(order.end)
    )
    if strict:
        watch |= Observe[Any].translate(order.observe)
    result: T = yield from watch(program)
    if order.expected is not BETWEEN_ROUNDS:
        order.refuse("the program's return")
    return result


class _Automaton:
    def __init__(self) -> None:
        self.expected: str = BETWEEN_ROUNDS
        self.rounds = 0
        self.has_observed = False
        self.stale = False

    def choice(self, op: Choice[T]) -> Choice[T]:
        if self.expected is not BETWEEN_ROUNDS:
            self.refuse(op)
        self.expected = CHOSEN
        return op

    def do(self, op: Do[T]) -> Do[T]:
        if self.expected is CHOSEN:
            self.expected = DONE
        elif self.expected is DONE:
            self.refuse(op)
        self.stale = self.has_observed
        return op

    def observe(self, op: Observe[T]) -> Observe[T]:
        self.has_observed, self.stale = True, False
        return op

    def reward(self, op: Reward) -> Reward:
        if self.expected is not DONE:
            self.refuse(op)
        if self.stale:
            raise OrderError(
                f"{op} follows a stale observation after {self.rounds} complete rounds: "
                "the last Observe came before the last Do"
            )
        self.expected = BETWEEN_ROUNDS
        self.rounds += 1
        return op

    def end(self, op: End) -> End:
        if self.expected is not BETWEEN_ROUNDS:
            self.refuse(op)
        return op

    def refuse(self, what: object) -> Never:
        raise OrderError(
            f"{what} is out of order after {self.rounds} complete rounds: expected {self.expected}"
        )
