"""`learned.save` and `load`."""

import json
import pickle
from dataclasses import dataclass, replace
from enum import Enum

import gymnasium
import numpy as np
import pytest

import catoptics as co
from catoptics import learning as rl
from catoptics.examples.robot import robot
from tests.learning.test_linear import Drift, tiled
from tests.learning.test_stored import ENVIRONMENTS, Q, stored
from tests.learning.watkins import Watkins

Move = Enum("Move", "STAY GO")


@dataclass(frozen=True)
class Room:
    number: int


def rooms():
    rows = [(Room(k), a, Room((k + a.value) % 3), 1, k) for k in range(3) for a in Move]
    return co.simulator(co.from_transitions(rows, 0.9), max_steps=7)


def coarse(point):
    return np.int64(point[0] > 0.5), frozenset({"a", (1, None)}), b"x", np.float32(0.1)


CASES = {
    "masks": (Q, lambda: gymnasium.make("Taxi-v4"), None),
    "tuples": (rl.MonteCarlo(discount=1), lambda: gymnasium.make("Blackjack-v1"), None),
    "labels": (rl.Sarsa(discount=0.9, exploration=rl.UCB()), rooms, None),
    "abstraction": (Q, lambda: Drift(masks=True), coarse),
    "tiles": (tiled(trace_decay=0.5, step_size=rl.Power(0.3)), Drift, None),
    "features": (rl.Sarsa(discount=0.9, prior=1, features=lambda x: [1, x.number]), rooms, None),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("steps", [0, 200])
def test_a_loaded_result_goes_on_as_the_original_does(case, steps, tmp_path):
    learner, make, abstraction = CASES[case]
    first = rl.train(learner, make(), steps=steps, seed=0, abstraction=abstraction)
    first.save(tmp_path / "result")
    loaded = rl.load(tmp_path / "result", learner, make(), abstraction=abstraction)
    assert repr(loaded) == repr(first)
    one, two = (rl.train(learner, make(), steps=200, seed=1, resume=r) for r in (first, loaded))
    assert (one.returns, one.total_reward, one.steps) == (two.returns, two.total_reward, two.steps)
    np.testing.assert_equal(learner.saved(one.memory), learner.saved(two.memory))
    assert one._interface.legal_in == two._interface.legal_in


@pytest.mark.parametrize(("name", "state"), [("lake", 14), ("robot", "low")])
def test_a_pickle_of_the_first_release_can_be_saved(name, state, tmp_path):
    stored(name).save(tmp_path / "result.npz")
    loaded = rl.load(tmp_path / "result.npz", Q, ENVIRONMENTS[name]())
    assert loaded.value(state) == stored(name).value(state) > 0


@pytest.fixture
def path(tmp_path):
    rl.train(tiled(), Drift(), steps=20, seed=0).save(tmp_path / "result.npz")
    return tmp_path / "result.npz"


def rewritten(path, **changes):
    arrays = dict(np.load(path, allow_pickle=False))
    document = json.loads(arrays["document"].tobytes()) | changes
    np.savez(path, **arrays | {"document": np.frombuffer(json.dumps(document).encode(), np.uint8)})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-40]), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps(stored("lake"))), "not written by"),
        (lambda path: np.savez(path, document=np.array([Room(1)])), "not written by"),
        (lambda path: rewritten(path, version=2), "version 2 .* Upgrade"),
        (lambda path: rewritten(path, memory={"dict": []}), "damaged"),
    ],
)
def test_a_bad_file_is_named(path, damage, message):
    damage(path)
    with pytest.raises(rl.LearningError, match=message):
        rl.load(path, tiled(), Drift())


def test_damage_to_the_archives_directory_is_named_or_harmless(path):
    whole, weights = path.read_bytes(), rl.load(path, tiled(), Drift()).memory.weights
    for k in range(len(whole) - 140, len(whole)):
        path.write_bytes(whole[:k] + bytes([whole[k] ^ 65]) + whole[k + 1 :])
        try:
            assert (rl.load(path, tiled(), Drift()).memory.weights == weights).all()
        except rl.LearningError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize("other", [tiled(rl.QLearning), replace(tiled(), discount=0.9)])
def test_another_learner_is_refused(path, other):
    with pytest.raises(rl.LearningError, match=r"learned by Sarsa at discount 0\.5"):
        rl.load(path, other, Drift())


def test_a_file_is_refused_where_it_would_mean_something_else(path):
    wider = rl.Sarsa(discount=0.5, features=rl.Tiles(Drift.observation_space, 4, 4, high=2))
    with pytest.raises(rl.LearningError, match="were learned with Tiles"):
        rl.load(path, wider, Drift())
    with pytest.raises(rl.LearningError, match="other observations or other actions"):
        rl.load(path, tiled(), Drift(actions=3))
    with pytest.raises(rl.LearningError, match="another abstraction"):
        rl.load(path, tiled(), Drift(), abstraction=abs)
    env = co.simulator(robot())
    rl.train(Q, env, steps=5).save(path)
    with pytest.raises(rl.LearningError, match="kind QTable"):
        rl.load(path, rl.Sarsa(discount=1, features=lambda _: [1]), env)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(rl.LearningError, match=r"Room\(number=0\) cannot be saved"):
        rl.train(Q, Drift(), steps=5, abstraction=lambda _: Room(0)).save(path)
    with pytest.raises(rl.LearningError, match="how its memory is saved"):
        rl.train(Watkins(0.9, 0.5), rooms(), steps=5).save(path)
    assert path.read_bytes() == before
