"""A category defined outside the package: relations, in which an adversary picks the outcome."""

from hypothesis import strategies as st

from catoptics.categories.kleisli import Kleisli


class PowersetCat(Kleisli["PowersetCat", frozenset[object]]):
    """The Kleisli category of non-empty sets."""

    def relation(self, dom, cod, outcomes, name="relation"):
        table = {x: frozenset(outcomes(x)) for x in dom}
        return self.generator(dom, cod, table.__getitem__, name)

    def unit(self, element):
        return frozenset([element])

    def bind(self, outcomes, follow):
        return frozenset().union(*map(follow, outcomes))

    def expect(self, payoffs):
        return min(payoffs)


Powerset = PowersetCat()


def relations(dom, cod, category=Powerset, least=1):
    outcomes = st.frozensets(st.sampled_from(list(cod)), min_size=least, max_size=2)
    tables = st.fixed_dictionaries(dict.fromkeys(dom, outcomes))
    return tables.map(lambda table: category.relation(dom, cod, table.get))
