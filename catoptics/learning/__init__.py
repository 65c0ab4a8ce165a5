"""Learners as parametrised optics, trained through effect handlers."""

from catoptics.effects import Learner
from catoptics.learning.curves import Comparison, Curve
from catoptics.learning.dqn import DQN
from catoptics.learning.errors import LearningError
from catoptics.learning.experiments import SomeLearner, compare
from catoptics.learning.exploration import UCB, EpsilonGreedy, Exploration, Softmax
from catoptics.learning.features import Tiles
from catoptics.learning.guard import Guard
from catoptics.learning.learned import Learned
from catoptics.learning.learners import (
    BanditLearner,
    ExpectedSarsa,
    MonteCarlo,
    NStepSarsa,
    QLearning,
    Sarsa,
)
from catoptics.learning.loading import load
from catoptics.learning.networks import MLP, Network
from catoptics.learning.optimisers import descent
from catoptics.learning.parts import bootstrapped, composite, loss, squared_error, update
from catoptics.learning.policy_gradients import ActorCritic, Reinforce
from catoptics.learning.projection import Projection, lstd
from catoptics.learning.protocols import Generalising, Saved, Saving, Stochastic, Task
from catoptics.learning.samples import Sample, target, targets, transition
from catoptics.learning.schedules import Exponential, Linear, Power, Schedule
from catoptics.learning.table import QTable, Row, approximator, lookup
from catoptics.learning.tabular import Parts, TabularLearner
from catoptics.learning.training import train
from catoptics.learning.weights import Weights, linear
from catoptics.optics.para import Para

__all__ = [  # noqa: RUF022
    "train", "load", "Learned", "compare", "Comparison", "Curve", "LearningError",
    "lstd", "Projection",
    # Learners
    "QLearning", "Sarsa", "ExpectedSarsa", "NStepSarsa", "MonteCarlo", "BanditLearner",
    "DQN", "Reinforce", "ActorCritic",
    # Their parts
    "Tiles", "MLP", "Network",
    "Exploration", "EpsilonGreedy", "Softmax", "UCB", "Schedule", "Power", "Linear", "Exponential",
    # For writing another
    "Learner", "SomeLearner", "TabularLearner", "Parts", "QTable", "Weights", "Row",
    "Generalising", "Task", "Stochastic", "Saving", "Saved", "Guard",
    "composite", "update", "approximator", "lookup", "linear", "loss", "squared_error", "descent",
    "bootstrapped", "Para", "Sample", "transition", "target", "targets",
]  # fmt: skip
