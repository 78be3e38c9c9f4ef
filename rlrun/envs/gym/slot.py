"""One environment, and the row that it writes."""

import functools
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast
from zlib import crc32

import numpy as np

from rlrun.contract import Composite, Space, Spaces
from rlrun.contract.spaces import Field
from rlrun.envs import pipeline as pipelines
from rlrun.envs.gym.rows import Rows
from rlrun.envs.infos import Sums, add_info
from rlrun.envs.variation import Varied, last_values
from rlrun.errors import first_line
from rlrun.jit import Array

log = logging.getLogger(__name__)

MaskReader = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Recipe:
    """All that a process needs to make and read the environments."""

    make: Callable[[int, dict[str, Any]], Any]  # From the time limit, and the values of the varied parameters.
    read_mask: MaskReader | None
    raw: Spaces
    pipeline: pipelines.Settings
    timeout: float | None
    imports: list[tuple[str, Path]]  # The user's files that `make` draws on, each with its origin.
    varied: dict[str, Varied]

    @functools.cached_property
    def spaces(self) -> Spaces:
        return self.pipeline.spaces(self.raw)

    def named(self, values: Iterable[float]) -> dict[str, Any]:
        pairs = zip(self.varied.items(), values, strict=True)
        return {name: type(each.ends[0])(value) if each.is_whole else value for (name, each), value in pairs}


def writer(space: Space | Composite, row: Array) -> Callable[[Any], None]:
    """What copies an observation into a flat row."""
    if isinstance(space, Space):
        return _array_writer(space.fields[0], row)
    writers = [(field.pick, _array_writer(field, row)) for field in space.fields]

    def write(obs: Any) -> None:
        for pick, write_array in writers:
            write_array(pick(obs))

    return write


def _array_writer(field: Field, row: Array) -> Callable[[Any], None]:
    target, shape, dtype = field.view(row).reshape(field.space.shape), field.space.shape, field.space.dtype

    def write(value: Any) -> None:
        array = np.asarray(value)
        if array.shape == shape and array.dtype == dtype:
            target[...] = array
            return
        if fits := array.size == target.size and array.dtype.kind in "biuf":
            target[...] = array = array.reshape(shape)
        if not fits or (dtype.kind != "f" and (array != target).any()):
            shown = str(array) if array.size <= 10 else f"of shape {list(array.shape)}"
            raise ValueError(f"{field.name} {shown} does not fit its space of {dtype}{list(shape)}")

    return write


class Slot:
    """A checksum of all that the episode has given tells whether a replay of it went the same way."""

    def __init__(self, recipe: Recipe, rows: Rows, row: int, task_steps: int) -> None:
        self.recipe, self.row, self.task_steps, self.read_mask = recipe, row, task_steps, recipe.read_mask
        self.obs, self.legal, self.reward = rows.obs[row], rows.legal[row], rows.reward[row : row + 1]
        # Views through the buffer protocol are several times as quick as NumPy's indexing.
        self.obs_bytes, self.reward_bytes, self.checksum = self.obs.data, self.reward.data, rows.checksum.data
        self.terminated, self.truncated, self.life_lost = rows.terminated.data, rows.truncated.data, rows.life_lost.data
        self.write = writer(recipe.spaces.obs, self.obs)
        self.env: Any = None
        self.sums: Sums = {}
        self.values = last_values(recipe.varied)

    def open(self) -> None:
        self.env = self.env or self.recipe.make(self.task_steps, self.values)

    def close(self) -> None:
        env, self.env = self.env, None
        if env:
            close_quietly(env)

    def reset(self, seed: int, values: dict[str, Any]) -> None:
        if values != self.values:  # They are arguments of its constructor.
            self.close()
            self.values = values
        self.open()
        obs, info = self.env.reset(seed=seed)
        self._begin(obs, info)
        self._note(info, 0)

    def _begin(self, obs: Any, info: Any) -> None:
        self.write(obs)

    def step(self, action: Any) -> None:
        obs, self.reward[...], terminated, truncated, info = self.env.step(action)
        self.write(obs)
        self._close_step(terminated, truncated, info)

    def _close_step(self, terminated: Any, truncated: Any, info: Any) -> None:
        row = self.row
        self.terminated[row], self.truncated[row] = bool(terminated), bool(truncated)
        self._note(info, crc32(self.reward_bytes, self.checksum[row]))
        if info:
            add_info(self.sums, info)

    def _note(self, info: Any, checksum: int) -> None:
        checksum = crc32(self.obs_bytes, checksum)
        if self.read_mask:
            self._write_legal(self.read_mask(self.env, info))
            checksum = crc32(self.legal.data, checksum)
        self.checksum[self.row] = checksum

    def _write_legal(self, mask: Any) -> None:
        self.legal[:] = False if mask is None else mask


