"""`rlrun export --minari`: a run's recorded episodes, as a dataset on this machine."""

import itertools
import re
import shutil
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.contract import Spaces
from rlrun.contract.legal import as_masks
from rlrun.contract.spaces import structured
from rlrun.demos.sources import MINARI_ID
from rlrun.errors import BadInput, DiskRefused, require_extra
from rlrun.jit import Array
from rlrun.runs.tables import read_columns
from rlrun.runs.trajectories import read_transitions

AT_ONCE = 256
ARRAY_BYTES = 2**13
"""More than HDF5 adds to each array of an episode."""
Rows = dict[str, Array]


def write(name: str, root: Path, config: dict[str, Any], manifest: dict[str, Any]) -> Path:
    minari, spaces = require_extra("minari", "--minari", "minari"), Spaces.from_json(manifest["spaces"])
    require_extra("h5py", "--minari", "minari")
    from rlrun.envs.gym.spaces import to_gymnasium

    if not re.fullmatch(MINARI_ID, name):
        raise BadInput(
            f"--minari {name} must be NAME-v0 or NAMESPACE/NAME-v0, with a namespace of two letters or more."
        )
    if (folder := minari.storage.get_dataset_path(name)).exists():
        raise BadInput(f"Minari already has {name}, in {folder}. Choose another name or version.")
    if spaces.seats > 1:
        raise BadInput("A Minari dataset has one agent, so it cannot hold a game's two seats.")
    ended = read_columns(root, "episodes", ["episode", "episode_seed"])
    seeds = dict(zip(*(each.tolist() for each in ended.values()), strict=True)) if ended else {}
    buffers = (_buffer(minari, rows, spaces, seeds[number]) for number, rows in _episodes(root, spaces))
    if not (first := list(itertools.islice(buffers, AT_ONCE))):
        raise BadInput(f"{root} has recorded no whole episode. record.trajectories keeps them.")
    _check_room(folder, first, spaces)
    try:
        with warnings.catch_warnings(action="ignore"):  # It asks for an author, a link and an environment.
            dataset = minari.create_dataset_from_buffers(
                name, first, observation_space=to_gymnasium(spaces.obs), action_space=to_gymnasium(spaces.action),
                algorithm_name=config["algo"]["name"], description=f"The training episodes of {config['task']}.",
                jpeg_encoding=False,
            )  # fmt: skip
        while more := list(itertools.islice(buffers, AT_ONCE)):
            _check_room(folder, more, spaces)
            dataset.update_dataset_from_buffer(more)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def _check_room(folder: Path, buffers: list[Any], spaces: Spaces) -> None:
    """HDF5 crashes the process if the disk fills. It stores whole chunks, which can double an array."""
    row = spaces.obs.size * spaces.obs.dtype.itemsize + 8 * (spaces.action.size + 2) + spaces.choices
    needed = sum(2 * row * (len(each.rewards) + 1) + ARRAY_BYTES * (len(spaces.obs.fields) + 5) for each in buffers)
    if needed > shutil.disk_usage(next(filter(Path.exists, folder.parents))).free:
        raise DiskRefused(f"The disk has no room for {folder}. Free some, or set MINARI_DATASETS_PATH.")


def _episodes(root: Path, spaces: Spaces) -> Iterator[tuple[int, Rows]]:
    """Each as it ends, so that only the open ones are in memory."""
    pieces: dict[int, list[Rows]] = defaultdict(list)
    for rows in read_transitions(root, spaces):
        ends, finals = rows["terminated"] | rows["truncated"], rows.pop("final_obs")
        order, final_row = np.argsort(rows["episode"], kind="stable"), np.cumsum(ends) - 1
        groups = np.split(order, np.flatnonzero(np.diff(rows["episode"][order])) + 1) if len(order) else []
        for own in sorted(groups, key=lambda own: own[-1]):
            number = int(rows["episode"][own[0]])
            pieces[number].append({name: values[own] for name, values in rows.items()})
            if ends[own[-1]]:
                whole = {name: np.concatenate([piece[name] for piece in pieces[number]]) for name in rows}
                del pieces[number]
                yield number, whole | {"obs": np.vstack([whole["obs"], finals[final_row[own[-1]]]])}


def _buffer(minari: Any, rows: Rows, spaces: Spaces, seed: int) -> Any:
    """Minari has an `info` for the last observation too, whose mask is not recorded. There it allows everything."""
    masks = np.pad(as_masks(rows["legal"]), ((0, 1), (0, 0)), constant_values=True).astype(np.int8)
    return minari.data_collector.EpisodeBuffer(
        seed=seed,
        observations=structured(spaces.obs, rows["obs"]),
        actions=spaces.action.from_batch(rows["action"]),
        rewards=rows["reward"],
        terminations=rows["terminated"],
        truncations=rows["truncated"],
        infos={"action_mask": masks} if spaces.masked else None,
    )
