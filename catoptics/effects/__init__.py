"""Reinforcement learning by effect handlers, after Dal Lago, Gavazzo and Ghyselen.

A program asks for choices and gives rewards. Handlers decide which learner answers it, and in which
environment. The paper's core calculus is in `catoptics.effects.calculus`.
"""

from catoptics.effects.errors import EffectError, LocalityError, OrderError, UnhandledEffectError
from catoptics.effects.handler import Handler, Op, Program, run
from catoptics.effects.learner import Learner, learner_handler
from catoptics.effects.operations import (
    AbstractOps,
    Choice,
    ChoiceRL,
    Do,
    End,
    EndRL,
    EnvironmentOps,
    InterfaceOp,
    LearningOps,
    Observe,
    ObserveRL,
    Reward,
    RewardRL,
)
from catoptics.effects.order import in_order
from catoptics.effects.stack import action_handler, environment_handler, interact, interface_handler
from catoptics.effects.state import Cell, StateHandler, hide

__all__ = [
    "AbstractOps", "Cell", "Choice", "ChoiceRL", "Do", "EffectError", "End", "EndRL",
    "EnvironmentOps", "Handler", "InterfaceOp", "Learner", "LearningOps", "LocalityError",
    "Observe", "ObserveRL", "Op", "OrderError", "Program", "Reward", "RewardRL",
    "StateHandler", "UnhandledEffectError", "action_handler", "environment_handler", "hide",
    "in_order", "interact", "interface_handler", "learner_handler", "run",
]  # fmt: skip
