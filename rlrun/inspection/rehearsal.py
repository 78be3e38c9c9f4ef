"""Plays recorded transitions again, from their seeds and actions, until one goes another way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.draws import PREFIX
from rlrun.contract.game import PLAYER
from rlrun.contract.legal import as_masks, used
from rlrun.envs.pool import Pool
from rlrun.errors import BadInput
from rlrun.jit import Array, compiled, copy, inline, is_part, kernel, zeros

FINGERPRINT = "state_fingerprint"
"""0 where none was taken."""
SAME, OBS, LEGAL, REWARD, ENDING, FINAL_OBS, NOTES = range(7)


@inline
def _differ(ours: Array, theirs: Array) -> bool:
    different = False
    for i in range(len(ours)):
        different |= ours[i] != theirs[i]
    return different


@compiled
class Script:
    """Rows of a table of trajectories. Those from `first` to `end` are of different environments, and go together."""

    batch: Batch
    env: Array
    t: Array
    seed: Array
    obs: Array
    legal: Array
    action: Array
    reward: Array
    terminated: Array
    truncated: Array
    final_obs: Array
    notes: Array
    noted: Array  # Which of their bytes are known.
    params: Array  # Of each row, and of each environment's episode.
    drawn: Array
    endings: int
    first: int
    end: int
    difference: int  # In the row `first`.

    def __init__(self, pool: Pool, rows: Mapping[str, Array], seeds: Array) -> None:
        batch, draws = pool.batch, pool.draws
        self.compared = [name for name in batch.records.dtype.names or () if name != PLAYER]  # No pool writes that.
        for name in set(self.compared) - rows.keys():
            raise BadInput(f"The trajectories have no column {name}, which these settings would give.")
        self.params, self.drawn = zeros((len(seeds), 0), np.float64), zeros((batch.size, 0), np.float64)
        if draws:
            self.params = np.column_stack([rows[PREFIX + name] for name in draws.names])
            self.drawn, draws.replays = draws.values, True
        self.batch, self.seed, self.action = batch, seeds, rows["action"].astype(batch.action.dtype)
        for name in "env", "t", "obs", "legal", "reward", "terminated", "truncated", "final_obs":
            setattr(self, name, zeros(rows[name].shape, rows[name].dtype))
            getattr(self, name)[:] = rows[name]
        self.notes, self.noted = (zeros((len(self.t), batch.notes.shape[1]), np.uint8) for _ in range(2))
        self.records, known = (np.ndarray(len(each), batch.records.dtype, each) for each in (self.notes, self.noted))
        for name in self.compared:
            self.records[name] = rows[name]
            taken = rows[name] != 0 if name == FINGERPRINT else np.ones(len(self.t), bool)
            known[name].view((np.uint8, rows[name].itemsize))[taken] = 1
        self.endings = self.first = self.end = self.difference = 0

    @kernel
    def take_rows(self) -> bool:
        batch, self.first = self.batch, self.end
        batch.starts = 0
        while self.end < len(self.env) and (self.end == self.first or self.env[self.end] > self.env[self.end - 1]):
            if self.t[self.end] == 0:
                batch.begin_seeded(self.env[self.end], self.seed[self.end])
                copy(self.drawn[self.env[self.end]], self.params[self.end])
            self.end += 1
        return self.end > self.first

    @kernel
    def give_actions(self) -> bool:
        batch = self.batch
        batch.asks[:], batch.asking = False, self.end - self.first
        for row in range(self.first, self.end):
            env = self.env[row]
            batch.asks[env] = True
            copy(batch.action[env], self.action[row])
            self._expect(row, OBS, not _differ(batch.obs[env], self.obs[row]))
            self._expect(row, LEGAL, not _differ(batch.legal[env, : used(batch.legal[env])], self.legal[row]))
        return self.difference == SAME

    @kernel
    def compare_outcomes(self) -> bool:
        batch = self.batch
        for row in range(self.first, self.end):
            env = self.env[row]
            self._expect(row, REWARD, batch.reward[env] == self.reward[row])
            self._expect(row, ENDING, batch.terminated[env] == self.terminated[row])
            self._expect(row, ENDING, batch.truncated[env] == self.truncated[row])
            for i in range(self.notes.shape[1]):
                self._expect(row, NOTES, not self.noted[row, i] or batch.notes[env, i] == self.notes[row, i])
            if self.difference == SAME and batch.ends(env):
                self._expect(row, FINAL_OBS, not _differ(batch.final_obs[env], self.final_obs[self.endings]))
                self.endings += self.difference == SAME
        return self.difference == SAME

    def _expect(self, row: int, aspect: int, holds: bool) -> None:
        if self.difference == SAME and not holds:
            self.first, self.difference = row, aspect

    def describe(self) -> str:
        batch, row, env = self.batch, self.first, self.env[self.first]
        if self.difference == REWARD:
            return f"the reward was {self.reward[row]} and is now {batch.reward[env]}"
        if self.difference == ENDING:
            then, now = (
                {"terminated": x.terminated[i], "truncated": x.truncated[i]} for x, i in ((self, row), (batch, env))
            )
            return " and ".join(f"{key} was {then[key]} and is now {now[key]}" for key in then if then[key] != now[key])
        if self.difference == LEGAL:
            return _first_change("legal", as_masks(self.legal[row : row + 1])[0], batch.mask(env))
        if self.difference == NOTES:
            pairs = ((name, self.records[name][row], batch.records[name][env]) for name in self.compared)
            return next(f"{name} was {then} and is now {now}" for name, then, now in pairs if then != now)
        final = self.difference == FINAL_OBS
        was, is_now = (self.final_obs[self.endings], batch.final_obs[env]) if final else (self.obs[row], batch.obs[env])
        changes = (
            _first_change("final_" * final + f.name, f.view(was), f.view(is_now)) for f in batch.spaces.obs.fields
        )
        return next(filter(None, changes))


def _first_change(name: str, then: Array, now: Array) -> str:
    places = np.flatnonzero(then != now)
    return "".join(f"{name}[{place}] was {then[place]} and is now {now[place]}" for place in places[:1])


def rehearse(pool: Pool, script: Script) -> None:
    batch = pool.batch
    while script.take_rows():
        pool.reset_rows()
        if batch.faults or not script.give_actions():
            return
        pool.step()
        if batch.faults or not script.compare_outcomes():
            return


compiled_rehearse = kernel(rehearse)


@dataclass(frozen=True)
class Difference:
    step: int
    env: int
    episode: int
    t: int
    what: str

    def __str__(self) -> str:
        return f"step {self.step} (environment {self.env}, episode {self.episode}, t = {self.t}): {self.what}"


def first_difference(pool: Pool, rows: Mapping[str, Array], first_seed: int) -> Difference | None:
    """The pool's batch has an `episode_limit` of 0. Episodes that the rows leave open can go on in a later call."""
    script = Script(pool, rows, (first_seed + rows["episode"]) & pool.batch.seed_mask)
    loop: Callable[..., None] = compiled_rehearse if is_part(pool) else rehearse
    loop(pool, script)
    if faults := pool.take_faults():
        row = script.first + int(np.argmax(rows["env"][script.first : script.end] == faults[0].row))
        what = f"the environment {faults[0].what}"
    elif script.difference:
        row, what = script.first, script.describe()
    else:
        return None
    step, env, episode, t = (int(rows[name][row]) for name in ("step", "env", "episode", "t"))
    return Difference(step, env, episode, t, what)
