"""A partially observed model keeps the types of its states, actions and observations."""

from typing import assert_type

import catoptics as co
from catoptics import hidden
from catoptics.examples.tiger import EVEN, Move, Side, counting, tiger

best = hidden.solve(tiger(), EVEN, tol=1e-3)
assert_type(best.policy(EVEN), Move)
assert_type(best.controller, hidden.Controller[int, Move, Side])
assert_type(hidden.solve_horizon([tiger()])[0].policy("left"), Move)
assert_type(hidden.update(tiger(), EVEN, "listen", "left"), co.Distribution[Side])
assert_type(co.evaluate(hidden.closed(tiger(), counting())), co.Evaluation[tuple[int, Side]])
