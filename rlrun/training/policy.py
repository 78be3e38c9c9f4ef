"""A stored policy, for use from Python."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlrun.algos.agent import Agent, Weights
from rlrun.config.schema import Config
from rlrun.contract import Batch, Spaces
from rlrun.contract.legal import as_lists
from rlrun.contract.memory import Memory
from rlrun.jit import Array
from rlrun.training.actors import greedy_actor
from rlrun.training.given import checked_legal, checked_memory, checked_obs

MOST_ROWS, MOST_VALUES = 256, 2**19
"""That go through the network at once."""
FEW_ROWS = 16


class _Desk:
    """An actor, with a batch of a fixed size."""

    def __init__(self, batch: Batch, actor: Agent) -> None:
        self.batch, self.actor, self.memory = batch, actor, actor.remembers() or Memory(batch)
        self.everything = self._as_stored(np.ones((batch.size, batch.spaces.choices), bool))
        self.numbers, self.count, self.is_masked = np.arange(batch.size), 0, True
        batch.t[:] = self.memory.width > 0  # Or it would take each row for an episode's first, and forget.

    def _as_stored(self, mask: Array) -> Array:
        return as_lists(np.nonzero(mask)[1], mask.sum(1), mask.shape[1]) if self.batch.spaces.listed else mask

    def lay_out(self, obs: Array, mask: Array | None, seen: int) -> None:
        """`seen` is the count of all rows before these, from which a policy that draws takes its seeds."""
        batch, count = self.batch, len(obs)
        batch.obs[:count] = obs
        if mask is not None:
            batch.legal[:count] = self._as_stored(mask)
        elif self.is_masked:
            batch.legal[:] = self.everything
        if count != self.count:
            batch.asks[:] = self.numbers < count
        self.count, self.is_masked = count, mask is not None
        np.add(self.numbers, seen, out=batch.episode_seed)


class Policy:
    """Takes raw observations, as the task and its pipeline give them, in a batch of any size."""

    def __init__(self, config: Config, spaces: Spaces, origin: Path, weights: Weights) -> None:
        self.spaces, self._config, self._origin, self._weights = spaces, config, origin, weights
        self._most_rows = max(1, min(MOST_ROWS, MOST_VALUES // spaces.obs.size))
        self._desks: dict[int, _Desk] = {}
        self._seen = 0
        self.memory_size = self._desk(1).memory.width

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

    def _choose(self, desk: _Desk) -> Array:
        desk.actor.act()
        return desk.batch.action

    def _estimate(self, desk: _Desk) -> Array:
        if (values := desk.actor.estimate()) is None:
            raise TypeError(f"algo={self._config.names['algo']} learns no values")
        return values / self._weights.get("reward_scale", np.ones(1)).item()

    def _desk(self, rows: int) -> _Desk:
        """Some actors work on every row of their batch, so a few rows get a small one."""
        size = min(self._most_rows, 1 if rows <= 1 else FEW_ROWS if rows <= FEW_ROWS else MOST_ROWS)
        if size not in self._desks:
            # A mask is honoured even if the task had none.
            batch = Batch(replace(self.spaces, masked=len(self.spaces.action.counts) > 0), size)
            self._desks[size] = _Desk(batch, greedy_actor(self._config, batch, self._origin, self._weights))
        return self._desks[size]

    def _run(self, obs: Any, memory: Any, legal: Any, compute: Callable[[_Desk], Array]) -> tuple[Array, Array]:
        if self.spaces.seats > 1 and isinstance(obs, Mapping):  # As PettingZoo gives it.
            legal = obs.get("action_mask") if legal is None else legal
            obs = obs if self.spaces.obs.fields[0].keys else obs.get("observation")
        rows = checked_obs(self.spaces, obs)
        mask = None if legal is None else checked_legal(self.spaces, legal, len(rows))
        memory, desk, results = checked_memory(self.memory_size, memory, len(rows)), self._desk(len(rows)), []
        for first in range(0, len(rows) or 1, len(desk.numbers)):
            chunk = slice(first, first + len(desk.numbers))
            desk.lay_out(rows[chunk], None if mask is None else mask[chunk], self._seen + first)
            if self.memory_size:
                desk.memory.after[: desk.count] = memory[chunk]
            results.append(compute(desk)[: desk.count].copy())
            if self.memory_size:
                memory[chunk] = desk.memory.after[: desk.count]
        self._seen += len(rows)
        return results[0] if len(results) == 1 else np.concatenate(results), memory
