"""`rlrun verify`: whether a run's task still gives what the run recorded."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlrun.config.schema import Config
from rlrun.contract import Spaces
from rlrun.envs.pool import OpenedTask, global_streams_kept
from rlrun.errors import BadInput
from rlrun.inspection.recorded import checked_transitions
from rlrun.inspection.rehearsal import Difference, first_difference
from rlrun.training.assembly import first_training_seed


@dataclass(frozen=True)
class Verdict:
    """The counts are of what was played again before the part with the first difference, if there is one."""

    episodes: int
    steps: int
    difference: Difference | None


def verify(root: Path, config: Config, task: OpenedTask, spaces: Spaces) -> Verdict:
    name, episodes, steps = f"task={config.run.task}", 0, 0
    if task.why_unseeded:
        raise BadInput(f"{name} cannot be replayed: {task.why_unseeded}.")
    batch = task.batch(config.env.num_envs, episode_limit=0, recorded_every=1)
    with global_streams_kept(), contextlib.closing(task.make_pool(batch)) as pool:
        for rows in checked_transitions(root, spaces, task.varied, config.env.num_envs):
            if difference := first_difference(pool, rows, first_training_seed(config)):
                pool.close()
                if not (batch.faults or pool.repeats_itself()):
                    raise BadInput(
                        f"{name} cannot be replayed: it does not repeat an episode from its seed and actions."
                    )
                return Verdict(episodes, steps, difference)
            episodes, steps = episodes + int(np.count_nonzero(rows["t"] == 0)), steps + len(rows["t"])
    if not steps:
        raise BadInput(f"{root} has no trajectories to replay. record.trajectories keeps them.")
    return Verdict(episodes, steps, None)
