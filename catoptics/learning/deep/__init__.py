"""Networks as parametrised lenses. Importing this package needs the `deep` extra, and loads JAX."""

from catoptics.core.extras import needs_extra

with needs_extra("deep"):
    from catoptics.learning.deep.design import Design
    from catoptics.learning.deep.lenses import differentiable, minimised, optimiser

__all__ = ["Design", "differentiable", "minimised", "optimiser"]
