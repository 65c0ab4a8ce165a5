"""What can go wrong in setting up learning."""

from numbers import Integral

from catoptics.core.errors import CatopticsError


class LearningError(CatopticsError):
    """A rate, an environment or an experiment that cannot be learned with."""


def require_count(value: object, name: str, least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise LearningError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)
