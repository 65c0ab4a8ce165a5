"""Hidden state: models whose state is known only through observations."""

from catoptics.hidden.inversion import invert

__all__ = ["invert"]
