"""What a compiled game provides beyond a task, and its pool."""

from abc import abstractmethod
from typing import ClassVar

from rlrun.contract.game import GameBatch
from rlrun.envs.compiled_pool import BatchedPool
from rlrun.envs.task import Task
from rlrun.jit import Array, compiled
from rlrun.jit.random import stream_at


class Game(Task):
    """A task for two seats. `observe` and `mask` are for the seat to move, and `step` returns that seat's reward."""

    search_depth: ClassVar[int] = 0
    """The moves that `minimax` looks ahead. 0 offers no such opponent, as it would see what a seat cannot."""
    opening: ClassVar[int] = 0
    """The random moves with which evaluation games begin."""

    @abstractmethod
    def actor(self, state: Array) -> int:
        """The seat to move: 0 or 1."""

    def other_reward(self, state: Array, reward: float) -> float:
        """That of the seat that did not move, after a step that paid the mover `reward`."""
        return 0.0 - reward

    def appraise(self, state: Array) -> float:
        """Where a search stops: what the rest of the game is worth to the seat to move."""
        return 0.0

    def show(self, state: Array) -> str:
        """For a person to play. It runs in Python."""
        return ""


@compiled
class GamePool(BatchedPool):
    task: Game
    batch: GameBatch

    def _play(self, row: int) -> tuple[float, bool]:
        reward, terminated = self.task.step(self.states[row], self.actions[row], stream_at(self.streams, row))
        self.batch.other_reward[row] = self.task.other_reward(self.states[row], reward)
        self._show_start(row)
        return reward, terminated

    def _show_start(self, row: int) -> None:
        self.task.observe(self.states[row], self.batch.obs[row])
        self.batch.actor[row] = self.task.actor(self.states[row])

    def text(self) -> str:
        return self.task.show(self.states[0])
