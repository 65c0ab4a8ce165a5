"""The tiger problem of Kaelbling, Littman and Cassandra. One door hides a tiger, and one a prize.

Listening costs 1, and tells the tiger's side with chance `hearing`. Opening a door pays 10, or -100
if the tiger is behind it, and the game then starts again.

>>> best = hidden.solve(tiger(), EVEN, tol=1e-6)
>>> best.policy({"left": 0.99, "right": 0.01})
'open right'
"""

from fractions import Fraction
from typing import Literal, TypeAlias

import catoptics as co
from catoptics import hidden

Side: TypeAlias = Literal["left", "right"]
Move: TypeAlias = Literal["listen", "open left", "open right"]

Sides = co.Finite[Side]("Side", ["left", "right"])
Moves = co.Finite[Move]("Move", ["listen", "open left", "open right"])
Growls = co.Finite[Side]("Growl", ["left", "right"])

EVEN: dict[Side, co.Real] = {"left": Fraction(1, 2), "right": Fraction(1, 2)}


def tiger(
    hearing: co.Real = Fraction(17, 20), discount: co.Scalar = Fraction(19, 20)
) -> hidden.Observed[Side, Move, Side]:
    def transition(side: Side, move: Move) -> dict[Side, co.Real]:
        return {side: 1} if move == "listen" else EVEN

    def reward(side: Side, move: Move) -> int:
        return -1 if move == "listen" else -100 if move == f"open {side}" else 10

    def growl(after: tuple[Move, Side]) -> dict[Side, co.Real]:
        move, side = after
        if move != "listen":
            return EVEN
        return {heard: hearing if heard == side else 1 - hearing for heard in Growls}

    step = co.mdp(Sides, Moves, transition, reward, discount, name="tiger")
    return hidden.observed(step, co.Mark.kernel(Moves @ Sides, Growls, growl))


def counting(lead: int = 2) -> hidden.Controller[int, Move, Side]:
    """Listen until one side has growled `lead` times more than the other, then open the other."""
    nodes = co.Finite[int]("Lead", range(-lead, lead + 1))

    def act(node: int) -> Move:
        return "listen" if abs(node) < lead else "open right" if node < 0 else "open left"

    def follow(read: tuple[int, Side]) -> int:
        node, heard = read
        return 0 if abs(node) == lead else node + (1 if heard == "right" else -1)

    return hidden.Controller(
        co.Set.arrow(nodes, Moves, act), co.Set.arrow(nodes @ Growls, nodes, follow), start=0
    )
