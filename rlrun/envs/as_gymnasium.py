"""A task of any pool as a Gymnasium environment, or a vector of them, for other libraries to use."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from rlrun.contract.legal import as_masks
from rlrun.contract.spaces import structured
from rlrun.envs import batched, pipeline
from rlrun.envs.gym.spaces import to_gymnasium
from rlrun.envs.pool import OpenedTask
from rlrun.jit import Array
from rlrun.registration import id_of

METADATA = {"render_modes": ["rgb_array"], "render_fps": 30}


class Driver:
    """A pool whose episodes begin only when its caller says."""

    def __init__(self, task: OpenedTask, size: int, max_steps: int) -> None:
        self.batch = task.batch(size, max_steps=max_steps, episode_limit=0)
        self.pool, self.begun = task.make_pool(self.batch), False

    def begin(self, rows: Any, seeds: Any) -> None:
        self.batch.starts, self.begun = 0, True
        self.batch.reward[rows] = self.batch.terminated[rows] = self.batch.truncated[rows] = 0
        for row, seed in zip(rows, seeds, strict=True):
            self.batch.begin_seeded(row, int(seed) & self.batch.seed_mask)
        self.pool.reset_rows()
        self._raise_trouble()

    def step(self, actions: Any) -> None:
        batch, space = self.batch, self.batch.spaces.action
        if not self.begun:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        actions = np.reshape(actions, (batch.size, *space.shape))
        if space.kind != "continuous" and not space.contains(actions):
            raise ValueError(f"The action {actions} is not from {space.low} to {space.high}.")
        batch.action[:] = space.to_batch(actions).reshape(batch.size, -1)
        batch.asking = int(np.count_nonzero(batch.asks))
        self.pool.step()
        self._raise_trouble()

    def _raise_trouble(self) -> None:
        if self.batch.flaws or self.batch.faults:
            faults = self.pool.take_faults()
            what = f"environment {faults[0].row} {faults[0].what}" if faults else self.batch.describe_flaw()
            self.batch.status[:] = self.batch.flaws = self.batch.faults = self.begun = False
            raise RuntimeError(what)

    def info(self, rows: Any) -> dict[str, Array]:
        return {"action_mask": as_masks(self.batch.legal)[rows].astype(np.int8)} if self.batch.spaces.masked else {}


class TaskEnv(gymnasium.Env[Any, Any]):
    """`reset(seed=episode_seed)` begins the episode that a run recorded under that seed."""

    metadata = METADATA

    def __init__(self, task: OpenedTask, max_steps: int = 0, render_mode: str | None = None) -> None:
        self.driver, self.render_mode = Driver(task, 1, max_steps), render_mode
        self.batch, self.obs_space = self.driver.batch, task.spaces.obs
        self.observation_space, self.action_space = to_gymnasium(task.spaces.obs), to_gymnasium(task.spaces.action)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.driver.begin([0], [self.np_random.integers(2**52) if seed is None else seed])
        return structured(self.obs_space, self.batch.obs[0]), self.driver.info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self.batch
        if not batch.asks[0]:
            raise gymnasium.error.ResetNeeded("No episode is open. Call reset.")
        self.driver.step(action)
        outcome = batch.reward.item(), batch.terminated.item(), batch.truncated.item()
        return structured(self.obs_space, batch.obs[0]), *outcome, self.driver.info(0)

    def render(self) -> Any:
        return self.driver.pool.picture() if self.render_mode else None

    def close(self) -> None:
        self.driver.pool.close()


class TaskVectorEnv(VectorEnv[Any, Any, Any]):
    """As is usual in Gymnasium, the step after an ending resets that environment and ignores its action."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, task: OpenedTask, num_envs: int, max_steps: int) -> None:
        self.driver, self.num_envs, self.obs_space = Driver(task, num_envs, max_steps), num_envs, task.spaces.obs
        self.single_observation_space = to_gymnasium(task.spaces.obs)
        self.single_action_space = to_gymnasium(task.spaces.action)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Environment i gets the seed `seed + i`, or the i-th of a list."""
        seeds = None if seed is None else np.array(seed) + (0 if np.ndim(seed) else np.arange(self.num_envs))
        super().reset(seed=None if seeds is None else int(seeds[0]))
        rows = np.flatnonzero((options or {}).get("reset_mask", np.ones(self.num_envs)))
        self._begin(rows, None if seeds is None else seeds[rows])
        return structured(self.obs_space, self.driver.batch.obs), self.driver.info(...)

    def _begin(self, rows: Array, seeds: Array | None = None) -> None:
        self.driver.begin(rows.tolist(), self.np_random.integers(2**52, size=len(rows)) if seeds is None else seeds)

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        batch = self.driver.batch
        over = np.flatnonzero(~batch.asks)
        self.driver.step(actions)
        if len(over):
            self._begin(over)
        outcome = batch.reward.copy(), batch.terminated.copy(), batch.truncated.copy()
        return structured(self.obs_space, batch.obs), *outcome, self.driver.info(...)


def _built_in(task: str, params: dict[str, Any]) -> OpenedTask:
    return batched.Settings(params=params).open(task, Path(), pipeline.Settings())


def make(task: str, render_mode: str | None = None, **params: Any) -> TaskEnv:
    """Where the registry has a time limit for it, Gymnasium applies that."""
    opened = _built_in(task, params)
    return TaskEnv(opened, 0 if gymnasium.spec(id_of(task)).max_episode_steps else opened.max_steps, render_mode)


make.metadata = METADATA  # type: ignore[attr-defined]


def make_vector(task: str, num_envs: int = 1, max_episode_steps: int | None = None, **params: Any) -> TaskVectorEnv:
    opened = _built_in(task, params)
    return TaskVectorEnv(opened, num_envs, max_episode_steps or opened.max_steps)
