"""A stored policy, for use from Python."""

import contextlib
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlrun.algos.agent import Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.contract.legal import as_lists
from rlrun.contract.memory import Memory
from rlrun.contract.spaces import Field
from rlrun.jit import Array
from rlrun.training.actors import greedy_actor

MOST_ROWS, MOST_VALUES = 256, 2**19
"""That go through the network at once."""


def _stacked(rows: Any) -> Array:
    """A column of a table is a vector of arrays."""
    array = np.asarray(rows)
    return np.stack(list(array)) if array.dtype == object and array.ndim == 1 and len(array) else array


def _picked(obs: Any, field: Field) -> Any:
    """From a structure of arrays, or from a column of structures. A table's tuples have the keys "0", "1" and so on."""
    if field.keys and not isinstance(obs, Mapping | tuple):
        return [_picked(tuple(row) if isinstance(row, list) else row, field) for row in obs]
    for key in field.keys:
        obs = obs[str(key) if isinstance(obs, Mapping) and key not in obs else key]
    return obs


def _holds_ids(legal: Any) -> bool:
    """As the column `legal` does in the trajectories of a task that lists them."""
    return getattr(legal, "dtype", None) == np.dtype(object) and all(np.asarray(row).dtype != bool for row in legal)


def _from_ids(rows: Any, actions: int) -> Array:
    if not all(np.isin(ids, np.arange(actions)).all() for ids in rows):
        raise ValueError(f"the ids in legal must be from 0 to {actions - 1}")
    return np.array([np.isin(np.arange(actions), ids) for ids in rows], bool).reshape(len(rows), actions)


def _overflows(rows: Array, dtype: np.dtype[Any]) -> bool:
    return bool(np.abs(rows).max(initial=0) > np.finfo(dtype).max)


