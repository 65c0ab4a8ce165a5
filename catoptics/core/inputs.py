"""Reading a user's functions, so that a slip is named and never changes an answer."""

import inspect
import reprlib
from types import FunctionType

from catoptics.core.errors import WiringError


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
