"""Scores a policy, in environments of its own so that training is not disturbed."""

import contextlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlrun.algos.agent import Agent, Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch
from rlrun.contract.batch import UNLIMITED
from rlrun.contract.reading import Reading
from rlrun.envs.pool import OpenedTask, Pool, global_streams_kept
from rlrun.errors import BadInput, RunFailed
from rlrun.games.log import GameLog
from rlrun.jit import Array, derive_seed
from rlrun.stages import Stages
from rlrun.stages.episodes import EpisodeLog
from rlrun.stages.trajectories import TrajectoryLog
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.training.actors import greedy_actor
from rlrun.training.faults import FaultLedger
from rlrun.training.opponents import Rival

log = logging.getLogger(__name__)

LEAST_FALLBACK_CAP = 10_000
MOST_REDRAWS = 100
"""For each game that counts."""
TRAINING_ONLY = "step", "env", "opponent_step"


def kept_columns(episodes: Mapping[str, Array]) -> dict[str, Array]:
    return {name: values for name, values in episodes.items() if name not in TRAINING_ONLY}


def _redraw(pool: Pool, episodes: int, counted: int) -> None:
    """Begin a game for each that its random opening has made void."""
    if counted < episodes:
        if pool.batch.episodes_begun > MOST_REDRAWS * (counted + 1):
            raise BadInput("Nearly every game ends before both players have moved. Lower eval.opening.")
        pool.batch.episode_limit += episodes - counted
        pool.start()


@dataclass(frozen=True)
class Trial:
    """A policy, and what it is tried on."""

    config: Config
    task: OpenedTask
    origin: Path
    policy: Weights
    reading: Reading | None  # That which it was trained with.
    judge: Rival | None
    seed: int
    longest_episode: int  # Of those that ended in training.

    def batch(self, width: int, episodes: int, final: bool) -> Batch:
        """The final evaluation has episodes of its own, since `best` and `stop.score` select on the periodic ones.

        With no time limit, the cap leaves room for twice the longest episode.
        """
        fallback = max(LEAST_FALLBACK_CAP, 2 * self.longest_episode) * self.task.pipeline.skip
        first_seed = derive_seed(self.seed, "final episodes" if final else "periodic episodes")
        cap = -(-(self.config.eval.max_steps or 0) // self.task.own_skip) or self.task.max_steps or fallback
        return self.task.batch(width, max_steps=cap, first_seed=first_seed, episode_limit=episodes)

    def players(self, pool: Pool) -> tuple[Agent, EpisodeLog]:
        if pool.draws and (lesson := self.config.eval.lesson) != "final":
            if lesson == "current" and np.shape(self.policy.get("lessons", ())) != pool.draws.lessons.shape:
                raise BadInput("eval.lesson=current needs the curriculum that the run trained on.")
            wanted = self.policy["lessons"] if lesson == "current" else lesson
            pool.draws.lessons[:] = np.minimum(wanted, pool.draws.last_lessons)
        if not self.judge:
            return self._actor(pool.batch), EpisodeLog(pool.batch)
        moves = self.task.opening if self.config.eval.opening is None else self.config.eval.opening
        table = self.judge.table(pool, (moves, moves))
        return table.match(self._actor(table.batch)), GameLog(table.seating)

    def _actor(self, batch: Batch) -> Agent:
        return greedy_actor(self.config, batch.read_as(self.reading), self.origin, self.policy)

    def play(
        self,
        episodes: int,
        faults: FaultLedger,
        final: bool = True,
        between_slices: Callable[[], None] = lambda: None,
        record: Callable[[dict[str, Array]], None] | None = None,
    ) -> dict[str, Array]:
        """Play the first `episodes` episodes to their ends. Taking the first that *finish* would favour short ones.

        `record` is given their transitions, a part at a time.
        """
        batch, finished = self.batch(min(episodes, self.task.eval_width), episodes, final), []
        with global_streams_kept(), contextlib.closing(self.task.make_pool(batch)) as pool, Alarm() as alarm:
            agent, episode_log = self.players(pool)
            transitions = TrajectoryLog(batch, 1) if record else None
            stages, batch.recorded_every = Stages((episode_log, *filter(None, [transitions]))), bool(record)
            pool.start()
            while batch.asking:
                faults.settle(pool, evaluating=True)
                try:
                    run_slice(pool, stages, agent, UNLIMITED, alarm.rewound())
                except RunFailed as error:
                    raise RunFailed(f"{error} of an evaluation") from None
                finished.append(kept_columns(episode_log.drain()))
                if record and transitions and (transitions.count >= transitions.limit or not batch.asking):
                    record(transitions.drain())
                between_slices()
                if not batch.asking:
                    _redraw(pool, episodes, sum(len(chunk["episode"]) for chunk in finished))
        rows = {name: np.concatenate([chunk[name] for chunk in finished]) for name in finished[0]}
        cut = np.count_nonzero((rows["episode_length"] == batch.max_steps) & ~rows["terminated"])
        if cut and final and not (self.config.eval.max_steps or self.task.max_steps):
            log.warning(
                f"{cut:,} evaluation episodes were cut off at {batch.max_steps:,} steps. eval.max_steps sets that."
            )
        order = np.argsort(rows["episode"])
        return {name: values[order] for name, values in rows.items()}
