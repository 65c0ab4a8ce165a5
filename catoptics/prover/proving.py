"""`prove`: read a claim, search here while the steps are small, and else in a worker."""

import time

from catoptics.core.errors import ClaimError
from catoptics.prover.budget import BUDGET, Budget, OutOfTime, TooLarge
from catoptics.prover.verdict import Verdict


class EmptyDomainError(ClaimError):
    """No point satisfies `given`."""


def check_time_limit(seconds: float) -> None:
    if not seconds > 0:
        raise ClaimError(f"The time limit must be a positive number of seconds, not {seconds}.")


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
    from catoptics.prover.algebraic import Algebraic
    from catoptics.prover.parsing import Parser
    from catoptics.prover.pool import in_worker
    from catoptics.prover.search import search

    check_time_limit(time_limit)
    budget = BUDGET.set(Budget(time.monotonic() + time_limit))
    try:
        parser = Parser(claim, given)
        try:
            finding = search(parser.problem)
        except (TooLarge, RecursionError):
            finding = in_worker(search, parser.problem)
    except OutOfTime:
        return Verdict("undecided", f"the time limit of {time_limit:g} s ran out")
    except ChildStopped as how:
        return Verdict("undecided", f"the process that runs the search {how}")
    except TooLarge:
        return Verdict("undecided", "the domain is too large to expand")
    except RecursionError:
        return Verdict("undecided", "the claim is nested too deeply")
    finally:
        BUDGET.reset(budget)

    if finding.status == "empty":
        raise EmptyDomainError(
            f"The domain is empty: no real point satisfies {given} and the symbols' assumptions, "
            "so every claim would hold there."
        )
    values = (Algebraic.of(value).to_sympy() for value in finding.witness)
    pairs = zip(parser.unknowns.values(), values, strict=False)
    witness = dict(sorted(pairs, key=lambda pair: (not pair[0].is_Symbol, str(pair[0]))))
    for symbol, value in witness.items():
        # The search knows signs, integers and parity, but not primes, say, or irrationals.
        for fact in ("prime", "composite", "rational", "transcendental", "integer", "even", "odd"):
            assumed = getattr(symbol, f"is_{fact}")
            if assumed is not None and bool(getattr(value, f"is_{fact}")) != assumed:
                kind = fact if assumed else f"not {fact}"
                return Verdict("undecided", f"the prover cannot use that {symbol} is {kind}")
    return Verdict(finding.status, finding.reason, witness)


def always(claim: object, given: object) -> bool:
    """Whether a proof comes quickly, for a caller who has a safe course without one."""
    try:
        return prove(claim, given, time_limit=2).proved
    except ClaimError:
        return False
