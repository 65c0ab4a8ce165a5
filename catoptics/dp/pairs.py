"""Where a pickled result of `train`, in format version 1, looks for its model's pairs."""

from catoptics.models.pairs import Pairs

__all__ = ["Pairs"]
