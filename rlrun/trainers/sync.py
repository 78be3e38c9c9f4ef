"""`trainer=sync`."""

from dataclasses import dataclass

from rlrun.jit import is_part
from rlrun.jit.team import Team
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.trainers.trainer import Governed, Lane, Trainer, TrainerSettings


@dataclass
class Settings(TrainerSettings):
    """Steps and updates take turns, so a run repeats exactly."""

    def trainer(self, lanes: list[Lane], team: Team) -> Trainer:
        return InTurn(lanes, team)


class InTurn(Trainer):
    def __init__(self, lanes: list[Lane], team: Team) -> None:
        super().__init__(lanes)
        [self.lane] = lanes
        self.agent = Governed(self.lane.learner, team) if is_part(self.lane.learner) else self.lane.learner

    def run_slice(self, until: int, alarm: Alarm) -> None:
        run_slice(self.lane.pool, self.lane.stages, self.agent, until, alarm)
