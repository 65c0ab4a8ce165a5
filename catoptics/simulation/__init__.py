"""The forward pass of a loop: where its process goes, by draws or by distributions.

K pulls a value back along an optic, and the forward pass pushes mass along it. The two are adjoint,
so a policy's value is its reward summed over its occupancy.

>>> from catoptics.examples.forest import forest
>>> wait = dict.fromkeys(range(3), "wait")
>>> stationary(forest(), wait)
<mass on Age: 0: 1/10, 1: 9/100, 2: 81/100>
>>> occupancy(forest(), wait, start=0).total([0, 0, 4])
Fraction(6561, 250)
"""

from catoptics.simulation.chains import Class, Hitting, classes, hitting
from catoptics.simulation.distributions import distribution_after, occupancy, stationary
from catoptics.simulation.mass import Mass
from catoptics.simulation.runs import simulate
from catoptics.simulation.trajectories import Runs, Trajectory

__all__ = [
    "Class",
    "Hitting",
    "Mass",
    "Runs",
    "Trajectory",
    "classes",
    "distribution_after",
    "hitting",
    "occupancy",
    "simulate",
    "stationary",
]
