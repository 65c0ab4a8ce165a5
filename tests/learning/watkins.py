"""Watkins's Q(λ) with replacing traces, as a researcher would write it outside the library."""

from collections.abc import Sequence
from random import Random

from catoptics.learning import EpsilonGreedy, QTable, Row, target

Memory = tuple[QTable, dict[tuple[Row[int], int], float]]


class Watkins:
    def __init__(self, discount: float, decay: float, step_size: float = 0.1) -> None:
        self.discount, self.fade, self.step_size = discount, discount * decay, step_size

    def initial(self, random: Random) -> Memory:
        return QTable(0, random), {}

    def choice(self, memory: Memory, state: int, actions: Sequence[int]) -> tuple[Memory, int]:
        row = memory[0].row(state, actions)
        action = EpsilonGreedy(0.1).pick(row)
        fade = self.fade if row.q[action] == max(row.values()) else 0  # Exploring cuts the traces.
        memory[1].pop((row, action), None)
        traces = {entry: fade * e for entry, e in memory[1].items() if fade * e > 1e-4}
        return (memory[0], traces | {(row, action): 1.0}), action

    def reward(self, memory: Memory, reward: float, state: int, actions: Sequence[int]) -> Memory:
        sample, (row, action) = ((reward, self.discount), state), next(reversed(memory[1]))
        goal = target(sample, lambda x: max(self.estimates(memory, x, actions), default=0))
        error = goal - row.q[action]
        for (row, action), trace in memory[1].items():
            row.q[action] += self.step_size * error * trace
        return memory

    def end(self, memory: Memory, terminated: bool, state: int, actions: Sequence[int]) -> Memory:
        return memory[0], {}

    def estimates(self, memory: Memory, state: int, actions: Sequence[int]) -> list[float]:
        return memory[0].estimates(state, actions)