class Policy:
    """Takes raw observations, as the task and its pipeline give them, in a batch of any size."""

    def __init__(self, config: Config, spaces: Spaces, origin: Path, weights: Weights) -> None:
        self.spaces, self._algorithm = spaces, config.names["algo"]
        # A mask is honoured even if the task had none.
        masked = replace(spaces, masked=len(spaces.action.counts) > 0)
        self._batch = Batch(masked, max(1, min(MOST_ROWS, MOST_VALUES // spaces.obs.size)))
        self._actor = greedy_actor(config, self._batch, origin, weights)
        self._memory = self._actor.remembers() or Memory(self._batch)
        self._reward_scale = weights.get("reward_scale", np.ones(1)).item()
        self._batch.t[:] = self.memory_size > 0  # Or it would take each row for an episode's first, and forget.

    @property
    def memory_size(self) -> int:
        return self._memory.width

    def act(self, obs: Any, legal: ArrayLike | None = None) -> Array:
        """Greedy actions, in the task's units. `legal` is a boolean mask of shape [batch, actions]."""
        if self.memory_size:
            warnings.warn("This policy has a memory, which act leaves empty. Use step to carry it.", stacklevel=2)
        return self.step(obs, None, legal)[0]

    def step(self, obs: Any, memory: ArrayLike | None = None, legal: ArrayLike | None = None) -> tuple[Array, Array]:
        """The actions, and the memory to pass with the next observations. An episode begins with None, or zeros."""
        actions, memory = self._run(obs, memory, legal, self._choose)
        return self.spaces.action.from_batch(actions), memory

    def value(self, obs: Any, legal: ArrayLike | None = None, memory: ArrayLike | None = None) -> Array:
        """The learner's estimate of the discounted return from each observation."""
        return self._run(obs, memory, legal, self._estimate)[0]

    def _choose(self) -> Array:
        self._actor.act()
        return self._batch.action

    def _estimate(self) -> Array:
        if (values := self._actor.estimate()) is None:
            raise TypeError(f"algo={self._algorithm} learns no values")
        return values / self._reward_scale

    def _run(self, obs: Any, memory: Any, legal: Any, compute: Callable[[], Array]) -> tuple[Array, Array]:
        if self.spaces.seats > 1 and isinstance(obs, Mapping):  # As PettingZoo gives it.
            legal = obs.get("action_mask") if legal is None else legal
            obs = obs if self.spaces.obs.fields[0].keys else obs.get("observation")
        batch, rows = self._batch, self._checked_obs(obs)
        mask, memory = self._checked_mask(legal, len(rows)), self._checked_memory(memory, len(rows))
        results = []
        for first in range(0, len(rows) or 1, batch.size):
            chunk = slice(first, first + batch.size)
            count = len(rows[chunk])
            batch.obs[:count], self._memory.after[:count], allowed = rows[chunk], memory[chunk], mask[chunk]
            if self.spaces.listed:
                allowed = as_lists(np.nonzero(allowed)[1], allowed.sum(1), self.spaces.choices)
            batch.legal[:count] = allowed
            batch.asks[:count], batch.asks[count:] = True, False
            batch.episode_seed[:count] = np.arange(batch.steps, batch.steps + count)  # For policies that draw.
            batch.steps += count
            results.append(compute()[:count].copy())
            memory[chunk] = self._memory.after[:count]
        return np.concatenate(results), memory

    def _checked_obs(self, obs: Any) -> Array:
        space = self.spaces.obs
        arrays = [self._checked_array(obs, field) for field in space.fields]
        if len({len(array) for array in arrays}) > 1:
            raise ValueError(f"the arrays of obs differ in length: {[len(array) for array in arrays]}")
        rows = np.zeros((len(arrays[0]), space.size), space.dtype)
        for field, array in zip(space.fields, arrays, strict=True):
            field.view(rows)[:] = array
        return rows

    def _checked_array(self, obs: Any, field: Field) -> Array:
        space, name, rows = field.space, field.name, np.array(None)
        with contextlib.suppress(KeyError, IndexError, TypeError):
            rows = _stacked(_picked(obs, field))
        if rows.ndim == 0 or rows.shape[1:] not in (space.shape, (space.size,)) or rows.dtype.kind not in "biuf":
            raise ValueError(f"{name} must be numbers of shape {['batch', *space.shape]}, not {list(rows.shape)}")
        if not np.isfinite(rows).all():
            raise ValueError(f"{name} holds NaN or infinity")
        if space.dtype.kind == "f" and rows.itemsize > space.dtype.itemsize and _overflows(rows, space.dtype):
            raise ValueError(f"{name} holds numbers that are too large for {space.dtype}")
        if space.kind != "continuous" and not space.contains(rows.reshape(-1, *space.shape)):
            raise ValueError(f"{name} must be whole numbers from {space.low} to {space.high}")
        if space.dtype.kind != "f" and rows.dtype != space.dtype and (rows.astype(space.dtype) != rows).any():
            raise ValueError(f"{name} must hold values of {space.dtype}, as the task gives them, unscaled")
        if reading := self.spaces.reading:
            named = rows.reshape(-1, space.size)[:, reading.slots]
            for symbol in np.setdiff1d(named[named > 0], reading.symbols)[:1]:
                raise ValueError(f"{name} holds the id {symbol}, which the policy was not trained with")
        return rows.reshape(-1, space.size)

    def _checked_memory(self, memory: Any, rows: int) -> Array:
        shape = rows, self.memory_size
        checked = np.zeros(shape, np.float32) if memory is None else np.array(memory, np.float32)
        if checked.shape != shape or not np.isfinite(checked).all():
            raise ValueError(f"memory must be finite numbers of shape {list(shape)}, not {list(checked.shape)}")
        return checked

    def _checked_mask(self, legal: ArrayLike | None, rows: int) -> Array:
        shape, counts = (rows, self.spaces.choices), self.spaces.action.counts
        if legal is None:
            return np.broadcast_to(True, shape)
        mask = _from_ids(legal, shape[1]) if self.spaces.listed and _holds_ids(legal) else _stacked(legal)
        if mask.dtype != bool and not np.isin(mask, (0, 1)).all():
            raise ValueError("legal must be a mask of true and false, not ids or scores")
        mask = mask.astype(bool, copy=False)
        if mask.shape != shape:
            raise ValueError(f"legal must have shape {list(shape)}, not {list(mask.shape)}")
        if len(counts) and not np.logical_or.reduceat(mask, np.cumsum(counts) - counts, axis=1).all():
            raise ValueError("legal must allow at least one action in each row")
        return mask
