"""What solving for the average reward returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeVar

from catoptics.categories.unknowns import expression
from catoptics.core.arrows import Arrow
from catoptics.core.display import clipped, short
from catoptics.core.scalars import Real
from catoptics.dp.solution import Evaluation, Optimum, with_chances
from catoptics.models.pairs import Decisions

if TYPE_CHECKING:
    from sympy import Expr

A = TypeVar("A")
P = TypeVar("P")
X = TypeVar("X")


@dataclass(frozen=True, eq=False, repr=False)
class Gains(Evaluation[X]):
    """The long run of a loop. Its `value` is its gain, and the error bound is on that."""

    _find_bias: Callable[[], Callable[[X], Real]] = field(kw_only=True)

    @property
    def gain(self) -> Callable[[X], Real]:
        """The average payoff per step, from each state."""
        return self.value

    @cached_property
    def bias(self) -> Callable[[X], Real]:
        """The expected total of payoff less gain. Its mean in the long run is 0."""
        return self._find_bias()

    def formula(self, state: X, /, of: Literal["gain", "bias"] = "gain") -> "Expr":
        """The gain or the bias as a SymPy expression."""
        return expression(getattr(self, of)(state))

    def _row(self, state: X) -> dict[str, str]:
        gain, bias = short(self.gain(state)), short(self.bias(state))
        return {"state": clipped(str(state)), "gain": gain, "bias": bias}

    def columns(self) -> dict[str, Sequence[object]]:
        biases = list(map(self.bias, self.states))
        return {"state": self.states, "gain": self.values.tolist(), "bias": biases}


@dataclass(frozen=True, eq=False, repr=False)
class LongRun(Gains[X], Optimum[X, A, P]):
    """The best gain, and a policy that earns it to within the error bound. The bias is its own."""

    @property
    def _later(self) -> Callable[[X], Real]:
        return self.bias

    def _row(self, state: X) -> dict[str, str]:
        assert callable(self.policy)
        return super()._row(state) | {"action": clipped(str(self.policy(state)))}

    def columns(self) -> dict[str, Sequence[object]]:
        if isinstance(self.policy, Decisions):
            return super().columns() | {"action": self.policy.pairs.actions_at(self.policy.rows)}
        assert isinstance(self.policy, Arrow)
        return with_chances(super().columns(), self.policy)
