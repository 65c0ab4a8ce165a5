"""Theorems about the library's own constructions, one in each file.

A file's docstring states its theorem and how general it is, and `verdict()` checks it. A file named
`erratum_...` holds a statement as the paper prints it, and is expected to be refuted.
"""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def expected(name: str) -> str:
    return "refuted" if name.startswith("erratum") else "proved"