class GameSlot(Slot):
    """Of an environment that also has the attributes `actor`, `other_reward` and `other_obs`."""

    def __init__(self, recipe: Recipe, rows: Rows, row: int, task_steps: int) -> None:
        super().__init__(recipe, rows, row, task_steps)
        self.rows, self.write_other = rows, writer(recipe.spaces.obs, rows.other_obs[row])

    def _write_legal(self, mask: Any) -> None:
        if self.recipe.raw.listed:
            ids = np.flatnonzero(mask)
            self.legal[0], self.legal[1 : 1 + len(ids)], self.legal[1 + len(ids) :] = len(ids), ids, 0
        else:
            super()._write_legal(mask)

    def _close_step(self, terminated: Any, truncated: Any, info: Any) -> None:
        self.rows.other_reward[self.row] = self.env.other_reward
        self.rows.shows_other[self.row] = shown = self.env.other_obs is not None
        if shown:
            self._show_other()
        super()._close_step(terminated, truncated, info)

    def _show_other(self) -> None:
        """The batch inspects only the view of the seat to move."""
        self.write_other(self.env.other_obs)
        for field in self.recipe.spaces.obs.fields:
            space, values = field.space, field.view(self.rows.other_obs[self.row]).reshape(field.space.shape)
            if not (np.isfinite(values).all() if space.kind == "continuous" else space.contains(values)):
                raise ValueError(f"the last {field.name} of the seat that is not to move is outside its space")

    def _note(self, info: Any, checksum: int) -> None:
        self.rows.actor[self.row] = self.env.actor
        super()._note(info, crc32(bytes([self.env.actor]), checksum))


class PipedSlot(Slot):
    def __init__(self, recipe: Recipe, rows: Rows, row: int, task_steps: int, pipeline: pipelines.Pipeline) -> None:
        super().__init__(recipe, rows, row, task_steps)
        self.skip, self.pipeline, self.steps_left, self.lives = recipe.pipeline.skip, pipeline, 0, 0
        self.write, self.write_earlier = (writer(recipe.raw.obs, raw) for raw in (pipeline.latest, pipeline.earlier))
        self.bound_show = functools.cache(functools.partial(cast(Any, type(pipeline).show).bind, pipeline, self.obs))

    def _begin(self, obs: Any, info: Any) -> None:
        self.write(obs)
        self.bound_show(True, False)()
        self.steps_left, self.lives = self.task_steps, info.get("lives", 0)

    def step(self, action: Any) -> None:
        total, pooled = 0.0, False
        for left in range(min(self.skip, self.steps_left) - 1, -1, -1):
            obs, reward, terminated, truncated, info = self.env.step(action)
            total, self.steps_left = total + reward, self.steps_left - 1
            if terminated or truncated:
                break
            if left and info:
                add_info(self.sums, info)
            if left == 1 and self.pipeline.pools:
                self.write_earlier(obs)
                pooled = True
        self.reward[:] = total
        self.write(obs)
        self.bound_show(False, pooled)()
        if self.recipe.pipeline.watches_lives:
            self.life_lost[self.row], self.lives = info["lives"] < self.lives, info["lives"]
        self._close_step(terminated, truncated, info)


def close_quietly(env: Any) -> None:
    """All that the environment had to give is safe by now."""
    try:
        env.close()
    except Exception as error:
        log.warning(f"An environment's close() raised {first_line(error)}")
