"""Filters as a user writes them, with each type stated."""

from typing import NewType, assert_type

import catoptics as co
from catoptics import Euc, Gauss, I, Mark, R, hidden
from catoptics.categories.gauss import GaussCat, Normal
from catoptics.categories.mark import MarkCat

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

assert_type(hidden.invert(roll, first), co.Arrow[MarkCat, int, str])
seen = hidden.infer(swap, roll, [0, None, 1], start=first)
assert_type(seen.likeliest, list[str])
track = hidden.infer([walk], gauge, [0.5, 1.5], start=vague)
assert_type(track.smoothed[0], Normal[Level])
normals = {"fair": vague, "loaded": vague}
assert_type(hidden.infer(swap, normals, [Level(1)], start=first).likeliest, list[str])
assert_type(hidden.Filter(walk, gauge, start=vague).observe(1.5), Normal[Level])
assert_type(hidden.fit(swap, roll, [[0, 1]], start=first).sense, co.Arrow[MarkCat, str, int])
assert_type(hidden.fit(walk, gauge, [[0.5]], start=vague).move, co.Arrow[GaussCat, Level, Level])
assert_type(hidden.lqg(plant, gauge).estimator(((Level(0), 1.0), 2.0)), Level)
