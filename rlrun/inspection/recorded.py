"""A run's trajectories, checked so far that kernels can play them: they take these values as indices."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from rlrun.contract import Spaces
from rlrun.contract.draws import PREFIX
from rlrun.contract.legal import as_masks
from rlrun.envs.variation import Varied
from rlrun.errors import BadInput, first_line
from rlrun.jit import Array
from rlrun.runs.trajectories import read_transitions

KINDS = {"step": "i", "env": "i", "episode": "i", "t": "i", "reward": "f", "terminated": "b", "truncated": "b"}
UNREADABLE = AttributeError, IndexError, KeyError, TypeError, ValueError, pa.ArrowException


def checked_transitions(
    root: Path, spaces: Spaces, varied: Mapping[str, Varied], width: int
) -> Iterator[dict[str, Array]]:
    playing = np.zeros(width, bool)
    try:
        for rows in read_transitions(root, spaces):
            _check_columns(rows, spaces)
            _check_actions(rows, spaces)
            _follow_episodes(rows, playing)
            for name, each in varied.items():
                if PREFIX + name in rows and not each.admits(rows[PREFIX + name]):
                    raise ValueError(f"{PREFIX}{name} lies outside the range of env.params.{name}")
            yield rows
    except BadInput:
        raise
    except UNREADABLE as error:
        cause = first_line(error).removeprefix("ValueError: ").replace("KeyError:", "there is no column")
        raise BadInput(f"The trajectories of {root} do not fit its settings: {cause}.") from None


def _check_columns(rows: dict[str, Array], spaces: Spaces) -> None:
    for name, kind in KINDS.items():
        if rows[name].dtype.kind != kind or rows[name].shape != (len(rows["action"]),):
            raise ValueError(f"the column {name} has blanks, or another type")
    endings = np.count_nonzero(rows["terminated"] | rows["truncated"])
    if len(rows["obs"]) != len(rows["t"]) or len(rows["final_obs"]) != endings:
        raise ValueError("each row needs an obs, and just the last of an episode a final_obs")
    if rows["legal"].dtype != spaces.legal_type:
        raise ValueError("the column legal has another type")


def _check_actions(rows: dict[str, Array], spaces: Spaces) -> None:
    """The replay compares each row's `legal` with the task's, so an action that it allows is safe."""
    actions, counts = rows["action"], spaces.action.counts
    if not len(counts):
        return
    if actions.dtype.kind not in "iu" or ((actions < 0) | (actions >= counts)).any():
        raise ValueError("an action is not one of the task's")
    if spaces.masked and not np.take_along_axis(as_masks(rows["legal"]), counts.cumsum() - counts + actions, 1).all():
        raise ValueError("an action is not legal")


def _follow_episodes(rows: dict[str, Array], playing: Array) -> None:
    """`playing` marks the environments with an open episode, before these rows and then after them."""
    if ((rows["env"] < 0) | (rows["env"] >= len(playing))).any():
        raise ValueError("an env is past env.num_envs")
    order = np.argsort(rows["env"], kind="stable")
    env, goes_on = rows["env"][order], ~(rows["terminated"] | rows["truncated"])[order]
    first, last = np.diff(env, prepend=-1) != 0, np.diff(env, append=-1) != 0
    if ((rows["t"][order] != 0) & ~np.where(first, playing[env], np.roll(goes_on, 1))).any():
        raise ValueError("an episode lacks its first row")
    playing[env[last]] = goes_on[last]
