"""Filters that are wired wrongly."""

from typing import NewType

import catoptics as co
from catoptics import Euc, Gauss, I, Mark, R, hidden

Level = NewType("Level", float)
Levels = co.Space[Level]("Level")
Die = co.Finite[str]("Die", ["fair", "loaded"])
Roll = co.Finite[int]("Roll", [0, 1])

swap = Mark.id(Die)
roll = Mark.from_matrix(Die, Roll, [[0.5, 0.5], [0.1, 0.9]])
first = Mark.from_matrix(I, Die, [[0.5, 0.5]])
walk = Gauss.affine(Levels, Levels, 1, var=1)
gauge = Gauss.affine(Levels, R, 1, var=1)
vague = Gauss.normal(Levels, var=100)
plant = co.stage(Gauss.affine(Levels @ R, Levels, 1, 1), cost=Euc.quadratic(Levels @ R, 1, 1))

hidden.invert(roll, vague)  # rejected
hidden.invert(roll, swap)  # rejected
hidden.infer(roll, swap, [0], start=first)  # rejected
hidden.infer(swap, roll, ["fair"], start=first)  # rejected
hidden.infer(swap, gauge, [0.5], start=first)  # rejected
hidden.infer(walk, gauge, [0.5], start=first)  # rejected
hidden.Filter(swap, roll, start=first).observe("fair")  # rejected
hidden.fit(swap, roll, [0, 1], start=first)  # rejected
hidden.fit(swap, roll, [[0, 1]], start=first, hold=["moves"])  # rejected
hidden.lqg(plant, Gauss.id(R))  # rejected
