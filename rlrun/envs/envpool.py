"""`env=envpool`: EnvPool's environments, which its own threads step in C++."""

import functools
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from rlrun import machine
from rlrun.contract import Batch, Space, Spaces
from rlrun.envs import infos
from rlrun.envs import pipeline as pipelines
from rlrun.envs.params import as_declared, declared_kinds, located
from rlrun.envs.pool import OpenedTask, Pool, PoolSettings
from rlrun.errors import BadInput, first_line, require_extra, suggest
from rlrun.jit import Array
from rlrun.settings import setting

SEED_BITS = 30  # It adds each environment's number to a signed 32-bit seed.
ENV_BYTES = 2**12
LONGEST = 2**31 - 2
OURS = "num_envs", "batch_size", "num_threads", "seed", "env_seed", "max_episode_steps", "max_num_players"
SPLIT_GAMES = {"episodic_life": "pipeline.end_on_life_loss", "reward_clip": "pipeline.clip_reward"}
PAID_BY_LIMIT = "MiniGrid", "BabyAI"
"""Suites whose rewards depend on the time limit."""
BOOKKEEPING = "env_id", "elapsed_step", "reward", "terminated"


@dataclass
class Settings(PoolSettings):
    """EnvPool's suites, by their ids. It ignores a reset's seed, so runs are not exact."""

    workers: int = setting(0, "EnvPool's threads. 0 is one for each core.", least=0, most=1024)

    def open(self, task: str, origin: Path, pipeline: pipelines.Settings) -> OpenedTask:
        from rlrun.envs.gym.spaces import action_space, observation_space

        self.refuse_varied("envpool")
        envpool, name = require_extra("envpool", "env=envpool", "envpool"), task.removeprefix("ALE/")
        if name not in envpool.list_all_envs():
            advice = suggest(name, envpool.list_all_envs())
            raise BadInput(f"task={task} is not in EnvPool. {advice if advice.endswith('?') else 'Try env=gym.'}")
        for key in self.params.keys() & OURS:
            raise BadInput(f"rlrun sets env.params.{key} itself, from seed, env.num_envs, workers and max_steps.")
        for key in self.params.keys() & SPLIT_GAMES:
            raise BadInput(f"env.params.{key} would change the scores. Use pipeline=atari, with {SPLIT_GAMES[key]}.")
        own, remaining = (
            _atari(envpool.make_spec(name), pipeline) if isinstance(pipeline, pipelines.Atari) else ({}, pipeline)
        )
        sticky = {"repeat_action_probability": 0.25} if task != name else {}  # As ALE's own ids have it.
        if self.params:
            self.params = as_declared(self.params, declared_kinds(None, envpool.make_spec(name).config._asdict()))
        params = sticky | own | located(self.params, origin)
        try:
            with warnings.catch_warnings(action="ignore"):  # Its float32 spaces have float64 bounds.
                spec = envpool.make_spec(name, **params)
                obs, action = spec.gymnasium_observation_space, spec.gymnasium_action_space
        except Exception as error:
            raise BadInput(f"task={task} could not be made in EnvPool: {first_line(error)}") from error
        if spec.config.max_num_players > 1:
            raise BadInput(f"task={task} has several players, which env=envpool does not take.")
        raw = Spaces(observation_space(obs, task), action_space(action, task))
        if own and pipeline.grey:
            raw = replace(raw, obs=raw.obs.mapped(lambda space: Space(space.kind, space.low[0], space.high[0])))
        make = functools.partial(envpool.make_gymnasium, name, **params)
        limit = self.time_limit(None if spec.config.max_episode_steps > LONGEST else spec.config.max_episode_steps)
        if own:  # Limits count frames, as with env=gym, and EnvPool skips them itself.
            limit = -(-self.max_steps // pipeline.skip) if self.max_steps is not None else limit
        make_pool = functools.partial(
            EnvPool, make, self.workers, raw, remaining, int(not name.startswith(PAID_BY_LIMIT))
        )
        return OpenedTask(
            remaining.spaces(raw), remaining, limit, None, make_pool, SEED_BITS,
            eval_width=machine.cores() * 4, why_unseeded="EnvPool ignores the seed of a reset",
            own_skip=pipeline.skip if own else 1, env_bytes=ENV_BYTES,
        )  # fmt: skip

    def for_video(self) -> Self:
        return replace(self, params=self.params | {"render_mode": "rgb_array"})


def _atari(spec: Any, pipeline: pipelines.Atari) -> tuple[dict[str, Any], pipelines.Settings]:
    """The steps that EnvPool takes itself, as its parameters, and those that are left."""
    if not hasattr(spec.config, "noop_max"):
        raise BadInput("pipeline=atari is for the games of ALE. For another task, set pipeline's keys one by one.")
    if pipeline.crop or not (pipeline.max_pool and pipeline.noops and pipeline.resize):
        raise BadInput("EnvPool's Atari always has pipeline.max_pool, noops and resize, and no crop. Use env=gym.")
    params = {
        "frame_skip": pipeline.skip,
        "img_height": pipeline.resize[0],
        "img_width": pipeline.resize[1],
        "gray_scale": pipeline.grey,
        "noop_max": pipeline.noops,
        "stack_num": 1,
        "use_fire_reset": False,
    }
    return params, replace(pipeline, skip=1, max_pool=False, resize=None, grey=False)


class EnvPool(Pool):
    """EnvPool would reset a finished environment in its next step, ignoring that action. This resets it at once."""

    def __init__(
        self,
        make: Callable[..., Any],
        threads: int,
        raw: Spaces,
        settings: pipelines.Settings,
        slack: int,
        batch: Batch,
    ) -> None:
        self.batch, self.settings, self.sums = batch, settings, infos.Sums()
        # At its own limit, it calls even a true ending a truncation. So that lies `slack` past the batch's.
        limit, threads = min(batch.task_steps, LONGEST) + slack, min(threads or machine.own_cores(), batch.size)
        seed = (batch.first_seed + batch.first_env) & batch.seed_mask
        with warnings.catch_warnings(action="ignore"):
            self.envs = make(num_envs=batch.size, num_threads=threads, seed=seed, max_episode_steps=limit)
            self.envs.observation_space  # noqa: B018  It is made, with the warning, when first asked for.
        self.pipeline = pipelines.Pipeline(settings, raw) if settings.is_on else None
        self.latest = np.zeros((batch.size, raw.obs.size), raw.obs.dtype) if self.pipeline else batch.obs
        self.earlier, self.pooled = np.zeros_like(self.latest), np.zeros(batch.size, bool)
        self.views = [(field, field.view(self.latest)) for field in raw.obs.fields]
        self.lives = np.zeros(batch.size, np.int64)
        self.every_row = np.arange(batch.size)

    def _write(self, rows: Array | slice, obs: Any) -> None:
        for field, view in self.views:
            view[rows] = field.pick(obs).reshape(-1, field.space.size)

    def _show(self, rows: Array, opens: bool) -> None:
        for row in rows.tolist() if self.pipeline else ():
            assert self.pipeline
            self.pipeline.latest[:], self.pipeline.earlier[:] = self.latest[row], self.earlier[row]
            self.pipeline.show(self.batch.obs[row], opens, bool(self.pooled[row]) and not opens)

    def step(self) -> None:
        batch, skip = self.batch, self.settings.skip
        asked = live = self.every_row if batch.asking == batch.size else np.flatnonzero(batch.asks)
        actions = batch.spaces.action.from_batch(batch.action)
        for repeat in range(skip):
            rows: Any = slice(None) if live is self.every_row else live
            if self.pipeline and self.pipeline.pools:
                self.earlier[rows], self.pooled[rows] = self.latest[rows], repeat == skip - 1
            obs, reward, batch.terminated[rows], batch.truncated[rows], info = self.envs.step(actions[rows], live)
            batch.reward[rows] = batch.reward[rows] + reward if repeat else reward
            self._write(rows, obs)
            self._read_info(rows, info)
            if repeat + 1 < skip:
                over = batch.terminated | batch.truncated | (batch.t * skip + repeat + 1 >= batch.task_steps)
                if not len(live := live[~over[live]]):
                    break
        self._show(asked, opens=False)
        if batch.close_step():
            self.reset_rows()

    def _read_info(self, rows: Array | slice, info: dict[str, Any]) -> None:
        if self.settings.watches_lives:
            self.batch.life_lost[rows], self.lives[rows] = info["lives"] < self.lives[rows], info["lives"]
        for name, values in info.items():
            if name not in BOOKKEEPING and getattr(values, "ndim", 0) == 1 and values.dtype.kind in "biuf":
                infos.add(self.sums, name, float(values.sum()), len(values))

    def reset_rows(self) -> None:
        if len(rows := self.batch.starting[: self.batch.starts]):
            obs, info = self.envs.reset(rows)
            self._write(rows, obs)
            self._show(rows, opens=True)
            if self.settings.watches_lives:
                self.lives[rows] = info["lives"]
        self.batch.check()

    def take_infos(self) -> list[infos.Sums]:
        sums, self.sums = self.sums, {}
        return [sums]

    def picture(self) -> Any:
        return self.envs.render()[0]

    def restore(self, snapshot: Mapping[str, Array]) -> bool:
        return False

    def close(self) -> None:
        self.envs = None
