"""Reading a user's functions and arrays, so that a slip is named and never changes an answer."""

import inspect
import reprlib
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from catoptics.core.errors import ModelError, WiringError

if TYPE_CHECKING:
    from catoptics.core.objects import SomeOb


def require_function(given: object, what: str, *arguments: str, otherwise: str = "") -> None:
    """Refuse what cannot be called with these arguments. `otherwise` says what takes an array."""
    needed = f"{what} must be a function of {' and '.join(arguments)}"
    if not callable(given):
        raise WiringError(f"{needed}, not {reprlib.repr(given)}{otherwise and '. '}{otherwise}")
    if not isinstance(given, FunctionType):
        return
    if not 0 <= given.__code__.co_argcount - len(arguments) <= len(given.__defaults__ or ()):
        signature = inspect.signature(given, follow_wrapped=False)
        try:
            signature.bind(*arguments)
        except TypeError:
            names = ", ".join(signature.parameters)
            is_spread = len(arguments) == 1 < len(signature.parameters)
            hint = ". A pair comes as one tuple" * is_spread
            raise WiringError(f"{needed}, but it takes ({names}){hint}") from None


def aligned(given: Any, what: str, *axes: "SomeOb") -> Any:
    """A pandas series or frame, in the order of `axes` wherever it is labelled by their elements.

    Anything else is returned as it is, to be read by position.
    """
    if not hasattr(given, "reindex") or given.ndim != len(axes):
        return given
    for axis, (index, ob) in enumerate(zip(given.axes, axes, strict=True)):
        labels = index.tolist()
        # Integers may be mere row numbers. Of other labels, one that fits shows what was meant.
        is_labelled = all if index.dtype.kind in "iu" else any
        if len(labels) != ob.size or not is_labelled(label in ob for label in labels):
            continue
        positions = ob.positions(labels, lambda k: f", yet it labels {what}")
        counting = list(range(len(labels)))
        if index.is_unique and positions.tolist() != counting:
            if labels == counting:
                raise ModelError(
                    f"the index 0, 1, ... of {what} may mean positions or elements of {ob}, "
                    "whose order is another. Give an array or a mapping"
                )
            given = given.take(np.argsort(positions), axis=axis)
    return given
