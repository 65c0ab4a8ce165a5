"""Deciding equality of exact numbers."""

from typing import Any

from catoptics.core.errors import ModelError
from catoptics.core.scalars import is_symbolic


def is_zero(value: Any) -> bool:
    """Whether `value` is zero wherever it is defined. It raises if that is undecided."""
    if not is_symbolic(value):
        return bool(value == 0)
    import sympy

    from catoptics.prover import prove

    numerator = value.as_numer_denom()[0].expand()
    return numerator == 0 or bool(prove(sympy.Eq(numerator, 0, evaluate=False)))


def float_equality() -> ModelError:
    return ModelError("== is exact, and these arrows hold floats. Use f.isclose(g)")
