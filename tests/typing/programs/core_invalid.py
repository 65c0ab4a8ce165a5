"""Mis-wirings. Both type checkers must reject each marked line, and no other."""

from fractions import Fraction
from typing import NewType

import catoptics as co
from catoptics import Conv, Finite, K, Mark, Set
from catoptics.optics.costates import function_of
from catoptics.optics.equivalence import certificate, slide
from catoptics.optics.lenses import from_lens, to_lens
from catoptics.optics.metric import grade, value_bound

Cell = NewType("Cell", int)
Move = NewType("Move", str)
Wind = NewType("Wind", float)

Cells = Finite[Cell]("Cell", [Cell(0), Cell(1)])
Moves = Finite[Move]("Move", [Move("stay"), Move("go")])
Winds = Finite[Wind]("Wind", [Wind(0.0), Wind(1.0)])
HALF = Fraction(1, 2)


def choose(cell: Cell) -> Move:
    return Move("go" if cell == 0 else "stay")


def walk(pair: tuple[Cell, Move]) -> Cell:
    return Cell(1) if pair[1] == "go" else pair[0]


def transition(cell: Cell, move: Move) -> dict[Cell, Fraction]:
    return {walk((cell, move)): Fraction(1)}


def effort(cell: Cell, move: Move) -> int:
    return cell - (move == "go")


def height(cell: Cell) -> float:
    return float(cell)


def blow(cell: Cell) -> dict[Wind, Fraction]:
    return dict.fromkeys(Winds, HALF)


decide = Set.arrow(Cells, Moves, choose)
move = Set.arrow(Cells @ Moves, Cells, walk)
gust = Mark.kernel(Cells, Winds, blow)
noisy_move = Mark.embed(move)
pay = Conv.affine(Cells @ Moves, reward=1, discount=HALF)
step = co.mdp(Cells, Moves, transition, effort, discount=HALF)
lifted = co.policy(step, choose)
best = co.solve(step)
lens = from_lens(decide, move)

# Objects and generators
Finite[Cell]("Cell", [Move("go")])  # rejected
Cells.index(Move("go"))  # rejected
(Cells @ Moves).where(height)  # rejected
Set.arrow(Moves, Moves, choose)  # rejected
Set.arrow(Cells, Winds, choose)  # rejected
Set.arrow(Moves @ Cells, Cells, walk)  # rejected
Set.arrow(Cells @ Moves, Cells, effort)  # rejected
Mark.kernel(Cells, Moves, blow)  # rejected
Mark.kernel(Cells, Moves, choose)  # rejected
Conv.affine(Moves, reward=height)  # rejected

# Composition and the tensor
decide >> decide  # rejected
decide >> move  # rejected
decide @ Set.id(Cells) >> move  # rejected
Set.copy(Cells) >> move  # rejected
Set.discard(Cells) >> decide  # rejected
Set.swap(Cells, Moves) >> move  # rejected
Set.id(Cells) @ (decide @ decide) >> move @ Set.id(Moves)  # rejected
decide >> choose  # rejected
co.wire(Cells @ Moves, Moves @ Cells, lambda w: (w[0], w[1]))  # rejected
co.wire(Cells @ Moves, Cells, lambda w: w[1])  # rejected

# Categories
move >> gust  # rejected
decide @ gust  # rejected
gust >> Conv.id(Winds)  # rejected
Mark.embed(gust)  # rejected
Conv.embed(decide)  # rejected
Mark.graph(decide)  # rejected
Conv.copy(co.R)  # rejected
Mark.curry(noisy_move)  # rejected
Set.curry(decide)  # rejected
decide.isclose(Mark.embed(decide))  # rejected

# Elements
decide(Move("go"))  # rejected
move((Move("go"), Cell(0)))  # rejected
gust(Cell(0))[Move("go")]  # rejected
height(decide(Cell(0)))  # rejected

# Optics
co.optic(Mark.graph(gust), pay)  # rejected
co.optic(gust, Conv.affine(Cells, 1))  # rejected
co.optic(Mark.graph(gust) >> Mark.swap(Cells, Winds), Conv.affine(Cells, 1))  # rejected
co.optic(Mark.graph(noisy_move), Conv.id(co.R))  # rejected
step >> step  # rejected
lifted >> lifted  # rejected
step >> gust  # rejected
step >> lens  # rejected
step @ step >> lifted  # rejected
function_of(step)  # rejected
K(move)  # rejected
K(step)(choose)  # rejected
K(lifted)(height)  # rejected
K(step)(height)(Cell(0))  # rejected

# Equality, lenses and the grade
co.acts_like(step, lifted)  # rejected
slide(Mark.graph(noisy_move), gust, pay)  # rejected
slide(Mark.graph(noisy_move), Set.id(Cells @ Moves), pay)  # rejected
certificate(step).starts_at(lifted)  # rejected
from_lens(move, move)  # rejected
to_lens(step)  # rejected
grade(lens)  # rejected
value_bound(step, lifted >> step)  # rejected

# Models and results
co.mdp(Moves, Cells, transition)  # rejected
co.mdp(Cells, Moves, transition, height)  # rejected
co.mdp(Cells, Moves, transition, legal=choose)  # rejected
co.stage(move, reward=height)  # rejected
co.policy(step, height)  # rejected
co.policy(step, gust)  # rejected
co.solve(lifted)  # rejected
co.solve(noisy_move)  # rejected
co.solve(step @ step)  # rejected
co.evaluate(step)  # rejected
co.product(step, lifted, actions=True)  # rejected
co.solve(co.product(step, step)).value(Cell(0))  # rejected
best.policy(Move("go"))  # rejected
best.q(Move("go"), Cell(0))  # rejected
height(best.policy(Cell(0)))  # rejected

# A lambda's argument has the type of the states
co.policy(step, lambda cell: cell)  # rejected
co.evaluate(step, lambda cell: cell)  # rejected
co.improve_value(step, lambda cell: cell, 0)  # rejected
co.improve_policy(step, 0, keep=lambda cell: cell)  # rejected
co.epsilon_greedy(step, lambda cell: cell, HALF)  # rejected
co.value_iteration(step, policy=lambda cell: cell)  # rejected
co.iterates.policy_evaluation(step, lambda cell: cell)  # rejected
co.simulate(step, lambda cell: cell, start=Cell(0), steps=1)  # rejected
co.stationary(step, lambda cell: cell)  # rejected
co.occupancy(step, lambda cell: cell, start=Cell(0))  # rejected
co.is_optimal(step, lambda cell: cell)  # rejected
co.solve(step, start=lambda cell: len(cell))  # rejected
co.policy_iteration(step, start=lambda cell: len(cell))  # rejected
co.solve_horizon([step], terminal=lambda cell: len(cell))  # rejected
co.stage(decide, cost=lambda cell: len(cell))  # rejected
step((Cell(0), Move("go")))  # rejected
Conv.id(Cells)(Move("go"))  # rejected
co.is_value(step, choose, lambda cell: len(cell))  # rejected
