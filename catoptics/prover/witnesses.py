"""Counterexamples that sampling cannot hit, such as x = log 2: guessed, and then proved."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from catoptics.prover import expressions as e
from catoptics.prover.regions import Region
from catoptics.prover.rewriting import zeros
from catoptics.prover.terms import Substitution, derivative, opposite, unknowns_in
from catoptics.prover.valuation import Valuation


def on_the_boundary(claim: e.Claim, region: Region) -> dict[e.Uninterpreted, e.Expression] | None:
    """A point of the region where a relation of `claim` has equal sides, and `claim` is false."""
    terms = [relation.term for relation in e.relations(claim) if 0 not in relation.signs]
    if not terms or any(u.args for u in region.unknowns):
        return None
    nowhere = Region((), (), region.patience)
    for sample in islice(filter(Valuation.is_consistent, region.points), 3):
        for x in region.unknowns:
            if x.integer or x not in unknowns_in(claim):
                continue
            rest: dict[e.Uninterpreted, e.Expression]
            rest = {u: e.Constant(value) for u, value in sample.point.items() if u is not x}
            fixed = Substitution(rest)
            line = Region([x], list(map(fixed.claim, region.facts)), region.patience)
            for root in chain(
                [e.Constant(sample.point[x])], *(_roots(line, fixed(t), x) for t in terms)
            ):
                needed = e.Junction(True, (e.Relation(x, x.signs), *region.facts, opposite(claim)))
                with suppress(e.Undefined, e.Unsupported):
                    point = rest | {x: nowhere.simplified(root)}
                    if nowhere.shows(Substitution(point).claim(needed)):
                        return point
    return None


def _roots(line: Region, term: e.Expression, x: e.Uninterpreted) -> Iterator[e.Expression]:
    """Where `term` may cross zero, and where it may only touch it."""
    yield from zeros(line, term, x)
    with suppress(e.Unsupported):
        yield from zeros(line, derivative(line.simplified(term), x), x)
