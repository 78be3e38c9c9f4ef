"""`rlrun eval --record`: keeps an evaluation's episodes, in the tables of a run."""

import secrets
from pathlib import Path

import numpy as np

from rlrun.jit import Array
from rlrun.runs import files, trajectories
from rlrun.runs.tables import TableWriter
from rlrun.training.evaluation import Trial
from rlrun.training.faults import FaultLedger


def recorded(root: Path, trial: Trial, episodes: int, faults: FaultLedger) -> dict[str, Array]:
    """It is staged until it is whole, since one that was cut short would pass for a whole one."""
    run_id, staged = secrets.token_hex(8), root / files.STAGING
    with files.claimed(root):
        staged.mkdir(exist_ok=True)
        table = TableWriter(staged, "trajectories", run_id, 0)

        def write(rows: dict[str, Array]) -> None:
            if not table.parts:
                table.write(trajectories.to_columns({name: each[:0] for name, each in rows.items()}, trial.task.spaces))
            table.write(trajectories.to_columns(rows, trial.task.spaces))

        played = trial.play(episodes, faults, record=write)
        TableWriter(staged, "episodes", run_id, 0).write({"step": np.cumsum(played["episode_length"]), **played})
        for name in "trajectories", "episodes":
            (staged / name).replace(root / name)
        files.sync_folder(root)
    return played
