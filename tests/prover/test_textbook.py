"""The textbook's claims are proved, and their near misses are refuted.

Every fifth is checked, or all of them with `TEXTBOOK=all`.
"""

import os

import pytest
import sympy as sp

from catoptics.prover import prove
from tests.prover.textbook import CLAIMS


@pytest.mark.parametrize("name", [*CLAIMS][:: 1 if os.environ.get("TEXTBOOK") else 5])
def test_a_claim_is_proved_and_its_near_miss_is_refuted(name):
    claim, near_miss, given = CLAIMS[name]
    assert prove(claim, given, time_limit=120).proved
    verdict = prove(near_miss, given, time_limit=120)
    assert verdict.refuted
    assert sp.And(*given).subs(verdict.witness)
    assert not near_miss.subs(verdict.witness).doit()
