"""`trainer=sync`."""

from dataclasses import dataclass

from rlrun.games.table import Table
from rlrun.jit import is_part
from rlrun.jit.team import Team
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.trainers.trainer import Governed, Lane, Trainer, TrainerSettings


@dataclass
class Settings(TrainerSettings):
    """Steps and updates take turns, so a run repeats exactly."""

    def trainer(self, lanes: list[Lane], team: Team) -> Trainer:
        return AtTable(lanes, team, lanes[0].table) if lanes[0].table else InTurn(lanes, team)


class InTurn(Trainer):
    def __init__(self, lanes: list[Lane], team: Team) -> None:
        super().__init__(lanes)
        [self.lane] = lanes
        self.agent = Governed(self.lane.learner, team) if is_part(self.lane.learner) else self.lane.learner

    def run_slice(self, until: int, alarm: Alarm) -> None:
        run_slice(self.lane.pool, self.lane.stages, self.agent, until, alarm)


class AtTable(InTurn):
    """Of a game. Snapshots fall on step counts, as evaluations do."""

    def __init__(self, lanes: list[Lane], team: Team, table: Table) -> None:
        super().__init__(lanes, team)
        self.table, self.agent = table, table.match(self.agent)

    def run_slice(self, until: int, alarm: Alarm) -> None:
        if self.steps >= self.table.snapshot_due() and not self.owes_updates():
            self.table.take_snapshot(self.weights())
        super().run_slice(min(until, self.table.snapshot_due()), alarm)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"elo": self.table.seating.league.rating}
