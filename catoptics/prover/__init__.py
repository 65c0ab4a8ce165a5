"""Claims about SymPy expressions: proved, refuted with a witness, or undecided.

`parsing` turns a claim into the prover's own `expressions`. The `search` splits its domain into
cases, under whose `hypotheses` each expression has a `translation` to a rational function. What is
left is the `satisfiability` of `semialgebraic` conditions. Each witness is checked by `valuation`.

An inequality that is still open goes to `calculus`, which reduces it to claims about derivatives
and `limits` on `regions`, or to the `subdivision` of boxes. `witnesses` solves for counterexamples.

Long searches run in a `pool` of processes, and `budget` keeps the time limit.
"""

from catoptics.prover.proving import prove
from catoptics.prover.verdict import ExactNumber, Verdict

__all__ = ["ExactNumber", "Verdict", "prove"]
