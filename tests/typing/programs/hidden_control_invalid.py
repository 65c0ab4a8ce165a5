"""A sensor, a belief or a controller of another model is a type error."""

import catoptics as co
from catoptics import hidden
from catoptics.examples.forest import forest
from catoptics.examples.tiger import EVEN, Sides, counting, tiger

ages = hidden.observed(forest(), co.Set.id(forest().cod.forward))
sense = co.Mark.id(Sides)
controller = counting()
best = hidden.solve(tiger(), EVEN)

hidden.observed(forest(), sense)  # rejected
hidden.closed(ages, controller)  # rejected
hidden.solve(forest(), 0)  # rejected
co.solve(tiger())  # rejected
best.policy(3)  # rejected
