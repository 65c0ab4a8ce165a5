"""A claim about a flow on a finite set is the same claim about its step from tick to tick.

That step's Bellman residual is the HJB residual, divided by a positive pace.
"""

import sympy

from catoptics.core.arrows import SomeArrow
from catoptics.core.scalars import is_float, symbols
from catoptics.models.flows import RateFlow
from catoptics.numerics.sparse import row_of
from catoptics.verify.domains import Domain, Obligation


def stepwise(model: object, given: object) -> tuple[SomeArrow, object]:
    """The step, and the domain. With nothing given, that is where no rate is negative, and where a
    symbolic discount rate is positive. Anything but such a flow is left as it is."""
    if not isinstance(model, RateFlow):
        return model, given  # type: ignore[return-value]
    jumps, discount_rate = model.generator, model.discount_rate
    rates = {} if is_float(discount_rate) else {discount_rate: "the discount rate"}
    for k, rate in enumerate(jumps.matrix.weights.tolist() if model.symbols else []):
        rates.setdefault(rate, f"a rate at {jumps.place(row_of(jumps.matrix.starts, k))}")
    claims = [
        Obligation(sympy.Ge(rate, 0, evaluate=False), f"{what}, {rate}, is negative")
        for rate, what in rates.items()
        if symbols(rate)
    ]
    if given is None:
        given = [claim.statement for claim in claims]
        given += [discount_rate > 0] if symbols(discount_rate) else []
    elif claims:
        Domain.of(given, model.symbols).require(claims)
    return model.at(model.state_paces), given
