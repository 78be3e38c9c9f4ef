"""Builds the parts of a run that has passed its checks."""

from dataclasses import replace

from rlrun import machine
from rlrun.algos.agent import ReturnSettings
from rlrun.errors import BadInput
from rlrun.games.log import GameLog
from rlrun.jit import Array, derive_seed, load_state, saved_state
from rlrun.jit.team import Team
from rlrun.stages import Stage, Stages
from rlrun.stages.curriculum import Curriculum
from rlrun.stages.encoders import ObservationStatistics
from rlrun.stages.episodes import EpisodeLog
from rlrun.stages.reward_scale import RewardScale
from rlrun.stages.trajectories import TrajectoryLog
from rlrun.trainers.trainer import Lane
from rlrun.training.plan import Plan


class Assembly:
    """The parts of a training run."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.encoder, settings = plan, plan.supplies.encoder, plan.config.trainer
        threads = machine.own_cores() if settings.lanes() == 1 and plan.config.uses("net") else 1
        self.team = Team(threads if plan.config.run.threads == "auto" else min(threads, plan.config.run.threads))
        self.lanes = list(map(self._lane, range(settings.lanes())))
        self.trainer = settings.trainer(self.lanes, self.team)

    def _lane(self, index: int) -> Lane:
        """The first lane alone keeps the running statistics, which all of them use."""
        plan, config = self.plan, self.plan.config
        batch = plan.batch(index, config.trainer.lanes())
        seed = derive_seed(config.run.seed, f"lane {index}") if index else config.run.seed
        try:
            pool = plan.task.make_pool(batch)
        except Exception as error:
            raise BadInput(f"env.num_envs={config.env.num_envs} environments could not be made: {error}") from error
        try:
            table = plan.company.table(pool, self.encoder) if plan.company else None
            own = table.batch if table else batch
            supplies = replace(plan.supplies, batch=own, seed=seed, team=self.team)
            learner = config.algo.learner(supplies)
            if plan.parent:
                load_state({"encoder": self.encoder}, plan.inherited)
                config.algo.start_from(learner, plan.inherited)
            learner = plan.teacher.teach(learner, supplies, fresh_statistics=not plan.parent)
        except BaseException:
            pool.close()
            raise
        episodes = GameLog(table.seating) if table else EpisodeLog(batch)
        trajectories, rewards = TrajectoryLog(batch, plan.episode_spacing), None
        stages: list[Stage] = [episodes]
        stages += [trajectories] if plan.episode_spacing else []
        if index == 0 and self.encoder.drifts:
            stages.append(ObservationStatistics(own, self.encoder))
        if index == 0 and config.normalize.reward and isinstance(config.algo, ReturnSettings):
            rewards = RewardScale(own, config.algo.gamma, plan.supplies.reward_scale)
            stages.append(rewards)
            if plan.parent and "reward_scale" in plan.parent.weights:
                rewards.start_at(plan.parent.weights["reward_scale"].item())
        goals, curriculum = [each.goals for each in plan.task.varied.values()], None
        if pool.draws and any(goals):
            stages.append(curriculum := Curriculum(pool.draws, episodes, goals, config.horizon))
        return Lane(batch, pool, episodes, trajectories, rewards, learner, Stages(tuple(stages)), table, curriculum)

    @property
    def stateful(self) -> dict[str, object]:
        """By the names that they have in a checkpoint."""
        names = "batch", "pool", "episodes", "trajectories", "rewards", "learner", "curriculum"
        own = {in_lane(name, lane): getattr(lane, name) for lane in self.lanes for name in names}
        own |= {in_lane("draws", lane): lane.pool.draws for lane in self.lanes}
        table = self.lanes[0].table
        return {"encoder": self.encoder} | own | ({"seating": table.seating, "rivals": table.others} if table else {})

    def policy(self) -> dict[str, Array]:
        rewards = self.lanes[0].rewards
        statistics = saved_state({"encoder": self.encoder}) | ({"reward_scale": rewards.scale} if rewards else {})
        statistics |= {"lessons": course.draws.lessons} if (course := self.lanes[0].curriculum) else {}
        return {**self.trainer.weights(), **{name: array.copy() for name, array in statistics.items()}}

    def close(self) -> None:
        self.trainer.close()
        for lane in reversed(self.lanes):
            lane.pool.close()


def in_lane(name: str, lane: Lane) -> str:
    return f"{name}{lane.batch.lane or ''}"
