"""Reading a plot's arguments, so that a slip is named before anything is drawn."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

import numpy as np

from catoptics.core import inputs
from catoptics.core.arrows import Arrow
from catoptics.core.errors import WiringError
from catoptics.core.objects import Boundary
from catoptics.core.scalars import Numbers, is_symbolic
from catoptics.dp.horizon import Plan
from catoptics.pictures.errors import PictureError
from catoptics.pictures.style import label

T = TypeVar("T")
X = TypeVar("X")


def require_function(given: object, what: str) -> None:
    if isinstance(given, Arrow) and isinstance(given.dom, Boundary):
        raise PictureError(f"{given} is an optic. Plot what solve or evaluate gives, or draw it")
    if not callable(given):
        raise PictureError(
            f"{what}, {label(repr(given))}, is no function of the state"
            + ". Of a solution, plot .value or .policy" * hasattr(given, "value")
            + ". Of a plan, plot one period, such as plan[0]" * isinstance(given, Plan)
            + ". Of a dict, plot .get" * isinstance(given, Mapping)
        )
    try:
        inputs.require_function(given, what, "the state")
    except WiringError as fault:
        raise PictureError(str(fault)) from None


def likeliest(policy: Callable[[X], object]) -> Callable[[X], object]:
    """The policy's action, or its likeliest if it gives their chances."""
    require_function(policy, "the policy")

    def action(state: X) -> object:
        chosen = policy(state)
        return max(chosen, key=chosen.__getitem__) if isinstance(chosen, Mapping) else chosen

    return action


def listed(given: Iterable[T], what: str) -> list[T]:
    """At least one item. Text is not taken for a list of its letters."""
    if isinstance(given, str) or not np.iterable(given):
        hint = ". Give its .states" * hasattr(given, "states")
        raise PictureError(f"{label(repr(given))} is no list of {what}{hint}")
    if not (items := list(given)):
        raise PictureError(f"there are no {what} to plot")
    return items


def plotted(values: Iterable[object], what: str) -> Numbers:
    """A float for each value. `None`, or a number that is not finite, leaves a hole."""
    array = np.array([math.nan if x is None else _float(x, what) for x in values], dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def finite(value: object, what: str) -> float:
    if not math.isfinite(number := _float(value, what)):
        raise PictureError(f"cannot plot {what}: {value} is not finite")
    return number


def pair(given: object, what: str) -> tuple[float, float]:
    """Two finite numbers."""
    if isinstance(given, Iterable) and np.iterable(given) and len(both := list(given)) == 2:
        return finite(both[0], what), finite(both[1], what)
    raise PictureError(f"{what} must be a pair of numbers, not {label(repr(given))}")


def _float(value: object, what: str) -> float:
    try:
        is_single = not getattr(value, "ndim", 0) and not isinstance(value, complex | str)
        if hasattr(value, "__float__") and is_single:
            return float(value)
    except OverflowError:
        raise PictureError(f"cannot plot {what}: a number is too large for a float") from None
    except TypeError:
        pass
    hint = ". Fix the model's symbols with subs" * is_symbolic(value)
    raise PictureError(f"cannot plot {what}: {label(repr(value))} is no real number{hint}")
