"""Mass on the states of a finite model: what the forward pass carries, as K carries values."""

from typing import TypeAlias, TypeVar

import numpy as np

from catoptics.categories.mark import Chances, listed
from catoptics.categories.matrices.sparse import Sparse
from catoptics.categories.matrices.stochastic import distributions
from catoptics.core.objects import Ob
from catoptics.core.scalars import numbers
from catoptics.core.tables import Array

X = TypeVar("X")

Start: TypeAlias = X | Chances[X] | Array
"""A state, a mapping from states to probabilities, or an array of them in the states' order."""


def starting(states: Ob[X], start: Start[X]) -> Sparse:
    """The start as a checked distribution: a matrix of one row."""

    def place(_: int) -> str:
        return "the start"

    if isinstance(start, np.ndarray):
        row = Sparse.of_array(numbers(states.flat(start, "the start"))[None])
    elif hasattr(start, "items"):
        starts, labels, weights = listed([start], place)
        columns = states.positions(labels, lambda _: ", yet the start has it")
        row = Sparse(len(states), columns, starts, weights)
    else:
        return Sparse(len(states), states.positions([start], lambda _: ", yet it is the start"))
    return distributions(row, place)
