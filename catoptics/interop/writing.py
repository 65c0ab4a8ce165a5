"""A model or a result as a CSV table. `read_csv` reads a model's table back.

>>> import sys
>>> from catoptics import solve
>>> from catoptics.examples.forest import forest
>>> write_csv(solve(forest(ages=2)), sys.stdout)
state,value,action,exact_value
0,32.4,wait,162/5
1,36.4,wait,182/5
"""

import csv
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import TypeVar

import numpy as np

from catoptics.categories.mark import Mark, MarkCat
from catoptics.core.arrows import Arrow, Sense, SomeArrow
from catoptics.core.errors import ModelError, WiringError
from catoptics.core.objects import Ob
from catoptics.core.scalars import Numbers, floats, is_rational
from catoptics.interop.cells import label_cell, number_cell
from catoptics.interop.files import File, replacing
from catoptics.interop.results import Result, result_columns
from catoptics.models.flows import Flow, RateFlow, RateModel, Rates
from catoptics.models.lifting import over_mark
from catoptics.models.pairs import Pairs, check_model
from catoptics.models.stages import Model
from catoptics.numerics.sparse import Sparse
from catoptics.optics.boundaries import require_mean
from catoptics.simulation.legs import legs, pair_positions, require_numbers
from catoptics.simulation.paths import paths

A = TypeVar("A")
X = TypeVar("X")


def write_csv(
    table: Model[X, A] | RateModel[X, A] | Arrow[MarkCat, X, X] | Result, file: File
) -> None:
    """Write the transitions of a model or a chain, a flow's jumps, or a result's columns.

    The discount is left out. A file is replaced only once the new one is complete.
    """
    if isinstance(table, Arrow) and table.category == Mark and table.dom == table.cod:
        rows = _moves(table)
    elif isinstance(table, Arrow):
        rows = _transitions(table)
    elif isinstance(table, RateFlow):
        rows = _jumps(table)
    elif isinstance(table, Flow):
        raise WiringError(
            f"a table needs finite states, and {table} is a diffusion. Solve it on a grid, with "
            "states=, and write the solution"
        )
    elif callable(getattr(table, "columns", None)):
        rows = _results(table)
    else:
        raise WiringError(f"write_csv takes a model or a result, then a file, and not {table!r}")
    with replacing(file) as text:
        # `csv` quotes a cell for a carriage return only if its lines end with one. Ours do not.
        lines = SimpleNamespace(write=lambda line: text.write(line[:-2] + "\n"))
        csv.writer(lines).writerows(rows)


def _results(result: Result) -> Iterator[Iterable[str]]:
    columns = result_columns(result)
    yield columns
    cells = (map(str if "exact" in name else label_cell, part) for name, part in columns.items())
    yield from zip(*cells, strict=True)


def _transitions(step: SomeArrow) -> Iterator[Iterable[str]]:
    check_model(step)
    over_mark(step)
    require_numbers(step, "a table")
    require_mean(step, "A table, which has no column for a risk,")
    pairs, may_end = Pairs.of(step), any(leg.ends is not None for leg in legs(step))
    states, actions = _cells(pairs.states), _cells(pairs.actions)
    payoff = "cost" if step.sense is Sense.COST else "reward"
    yield ["state", "action", "next_state", "probability", payoff] + ["terminated"] * may_end
    positions = pair_positions(step)
    discounts: set[object] = set()
    for batch in paths(step):
        discounts.update(batch.discounts[~batch.ends].tolist())
        if len(discounts) > 1:
            raise ModelError(f"the discount of {step} varies, and a table has no column for it")
        sources, chosen = np.divmod(positions[batch.rows], len(actions))
        columns = [states[sources], actions[chosen], states[batch.results]]
        columns += [_spelled(batch.chances), _spelled(batch.rewards)]
        columns += [np.where(batch.ends, "true", "false")] * may_end
        yield from zip(*(column.tolist() for column in columns), strict=True)


def _moves(chain: SomeArrow) -> Iterator[Iterable[str]]:
    require_numbers(chain, "a table")
    states, matrix = _cells(chain.dom), Mark.matrix(chain).sparse()
    yield ["state", "next_state", "probability"]
    yield from zip(
        states[matrix.rows], states[matrix.columns], _spelled(matrix.weights), strict=True
    )


def _jumps(flow: RateModel[X, A]) -> Iterator[Iterable[str]]:
    if flow.is_closed:
        raise WiringError(f"a table has a column for the action, and {flow!r} has no actions")
    if flow.symbols:
        raise ModelError(f"a table needs numbers, and {flow} has symbols. Fix them with subs")
    jumps, pairs = flow.generator, Pairs(flow.generator.dom)
    stays = Sparse(len(pairs.states), pairs.owners, None, np.zeros_like(flow.payoffs))
    # A pair with no jumps still needs a row, for its payoff.
    jumps += Rates.plain(jumps.dom, jumps.cod, stays.keeping(jumps.matrix.lengths == 0))
    states, rows = _cells(pairs.states), jumps.matrix.rows
    columns = {
        "state": states[pairs.owners[rows]],
        "action": _cells(pairs.actions)[pairs.action_positions(rows)],
        "next_state": states[jumps.matrix.columns],
        "rate": _spelled(jumps.matrix.weights),
        f"{(flow.sense or Sense.REWARD).name.lower()}_rate": _spelled(flow.payoffs[rows]),
    }
    if (jumps.lumps != 0).any():
        columns["lump_sum"] = _spelled(jumps.lumps)
    if jumps.ends.any():
        columns["terminated"] = np.where(jumps.ends, "true", "false")
    yield columns
    yield from zip(*(column.tolist() for column in columns.values()), strict=True)


def _cells(labels: Ob[X]) -> Numbers:
    seen: dict[str, object] = {}
    for label in labels:
        if (twin := seen.setdefault(str(label), label)) is not label:
            raise ModelError(f"{twin!r} and {label!r} in {labels} would be written alike")
    return np.array(list(map(label_cell, seen.values())), object)


def _spelled(values: Numbers) -> Numbers:
    if is_rational(values):
        return np.array(list(map(number_cell, values.tolist())), object)
    distinct, places = np.unique(floats(values), return_inverse=True)
    return np.array(list(map(repr, distinct.tolist())), object)[places]
