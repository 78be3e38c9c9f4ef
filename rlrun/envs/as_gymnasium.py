"""A task of any pool as a Gymnasium environment, or a vector of them, for other libraries to use."""

import functools
import warnings
from collections.abc import Callable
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
from rlrun.jit import Array, load_state, saved_state
from rlrun.registration import id_of
from rlrun.settings import LARGEST_COUNT

Opener = Callable[[], OpenedTask]
METADATA = {"render_modes": ["rgb_array"], "render_fps": 30}


class Driver:
    """A pool whose episodes begin only when its caller says."""

    def __init__(self, open_task: Opener, size: int, max_steps: int | None) -> None:
        """With no `max_steps`, the task has its own limit."""
        if not (size >= 1 and 0 <= (max_steps or 0) <= LARGEST_COUNT):
            raise ValueError(f"num_envs must be at least 1, and max_episode_steps from 0 to {LARGEST_COUNT:.0e}.")
        task, self.arguments = open_task(), (open_task, size, max_steps)
        self.batch = task.batch(size, max_steps=task.max_steps if max_steps is None else max_steps, episode_limit=0)
        self.pool, self.begun = task.make_pool(self.batch), False

    @property
    def _parts(self) -> dict[str, object]:
        return {"batch": self.batch, "pool": self.pool, "draws": self.pool.draws}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy needs parts of its own, as kernels know them by their addresses."""
        state = saved_state(self._parts), self.pool.snapshot()
        return Driver, self.arguments, state if self.begun and self.batch.asks.any() else None

    def __setstate__(self, state: tuple[dict[str, Array], dict[str, Array]]) -> None:
        load_state(self._parts, state[0])
        self.begun = self.pool.restore(state[1])
        if not self.begun:
            raise RuntimeError("This environment cannot be copied within an episode.")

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


def _warn_of_options(names: Any) -> None:
    """Gymnasium's checker passes some, and expects them to be accepted."""
    if names:
        warnings.warn(f"rlrun's tasks take no options in reset, so these are ignored: {list(names)}", stacklevel=3)


class TaskEnv(gymnasium.Env[Any, Any]):
    """`reset(seed=episode_seed)` begins the episode that a run recorded under that seed."""

    metadata = METADATA

    def __init__(self, open_task: Opener, max_steps: int | None = None, render_mode: str | None = None) -> None:
        self.driver, self.render_mode = Driver(open_task, 1, max_steps), render_mode
        spaces = self.driver.batch.spaces
        self.obs_space = spaces.obs
        self.observation_space, self.action_space = to_gymnasium(spaces.obs), to_gymnasium(spaces.action)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        _warn_of_options(options or {})
        self.driver.begin([0], [self.np_random.integers(2**52) if seed is None else seed])
        return structured(self.obs_space, self.driver.batch.obs[0]), self.driver.info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self.driver.batch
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

    def __init__(self, open_task: Opener, num_envs: int, max_steps: int | None) -> None:
        self.driver, self.num_envs = Driver(open_task, num_envs, max_steps), num_envs
        spaces = self.driver.batch.spaces
        self.obs_space = spaces.obs
        self.single_observation_space, self.single_action_space = to_gymnasium(spaces.obs), to_gymnasium(spaces.action)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Environment i gets the seed `seed + i`, or the i-th of a list."""
        _warn_of_options((options or {}).keys() - {"reset_mask"})
        if np.ndim(seed):
            seed = [self.np_random.integers(2**52) if each is None else each for each in seed]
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
    limit = 0 if gymnasium.spec(id_of(task)).max_episode_steps else None
    return TaskEnv(functools.partial(_built_in, task, params), limit, render_mode)


make.metadata = METADATA  # type: ignore[attr-defined]


def make_vector(task: str, num_envs: int = 1, max_episode_steps: int | None = None, **params: Any) -> TaskVectorEnv:
    if params.pop("render_mode", None):
        raise ValueError('This vector does not render. Give make_vec vectorization_mode="sync".')
    return TaskVectorEnv(functools.partial(_built_in, task, params), num_envs, max_episode_steps)
