"""Deciding equality of exact numbers."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from catoptics.core.errors import ModelError
from catoptics.core.scalars import is_symbolic
from catoptics.prover import prove
from catoptics.prover.budget import is_timed, within

P = ParamSpec("P")

_SECONDS = 10
_ADVICE = " in an exact comparison. For two arrows, verify.is_equal takes a time_limit"


def in_time(compare: Callable[P, bool]) -> Callable[P, bool]:
    """A comparison that raises `UndecidedError` if all its steps together take too long."""

    @wraps(compare)
    def limited(*args: P.args, **kwargs: P.kwargs) -> bool:
        if is_timed():  # The caller has chosen a limit, which may be longer.
            return compare(*args, **kwargs)
        return within(_SECONDS, lambda: compare(*args, **kwargs), _ADVICE)

    return limited


def is_zero(value: Any) -> bool:
    """Whether `value` is zero wherever it is defined. It raises if that is undecided."""
    return _cancels(value) if is_symbolic(value) else bool(value == 0)


@in_time
def _cancels(value: Any) -> bool:
    import sympy

    numerator = value.as_numer_denom()[0].expand()
    return numerator == 0 or bool(prove(sympy.Eq(numerator, 0, evaluate=False)))


def float_equality() -> ModelError:
    return ModelError("== is exact, and these arrows hold floats. Use f.isclose(g)")
