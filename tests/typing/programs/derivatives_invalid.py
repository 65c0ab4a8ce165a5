"""What `differentiate` cannot take, and what its result cannot give."""

import catoptics as co
from catoptics.examples.bus import Depot

depot = Depot()
slopes = co.differentiate(depot.model, [10, 2.5])

co.differentiate(depot.model([10, 2.5]), [10, 2.5])  # rejected
co.differentiate(depot.model, 10.0)  # rejected
co.differentiate(lambda theta: co.solve(depot.model(theta)), [10, 2.5])  # rejected
co.differentiate(depot.model, [10, 2.5], choice=1.0)  # rejected
slopes.best.log_chance(0, "keep")  # rejected
slopes.best.policy("keep")  # rejected
slopes.gradient(values=lambda miles: len(miles))  # rejected
