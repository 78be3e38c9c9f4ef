"""Scores a policy, in environments of its own so that training is not disturbed."""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from rlrun.algos.agent import Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch
from rlrun.contract.batch import UNLIMITED
from rlrun.envs.pool import OpenedTask, global_streams_kept
from rlrun.errors import RunFailed
from rlrun.jit import Array, derive_seed
from rlrun.stages import Stages
from rlrun.stages.episodes import EpisodeLog
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.training.assembly import greedy_actor
from rlrun.training.faults import FaultLedger

log = logging.getLogger(__name__)

LEAST_FALLBACK_CAP = 10_000
COLUMNS = "episode", "episode_seed", "episode_return", "episode_length", "terminated"


def evaluation_batch(
    config: Config, task: OpenedTask, width: int, episodes: int, seed: int, longest_episode: int, final: bool
) -> Batch:
    """The final evaluation has episodes of its own, since `best` and `stop.score` select on the periodic ones.

    With no time limit, the cap leaves room for twice the longest episode that ended in training.
    """
    fallback = max(LEAST_FALLBACK_CAP, 2 * longest_episode) * task.pipeline.skip
    first_seed = derive_seed(seed, "final episodes" if final else "periodic episodes")
    cap = config.eval.max_steps or task.max_steps or fallback
    return task.batch(width, max_steps=cap, first_seed=first_seed, episode_limit=episodes)


def evaluate(
    config: Config,
    task: OpenedTask,
    origin: Path,
    policy: Weights,
    *,
    episodes: int,
    seed: int,
    longest_episode: int,
    faults: FaultLedger,
    final: bool = True,
    between_slices: Callable[[], None] = lambda: None,
) -> dict[str, Array]:
    """Play the first `episodes` episodes to their ends. Taking the first that *finish* would favour short ones."""
    batch = evaluation_batch(config, task, min(episodes, task.eval_width), episodes, seed, longest_episode, final)
    actor, episode_log, finished = greedy_actor(config, batch, origin, policy), EpisodeLog(batch), []
    stages, cap = Stages((episode_log,)), config.eval.max_steps or task.max_steps
    with global_streams_kept(), contextlib.closing(task.make_pool(batch)) as pool, Alarm() as alarm:
        pool.start()
        while batch.asking:
            faults.settle(pool, evaluating=True)
            try:
                run_slice(pool, stages, actor, UNLIMITED, alarm.rewound())
            except RunFailed as error:
                raise RunFailed(f"{error} of an evaluation") from None
            finished.append(episode_log.drain())
            between_slices()
    rows = {name: np.concatenate([chunk[name] for chunk in finished]) for name in COLUMNS}
    cut = np.count_nonzero((rows["episode_length"] == batch.max_steps) & ~rows["terminated"])
    if cut and final and not cap:
        log.warning(f"{cut:,} evaluation episodes were cut off at {batch.max_steps:,} steps. eval.max_steps sets that.")
    order = np.argsort(rows["episode"])
    return {name: values[order] for name, values in rows.items()}
