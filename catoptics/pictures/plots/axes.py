"""What every plot needs: axes, and names that stay text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from catoptics.core.extras import needs_extra
from catoptics.pictures import style
from catoptics.pictures.errors import PictureError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes(ax: Axes | None, width: float = 6, height: float = 3.6) -> Axes:
    """The user's axes, or those of a new figure of so many inches."""
    with needs_extra("plot"):
        from matplotlib.axes import Axes
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
        ax.spines[["top", "right"]].set_visible(False)
    if not isinstance(ax, Axes):
        raise PictureError(f"ax must be one Matplotlib Axes, not a {type(ax).__name__}")
    return ax


def plain(name: object) -> str:
    """A name that Matplotlib neither reads as mathematics nor leaves out of a legend."""
    from matplotlib import rcParams

    text = style.label(name)
    text = text.replace("$", r"\$") if rcParams["text.parse_math"] else text
    return f" {text}" if text.startswith("_") else text
