"""Handlers over the state monad, and the hiding of their state.

A state handler sends a program with result `T` to `S_M(T) = M -> Program[Row, (M, T)]`. The row is
latent: nothing is performed until a memory is given, so give it inside the handlers that the
clauses need (erratum 23). Every clause resumes once, so one cell is enough to thread the memory.

>>> from catoptics.effects import Op, run
>>> class Tick(Op[None]): ...
>>> def count(cell: Cell[int]):
...     def tick(op: Tick) -> None:
...         cell.value += 1
...     return Tick.answer(tick)
>>> def twice():
...     yield from Tick()
...     yield from Tick()
...     return "done"
>>> counter = StateHandler(lambda: 0, count)
>>> run(counter(twice())(10)), run(hide(counter)(twice()))
((12, 'done'), 'done')
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from catoptics.effects.errors import EffectError
from catoptics.effects.handler import Handler, In, In_contra, Out, Out_co, Program, Rest

M = TypeVar("M")
T = TypeVar("T")


@dataclass(slots=True)
class Cell(Generic[M]):
    """The current memory of a state handler."""

    value: M


class StateHandler(Generic[M, In_contra, Out_co]):
    """A handler with a memory: `initial()` makes one, and `clauses(cell)` read and write it."""

    def __init__(
        self, initial: Callable[[], M], clauses: Callable[[Cell[M]], Handler[In_contra, Out_co]]
    ) -> None:
        self.initial = initial
        self._clauses = clauses

    def keeping(self, cell: Cell[M]) -> Handler[In_contra, Out_co]:
        """The handler with its memory in the caller's cell, which outlives any exception."""
        return self._clauses(cell)

    def __call__(
        self, program: Program[In_contra | Rest, T]
    ) -> Callable[[M], Program[Out_co | Rest, tuple[M, T]]]:
        """The program in the state monad: from a memory to the final memory and the result."""

        def from_memory(memory: M) -> Program[Out_co | Rest, tuple[M, T]]:
            cell = Cell(memory)
            result = yield from self.keeping(cell)(program)
            return cell.value, result

        return from_memory


def hide(handler: StateHandler[M, In, Out]) -> Handler[In, Out]:
    """H_hide: start each program from the initial memory, and drop the final one."""
    if not isinstance(handler, StateHandler):
        raise EffectError(f"hide needs a StateHandler, as learner_handler makes, not {handler!r}")
    return Handler.fresh(lambda: handler.keeping(Cell(handler.initial())))
