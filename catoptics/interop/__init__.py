"""Models to and from the outside: Gymnasium's environments, tables, and `.pomdp` files."""

from catoptics.interop.gym import from_gymnasium, simulator
from catoptics.interop.pomdp import PomdpFile, read_pomdp
from catoptics.interop.reading import read_chain, read_csv
from catoptics.interop.writing import write_csv

__all__ = [
    "PomdpFile",
    "from_gymnasium",
    "read_chain",
    "read_csv",
    "read_pomdp",
    "simulator",
    "write_csv",
]
