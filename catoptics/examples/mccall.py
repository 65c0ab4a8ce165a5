"""McCall's job search: take the wage on offer for ever, or draw the benefit and a new offer.

A state is the offer in hand. Offers are uniform on 1 to `top_wage`. Accepting pays the wage's
present value and ends the search.

>>> best = co.solve(mccall())
>>> best.policy(7), best.policy(8), best.value(1) / 10
('reject', 'accept', Fraction(273, 37))
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co
from catoptics.core import limits

Answer: TypeAlias = Literal["accept", "reject"]

Answers = co.Finite[Answer]("Answer", ["accept", "reject"])


def mccall(
    top_wage: int = 10, benefit: co.Scalar = 3, discount: co.Real = Fraction(9, 10)
) -> co.Model[int, Answer]:
    if discount == 1:
        raise co.NoValueError("at discount 1, a wage that is paid for ever has no finite value")
    limits.ENTRIES.check(top_wage * top_wage, "Listing every offer after every wage")
    wages = co.Finite[int]("Wage", range(1, top_wage + 1))
    offers = {co.Outcome(wage, benefit): Fraction(1, top_wage) for wage in wages}

    def transition(wage: int, answer: Answer) -> dict[co.Outcome[int], Fraction]:
        if answer == "reject":
            return offers
        return {co.Outcome(wage, Fraction(wage) / (1 - discount), ends=True): Fraction(1)}

    return co.mdp(wages, Answers, transition, discount=discount, name="mccall")
