"""A scene as SVG, PNG or PDF, by Matplotlib."""

import warnings
from io import BytesIO
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch

from catoptics.pictures.diagrams.scene import Scene

# Text stays text, and the same arrow gives the same file, whatever the user's own settings.
_SETTINGS: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "catoptics",
    "pdf.fonttype": 42,
    "text.usetex": False,
    "text.parse_math": False,
    "savefig.bbox": None,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
_UNDATED = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}, "png": {}}
_DOTS_PER_INCH, _MOST_PIXELS = 216, 40_000_000


def painted(scene: Scene, format: str) -> bytes:
    extent, file = scene.extent, BytesIO()
    width, height = extent.width / 72, extent.height / 72
    with rc_context(_SETTINGS), warnings.catch_warnings():
        if format == "svg":  # The viewer's fonts draw the text, so ours may lack its letters.
            warnings.simplefilter("ignore", UserWarning)
        figure = Figure(figsize=(width, height))
        ax = figure.add_axes((0, 0, 1, 1), xlim=(extent.x0, extent.x1), ylim=(extent.y1, extent.y0))
        ax.set_axis_off()
        for shape in scene.shapes:
            patch = PathPatch(
                shape.path,
                edgecolor=shape.stroke or "none",
                facecolor=shape.fill or "none",
                linewidth=shape.thickness,
                linestyle="--" if shape.is_dashed else "-",
                capstyle="round",
                clip_on=False,
                snap=False,
            )
            ax.add_artist(patch)
        for text in scene.texts:
            ax.text(text.x, text.y, text.text, size=text.size, color=text.colour, ha="center")
        dpi = min(_DOTS_PER_INCH, (_MOST_PIXELS / (width * height)) ** 0.5)
        figure.savefig(file, format=format, dpi=dpi, transparent=True, metadata=_UNDATED[format])
    return file.getvalue()
