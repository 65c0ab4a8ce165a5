"""Models to and from the outside: Gymnasium's environments, and tables."""

from catoptics.interop.gym import from_gymnasium, simulator
from catoptics.interop.reading import read_chain, read_csv
from catoptics.interop.writing import write_csv

__all__ = ["from_gymnasium", "read_chain", "read_csv", "simulator", "write_csv"]
