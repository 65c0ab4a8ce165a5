"""The fields of a transition, and the names that people give them.

>>> role_of("To-State"), role_of("Reward (€)"), role_of("note")
('next state', 'reward', None)
"""

import re
import unicodedata
from collections.abc import Container

SPELLINGS = {
    "state": "state s x from fromstate statefrom currentstate source sourcestate src origin obs "
    "observation",
    "action": "action a act choice control decision",
    "next state": "nextstate statenext next to tostate stateto newstate s' x' state' s2 x2 state2 "
    "sp sprime snext nexts successor target targetstate destination dest dst nextobs "
    "nextobservation",
    "probability": "probability prob proba pr p chance transitionprobability transitionprob",
    "reward": "reward r rew payoff utility immediatereward",
    "cost": "cost",
    "terminated": "terminated terminates terminate termination terminal term done end ends ended "
    "final finished isterminated isterminal isdone isfinal",
    "discount": "discount discountfactor gamma beta",
    "model": "idoutcome outcomeid model scenario",
}
FOR_RATES = SPELLINGS | {
    "rate": "rate transitionrate jumprate intensity hazard hazardrate",
    "reward rate": "rewardrate payoffrate",
    "cost rate": "costrate",
    "lump sum": "lumpsum lump",
}
"""A table of rates has these too. In any other they are spare columns."""

_ROLES = {word: role for role, words in FOR_RATES.items() for word in words.split()}


def bare(name: str) -> str:
    """A name without its case, spaces, punctuation, or a unit in brackets."""
    plain = unicodedata.normalize("NFKC", name).casefold().translate({0x2019: "'", 0x2032: "'"})
    return re.sub(r"[(\[].*|[^\w']|_", "", plain, flags=re.DOTALL)


def role_of(name: str, among: Container[str] = SPELLINGS) -> str | None:
    word = bare(name)
    forms = word, word.removeprefix("id"), word.removesuffix("id"), word.removesuffix("s")
    return next((_ROLES[form] for form in forms if form in _ROLES and _ROLES[form] in among), None)
