"""A model or a Markov chain from a CSV table.

>>> from io import StringIO
>>> from catoptics import solve
>>> table = "state,action,next_state,probability,reward\\nhome,stay,home,1,2\\n"
>>> solve(read_csv(StringIO(table), discount=0.5)).value("home")
4.0
>>> read_chain(StringIO(",dry,wet\\ndry,3/4,1/4\\nwet,1,0\\n"))("dry")
{'dry': Fraction(3, 4), 'wet': Fraction(1, 4)}
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, overload

from catoptics.categories.affine import check_discount, payoff_and_sense
from catoptics.categories.mark import MarkCat
from catoptics.core.arrows import Arrow, Sense
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.scalars import Numbers, Scalar
from catoptics.core.tables import constant
from catoptics.interop.cells import Label
from catoptics.interop.files import File, opened
from catoptics.interop.header import roles_given
from catoptics.models.fields import FOR_RATES
from catoptics.models.flows import RateModel
from catoptics.models.flows.interface import nonnegative
from catoptics.models.stages import Model
from catoptics.numerics.risks import Risk


@overload
def read_csv(
    file: File,
    discount: Scalar = 1,
    *,
    rewards: File | None = None,
    costs: File | None = None,
    columns: Mapping[str, str | None] | None = None,
    risk: Risk | None = None,
    normalise: bool = False,
    encoding: str | None = None,
    name: str | None = None,
) -> Model[Label, Label]: ...
@overload
def read_csv(
    file: File,
    *,
    discount_rate: Scalar,
    columns: Mapping[str, str | None] | None = None,
    encoding: str | None = None,
    name: str | None = None,
) -> RateModel[Label, Label]: ...
def read_csv(
    file: File,
    discount: Scalar = 1,
    *,
    discount_rate: Scalar | None = None,
    rewards: File | None = None,
    costs: File | None = None,
    columns: Mapping[str, str | None] | None = None,
    risk: Risk | None = None,
    normalise: bool = False,
    encoding: str | None = None,
    name: str | None = None,
) -> Model[Label, Label] | RateModel[Label, Label]:
    """A model from columns for the state, action, next state, probability, and reward or cost.

    In place of the next state and the probability, there may be a column for each next state, such
    as `High` or `p_high`. The payoffs may be in a second file, `rewards` or `costs`.

    A `terminated` column marks endings. The model is exact if the discount and every number in the
    table are integers or fractions. `encoding` is needed only for a file that is not Unicode.

    `columns` says what a column of the file is, or that it is to be ignored:
    `{"is_end": "terminated", "note": None}`. With `normalise=True` the probabilities are weights,
    such as counts, and those of each state and action are divided by their sum.

    With a `discount_rate`, which may be 0, it reads a flow. The table then has a `rate` in place of
    the probability, and pays a `reward_rate` or a `cost_rate`, a `lump_sum`, or both.
    """
    from catoptics.interop import flows, layouts, transitions  # These load Arrow.
    from catoptics.interop.rewards import joined

    if discount_rate is not None:
        if discount != 1 or normalise or any(each is not None for each in (rewards, costs, risk)):
            raise WiringError(
                "a table of rates takes no discount, second file, risk or normalising beside its "
                "discount rate"
            )
        rate = nonnegative(discount_rate, "the discount rate")
        named = roles_given({} if columns is None else columns, FOR_RATES)
        with _reading(file, encoding) as text:
            return flows.read_flow(text, named, rate, name or _stem(file, "flow"))
    check_discount(discount := constant(discount, "the discount"))
    given = roles_given({} if columns is None else columns)
    second, sense = payoff_and_sense(rewards, costs)

    def pay(keys: Mapping[str, transitions.Key], weights: Numbers) -> tuple[Numbers, Sense]:
        assert second is not None
        with _reading(second, encoding, "in the second file") as text:
            stated = sense if sense is Sense.COST else None
            return joined(text, given, table.header, keys, weights, stated)

    with _reading(file, encoding) as text:
        table = layouts.of_model(text, given, second is None, normalise)
        name = name or _stem(file, "step")
        return transitions.model(table, discount, normalise, name, risk, sense and pay)


def read_chain(
    file: File,
    *,
    columns: Mapping[str, str | None] | None = None,
    normalise: bool = False,
    encoding: str | None = None,
    name: str | None = None,
) -> Arrow[MarkCat, Label, Label]:
    """A Markov chain from a labelled square matrix, or from rows of from, to and probability.

    Each row of a matrix holds the chances of moving from its state. The options are `read_csv`'s.
    """
    from catoptics.interop import layouts, transitions  # These load Arrow.

    given = roles_given({} if columns is None else columns)
    with _reading(file, encoding) as text:
        table = layouts.of_chain(text, given, normalise)
        return transitions.chain(table, normalise, name or _stem(file, "chain"))


@contextmanager
def _reading(file: File, encoding: str | None, which: str = "") -> Iterator[TextIO]:
    """The file's text. An error in reading it begins with its name."""
    path = str(Path(file)) if isinstance(file, str | os.PathLike) else ""
    title = ", ".join(filter(None, (which, path)))
    try:
        with opened(file, encoding) as text:
            yield text
        return
    except UnicodeError as fault:
        advice = "Save it as CSV UTF-8, or name its encoding, such as cp1252"
        kind, cause = ModelError, f"{_undecoded(fault)}. {advice}"
    except ModelError as fault:
        kind, cause = type(fault), str(fault)
    raise kind(f"{title}: {cause}" if title else cause) from None


def _stem(file: File, otherwise: str) -> str:
    return Path(file).stem if isinstance(file, str | os.PathLike) else otherwise


def _undecoded(fault: UnicodeError) -> str:
    if not isinstance(fault, UnicodeDecodeError):
        return str(fault)
    near = fault.object[max(fault.start - 20, 0) : fault.end + 20]
    return f"this is not {fault.encoding} text, near {repr(near)[1:]}"
