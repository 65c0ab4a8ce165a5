"""A model from a CSV table with one row for each transition.

>>> from io import StringIO
>>> from catoptics import solve
>>> table = "state,action,next_state,probability,reward\\nhome,stay,home,1,2\\n"
>>> solve(read_csv(StringIO(table), discount=0.5)).value("home")
4.0
"""

import os
from collections.abc import Mapping
from pathlib import Path

from catoptics.categories.affine import check_discount
from catoptics.core.errors import ModelError
from catoptics.core.scalars import Scalar
from catoptics.core.tables import constant
from catoptics.interop.cells import Label
from catoptics.interop.files import File, opened
from catoptics.interop.header import Header, roles_given
from catoptics.models.stages import Model
from catoptics.numerics.risks import Risk


def read_csv(
    file: File,
    discount: Scalar = 1,
    *,
    columns: Mapping[str, str | None] | None = None,
    risk: Risk | None = None,
    normalise: bool = False,
    encoding: str | None = None,
    name: str | None = None,
) -> Model[Label, Label]:
    """A model from columns for the state, action, next state, probability, and reward or cost.

    A `terminated` column marks endings. The model is exact if the discount and every number in the
    table are integers or fractions. `encoding` is needed only for a file that is not Unicode.

    `columns` says what a column of the file is, or that it is to be ignored:
    `{"is_end": "terminated", "note": None}`. With `normalise=True` the probabilities are weights,
    such as counts, and those of each state and action are divided by their sum.
    """
    from catoptics.interop import sheet, transitions  # These load Arrow.

    check_discount(discount := constant(discount, "the discount"))
    given = roles_given({} if columns is None else columns)
    path = Path(file) if isinstance(file, str | os.PathLike) else None
    title = f"{path}: " if path else ""
    try:
        with opened(file, encoding) as text:
            header, ahead = Header.find(text, given)
            batches = transitions.listed(header, sheet.rows_below(header, ahead, text))
            name = name or (path.stem if path else "step")
            return transitions.model(header, batches, discount, normalise, name, risk)
    except UnicodeError as fault:
        advice = "Save it as CSV UTF-8, or name its encoding, such as cp1252"
        raise ModelError(f"{title}{_undecoded(fault)}. {advice}") from None
    except ModelError as fault:
        raise type(fault)(f"{title}{fault}") from None


def _undecoded(fault: UnicodeError) -> str:
    if not isinstance(fault, UnicodeDecodeError):
        return str(fault)
    near = fault.object[max(fault.start - 20, 0) : fault.end + 20]
    return f"this is not {fault.encoding} text, near {repr(near)[1:]}"
