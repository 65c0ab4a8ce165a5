"""Every error that the library raises on purpose."""

from collections.abc import Sequence
from typing import SupportsFloat


class CatopticsError(Exception):
    """The base of all the library's errors."""


class WiringError(CatopticsError):
    """Arrows, objects or categories that do not fit together."""


class ModelError(CatopticsError):
    """Numbers or labels that make no model: a row that is no distribution, say."""


class NoValueError(ModelError):
    """A total payoff that is unbounded or undefined."""


class DiscountError(ModelError):
    """A model that can be solved only over a finite horizon."""


class BudgetError(ModelError):
    """Budgets that no policy meets.

    `least` is the least that each cost can be, by itself. With the costs and the budgets summed by
    `weights`, every policy spends too much.
    """

    def __init__(
        self,
        message: str,
        least: Sequence[SupportsFloat] = (),
        weights: Sequence[SupportsFloat] = (),
    ):
        super().__init__(message)
        self.least = least
        self.weights = weights


class ConvergenceError(CatopticsError):
    """A method could not meet its tolerance; `best` is how far it got, within `error_bound`."""

    def __init__(self, message: str, best: object = None, error_bound: float = float("inf")):
        super().__init__(message)
        self.best = best
        self.error_bound = error_bound


class UndecidedError(CatopticsError):
    """A yes or no was needed, and the question was neither proved nor refuted."""


class ClaimError(CatopticsError):
    """A claim that cannot be judged as written: it holds a float, or its domain is empty."""


class LimitError(CatopticsError):
    """A job past a stated limit, refused before it starts."""


class MissingExtraError(CatopticsError, ImportError):
    """An optional dependency is not installed."""
