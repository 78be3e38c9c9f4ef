"""Builds the parts that a config describes, after checking that they fit each other and the machine."""

import contextlib
import math
import shutil
from pathlib import Path

import numpy as np
import psutil

from rlrun.algos.agent import Agent, LearnerSettings, Need, Supplies, Weights
from rlrun.config.schema import GROUPS, Config, settings_class
from rlrun.contract import Batch, Spaces
from rlrun.errors import BadInput, first_line
from rlrun.jit import Array, derive_seed, load_state, saved_state
from rlrun.stages import Stage, Stages
from rlrun.stages.encoders import ObservationStatistics, Standardized, encoder_for
from rlrun.stages.episodes import EpisodeLog
from rlrun.stages.reward_scale import RewardScale
from rlrun.stages.trajectories import TrajectoryLog, row_bytes
from rlrun.training.listeners import listeners_of

AUTO_TRAJECTORY_BYTES = 2**30
PROCESS_BYTES = 2**28
CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def supplies_for(config: Config, batch: Batch, origin: Path) -> Supplies:
    encoder = encoder_for(batch.spaces.obs, config.normalize)
    return Supplies(batch, encoder, np.ones(1), config.net, config.replay, config.run.seed, config.horizon, origin)


def greedy_actor(config: Config, batch: Batch, origin: Path, policy: Weights) -> Agent:
    """The actor for what `Assembly.policy` gave."""
    supplies = supplies_for(config, batch, origin)
    load_state({"encoder": supplies.encoder}, policy)
    return config.algo.actor(supplies, policy)


class Plan:
    """A run that has passed every check. Making one writes nothing, compiles nothing and takes little memory."""

    def __init__(self, config: Config, origin: Path) -> None:
        self.config, self.origin = config, origin
        self.task = task = config.env.open(config.run.task, origin)
        self.input_hashes = config.input_hashes(origin)
        _check_actions(config, task.spaces)
        self.listeners = listeners_of(config, origin)
        width = config.env.num_envs
        self.needs = [
            Need("env.num_envs", Batch.bytes_needed(task.spaces, width) + 2 * width * row_bytes(task.spaces), 0.3)
        ]
        _check_memory(self.needs)
        first_seed = derive_seed(config.run.seed, "training episodes")
        batch = Batch(task.spaces, width, max_steps=task.max_steps, first_seed=first_seed, seed_bits=task.seed_bits)
        self.supplies = supplies_for(config, batch, origin)
        config.algo.check(self.supplies)
        self.needs += config.algo.needs(self.supplies, config.run.steps)
        _check_memory(self.needs)

    @property
    def last_step(self) -> int:
        """The first whole batch or rollout at or past `steps`."""
        period = self.config.algo.period(self.config.env.num_envs)
        return -(-self.config.run.steps // period) * period

    @property
    def episode_spacing(self) -> int:
        """One episode in this many goes into the trajectories. 0 is none."""
        if self.config.record.trajectories != "auto":
            return int(self.config.record.trajectories == "all")
        return math.ceil(self.config.run.steps * row_bytes(self.task.spaces) / AUTO_TRAJECTORY_BYTES)

    @property
    def copies_in_memory(self) -> int:
        """How many such runs fit at once."""
        return max(1, _available_memory() // (PROCESS_BYTES + sum(need.size for need in self.needs)))

    @property
    def checkpoint_bytes(self) -> int:
        return int(sum(need.size * need.saved for need in self.needs))

    def check_disk(self, output: Path, in_use: int = 0, others: int = 0) -> None:
        """A new checkpoint is written before the old one goes. `others` is what other runs will write."""
        needed = 2 * self.checkpoint_bytes - in_use + others
        free = shutil.disk_usage(next(filter(Path.exists, (output, *output.absolute().parents)))).free
        if needed > free:
            keys = max(self.needs, key=lambda need: need.size * need.saved).keys
            raise BadInput(
                f"Checkpoints need {_size(needed)} of disk, and {output} has {_size(free)}. "
                f"Lower {keys}, or change output."
            )


class Assembly:
    """The parts of a training run."""

    def __init__(self, plan: Plan) -> None:
        self.batch, self.encoder = plan.supplies.batch, plan.supplies.encoder
        self.learner = plan.config.algo.learner(plan.supplies)
        try:
            self.pool = plan.task.make_pool(self.batch)
        except Exception as error:
            raise BadInput(
                f"env.num_envs={self.batch.size} environments could not be made: {first_line(error)}"
            ) from error
        self.episodes = EpisodeLog(self.batch)
        self.trajectories = TrajectoryLog(self.batch, plan.episode_spacing)
        stages: list[Stage] = [self.episodes]
        stages += [self.trajectories] if plan.episode_spacing else []
        stages += [ObservationStatistics(self.batch, self.encoder)] if isinstance(self.encoder, Standardized) else []
        self.rewards = None
        if plan.config.normalize.reward and isinstance(plan.config.algo, LearnerSettings):
            self.rewards = RewardScale(self.batch, plan.config.algo.gamma, plan.supplies.reward_scale)
            stages.append(self.rewards)
        self.stages = Stages(tuple(stages))

    @property
    def stateful(self) -> dict[str, object]:
        """By the names that they have in a checkpoint."""
        return {
            name: getattr(self, name)
            for name in ("batch", "encoder", "pool", "episodes", "trajectories", "rewards", "learner")
        }

    def policy(self) -> dict[str, Array]:
        statistics = saved_state({"encoder": self.encoder}) | (
            {"reward_scale": self.rewards.scale} if self.rewards else {}
        )
        return {**self.learner.weights(), **{name: array.copy() for name, array in statistics.items()}}


def _check_actions(config: Config, spaces: Spaces) -> None:
    if (kind := spaces.action.kind) not in config.algo.actions:
        able = [name for name in GROUPS["algo"] if kind in settings_class("algo", name).actions]
        raise BadInput(
            f"algo={config.names['algo']} cannot take the {kind} actions of task={config.run.task}. "
            f"These can: {', '.join(able)}."
        )


def _available_memory() -> int:
    available = psutil.virtual_memory().available
    for limit in CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # Absent, or "max".
            available = min(available, int(limit.read_text()))
    return available


def _check_memory(needs: list[Need]) -> None:
    needed, available = sum(need.size for need in needs), _available_memory()
    if needed > available:
        keys = max(needs, key=lambda need: need.size).keys
        raise BadInput(f"The run needs {_size(needed)} of memory, and {_size(available)} is available. Lower {keys}.")


def _size(count: int) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"
