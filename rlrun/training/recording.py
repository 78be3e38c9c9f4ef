"""`rlrun eval --record`: keeps an evaluation's episodes, in the tables of a run."""

import secrets
import shutil
from pathlib import Path

import numpy as np

from rlrun.jit import Array
from rlrun.runs import files, trajectories
from rlrun.runs.tables import TableWriter
from rlrun.training.evaluation import Trial
from rlrun.training.faults import FaultLedger


def recorded(root: Path, trial: Trial, episodes: int, faults: FaultLedger) -> dict[str, Array]:
    """A recording that is cut short is removed, or it would pass for a whole one."""
    run_id = secrets.token_hex(8)
    with files.claimed(root):
        table = TableWriter(root, "trajectories", run_id, 0)

        def write(rows: dict[str, Array]) -> None:
            if not table.parts:
                table.write(trajectories.to_columns({name: each[:0] for name, each in rows.items()}, trial.task.spaces))
            table.write(trajectories.to_columns(rows, trial.task.spaces))

        try:
            played = trial.play(episodes, faults, record=write)
            TableWriter(root, "episodes", run_id, 0).write({"step": np.cumsum(played["episode_length"]), **played})
        except BaseException:
            shutil.rmtree(root / "trajectories", ignore_errors=True)
            raise
    return played
