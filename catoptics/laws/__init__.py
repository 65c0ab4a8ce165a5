"""The laws of each structure, stated once and run with Hypothesis on any category.

Say how to draw your category's arrows, and `check` runs every law that its base classes promise:

>>> from catoptics import Gauss
>>> passed = check(Examples(Gauss, gaussians, spaces()), tries=1)
>>> "discarding_is_natural" in passed, "copying_is_natural" in passed
(True, False)
"""

from catoptics.core.extras import needs_extra

with needs_extra("laws"):
    from catoptics.laws.cases import Examples, Law, Sample
    from catoptics.laws.checking import LawError, check_law
    from catoptics.laws.continuous import (
        gaussians,
        mixed_spaces,
        noisy_maps,
        polynomial_maps,
        spaces,
    )
    from catoptics.laws.strategies import affine_maps, convex_sets, finite_sets, functions, kernels
    from catoptics.laws.suites import check, check_action, check_functor, check_optics
    from catoptics.laws.weighing import check_choice, check_risk

__all__ = [
    "Examples",
    "Law",
    "LawError",
    "Sample",
    "affine_maps",
    "check",
    "check_action",
    "check_choice",
    "check_functor",
    "check_law",
    "check_optics",
    "check_risk",
    "convex_sets",
    "finite_sets",
    "functions",
    "gaussians",
    "kernels",
    "mixed_spaces",
    "noisy_maps",
    "polynomial_maps",
    "spaces",
]
