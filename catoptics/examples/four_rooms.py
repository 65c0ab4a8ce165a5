"""Four rooms, from Sutton, Precup and Singh's "Between MDPs and semi-MDPs": a model in two levels.

A move goes the intended way with chance 2/3, and otherwise in one of the other three. Reaching the
goal pays 1 and ends the walk. An option heads for one hallway of a room, until it leaves the room.
"""

from collections import Counter
from fractions import Fraction

import catoptics as co
from catoptics.examples.gridworld import MOVES, Cell, Move

PLAN = """
aaaaa bbbbb
aaaaa bbbbb
aaaaaNbbbbb
aaaaa bbbbb
aaaaa bbbbb
 W    bbbbb
ccccc   E
ccccc ddddd
ccccc ddddd
cccccSddddd
ccccc ddddd
"""
"""Rooms are in small letters, and hallways in capitals."""

PLACES = {
    (column, row): letter
    for row, line in enumerate(PLAN.strip().splitlines())
    for column, letter in enumerate(line)
    if letter != " "
}
HALLWAYS = {letter: cell for cell, letter in PLACES.items() if letter.isupper()}
DOORS = {"a": "NW", "b": "NE", "c": "WS", "d": "ES"}


def four_rooms(
    discount: co.Scalar = Fraction(9, 10), goal: Cell = HALLWAYS["E"]
) -> co.Model[Cell, Move]:
    """The flat model."""

    def transition(cell: Cell, move: Move) -> dict[co.Outcome[Cell], Fraction]:
        ninths = Counter[Cell]()
        for way, (right, down) in MOVES.items():
            ahead = cell[0] + right, cell[1] + down
            ninths[ahead if ahead in PLACES else cell] += 6 if way == move else 1
        return {
            co.Outcome(result, reward=int(result == goal), ends=result == goal): Fraction(n, 9)
            for result, n in ninths.items()
        }

    cells, moves = co.Finite[Cell]("Cell", PLACES), co.Finite[Move]("Move", MOVES)
    return co.mdp(cells, moves, transition, discount=discount, name="rooms")


def hallway_options(step: co.Model[Cell, Move]) -> dict[str, co.Stage[Cell, Cell]]:
    """Two options for each room. `"aN"` heads for the hallway N, until it is outside the room a."""
    heading = {door: co.solve(four_rooms(0.9, cell)).policy for door, cell in HALLWAYS.items()}
    outside = {room: {cell for cell in PLACES if PLACES[cell] != room} for room in DOORS}
    return {
        room + door: co.option(step, heading[door], outside[room])
        for room, doors in DOORS.items()
        for door in doors
    }


def may_begin(cell: Cell, option: str) -> bool:
    """In its room, or in that room's other hallway."""
    room, door = option[0], option[1]
    return PLACES[cell] in room + DOORS[room].replace(door, "")


def with_options(
    discount: co.Scalar = Fraction(9, 10), goal: Cell = HALLWAYS["E"]
) -> co.Model[Cell, str]:
    """The moves and the options together. It has the flat model's values."""
    step = four_rooms(discount, goal)
    return co.from_options(hallway_options(step), legal=may_begin, beside=step)
