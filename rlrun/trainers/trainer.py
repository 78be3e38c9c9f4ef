"""What a trainer is given, and what the rest of a run asks of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from rlrun.algos.agent import Agent, Weights, Wrapper
from rlrun.contract import Batch
from rlrun.envs.pool import Pool
from rlrun.games.table import Table
from rlrun.jit import compiled, kernel
from rlrun.jit.governor import Governor
from rlrun.jit.team import Team
from rlrun.stages import Stages
from rlrun.stages.curriculum import Curriculum
from rlrun.stages.episodes import EpisodeLog
from rlrun.stages.reward_scale import RewardScale
from rlrun.stages.trajectories import TrajectoryLog
from rlrun.trainers.loop import Alarm


@dataclass
class Lane:
    """The parts that one thread's loop runs."""

    batch: Batch
    pool: Pool
    episodes: EpisodeLog
    trajectories: TrajectoryLog
    rewards: RewardScale | None
    learner: Agent
    stages: Stages
    table: Table | None
    curriculum: Curriculum | None


class Trainer(ABC):
    """No thread of its own is at work between slices, so then the parts can be read and saved."""

    overlaps = False
    """Updates trail the steps, so a row of metrics does not wait for them."""

    def __init__(self, lanes: list[Lane]) -> None:
        self.lanes = lanes

    @abstractmethod
    def run_slice(self, until: int, alarm: Alarm) -> None: ...

    @property
    def steps(self) -> int:
        return max(lane.batch.steps for lane in self.lanes)

    def owes_updates(self) -> bool:
        """Rows of metrics, evaluations and the end wait for these, so they do not depend on where slices end."""
        return any(lane.learner.wants_update() for lane in self.lanes)

    def metrics(self) -> dict[str, float]:
        return self.lanes[0].learner.metrics()

    def weights(self) -> Weights:
        return self.lanes[0].learner.weights()

    def close(self) -> None:
        pass


@dataclass
class TrainerSettings(ABC):
    excludes: ClassVar[tuple[str, ...]] = ()
    """Traits of config/combinations.py that it does not take. An algorithm names the trainers that take it."""
    why_inexact: ClassVar[str | None] = None

    def lanes(self) -> int:
        return 1

    def fit(self, num_envs: int) -> None:
        """Settle what depends on the pool's width."""

    @abstractmethod
    def trainer(self, lanes: list[Lane], team: Team) -> Trainer: ...


@compiled
class Governed(Wrapper):
    """A learner whose updates are timed, to find the best number of threads for them."""

    governor: Governor

    def __init__(self, learner: Agent, team: Team) -> None:
        self.learner, self.governor = learner, Governor(team)

    @kernel
    def update(self) -> bool:
        self.governor.start_timing()
        finite = self.learner.update()
        self.governor.stop_timing()
        return finite
