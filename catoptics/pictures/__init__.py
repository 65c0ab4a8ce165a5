"""String diagrams and plots. Matplotlib is loaded only when one is made."""

from catoptics.pictures.drawing import Diagram, draw
from catoptics.pictures.errors import PictureError
from catoptics.pictures.plots.convergence import plot_convergence, plot_learning
from catoptics.pictures.plots.functions import plot_policy, plot_trajectory, plot_value
from catoptics.pictures.plots.grids import plot_grid, plot_iterations
from catoptics.pictures.plots.parametric import plot_parametric
from catoptics.pictures.plots.pomdps import plot_beliefs, plot_controller

__all__ = [
    "Diagram",
    "PictureError",
    "draw",
    "plot_beliefs",
    "plot_controller",
    "plot_convergence",
    "plot_grid",
    "plot_iterations",
    "plot_learning",
    "plot_parametric",
    "plot_policy",
    "plot_trajectory",
    "plot_value",
]  # fmt: skip
