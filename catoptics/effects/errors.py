"""What can go wrong with an effect."""

from catoptics.core.errors import CatopticsError


class EffectError(CatopticsError):
    """A program, handler or learner that is used wrongly, or that gives a bad value."""


class UnhandledEffectError(EffectError):
    """An operation that no handler answers."""


class LocalityError(EffectError):
    """An operation performed where it is not allowed: by a learner on the environment, say."""


class OrderError(EffectError):
    """An operation out of the order `(do | choice do reward | end)*`."""


class TermError(CatopticsError):
    """A term of the core calculus that is ill-typed, open or stuck."""
