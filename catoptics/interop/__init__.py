"""Models to and from the outside: Gymnasium's environments, and tables."""

from catoptics.interop.gym import from_gymnasium, simulator

__all__ = ["from_gymnasium", "simulator"]
