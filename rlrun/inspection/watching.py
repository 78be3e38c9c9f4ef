"""Plays the episodes of an evaluation one step at a time, for a video or for a person."""

import contextlib
from collections.abc import Iterator

from rlrun.envs.pool import Pool, global_streams_kept
from rlrun.stages import Stages
from rlrun.stages.episodes import EpisodeLog
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.training.evaluation import Trial
from rlrun.training.faults import FaultLedger


def watch(trial: Trial, episodes: int) -> Iterator[tuple[Pool, EpisodeLog]]:
    """Pauses at each state, an episode's last included."""
    batch, ledger = trial.batch(1, 0, final=True), FaultLedger(0)
    with global_streams_kept(), contextlib.closing(trial.task.make_pool(batch)) as pool:
        agent, log = trial.players(pool)
        stages = Stages((log,))
        for batch.episode_limit in range(1, episodes + 1):  # So that no reset hides an episode's last state.
            pool.start()
            while True:
                ledger.settle(pool, evaluating=True)
                yield pool, log
                if not batch.asking:
                    break
                run_slice(pool, stages, agent, batch.steps + 1, Alarm())
