"""Models that both type checkers accept, and the types that they infer."""

from collections.abc import Callable
from fractions import Fraction
from typing import NewType, assert_type

import catoptics as co
from catoptics import Conv, Finite, K, Mark, Real, Set
from catoptics.categories.mark import MarkCat
from catoptics.categories.sets import SetCat
from catoptics.optics.costates import costate, function_of
from catoptics.optics.equivalence import certificate, normal_form, slide
from catoptics.optics.lenses import from_lens, from_linear_lens, to_lens, to_linear_lens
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

# Arrows
around = Set.graph(decide) >> move
assert_type(around, co.Arrow[SetCat, Cell, Cell])
assert_type((around @ decide)((Cell(0), Cell(1))), tuple[Cell, Move])
forecast = noisy_move >> Mark.copy(Cells) >> Mark.id(Cells) @ gust >> Mark.swap(Cells, Winds)
assert_type(forecast, co.Arrow[MarkCat, tuple[Cell, Move], tuple[Wind, Cell]])
assert_type(gust(Cell(0))[Wind(0.0)], Real)
regroup = co.wire((Cells @ Moves) @ Winds, Winds @ Cells, lambda w: (w[1], w[0][0]))
assert_type(regroup(((Cell(0), Move("go")), Wind(0.0))), tuple[Wind, Cell])
legal = (Cells @ Moves).where(lambda pair: pair[0] == 0 or pair[1] == "stay")
assert_type(legal, co.Ob[tuple[Cell, Move]])
assert_type(Set.curry(move)(Cell(0)), Callable[[Move], Cell])
curried = Conv.uncurry(Conv.curry(pay))

# Optics and K
by_hand = co.optic(Mark.graph(noisy_move), pay)
assert_type(by_hand, co.Model[Cell, Move])
staged = co.stage(move, reward=lambda pair: effort(*pair)) >> co.stage(Mark.id(Cells), 0, HALF)
assert_type(staged, co.Model[Cell, Move])
loop = lifted >> step
assert_type(loop, co.Stage[Cell, Cell])
improved = K(loop)(height)
assert_type(improved(Cell(0)), Real)
assert_type(K(step)(height)((Cell(0), Move("go"))), Real)
beside = lifted @ lifted >> step @ step
closed = loop >> costate(step.category, Conv.from_matrix(Cells, co.R, [[1, 0], [1, 1]]))
pulled = function_of(closed)

# Equality, lenses and the grade
assert_type(co.acts_like(by_hand, staged), bool)
slid = slide(Mark.graph(noisy_move), Mark.id(Cells @ Moves), pay)
assert_type(slid.after, co.Model[Cell, Move])
assert_type(certificate(step).starts_at(step), bool)
assert_type(normal_form(step), co.Model[Cell, Move])
get, put = to_lens(lens)
assert_type(get(Cell(0)), Move)
assert_type(put((Cell(0), Move("go"))), Cell)
back, seen = to_linear_lens(lens)(Cell(0))
assert_type(back(seen), Cell)
assert_type(from_linear_lens(to_linear_lens(step), step.category), co.Model[Cell, Move])
assert_type(grade(loop), Real)
assert_type(value_bound(step, by_hand), Real)

# Results
assert_type(best.policy(Cell(0)), Move)
assert_type(best.value(Cell(0)), Real)
assert_type(best.actions(Cell(0)), list[Move])
assert_type(best.states[0], Cell)
values = best.values
assert_type(co.evaluate(step, best.policy).value(Cell(0)), Real)
assert_type(co.solve(co.product(step, staged)).policy((Cell(0), Cell(1))), tuple[Move, Move])
explore = co.policy(step, co.epsilon_greedy(step, best.policy, HALF)) >> step
staying = co.evaluate(step, lambda cell: choose(cell))
warm = co.solve(step, start=lambda cell: height(cell))
corner = Conv.id(Cells)(Cell(0))
