"""Results of `train` that release 0.1.0 pickled. The expected figures are those that it reports."""

import pickle
from io import BytesIO
from pathlib import Path

import gymnasium
import pytest

import catoptics as co
from catoptics.examples.robot import robot
from catoptics.learning import QLearning, train

Q = QLearning(discount=0.9)
ENVIRONMENTS = {
    "lake": lambda: gymnasium.make("FrozenLake-v1"),
    "robot": lambda: co.simulator(robot(), start="high", max_steps=20),
}


def stored(name):
    return pickle.loads((Path(__file__).parents[1] / "data/stored" / f"{name}.pickle").read_bytes())


def attributes(result):
    """Those of each of the library's classes in a result, but for any with a default."""
    found = {}

    class Walk(pickle.Pickler):
        def persistent_id(self, part):
            if not isinstance(part, type) and type(part).__module__.startswith("catoptics"):
                slots = [name for name in getattr(part, "__slots__", ()) if hasattr(part, name)]
                own = set(getattr(part, "__dict__", ())) - set(dir(type(part)))
                found.setdefault(type(part), set()).update(slots, own)

    Walk(BytesIO()).dump(result)
    return found


def test_the_lake_opens():
    lake = stored("lake")
    assert (lake.steps, len(lake.returns), lake.total_reward) == (3000, 282, 16)
    assert list(map(lake.policy, range(16))) == [1, 3, 2, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 3, 2, 0]
    assert [x for x in range(16) if not lake.has_seen(x)] == [5, 7, 11, 12, 15]
    assert lake.value(14) == 0.5819693637706118
    assert repr(lake).startswith("<Learned by QLearning: 3,000 steps, 11 states")


def test_the_robot_opens_with_its_labels():
    learned = stored("robot")
    assert (learned.steps, len(learned.returns), learned.total_reward) == (3000, 150, 4697)
    assert (learned.policy("high"), learned.policy("low")) == ("search", "recharge")
    assert learned.legal("high") == ("search", "wait")
    assert learned.q("low", "search") == 13.683579625142908
    assert float(co.evaluate(robot(), learned.policy).value("high")) == pytest.approx(1000 / 59)
    with pytest.raises(co.ModelError, match="'flat' is not an element of Charge"):
        learned.policy("flat")


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_it_has_every_attribute_that_a_new_result_has(name):
    old, new = attributes(stored(name)), attributes(train(Q, ENVIRONMENTS[name](), steps=50))
    assert len(new) >= 7
    assert {kind: names - old[kind] for kind, names in new.items()} == {kind: set() for kind in new}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_it_resumes(name):
    first, env = stored(name), ENVIRONMENTS[name]()
    idle = train(Q, env, steps=0, resume=first)
    assert all(idle.memory.rows[x].q == row.q for x, row in first.memory.rows.items())
    later = pickle.loads(pickle.dumps(train(Q, env, steps=500, seed=0, resume=first)))
    assert later.steps == 3500 and later.returns[: len(first.returns)] == first.returns
    assert sum(sum(row.updates.values()) for row in later.memory.rows.values()) == 3500
