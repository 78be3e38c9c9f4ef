"""A stored policy, for use from Python."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rlrun.algos.agent import Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.jit import Array
from rlrun.training.assembly import greedy_actor

ROWS = 256


def _stacked(rows: ArrayLike) -> Array:
    """A column of a table is a vector of arrays."""
    array = np.asarray(rows)
    return np.stack(list(array)) if array.dtype == object and array.ndim == 1 and len(array) else array


class Policy:
    """Takes raw observations, as the task gives them, in a batch of any size."""

    def __init__(self, config: Config, spaces: Spaces, origin: Path, weights: Weights) -> None:
        self.spaces, self._algorithm = spaces, config.names["algo"]
        # A mask is honoured even if the task had none.
        self._batch = Batch(Spaces(spaces.obs, spaces.action, masked=len(spaces.action.counts) > 0), ROWS)
        self._actor = greedy_actor(config, self._batch, origin, weights)
        self._reward_scale = weights.get("reward_scale", np.ones(1)).item()

    def act(self, obs: ArrayLike, legal: ArrayLike | None = None) -> Array:
        """Greedy actions, in the task's units. `legal` is a boolean mask of shape [batch, actions]."""
        return self.spaces.action.from_batch(self._run(obs, legal, self._choose))

    def value(self, obs: ArrayLike, legal: ArrayLike | None = None) -> Array:
        """The learner's estimate of the discounted return from each observation."""
        return self._run(obs, legal, self._estimate)

    def _choose(self) -> Array:
        self._actor.act()
        return self._batch.action

    def _estimate(self) -> Array:
        if (values := self._actor.estimate()) is None:
            raise TypeError(f"algo={self._algorithm} learns no values")
        return values / self._reward_scale

    def _run(self, obs: ArrayLike, legal: ArrayLike | None, compute: Callable[[], Array]) -> Array:
        batch, rows = self._batch, self._checked_obs(obs)
        mask = self._checked_mask(legal, len(rows))
        results = []
        for first in range(0, len(rows) or 1, ROWS):
            chunk = slice(first, first + ROWS)
            count = len(rows[chunk])
            batch.obs[:count], batch.legal[:count] = rows[chunk], mask[chunk]
            batch.asks[:count], batch.asks[count:] = True, False
            batch.episode_seed[:count] = np.arange(batch.steps, batch.steps + count)  # For policies that draw.
            batch.steps += count
            results.append(compute()[:count].copy())
        return np.concatenate(results)

    def _checked_obs(self, obs: ArrayLike) -> Array:
        space, rows = self.spaces.obs, _stacked(obs)
        if rows.ndim == 0 or rows.shape[1:] not in (space.shape, (space.size,)) or rows.dtype.kind not in "biuf":
            raise ValueError(f"obs must be numbers of shape {['batch', *space.shape]}, not {list(rows.shape)}")
        if not np.isfinite(rows).all():
            raise ValueError("obs holds NaN or infinity")
        if space.kind != "continuous" and not space.contains(rows.reshape(-1, *space.shape)):
            raise ValueError(f"obs must be whole numbers from {space.low} to {space.high}")
        return rows.reshape(-1, space.size)

    def _checked_mask(self, legal: ArrayLike | None, rows: int) -> Array:
        shape, counts = (rows, self._batch.legal.shape[1]), self.spaces.action.counts
        if legal is None:
            return np.broadcast_to(True, shape)
        mask = _stacked(legal).astype(bool)
        if mask.shape != shape:
            raise ValueError(f"legal must have shape {list(shape)}, not {list(mask.shape)}")
        if len(counts) and not np.logical_or.reduceat(mask, np.cumsum(counts) - counts, axis=1).all():
            raise ValueError("legal must allow at least one action in each row")
        return mask
