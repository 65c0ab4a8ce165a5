"""Claims about SymPy expressions: proved, refuted with a witness, or undecided.

A claim is read into `terms`. The `search` cuts its domain into `regions` on which every term has a
`translation` to a rational function, and asks of the resulting `formulas` whether they have a
solution (`solving`). Each witness is checked by `evaluation`. Long searches run in `workers`.
"""

from catoptics.prover.proving import prove
from catoptics.prover.verdict import ExactNumber, Verdict

__all__ = ["ExactNumber", "Verdict", "prove"]
