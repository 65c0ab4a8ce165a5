"""String diagrams and plots. Matplotlib is loaded only when one is made."""

from catoptics.pictures.drawing import Diagram, draw

__all__ = ["Diagram", "draw"]
