"""`env=gym`: Gymnasium environments, stepped in this process."""

import contextlib
import copy
import functools
import logging
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.contract import Batch, Spaces
from rlrun.envs.pool import OpenedTask, Pool, PoolSettings, global_streams_kept
from rlrun.errors import first_line
from rlrun.jit import Array

log = logging.getLogger(__name__)

SEED_BITS = 31  # Environments hand their seed to np.random.seed, or to C.
WITNESS_STEPS = 1000


@dataclass
class Settings(PoolSettings):
    """Any Gymnasium environment with flat observations, by its id or as file.py:Class."""

    def open(self, task: str, origin: Path) -> OpenedTask:
        from rlrun.envs import gym_task  # Gymnasium takes a tenth of a second to import.

        found = gym_task.find(task, self.params, origin)
        make_pool = functools.partial(GymPool, found.make, found.read_mask)
        limit = self.time_limit(found.max_steps)
        return OpenedTask(found.spaces, limit, found.source_hash, make_pool, SEED_BITS, eval_width=1)


@dataclass
class Trace:
    """An episode so far: enough to play it again, and to tell whether it went the same way."""

    seed: int = 0
    actions: bytearray = field(default_factory=bytearray)
    checksum: int = 0


class Slot:
    """One environment, which writes its row of a batch."""

    def __init__(self, env: Any, read_mask: Callable[[Any, Any], Any] | None, batch: Batch, row: int) -> None:
        self.env, self.read_mask, self.batch, self.row = env, read_mask, batch, row
        self.obs = batch.obs[row].reshape(batch.spaces.obs.shape)
        self.action, self.legal, self.reward = batch.action[row], batch.legal[row], batch.reward[row : row + 1]
        self.to_task = _action_reader(batch.spaces)
        self.trace = Trace()

    def reset(self, seed: int) -> None:
        self.trace = Trace(seed)
        self._show(*self.env.reset(seed=seed))

    def step(self) -> None:
        self.trace.actions += self.action.data
        obs, reward, terminated, truncated, info = self.env.step(self.to_task(self.action))
        self.reward[:] = reward
        self.batch.terminated[self.row], self.batch.truncated[self.row] = bool(terminated), bool(truncated)
        self.trace.checksum = zlib.crc32(self.reward.data, self.trace.checksum)
        self._show(obs, info)

    def _show(self, obs: Any, info: Any) -> None:
        obs = np.asarray(obs)
        if obs.size == self.obs.size:
            self.obs[...] = obs = obs.reshape(self.obs.shape)
        changed = obs.dtype != self.obs.dtype and self.obs.dtype.kind != "f" and not np.array_equal(obs, self.obs)
        if obs.size != self.obs.size or changed:
            raise ValueError(f"the observation {obs} does not fit {self.env.observation_space}")
        self.trace.checksum = zlib.crc32(self.obs.data, self.trace.checksum)
        if self.read_mask:
            mask = self.read_mask(self.env, info)
            self.legal[:] = False if mask is None else mask
            self.trace.checksum = zlib.crc32(self.legal.data, self.trace.checksum)

    def replay(self, trace: Trace) -> bool:
        """Returns whether the episode went as it did before."""
        self.reset(trace.seed)
        ended = False
        for action in np.frombuffer(trace.actions, self.action.dtype).reshape(-1, len(self.action)):
            self.action[:] = action
            if ended or not self.batch.is_legal(self.row):
                return False
            self.step()
            ended = self.batch.ends(self.row)
        return self.trace.checksum == trace.checksum


def _action_reader(spaces: Spaces) -> Callable[[Array], Any]:
    if spaces.action.kind == "discrete":
        start = int(spaces.action.low)
        return lambda action: action.item() + start
    return lambda action: spaces.action.from_batch(action)[0]


class GymPool(Pool):
    """Environments cannot be saved, so a resume plays the open episodes again from their seeds and actions."""

    def __init__(self, make: Callable[[], Any], read_mask: Callable[[Any, Any], Any] | None, batch: Batch) -> None:
        self.make, self.read_mask, self.batch = make, read_mask, batch
        self.open_slots = self.slots = [Slot(make(), read_mask, batch, row) for row in range(batch.size)]
        self.witness: Trace | None = None  # The start of a recent episode.

    def step(self) -> None:
        batch, first = self.batch, self.slots[0]
        for slot, asks in zip(self.slots, batch.asks.tolist(), strict=True):
            if asks:
                slot.step()
        if batch.t[0] == WITNESS_STEPS:
            self.witness = copy.deepcopy(first.trace)
        if batch.close_step():
            if batch.t[0] == 0 and len(first.trace.actions) <= WITNESS_STEPS * first.action.nbytes:
                self.witness = first.trace
            self.reset_rows()

    def reset_rows(self) -> None:
        for row in self.batch.starting[: self.batch.starts].tolist():
            self.slots[row].reset(int(self.batch.episode_seed[row]))
        self.batch.check()

    def snapshot(self) -> dict[str, Array]:
        return {
            "actions": np.frombuffer(b"".join(slot.trace.actions for slot in self.slots), np.uint8),
            "checksums": np.array([slot.trace.checksum for slot in self.slots], np.uint32),
        }

    def restore(self, snapshot: Mapping[str, Array]) -> bool:
        actions = np.split(snapshot["actions"], np.cumsum(self.batch.t * self.batch.action[0].nbytes)[:-1])
        traces = map(Trace, self.batch.episode_seed.tolist(), map(bytearray, actions), snapshot["checksums"].tolist())
        replayed = all(
            slot.replay(trace) and not self.batch.ends(slot.row) for slot, trace in zip(self.slots, traces, strict=True)
        )
        self.batch.terminated[:] = self.batch.truncated[:] = False
        return replayed

    def repeats_itself(self) -> bool:
        """A new environment also shows up any state that leaks from one episode into the next."""
        with contextlib.suppress(Exception), global_streams_kept(), contextlib.ExitStack() as stack:
            stack.callback(close_quietly, env := self.make())
            spare = Slot(env, self.read_mask, Batch(self.batch.spaces, 1), 0)
            return spare.replay(self.witness or self.slots[0].trace)
        return False  # It raised, which it did not the first time.

    def close(self) -> None:
        slots, self.open_slots = self.open_slots, []
        for slot in slots:
            close_quietly(slot.env)


def close_quietly(env: Any) -> None:
    """All that the environment had to give is safe by now."""
    try:
        env.close()
    except Exception as error:
        log.warning(f"An environment's close() raised {first_line(error)}")
