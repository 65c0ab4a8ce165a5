"""Theorems about the library's own constructions, one in each file.

A file has four parts; `k_contraction.py` is an example.

- Its docstring states the theorem. The first line is the title.
- `SCOPE` says in a few words how general the proof is, such as "3 states, 2 actions" or "n ≤ 6".
- `verdict()` checks the theorem, which must be proved.
- `near_miss()` checks a slightly wrong statement, which must be refuted. Its docstring says in one
  line what is wrong. It goes through the same library calls as `verdict()`, so that a check that
  accepts everything is noticed.

A file named `erratum_...` holds a statement as the paper prints it. Its `verdict()` must be
refuted, and it has no near miss.
"""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]


def expected(name: str) -> str:
    return "refuted" if name.startswith("erratum") else "proved"
