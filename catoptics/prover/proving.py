"""`prove`: read a claim, search here while the steps are small, and else in a worker."""

from catoptics.core.errors import ClaimError, UndecidedError
from catoptics.prover.budget import TooLarge, within
from catoptics.prover.verdict import Verdict


class EmptyDomainError(ClaimError):
    """No point satisfies `given`."""


def prove(claim: object, given: object = True, *, time_limit: float = 30.0) -> Verdict:
    """Does `claim` hold at every real point that satisfies `given` and the symbols' assumptions?

    Each is a SymPy relation, a Boolean combination of relations, or a sequence of these. A relation
    is true only where both its sides have real values, so a pole in the domain refutes it. After
    `time_limit` seconds the verdict is undecided.

    >>> from sympy import Eq, Symbol
    >>> beta = Symbol("beta", positive=True)
    >>> prove(beta**3 < beta, given=beta < 1)
    proved: it holds on the whole domain
    >>> prove((beta**2 - 2) ** 2 > 0)
    refuted: it is false at beta = sqrt(2)
    >>> prove(Eq((1 - beta**2) / (1 - beta), 1 + beta))
    refuted: it divides by zero at beta = 1
    """
    # Imported here, so that importing the library loads neither SymPy nor flint.
    from catoptics.core.processes import ChildStopped
    from catoptics.prover.parsing import Parser
    from catoptics.prover.pool import in_worker
    from catoptics.prover.search import search

    def decide() -> Verdict:
        parser = Parser(claim, given)
        try:
            finding = search(parser.problem)
        except (TooLarge, RecursionError):
            finding = in_worker(search, parser.problem)
        if finding.status == "empty":
            raise EmptyDomainError(
                f"The domain is empty: no real point satisfies {given} and the symbols' "
                "assumptions, so every claim would hold there."
            )
        witness = parser.witness(finding)
        return Verdict(finding.status, finding.reason, witness, finding.undefined)

    try:
        return within(time_limit, decide, large_steps=False)
    except UndecidedError as obstacle:
        return Verdict("undecided", str(obstacle))
    except ChildStopped as how:
        return Verdict("undecided", f"the process that runs the search {how}")
    except TooLarge:
        return Verdict("undecided", "the domain is too large to expand")
    except RecursionError:
        return Verdict("undecided", "the claim is nested too deeply")


def always(claim: object, given: object) -> bool:
    """Whether a proof comes quickly, for a caller who has a safe course without one."""
    try:
        return prove(claim, given, time_limit=2).proved
    except ClaimError:
        return False
